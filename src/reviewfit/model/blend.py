"""A blend: several models of one dataset, whose scores are averaged into log odds."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats
from reviewfit.model import file
from reviewfit.model.base import Assessment, Contribution, Explanation, Model
from reviewfit.model.linear import LinearModel
from reviewfit.store import column

_COUNTS = ("reviews", file.FAMILIES)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Blend(Model):
    """score = intercept + the sum of each member's score times its factor."""

    models: list[LinearModel]
    parts: list[file.BlendPart]  # one for each model
    intercept: float

    @property
    def log_odds(self) -> bool:
        return True

    @property
    def members(self) -> list[LinearModel]:
        return self.models

    def _description(self) -> str:
        return f"blend of {' and '.join(part.experiment for part in self.parts)}"

    def stored(self) -> tuple[pa.Table, file.BlendHeader]:
        tables, headers = zip(*(model.stored() for model in self.models), strict=True)
        return pa.concat_tables(tables, promote_options="default"), file.BlendHeader(
            kind="blend",
            intercept=self.intercept,
            parts=self.parts,
            members=list(headers),
            rows=list(map(len, tables)),
            calibration=self.calibration,
        )

    def combine(self, scores: list[Floats]) -> Floats:
        """From each member's scores."""
        weighted = (part.factor * own for part, own in zip(self.parts, scores, strict=True))
        return np.asarray(self.intercept + sum(weighted))

    def assess(self, texts: pa.LargeStringArray, counted: Bools | None = None) -> Assessment:
        tokens = self.models[0].tokenise(texts, counted)
        counts = {counter: counter.count(tokens) for counter in dict.fromkeys(self._counters)}
        each = [
            model.assess_counts(*counts[counter])
            for model, counter in zip(self.models, self._counters, strict=True)
        ]
        scores = self.combine([own.scores for own in each])
        ratings = self.calibration.ratings(scores) if self.calibration else None
        known = np.mean([own.known_uses for own in each], axis=0)
        return Assessment(scores, ratings, known, each[0].lengths)

    def explain(self, text: str) -> Explanation:
        each = [model.explain(text) for model in self.models]
        found: dict[str, Contribution] = {}
        shares, shift = defaultdict[str, float](float), 0.0
        for part, own in zip(self.parts, each, strict=True):
            shift += part.factor * own.shift
            for term in own.terms:
                found.setdefault(term.term, term)
                shares[term.term] += part.factor * term.contribution
        terms = (term._replace(contribution=shares[name]) for name, term in found.items())
        score, intercept = self.combine([np.array([own.score, own.intercept]) for own in each])
        largest = sorted(terms, key=lambda term: -abs(term.contribution))
        return Explanation(float(score), float(intercept), shift, largest)

    def token_shares(self, text: str) -> Floats:
        pairs = zip(self.parts, self.models, strict=True)
        return np.asarray(sum(part.factor * model.token_shares(text) for part, model in pairs))

    def features(self) -> pa.Table:
        """A term's weight is what one use of it adds to the log odds of a typical review."""
        tables = []
        for part, model in zip(self.parts, self.models, strict=True):
            weights = part.factor * part.row_scale * model.slopes * model.weighting.scale
            table = model.features()
            tables.append(table.set_column(table.column_names.index("weight"), "weight", [weights]))
        if len(set(self._counters)) == 1:  # the same terms in the same order
            total = sum(column(table, "weight") for table in tables)
            counts = [np.max([column(own, name) for own in tables], axis=0) for name in _COUNTS]
            return pa.table([*tables[0].columns[:2], total, *counts], schema=tables[0].schema)
        merged = (
            pa.concat_tables(tables)
            .group_by("term", use_threads=False)
            .aggregate(
                [("spelling", "first"), ("weight", "sum"), *((name, "max") for name in _COUNTS)]
            )
        )
        return merged.rename_columns(tables[0].column_names)

    @cached_property
    def _counters(self) -> list[LinearModel]:
        """For each member, the first that counts the same terms, so that they are counted once."""
        return [next(filter(model.counts_like, self.models)) for model in self.models]


def blend_of(models: list[LinearModel], parts: list[file.BlendPart], intercept: float) -> Blend:
    """Its members' own rating maps are of no use to it."""
    return Blend(
        models=[
            replace(model, calibration=model.calibration and model.calibration.bare())
            for model in models
        ],
        parts=parts,
        intercept=intercept,
        rating_scale=models[0].rating_scale,
        label_kind=models[0].label_kind,
        coverage=sum(model.coverage for model in models) / len(models),
        mask=models[0].mask,
        text_columns=models[0].text_columns,
    )
