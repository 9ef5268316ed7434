"""The base class of fitted models, which predict, rate, explain, list their terms and save."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints, Strings
from reviewfit.encoder.embedding import EncoderInfo, refuse_counts
from reviewfit.errors import UserError
from reviewfit.features.covariates import Columns, Encoded
from reviewfit.io.in_memory import check_column, covariate_columns, text_column
from reviewfit.model import file
from reviewfit.scoring.metrics import Ratings
from reviewfit.solvers.losses import LOSSES, Intercept, sigmoid
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.masking import mask_texts
from reviewfit.text.tokens import tokenize

if TYPE_CHECKING:
    import pandas as pd

_TEXTS_AT_ONCE = 20_000
KINDS = {
    "squared": "linear regression",
    "logistic": "logistic regression",
    "multinomial": "multinomial regression",
}


class Contribution(NamedTuple):
    term: str  # or, for an encoder, a whole sentence
    spelling: str  # the most frequent spelling, if the term is made of stems
    uses: int
    contribution: float


@dataclass(frozen=True)
class Explanation:
    """The parts of a score: intercept + shift + the sum of the terms' contributions."""

    score: float
    intercept: float
    shift: float  # 0, unless `row_norm` follows `standard` or `minmax`, or an encoder gets no text
    terms: list[Contribution]  # the largest first


class Assessment(NamedTuple):
    scores: Floats  # for unordered classes, logits of the shape (texts, classes)
    ratings: Ratings | None
    known_uses: Floats  # how often each text uses a feature, not counting the bin of rare terms
    lengths: Ints
    is_known: Bools  # the text has a known term, or for an encoder any word


class Tokenised(NamedTuple):
    batch: pa.RecordBatch
    words: Strings
    texts: Strings  # masked, if the model masks them


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(file.ModelFields, ABC):
    """A fitted model. See `predict`, `ratings`, `explain`, `table` and `save`."""

    # A feature is a term, a dimension of an embedding, or the score of a blend's member.
    weights: Floats  # (features,), or (features, classes) for a multinomial fit
    intercept: Intercept

    @property
    def classes(self) -> list[str]:
        """Return the names of the classes for `task: multiclass`, or else an empty list."""
        return list(self.calibration.classes.names) if self.calibration else []

    @property
    def covariate_columns(self) -> list[str]:
        """Return the columns that the model needs besides the text."""
        return [covariate.column for covariate in self.covariates]

    @property
    def log_odds(self) -> bool:
        """Return True if a score is the log odds of a positive review, and not a label."""
        return LOSSES[self.loss].binary

    @property
    def encoders(self) -> list[EncoderInfo]:
        """Return the pretrained encoders that the model needs."""
        return []

    @property
    @abstractmethod
    def tokenizer(self) -> int: ...

    @abstractmethod
    def assess_tokens(self, tokens: Tokenised, columns: Columns | None) -> Assessment:
        """Do the work of `assess`."""

    @abstractmethod
    def explain_score(self, text: str) -> Explanation:
        """Return the unsorted parts of `explain`, for a model with one score and no covariates."""

    @abstractmethod
    def serialise(self) -> tuple[pa.Table, file.AnyHeader]:
        """Return the table and the header of the model's file."""

    @abstractmethod
    def _describe(self) -> str: ...

    def __repr__(self) -> str:
        low, high = self.rating_scale
        labels = f"{len(self.classes)} classes" if self.classes else f"labels {low:g} to {high:g}"
        parts = [self._describe()]
        if fit := self.training:
            parts.append(f"lambda {fit.lambda_value:.3g}, {fit.reviews:,} reviews")
        parts += [f"with `{column}`" for column in self.covariate_columns]
        return f"<Model: {', '.join(parts)}, {labels}>"

    @property
    def has_ratings(self) -> bool:
        has_map = bool(self.calibration and self.calibration.rating_map)
        return has_map or (self.loss == "multinomial" and not self.classes)

    def for_class(self, number: int) -> Self:
        """Return a model whose only score is one class's logit."""
        weights, intercept = self.weights[:, number].copy(), float(np.take(self.intercept, number))
        covariate_weights = [[row[number]] for row in self.covariate_weights]
        model = replace(self, weights=weights, intercept=intercept, loss="logistic")
        return replace(model, calibration=None, covariate_weights=covariate_weights)

    def features(self) -> pa.Table:
        """Return `table` in Arrow, plus `families`: the reviews, with copies counted once."""
        table = file.SCHEMA.empty_table().select(["term", "spelling", "weight", "reviews"])
        return table.append_column(file.FAMILIES, table["reviews"])

    def tokenise(self, texts: Strings, counted: Bools | None = None) -> Tokenised:
        if self.encoders:
            refuse_counts(counted)
        dictionary = Dictionary()
        texts = mask_texts(texts, counted) if self.mask else texts
        batch = tokenize(texts, dictionary, counted, self.tokenizer)
        return Tokenised(batch, dictionary.words, texts)

    def assess(
        self, texts: Strings, counted: Bools | None = None, columns: Columns | None = None
    ) -> Assessment:
        """Score the texts. `counted` marks those of the form `term:count term:count`."""
        return self.assess_tokens(self.tokenise(texts, counted), columns)

    def add_covariates(self, outputs: Floats, columns: Columns | None) -> Floats:
        """Add the covariates' part to the scores or logits that the texts have."""
        if not self.covariates:
            return outputs
        encoded = Encoded.of(self.covariates, columns or {})
        return outputs + encoded.products(np.array(self.covariate_weights)).reshape(outputs.shape)

    def interpret(self, outputs: Floats) -> tuple[Floats, Ratings | None]:
        return self.calibration.interpret(outputs) if self.calibration else (outputs, None)

    def require_text_only(self, feature: str) -> None:
        if self.covariate_columns:
            raise UserError(
                f"{feature} needs a model of the text alone, and this one also uses "
                f"{', '.join(f'`{column}`' for column in self.covariate_columns)}."
            )

    def require_ordered(self, feature: str) -> None:
        if self.classes:
            raise UserError(f"{feature} needs a model of ratings, not of unordered classes.")

    def explain(self, text: str) -> Explanation:
        """Return what each term adds to the text's score. An encoder's parts are sentences.

        For unordered classes, it explains the logit of the predicted class.
        """
        self.require_text_only("`explain`")
        model = self.for_class(int(self.scores([text]).argmax())) if self.classes else self
        explanation = model.explain_score(text)
        explanation.terms.sort(key=lambda part: -abs(part.contribution))
        return explanation

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `reviewfit.load` and `reviewfit predict` open."""
        file.write_model(Path(path).expanduser(), *self.serialise())

    def predict(self, texts: Iterable[str | None], covariates: object = None) -> Floats:
        """Return each text's score: log odds for the logistic loss and a blend, or else stars.

        For unordered classes, it returns the name of each text's class.
        covariates: a DataFrame or a dict with the `covariate_columns`, if the model has any.
        """
        scores = self.scores(texts, covariates)
        return np.array(self.classes, object)[scores.argmax(axis=1)] if self.classes else scores

    def scores(self, texts: Iterable[str | None], covariates: object = None) -> Floats:
        """Return what `predict` does, except that unordered classes get their logits."""
        empty = np.zeros((0, len(self.classes)) if self.classes else 0)
        return np.concatenate([empty, *(b.scores for b in self._assess_batches(texts, covariates))])

    def probabilities(
        self, texts: Iterable[str | None], covariates: object = None
    ) -> "pd.DataFrame":
        """Return a column of probabilities for each unordered class. A Series keeps its index."""
        if not self.classes:
            raise UserError("`probabilities` needs `task: multiclass`. Use `ratings` instead.")
        return _frame(self.prediction(self.scores(texts, covariates)), texts, self.classes)

    def prediction(self, scores: Floats) -> Floats:
        """Return scores clipped to the scale or, from log odds, the probability of positive.

        The probability is calibrated on the validation rows, if the model had any.
        """
        if self.calibration and self.classes:
            if np.ndim(scores) != 2:
                raise UserError("For unordered classes, call `probabilities` with the texts.")
            return self.calibration.probabilities(scores)
        if not self.log_odds:
            return np.clip(scores, *self.rating_scale)
        return sigmoid(self.calibration.corrected(scores) if self.calibration else scores)

    def ratings(self, texts: Iterable[str | None], covariates: object = None) -> "pd.DataFrame":
        """Return expected_rating, likely_rating and p_negative. A Series keeps its index."""
        self.require_ordered("`ratings`")
        if not self.has_ratings:
            raise UserError(f"This model has no rating map, as {self.why_uncalibrated()}")
        parts = [np.array(batch.ratings).T for batch in self._assess_batches(texts, covariates)]
        values = np.concatenate([np.zeros((0, len(Ratings._fields))), *parts])
        return _frame(values, texts, Ratings._fields)

    def threshold(self, catch: float) -> float:
        """Return the score that the share `catch` of negative validation rows are at or under."""
        self.require_ordered("Catching negative reviews")
        if not 0 < catch <= 1:
            raise UserError(f"The share to catch must be above 0 and at most 1, not {catch:g}.")
        if not (self.calibration and self.calibration.negative_scores):
            raise UserError(
                f"This model cannot tell which score catches {100 * catch:g}% of the negative "
                f"reviews, as {self.why_uncalibrated()}"
            )
        return self.calibration.threshold(catch)

    def why_uncalibrated(self) -> str:
        """Return why the model has no calibration, worded to follow "as" in a message."""
        if self.calibration is None:
            return "an earlier version of reviewfit fitted it. Fit it again, with validation rows."
        if not (np.isfinite(self.weights).all() and np.isfinite(self.intercept).all()):
            return "its fit diverged. Fit it again with a penalty, or with another solver."
        return (
            "it was fitted without validation rows, from which that is learned. Fit it again with "
            "`split.validation` above 0 or `split.inner_folds`, or in Python with `validation=0.1`."
        )

    def table(self) -> "pd.DataFrame":
        """Return each feature's term, spelling, weight (times its scaling factor) and reviews.

        Covariates follow the terms. Unordered classes each get these rows, and a column `class`.
        """
        import pandas as pd

        if self.classes:
            tables = {name: self.for_class(n).table() for n, name in enumerate(self.classes)}
            return pd.concat(tables, names=["class"]).reset_index(level=0).reset_index(drop=True)
        table = self.features().drop_columns(file.FAMILIES)
        listed = self.covariates if self.covariate_weights else []  # a blend has no such weights
        names = [name for covariate in listed for name in covariate.feature_names]
        # As for a term, a multinomial weight is that of the highest rating minus the lowest's.
        weights = [row[-1] - row[0] if row[1:] else row[0] for row in self.covariate_weights]
        added = pa.table([names, names, weights, [None] * len(names)], schema=table.schema)
        frame: pd.DataFrame = pa.concat_tables([table, added]).to_pandas()
        return frame

    def _assess_batches(self, texts: Iterable[str | None], table: object) -> Iterator[Assessment]:
        check_column(texts, "texts")
        columns = {}
        if self.covariate_columns and table is not None:
            texts = list(texts)
            columns = covariate_columns(table, len(texts), self.covariate_columns)
        remaining = iter(texts)
        while batch := list(islice(remaining, _TEXTS_AT_ONCE)):
            of_batch = {name: values[: len(batch)] for name, values in columns.items()}
            columns = {name: values[len(batch) :] for name, values in columns.items()}
            yield self.assess(text_column(batch), None, of_batch)


def _frame(values: Floats, texts: object, columns: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd

    index = texts.index if isinstance(texts, pd.Series) else None
    return pd.DataFrame(values, index, list(columns))
