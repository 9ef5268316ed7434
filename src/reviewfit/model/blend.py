"""A blend: several models of one dataset, whose scores are averaged into log odds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats
from reviewfit.model import file
from reviewfit.model.base import Assessment, Contribution, Explanation, Model
from reviewfit.model.calibration import Calibration
from reviewfit.model.linear import LinearModel
from reviewfit.store import column

_COUNTS = ("reviews", file.FAMILIES)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Blend(Model):
    """A model whose score is `intercept` plus the sum of each member's score times its factor."""

    models: list[LinearModel]
    parts: list[file.BlendPart]  # one for each model
    intercept: float
    log_odds = True

    @property
    def members(self) -> list[LinearModel]:
        return self.models

    def _describe(self) -> str:
        return f"blend of {' and '.join(part.experiment for part in self.parts)}"

    def serialise(self) -> tuple[pa.Table, file.BlendHeader]:
        tables, headers = zip(*(model.serialise() for model in self.models), strict=True)
        return pa.concat_tables(tables, promote_options="default"), file.BlendHeader(
            kind="blend",
            intercept=self.intercept,
            parts=self.parts,
            members=list(headers),
            rows=list(map(len, tables)),
            calibration=self.calibration,
        )

    def combine(self, member_scores: list[Floats]) -> Floats:
        pairs = zip(self.parts, member_scores, strict=True)
        return np.asarray(self.intercept + sum(part.factor * score for part, score in pairs))

    def assess(self, texts: pa.LargeStringArray, counted: Bools | None = None) -> Assessment:
        tokens = self.models[0].tokenise(texts, counted)
        counts = {counter: counter.count(tokens) for counter in dict.fromkeys(self._counters)}
        pairs = zip(self.models, self._counters, strict=True)
        assessments = [model.assess_counts(*counts[counter]) for model, counter in pairs]
        scores = self.combine([assessment.scores for assessment in assessments])
        ratings = self.calibration.ratings(scores) if self.calibration else None
        known_uses = np.mean([assessment.known_uses for assessment in assessments], axis=0)
        return Assessment(scores, ratings, known_uses, assessments[0].lengths)

    def explain(self, text: str) -> Explanation:
        explanations = [model.explain(text) for model in self.models]
        totals: dict[str, Contribution] = {}
        shift = 0.0
        for part, explanation in zip(self.parts, explanations, strict=True):
            shift += part.factor * explanation.shift
            for term in explanation.terms:
                total = totals.get(term.term) or term._replace(contribution=0.0)
                contribution = total.contribution + part.factor * term.contribution
                totals[term.term] = total._replace(contribution=contribution)
        score, intercept = self.combine([np.array([e.score, e.intercept]) for e in explanations])
        largest = sorted(totals.values(), key=lambda term: -abs(term.contribution))
        return Explanation(float(score), float(intercept), shift, largest)

    def token_shares(self, text: str) -> Floats:
        pairs = zip(self.parts, self.models, strict=True)
        return np.asarray(sum(part.factor * model.token_shares(text) for part, model in pairs))

    def features(self) -> pa.Table:
        """Return the terms, weighted by what one use adds to a typical review's log odds."""
        tables = []
        for part, model in zip(self.parts, self.models, strict=True):
            weights = part.factor * part.row_scale * model.slopes * model.weighting.scale
            table = model.features()
            tables.append(table.set_column(table.column_names.index("weight"), "weight", [weights]))
        if len(set(self._counters)) == 1:  # the same terms in the same order
            total = sum(column(table, "weight") for table in tables)
            counts = [np.max([column(t, name) for t in tables], axis=0) for name in _COUNTS]
            return pa.table([*tables[0].columns[:2], total, *counts], schema=tables[0].schema)
        aggregates = [("spelling", "first"), ("weight", "sum"), *((n, "max") for n in _COUNTS)]
        merged = pa.concat_tables(tables).group_by("term", use_threads=False).aggregate(aggregates)
        return merged.rename_columns(tables[0].column_names)

    @cached_property
    def _counters(self) -> list[LinearModel]:
        """Return for each member the first with the same features, so that they share counts."""
        return [next(filter(model.has_same_features, self.models)) for model in self.models]


def make_blend(models: list[LinearModel], parts: list[file.BlendPart], intercept: float) -> Blend:
    """Return a blend. It keeps only the classes of its members' calibrations."""
    return Blend(
        models=[
            replace(model, calibration=model.calibration and Calibration(model.calibration.classes))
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
