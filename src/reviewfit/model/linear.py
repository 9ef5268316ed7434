"""A model whose score is linear in the values of a text's terms.

A multinomial model has such a score, or logit, for each class. If the classes are ratings, its
score is the expected rating.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats, Ints, Strings
from reviewfit.features.covariates import Columns
from reviewfit.features.sparse_design import RowBlock, SparseDesign, slice_counts
from reviewfit.features.weighting import Weighting, unscaled
from reviewfit.io.in_memory import text_column
from reviewfit.model import file
from reviewfit.model.base import KINDS, Assessment, Contribution, Explanation, Model, Tokenised
from reviewfit.text.counts import TermCounter
from reviewfit.text.lexicon import ABSENT, UNSEEN, Wording, distinct, parse, reduce_words
from reviewfit.text.word_table import Uses, WordTable, word_tables

RARE = "<rare>"
_INTEGRATION_STEPS = 256


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearModel(Model):
    """A model whose features are the first entries of `terms`.

    With `binned`, the first feature counts rare terms, and `terms` ends with the terms that are
    neither features nor rare.
    """

    terms: Strings
    spellings: Strings
    reviews: Ints  # the training reviews that contain each term
    families: Ints  # the same, with copies counted once
    wording: Wording
    binned: bool
    weighting: Weighting
    stemmer: str | None = None  # the version of PyStemmer that made its stems

    @property
    def tokenizer(self) -> int:
        return self.wording.tokenizer

    @property
    def slopes(self) -> Floats:
        """Return the derivative of an empty text's score with respect to each feature."""
        if self.loss != "multinomial":
            return self.weights
        return np.asarray(self.weights @ self._gradients(np.array([self.intercept]))[0])

    def _describe(self) -> str:
        return f"{KINDS[self.loss]} on {len(self.weights):,} terms"

    def serialise(self) -> tuple[pa.Table, file.ModelHeader]:
        size, weighting = len(self.weights), self.weighting
        numbers = (self._contrast(self.weights), weighting.scale, weighting.shift)
        columns = [self.terms, self.spellings, self.reviews]
        columns += [np.pad(values, (0, len(self.terms) - size)) for values in numbers]
        table = pa.table(columns, schema=file.SCHEMA).append_column(file.FAMILIES, [self.families])
        intercept, is_multinomial = np.asarray(self.intercept), self.loss == "multinomial"
        if is_multinomial:
            offsets = np.minimum(np.arange(len(table) + 1), size) * intercept.size
            lists = pa.LargeListArray.from_arrays(offsets, self.weights.ravel())
            table = table.append_column(file.CLASS_WEIGHTS, lists)
        return table, self.convert(
            file.ModelHeader,
            features=size,
            intercept=float(self._contrast(intercept)),
            class_intercepts=intercept.tolist() if is_multinomial else None,
            tf=weighting.tf,
            row_norm=weighting.row_norm,
        )

    def features(self) -> pa.Table:
        size, weights = len(self.weights), self._contrast(self.weights) * self.weighting.scale
        names = {"term": self.terms[:size], "spelling": self.spellings[:size]}
        counts = {"reviews": self.reviews[:size], file.FAMILIES: self.families[:size]}
        return pa.table(names | {"weight": weights} | counts)

    def _contrast(self, values: Floats) -> Floats:
        """Return the values or, for a multinomial model, the highest class's minus the lowest's."""
        return values[..., -1] - values[..., 0] if self.loss == "multinomial" else values

    def assess_tokens(self, tokens: Tokenised, columns: Columns | None) -> Assessment:
        return self.assess_counts(*self.count(tokens), columns)

    def assess_counts(
        self, blocks: Sequence[RowBlock], lengths: Ints, columns: Columns | None
    ) -> Assessment:
        outputs = self.outputs(self.weighting.design(blocks, lengths))
        scores, ratings = self.interpret(self.add_covariates(outputs, columns))
        known = known_uses(blocks, lengths, len(self.weights), self.binned)
        return Assessment(scores, ratings, known, lengths, (known > 0) | (not self.weights.size))

    def explain_score(self, text: str) -> Explanation:
        design = self.weighting.design(*self.count(self.tokenise(text_column([text]))))
        weights, intercept = self._linearise(design)
        block = design.blocks[0]
        entries = slice(int(block.starts[0]), int(block.stops[0]))
        columns, uses = block.columns[entries], block.counts[entries]
        values = design.row_scale[0] * design.tf[uses] * design.column_scale[columns]
        shares = values * weights[columns]
        terms, spellings = self.terms.take(columns), self.spellings.take(columns)
        parts = terms.to_pylist(), spellings.to_pylist(), uses.tolist(), shares.tolist()
        shift = -design.shift[0][0] * (design.shift[1] @ weights) if design.shift else 0.0
        scores, _ = self.interpret(self.outputs(design))
        return Explanation(float(scores[0]), intercept, float(shift), [*map(Contribution, *parts)])

    def count(self, tokens: Tokenised) -> tuple[list[RowBlock], Ints]:
        """Return the texts' counts of the model's features, and their lengths."""
        table, all_rows = self._word_table(tokens.words), np.ones(len(tokens.batch), bool)
        counts = self._counter[1].count(tokens.batch, table, all_rows)
        return slice_counts([counts], all_rows, len(self.weights))

    def uses(self, tokens: Tokenised) -> list[Uses]:
        """Return where the texts use each kind of term, with the terms numbered by column."""
        all_rows = np.ones(len(tokens.batch), bool)
        return self._counter[1].columns(tokens.batch, self._word_table(tokens.words), all_rows)

    def has_same_features(self, other: "LinearModel") -> bool:
        same_rules = (self.wording, self.binned) == (other.wording, other.binned)
        same_size = len(self.weights) == len(other.weights)
        return same_rules and same_size and bool(self.terms.equals(other.terms))

    def outputs(self, design: SparseDesign) -> Floats:
        """Return the intercept plus the terms' part of each score, or of each class's logit."""
        return design.matvec(self.weights) + self.intercept

    def _linearise(self, design: SparseDesign) -> tuple[Floats, float]:
        """Return weights and an intercept that give the score of a design's only row.

        For logits, these are integrated gradients: the mean slope from an empty text to this one.
        """
        if self.loss != "multinomial":
            return self.weights, float(self.intercept)
        start, end = self.intercept, self.outputs(design)[0]
        change = end - start
        midpoints = (np.arange(_INTEGRATION_STEPS) + 0.5) / _INTEGRATION_STEPS
        slope = self._gradients(start + np.outer(midpoints, change)).mean(axis=0)
        empty, score = self.interpret(np.array([start, end]))[0]
        if change.any():  # correct the integration error, so that the contributions add up exactly
            slope += change * (score - empty - slope @ change) / (change @ change)
        return self.weights @ slope, float(empty)

    def _gradients(self, logits: Floats) -> Floats:
        """Return the gradient of the expected rating with respect to each row of logits."""
        assert self.calibration
        p = self.calibration.probabilities(logits)
        values = np.array(self.calibration.classes.values)
        return np.asarray(p * (values - (p @ values)[:, None]))

    @cached_property
    def _counter(self) -> tuple[Strings, TermCounter]:
        words, terms = parse(self.terms[int(self.binned) :], self.wording.order)
        return words, TermCounter(terms, len(words), self.wording, self.binned)

    def _word_table(self, entries: Strings) -> WordTable:
        stems, stem_of = distinct(reduce_words(entries, self.wording))
        words, (table,) = word_tables(stems, [entries], [stem_of], self.wording)
        # Hash the texts' words, not the model's: for one short text they are far fewer.
        matches = pc.index_in(self._counter[0], words).fill_null(ABSENT).to_numpy()
        numbers = np.full(len(words) + 1, UNSEEN, np.int32)
        numbers[matches] = np.arange(matches.size)
        numbers[ABSENT] = ABSENT
        return table.renumbered(numbers)


def known_uses(blocks: Sequence[RowBlock], lengths: Ints, n_features: int, binned: bool) -> Floats:
    """Return how often each text uses a feature, not counting the bin of rare terms."""
    features = np.ones(n_features)
    features[: int(binned)] = 0
    return unscaled("count", n_features).design(blocks, lengths).matvec(features)
