"""A blend: several models of one dataset, whose weighted scores add up to log odds or logits."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Floats
from reviewfit.encoder.embedding import EncoderInfo
from reviewfit.features.covariates import Columns
from reviewfit.model import file
from reviewfit.model.base import Assessment, Contribution, Explanation, Model, Tokenised
from reviewfit.model.embedding import EmbeddingModel
from reviewfit.model.linear import LinearModel
from reviewfit.store import column

_COUNTS = ("reviews", file.FAMILIES)

SingleModel = LinearModel | EmbeddingModel


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Blend(Model):
    """A model whose score is `intercept` plus the sum of each member's score times its factor."""

    models: list[SingleModel]
    parts: list[file.BlendPart]  # one for each model
    intercept: float

    @classmethod
    def of(cls, models: list[SingleModel], parts: list[file.BlendPart], intercept: float) -> Self:
        """Return the blend, which is not calibrated yet."""
        coverages = [model.coverage for model in models if isinstance(model, LinearModel)] or [1.0]
        covariates = {c.column: c for model in models for c in model.covariates}
        return cls(
            models=models,
            parts=parts,
            weights=np.array([part.factor for part in parts]),
            intercept=intercept,
            loss="multinomial" if models[0].classes else "logistic",
            rating_scale=models[0].rating_scale,
            label_kind=models[0].label_kind,
            coverage=sum(coverages) / len(coverages),
            mask=models[0].mask,
            text_columns=models[0].text_columns,
            covariates=list(covariates.values()),
        )

    @property
    def members(self) -> list[LinearModel]:
        return term_models(self)

    @property
    def encoders(self) -> list[EncoderInfo]:
        return [encoder for model in self.models for encoder in model.encoders]

    def for_class(self, number: int) -> Self:
        models = [model.for_class(number) for model in self.models]
        return replace(self, models=models, loss="logistic", calibration=None)

    @property
    def tokenizer(self) -> int:
        return self.models[0].tokenizer

    def _describe(self) -> str:
        return f"blend of {' and '.join(part.experiment for part in self.parts)}"

    def serialise(self) -> tuple[pa.Table, file.BlendHeader]:
        tables, headers = zip(*(model.serialise() for model in self.models), strict=True)
        header = self.convert(file.BlendHeader, members=list(headers), rows=list(map(len, tables)))
        return pa.concat_tables(tables, promote_options="default"), header

    def combine(self, member_scores: list[Floats]) -> Floats:
        return np.asarray(self.intercept + sum(map(np.multiply, self.weights, member_scores)))

    def assess_tokens(self, tokens: Tokenised, columns: Columns | None) -> Assessment:
        counts = {counter: counter.count(tokens) for counter in set(self._counters.values())}
        assessments = {
            model: model.assess_counts(*counts[self._counters[model]], columns)
            if isinstance(model, LinearModel)
            else model.assess_tokens(tokens, columns)
            for model in self.models
        }
        scores, ratings = self.interpret(self.combine([assessments[m].scores for m in self.models]))
        uses = [assessments[model].known_uses for model in self.members or self.models]
        is_known = np.any([assessment.is_known for assessment in assessments.values()], axis=0)
        lengths = assessments[self.models[0]].lengths
        return Assessment(scores, ratings, np.mean(uses, axis=0), lengths, np.asarray(is_known))

    def explain_score(self, text: str) -> Explanation:
        explanations = [model.explain_score(text) for model in self.models]
        totals: dict[str, Contribution] = {}
        shift = 0.0
        for part, explanation in zip(self.parts, explanations, strict=True):
            shift += part.factor * explanation.shift
            for term in explanation.terms:
                total = totals.get(term.term) or term._replace(contribution=0.0)
                contribution = total.contribution + part.factor * term.contribution
                totals[term.term] = total._replace(contribution=contribution)
        score, intercept = self.combine([np.array([e.score, e.intercept]) for e in explanations])
        return Explanation(float(score), float(intercept), shift, list(totals.values()))

    def features(self) -> pa.Table:
        """Return the terms, weighted by what one use adds to a typical review's log odds."""
        if not self.members:
            return super().features()
        tables = []
        for part, model in zip(self.parts, self.models, strict=True):
            if not isinstance(model, LinearModel):
                continue
            weights = part.factor * part.row_scale * model.slopes * model.weighting.scale
            table = model.features()
            tables.append(table.set_column(table.column_names.index("weight"), "weight", [weights]))
        if len(set(self._counters.values())) == 1:  # the same terms in the same order
            total = sum(column(table, "weight") for table in tables)
            counts = [np.max([column(t, name) for t in tables], axis=0) for name in _COUNTS]
            return pa.table([*tables[0].columns[:2], total, *counts], schema=tables[0].schema)
        aggregates = [("spelling", "first"), ("weight", "sum"), *((n, "max") for n in _COUNTS)]
        merged = pa.concat_tables(tables).group_by("term", use_threads=False).aggregate(aggregates)
        return merged.rename_columns(tables[0].column_names)

    @cached_property
    def _counters(self) -> dict[LinearModel, LinearModel]:
        """Return for each member the first with the same features, so that they share counts."""
        return {one: next(filter(one.has_same_features, self.members)) for one in self.members}


def term_models(model: Model) -> list[LinearModel]:
    """Return the models that have terms: a blend's members, or else the model itself."""
    models = model.models if isinstance(model, Blend) else [model]
    return [single for single in models if isinstance(single, LinearModel)]
