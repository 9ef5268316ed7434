"""A model whose score is computed from a pretrained encoder's embedding of the text."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats
from reviewfit.compiled import ALL_THREADS
from reviewfit.config.encoders import short_encoder_name
from reviewfit.encoder.embedding import EncoderInfo, open_encoder
from reviewfit.features.covariates import Columns
from reviewfit.io.in_memory import text_column
from reviewfit.model import file
from reviewfit.model.base import KINDS, Assessment, Contribution, Explanation, Model, Tokenised
from reviewfit.text.sentences import sentences_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EmbeddingModel(Model):
    """A linear model of the embedding minus `centre`, the mean embedding of the training rows."""

    encoder: EncoderInfo
    centre: Floats
    location: str | None = None  # where the encoder is, if not where it was during training

    @property
    def encoders(self) -> list[EncoderInfo]:
        return [self.encoder]

    @property
    def tokenizer(self) -> int:
        return self.encoder.tokenizer

    @property
    def _by_output(self) -> Floats:
        """Return the weights in the shape (outputs, dimensions)."""
        return np.atleast_2d(self.weights.T)

    def _describe(self) -> str:
        return f"{KINDS[self.loss]} on {short_encoder_name(self.encoder.name)} embeddings"

    def serialise(self) -> tuple[pa.Table, file.EmbeddingHeader]:
        arrays = {"centre": self.centre, "weights": self._by_output}
        arrays["intercepts"] = np.ravel(self.intercept)
        lists = {name: values.tolist() for name, values in arrays.items()}
        return file.SCHEMA.empty_table(), self.convert(file.EmbeddingHeader, **lists)

    def assess_tokens(self, tokens: Tokenised, columns: Columns | None) -> Assessment:
        outputs = self.outputs(self._embed(tokens.texts.to_pylist()))
        scores, ratings = self.interpret(self.add_covariates(outputs, columns))
        lengths = np.asarray(tokens.batch["length"])  # an encoder has no unknown words
        return Assessment(scores, ratings, lengths * 1.0, lengths, lengths > 0)

    def outputs(self, vectors: Floats) -> Floats:
        """Return the intercept plus the embedding's part of each score or logit."""
        centred = vectors - self.centre
        # Not a matrix product, whose rounding for one review can depend on the other rows.
        products = np.array([(centred * row).sum(axis=1) for row in self._by_output]).T
        outputs = products + self.intercept
        return np.asarray(outputs if self.loss == "multinomial" else outputs[:, 0])

    def explain_score(self, text: str) -> Explanation:
        """Return a part for each sentence, in their order.

        Each sentence is scored alone, and counts in proportion to its tokens that the encoder
        reads. The difference from the whole text's score is shared out in the same proportion.
        """
        text = self.tokenise(text_column([text])).texts[0].as_py()
        sentences = sentences_of(text)
        tokens = open_encoder(self.encoder, self.location).tokens_read(sentences)
        read = np.flatnonzero(tokens)
        vectors = self._embed([text, *(sentences[index] for index in read)])
        outputs = self.outputs(np.vstack([self.centre, vectors]))
        intercept, score, *alone = self.interpret(outputs)[0].tolist()
        shares, contributions = tokens[read] / max(tokens.sum(), 1), np.zeros(len(sentences))
        contributions[read] = shares * (np.array(alone) - shares @ alone + score - intercept)
        pairs = zip(sentences, contributions.tolist(), strict=True)
        parts = [Contribution(sentence, sentence, 1, value) for sentence, value in pairs]
        shift = 0.0 if contributions.any() else score - intercept
        return Explanation(score, intercept, shift, parts)

    def _embed(self, texts: list[str]) -> Floats:
        vectors = list(open_encoder(self.encoder, self.location).embed(texts, ALL_THREADS))
        return np.array(vectors).reshape(len(texts), self.centre.size)
