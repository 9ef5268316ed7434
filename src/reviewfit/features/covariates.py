"""Turn covariates into features: standardised numbers, and an indicator for each category."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats, Ints
from reviewfit.config.values import AS_CATEGORY
from reviewfit.errors import UserError
from reviewfit.features.sparse_design import RowBlock, SparseDesign
from reviewfit.io.fields import category_key
from reviewfit.io.headings import mentions
from reviewfit.io.ratings import NO_CATEGORY, has_decimal_comma, parse_numbers
from reviewfit.io.records import distinct

Columns = Mapping[str, pa.Array]  # the values as they were written, by the name of their column
# A column whose name ends in such a word holds categories, even if they are numbers.
_IDENTIFIER = "((user|customer|product|item|hotel|business|shop)?id|asin)$"
_FLAG_SPELLINGS = ({"true", "t", "yes", "y", "1"}, {"false", "f", "no", "n", "0"})
_MISSING = "(missing)"


@dataclass(frozen=True)
class Covariate:
    """The rule that turns a column into features, as it was learned from the training rows."""

    column: str
    categories: list[str]  # a column of numbers has none, or only the one for missing values
    mean: float | None = None  # None for a column of categories
    deviation: float = 1.0
    decimal_comma: bool = False

    @classmethod
    def learn(cls, name: str, columns: Columns) -> Self:
        """Return the rule for a name under `covariates`. A column of mostly numbers is numeric."""
        column = name.removesuffix(AS_CATEGORY)
        values = columns[column]
        if name != column or mentions(column, _IDENTIFIER):
            return cls(column, _categories(values))
        decimal_comma = has_decimal_comma(values)
        numbers, unreadable = parse_numbers(values, decimal_comma)
        known = numbers[~np.isnan(numbers)]
        if known.size <= unreadable.sum():
            return cls(column, _categories(values))
        missing, deviation = [_MISSING] * (known.size < numbers.size), float(known.std())
        is_constant = deviation <= 1e-12 * np.abs(known).max()
        deviation = 1.0 if is_constant else deviation
        return cls(column, missing, float(known.mean()), deviation, decimal_comma)

    def describe(self) -> str:
        return "numeric" if self.mean is not None else f"categories: {len(self.categories):,}"

    @property
    def feature_names(self) -> list[str]:
        indicators = [f"[{self.column} = {category}]" for category in self.categories]
        return [f"[{self.column}]"] * (self.mean is not None) + indicators

    @cached_property
    def _numbers(self) -> dict[str, int]:
        """Return each category's number. In a column of flags, `yes` and `1` also mean `true`."""
        numbers = {category: number for number, category in enumerate(self.categories)}
        if numbers.keys() <= {_MISSING}.union(*_FLAG_SPELLINGS):
            for spellings in _FLAG_SPELLINGS:
                for category in sorted(spellings & numbers.keys())[:1]:
                    numbers = dict.fromkeys(spellings, numbers[category]) | numbers
        return numbers

    def count_unknown(self, values: pa.Array) -> int:
        return int(np.sum(self.encode(values)[1] == 0)) if self.mean is None else 0

    def encode(self, values: pa.Array) -> tuple[Ints, Floats]:
        """Return each row's one feature, and its value. An unknown category has the value 0."""
        if self.mean is None:
            unique, index = distinct(values)
            features = [self._numbers.get(_category(value), -1) for value in unique.to_pylist()]
            by_row = np.array(features, int)[index]
            return np.maximum(by_row, 0), (by_row >= 0) * 1.0
        numbers, unreadable = parse_numbers(values, self.decimal_comma)
        if unreadable.any():
            raise UserError(
                f"The covariate `{self.column}` holds numbers, but also "
                f"`{values.filter(unreadable)[0].as_py()[:40]}`. Correct that value or leave it "
                f"empty. For a model that reads it as categories, fit `{self.column}{AS_CATEGORY}`."
            )
        is_flagged = np.isnan(numbers) & bool(self.categories)
        standardised = np.nan_to_num((numbers - self.mean) / self.deviation)
        return is_flagged.astype(int), np.where(is_flagged, 1.0, standardised)


def refuse_empty(columns: Columns) -> None:
    for name, values in columns.items():
        if all(_category(value) == _MISSING for value in distinct(values)[0].to_pylist()):
            raise UserError(
                f"The covariate `{name}` is missing for every review. If it is in the joined "
                "table, check `join.key`."
            )


def _categories(values: pa.Array) -> list[str]:
    return sorted({_category(value) for value in distinct(values)[0].to_pylist()})


def _category(value: str) -> str:
    return _MISSING if (key := category_key(value)) in NO_CATEGORY else key


class Encoded(NamedTuple):
    """The features of covariates. Both arrays have the shape (rows, covariates)."""

    features: Ints
    values: Floats
    n_features: int

    @classmethod
    def of(cls, covariates: Sequence[Covariate], columns: Columns) -> Self:
        if lacking := [f"`{c.column}`" for c in covariates if c.column not in columns]:
            raise UserError(
                f"This model also needs the covariates {', '.join(lacking)}. Pass a DataFrame "
                "with those columns as `covariates`."
            )
        features, values = zip(*(c.encode(columns[c.column]) for c in covariates), strict=True)
        firsts = np.cumsum([0, *(len(covariate.feature_names) for covariate in covariates)])
        numbers = np.column_stack(features) + firsts[:-1]
        return cls(numbers, np.column_stack(values), int(firsts[-1]))

    def products(self, weights: Floats) -> Floats:
        """Return the product with weights of the shape (features, outputs)."""
        return np.asarray((self.values[:, :, None] * weights[self.features]).sum(axis=1))

    def appended_to(self, design: SparseDesign) -> SparseDesign:
        """Return a copy of the design, with these features as its last columns.

        Each new entry is stored as a further "count", whose value is added to the table `tf`.
        """
        row_scale = np.where(design.row_scale > 0, design.row_scale, 1.0)
        tf = np.r_[design.tf, (self.values / row_scale[:, None]).ravel()]
        new_counts = np.arange(design.tf.size, tf.size).reshape(self.values.shape)
        width, blocks = self.values.shape[1], []
        for block in design.blocks:
            sizes = (block.stops - block.starts).astype(int) * (design.row_scale[block.rows] > 0)
            ends = np.cumsum(sizes)
            kept = np.repeat(block.starts.astype(int) - ends + sizes, sizes) + np.arange(ends[-1])
            at, new_columns = ends.repeat(width), design.n_features + self.features[block.rows]
            columns = np.insert(block.columns[kept], at, new_columns.ravel())
            inserted = new_counts[block.rows].ravel()
            counts = np.insert(block.counts[kept].astype(np.uint32), at, inserted)
            bounds = np.cumsum(np.r_[0, sizes + width]).astype(np.uint64)
            blocks.append(RowBlock(columns, counts, bounds[:-1], bounds[1:], block.first_row))
        scale = np.r_[design.column_scale, np.ones(self.n_features)]
        shift = design.shift and (design.shift[0], np.pad(design.shift[1], (0, self.n_features)))
        scaled = replace(design, row_scale=row_scale, column_scale=scale, shift=shift)
        return replace(scaled, blocks=blocks, tf=tf)
