"""A model whose score is computed from a pretrained encoder's embedding of the text."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.compiled import ALL_THREADS
from reviewfit.config.encoders import short_encoder_name
from reviewfit.encoder.embedding import Encoder, EncoderInfo, open_encoder, refuse_counts
from reviewfit.features.covariates import Columns
from reviewfit.io.in_memory import text_column
from reviewfit.model import file
from reviewfit.model.base import KINDS, Assessment, Contribution, Explanation, Model
from reviewfit.text.masking import mask_texts
from reviewfit.text.sentences import sentences_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EmbeddingModel(Model):
    """A linear model of the embedding minus `centre`, the mean embedding of the training rows."""

    encoder: EncoderInfo
    centre: Floats
    weights: Floats  # (outputs, dimensions). The multinomial loss has an output for each class
    intercepts: Floats
    training: file.Training
    location: str | None = None  # where the encoder is, if not where it was during training

    @property
    def encoders(self) -> list[EncoderInfo]:
        return [self.encoder]

    @property
    def tokenizer(self) -> int:
        return self.encoder.tokenizer

    @property
    def has_diverged(self) -> bool:
        return not np.isfinite(self.weights).all()

    def _describe(self) -> str:
        name = short_encoder_name(self.encoder.name)
        return f"{KINDS[self.loss]} on {name} embeddings, {self.training.describe()}"

    def serialise(self) -> tuple[pa.Table, file.EmbeddingHeader]:
        values = {name: getattr(self, name) for name in file.EMBEDDING_FIELDS}
        values |= {name: values[name].tolist() for name in file.EMBEDDING_ARRAYS}
        return file.SCHEMA.empty_table(), file.EmbeddingHeader(kind="embedding", **values)

    def features(self) -> pa.Table:
        table = file.SCHEMA.empty_table().select(["term", "spelling", "weight", "reviews"])
        return table.append_column(file.FAMILIES, table["reviews"])

    def assess(
        self,
        texts: pa.LargeStringArray,
        counted: Bools | None = None,
        columns: Columns | None = None,
    ) -> Assessment:
        refuse_counts(counted)
        masked = mask_texts(texts) if self.mask else texts
        outputs = self.outputs(self._embed(masked.to_pylist()))
        scores, ratings = self.interpret(self.add_covariates(outputs, columns))
        lengths = self._lengths(texts)  # an encoder has no unknown words
        return Assessment(scores, ratings, lengths * 1.0, lengths, lengths > 0)

    def for_class(self, number: int) -> Model:
        model = replace(self, weights=self.weights[[number]], intercepts=self.intercepts[[number]])
        return Model.for_class(model, number)

    def outputs(self, vectors: Floats) -> Floats:
        """Return the intercept plus the embedding's part of each score or logit."""
        centred = vectors - self.centre
        # Not a matrix product, whose rounding for one review can depend on the other rows.
        products = np.array([(centred * row).sum(axis=1) for row in self.weights]).T
        outputs = products + self.intercepts
        return np.asarray(outputs if self.loss == "multinomial" else outputs[:, 0])

    def explain_score(self, text: str) -> Explanation:
        score, intercept, sentences, contributions = self._by_sentence(text)
        pairs = zip(sentences, contributions.tolist(), strict=True)
        parts = (Contribution(sentence, sentence, 1, value) for sentence, value in pairs)
        shift = 0.0 if contributions.any() else score - intercept
        return Explanation.of(score, intercept, shift, parts)

    def token_shares(self, text: str) -> Floats:
        _, _, sentences, contributions = self._by_sentence(text)
        n_tokens = self._lengths(text_column([text]))[0]
        ends = self._lengths(text_column(sentences)).cumsum()
        if not n_tokens or not ends.any():
            return np.zeros(n_tokens)
        # In rare cases, the sentences have more or fewer tokens in all than the whole text.
        sentence = np.searchsorted(ends * (n_tokens / ends[-1]), np.arange(n_tokens) + 0.5)
        return np.asarray(contributions[sentence] / np.bincount(sentence)[sentence])

    def _by_sentence(self, text: str) -> tuple[float, float, list[str], Floats]:
        """Return the text's score, the intercept, the sentences and their contributions.

        Each sentence is scored alone, and counts in proportion to its tokens that the encoder
        reads. The difference from the whole text's score is shared out in the same proportion.
        """
        texts = text_column([text])
        text = (mask_texts(texts) if self.mask else texts)[0].as_py()
        sentences = sentences_of(text)
        tokens = self._open().tokens_read(sentences)
        read = np.flatnonzero(tokens)
        vectors = self._embed([text, *(sentences[index] for index in read)])
        outputs = self.outputs(np.vstack([self.centre, vectors]))
        intercept, score, *alone = self.interpret(outputs)[0].tolist()
        shares, contributions = tokens[read] / max(tokens.sum(), 1), np.zeros(len(sentences))
        contributions[read] = shares * (np.array(alone) - shares @ alone + score - intercept)
        return score, intercept, sentences, contributions

    def _open(self) -> Encoder:
        return open_encoder(self.encoder, self.location)

    def _embed(self, texts: list[str]) -> Floats:
        vectors = list(self._open().embed(texts, ALL_THREADS))
        return np.array(vectors).reshape(len(texts), self.centre.size)

    def _lengths(self, texts: pa.LargeStringArray) -> Ints:
        return np.asarray(self.tokenise(texts).batch["length"])
