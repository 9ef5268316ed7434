"""A fitted model, and the scores that it gives to new text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.choices import LossName
from reviewfit.corpus.scales import LabelKind
from reviewfit.features.design import Design, RowBlock, slice_counts
from reviewfit.features.weighting import Weighting, unscaled
from reviewfit.io.in_memory import check_column, text_column
from reviewfit.model import file
from reviewfit.solvers.losses import LOSSES, sigmoid
from reviewfit.store import column, unragged
from reviewfit.text.counts import TermCounter, counts_schema
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.lexicon import ABSENT, UNSEEN, Wording, distinct, parse, reduce_words
from reviewfit.text.tokens import tokenize

if TYPE_CHECKING:
    import pandas as pd

_TEXTS_AT_ONCE = 20_000


class Contribution(NamedTuple):
    term: str
    spelling: str  # the most frequent one, where the term is made of stems
    uses: int
    contribution: float


@dataclass(frozen=True)
class Explanation:
    """score = intercept + shift + the sum of the terms' contributions."""

    score: float
    intercept: float
    shift: float  # not 0 only where `row_norm` follows `standard` or `minmax`
    terms: list[Contribution]  # the largest first


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A linear model of terms: `predict`, `explain`, `table` and `save`.

    `terms` begins with the features, one for each weight.

    With `binned`, the first feature counts rare terms, and after the features come the terms that
    are neither features nor rare.
    """

    terms: pa.LargeStringArray
    spellings: pa.LargeStringArray
    reviews: Ints  # the training reviews that hold each term
    weights: Floats
    intercept: float
    wording: Wording
    binned: bool
    weighting: Weighting
    loss: LossName
    rating_scale: tuple[float, float]
    label_kind: LabelKind
    coverage: float  # `known_uses` for each token of the study's held-out rows
    stemmer: str | None = None  # the version of PyStemmer that made its stems
    training: file.Training | None = None  # a model of format version 1 has none

    def __repr__(self) -> str:
        kind = "logistic regression" if self.log_odds else "linear regression"
        text = f"{kind} on {self.weights.size:,} terms"
        if self.training:
            text += f", lambda {self.training.lambda_value:.3g}, {self.training.reviews:,} reviews"
        return f"<Model: {text}, labels {self.rating_scale[0]:g} to {self.rating_scale[1]:g}>"

    @property
    def log_odds(self) -> bool:
        """Whether a score is the log odds of a positive review, and not a label."""
        return LOSSES[self.loss].binary

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `reviewfit.load` and `reviewfit predict` open."""
        spare = len(self.terms) - self.weights.size
        numbers = (self.weights, self.weighting.scale, self.weighting.shift)
        columns = [self.terms, self.spellings, self.reviews]
        columns += [np.pad(values, (0, spare)) for values in numbers]
        header = file.ModelHeader(
            kind="model",
            features=self.weights.size,
            intercept=self.intercept,
            wording=self.wording,
            binned=self.binned,
            tf=self.weighting.tf,
            row_norm=self.weighting.row_norm,
            loss=self.loss,
            rating_scale=self.rating_scale,
            label_kind=self.label_kind,
            coverage=self.coverage,
            stemmer=self.stemmer,
            training=self.training,
            checksum=file.BLANK_CHECKSUM,
        )
        file.write_model(Path(path).expanduser(), pa.table(columns, schema=file.SCHEMA), header)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        table, header = file.read_model(Path(path).expanduser())
        weights, scale, shift = (
            column(table, name)[: header.features].copy() for name in ("weight", "scale", "shift")
        )
        return cls(
            terms=table["term"].combine_chunks(),
            spellings=table["spelling"].combine_chunks(),
            reviews=column(table, "reviews"),
            weights=weights,
            intercept=header.intercept,
            wording=header.wording,
            binned=header.binned,
            weighting=Weighting(header.tf, header.row_norm, scale, shift),
            loss=header.loss,
            rating_scale=header.rating_scale,
            label_kind=header.label_kind,
            coverage=header.coverage,
            stemmer=header.stemmer,
            training=header.training,
        )

    def predict(self, texts: Iterable[str | None]) -> Floats:
        """The score of each text: stars for the squared loss, log odds for the logistic loss."""
        check_column(texts, "texts")
        remaining = iter(texts)
        scores: list[Floats] = [np.zeros(0)]
        while batch := list(islice(remaining, _TEXTS_AT_ONCE)):
            scores.append(self.score(*self.count(text_column(batch))))
        return np.concatenate(scores)

    def explain(self, text: str) -> Explanation:
        """Each term's share of the text's score."""
        blocks, lengths = self.count(text_column([text]))
        design = self.weighting.design(blocks, lengths)
        columns, uses, shares = self.contributions(design)
        names = (names.take(columns).to_pylist() for names in (self.terms, self.spellings))
        terms = map(Contribution, *names, uses.tolist(), shares.tolist())
        shift = -design.shift[0][0] * (design.shift[1] @ self.weights) if design.shift else 0.0
        largest = sorted(terms, key=lambda term: -abs(term.contribution))
        return Explanation(
            float(self.score(blocks, lengths)[0]), self.intercept, float(shift), largest
        )

    def table(self) -> "pd.DataFrame":
        """Every feature: its term, spelling, weight (times its scaling factor) and reviews."""
        import pandas as pd

        size = self.weights.size
        names = {
            "term": self.terms[:size].to_pylist(),
            "spelling": self.spellings[:size].to_pylist(),
        }
        numbers = {"weight": self.weights * self.weighting.scale, "reviews": self.reviews[:size]}
        return pd.DataFrame({**names, **numbers})

    def prediction(self, scores: Floats) -> Floats:
        """Scores for people: clipped to the rating scale, or as the probability of positive."""
        return sigmoid(scores) if self.log_odds else np.clip(scores, *self.rating_scale)

    def count(
        self, texts: pa.LargeStringArray, counted: Bools | None = None
    ) -> tuple[list[RowBlock], Ints]:
        """The texts' counts of the model's features, and their lengths."""
        batch, word_of = self._tokens(texts, counted)
        everyone = np.ones(len(texts), bool)
        longest = int(np.diff(unragged(batch["tokens"])[1]).max(initial=0))
        counts = self._counter[1].count(batch, word_of, everyone, counts_schema(longest))
        return slice_counts([counts], everyone, self.weights.size)

    def score(self, blocks: Sequence[RowBlock], lengths: Ints) -> Floats:
        return self.weighting.design(blocks, lengths).matvec(self.weights) + self.intercept

    def columns(self, texts: pa.LargeStringArray) -> tuple[list[Ints], Ints]:
        """For each n, the column of the n-gram that ends at each token; and the texts' offsets."""
        batch, word_of = self._tokens(texts, None)
        levels = self._counter[1].columns(batch, word_of, np.ones(len(texts), bool))
        return levels, unragged(batch["tokens"])[1]

    def contributions(self, design: Design) -> tuple[Ints, Ints, Floats]:
        """The columns of a one-row design, their counts, and what each adds to the score."""
        block = design.blocks[0]
        entries = slice(int(block.starts[0]), int(block.stops[0]))
        columns, uses = block.columns[entries], block.counts[entries]
        values = design.row_scale[0] * design.tf[uses] * design.column_scale[columns]
        return columns, uses, values * self.weights[columns]

    @cached_property
    def _counter(self) -> tuple[pa.LargeStringArray, TermCounter]:
        words, terms = parse(self.terms[int(self.binned) :], self.wording.order)
        return words, TermCounter(terms, len(words), self.wording, self.binned)

    def _tokens(
        self, texts: pa.LargeStringArray, counted: Bools | None
    ) -> tuple[pa.RecordBatch, Ints]:
        dictionary = Dictionary()
        batch = tokenize(texts, dictionary, counted, self.wording.tokenizer)
        words, indices = distinct(reduce_words(dictionary.words, self.wording))
        # Hash the texts' words, not the model's: for one short text they are far fewer.
        matches = pc.index_in(self._counter[0], words).fill_null(ABSENT).to_numpy()
        numbers = np.full(len(words) + 1, UNSEEN, np.int32)
        numbers[matches] = np.arange(matches.size)
        numbers[ABSENT] = ABSENT
        return batch, numbers[indices]


def load(path: str | PathLike[str]) -> Model:
    """Open a saved model, whose `predict(texts)` gives scores and `explain(text)` their parts."""
    return Model.load(path)


def known_uses(blocks: Sequence[RowBlock], lengths: Ints, n_features: int, binned: bool) -> Floats:
    """How often each text uses a feature, not counting the bin of rare terms."""
    features = np.ones(n_features)
    features[: int(binned)] = 0
    return unscaled("count", n_features).design(blocks, lengths).matvec(features)
