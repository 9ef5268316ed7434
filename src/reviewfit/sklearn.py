"""Estimators for scikit-learn that take texts as X. They need the extra `sklearn`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, make_dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from reviewfit.api.fitting import fit
from reviewfit.arrays import Floats
from reviewfit.config.keys import TEXT_KEYS
from reviewfit.config.points import GridPoint
from reviewfit.config.values import AS_CATEGORY, as_list
from reviewfit.errors import UserError

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import Tags
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError("reviewfit.sklearn needs scikit-learn 1.6 or later. Install it.") from error

Texts = Iterable[str | None]
Column = ArrayLike | None

# Every experiment key becomes a parameter, except `loss`, which each estimator treats differently.
# The default None leaves a key to the preset.
_KEYS = [key for key in (*GridPoint.model_fields, *TEXT_KEYS) if key not in ("dataset", "loss")]
_KeyParameters = make_dataclass(
    "_KeyParameters", [(key, object, None) for key in _KEYS], eq=False, repr=False, kw_only=True
)


class InputError(UserError, ValueError):
    """Bad data or parameters, for which scikit-learn expects a ValueError."""


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise InputError(str(error)) from None


@dataclass(eq=False, repr=False, kw_only=True)
class _ReviewEstimator(_KeyParameters, BaseEstimator):  # type: ignore[misc,valid-type]
    preset: str | None = "tfidf"
    metric: str | None = None
    validation: float | None = None
    inner_folds: int | None = None
    seed: int = 0

    @_as_value_error()
    def _fit(
        self, x: Texts, y: Iterable[object], defaults: Mapping[str, object], **overrides: object
    ) -> None:
        parameters = {field.name: getattr(self, field.name) for field in fields(self)}
        keys = {name: value for name, value in parameters.items() if value is not None}
        texts, keys["covariates"] = self._inputs(x)
        self.model_ = fit(texts, y, **{**defaults, **keys, "preset": self.preset, **overrides})

    @_as_value_error()
    def _scores(self, x: Texts) -> Floats:
        check_is_fitted(self)
        return self.model_.scores(*self._inputs(x, for_fit=False))

    def _inputs(self, x: Texts, for_fit: bool = True) -> tuple[Texts, dict[str, object] | None]:
        """Return the texts and the covariates. The texts may be a table's only other column."""
        names = list(map(str, as_list(self.covariates or ())))
        columns = [name.removesuffix(AS_CATEGORY) for name in names]
        if not names:
            is_table = getattr(x, "shape", ())[1:] == (1,)
            return list(np.asarray(x, object)[:, 0]) if is_table else x, None
        width = len(columns) + 1
        if not (isinstance(x, pd.DataFrame) and set(columns) < set(x) and x.shape[1] == width):
            raise UserError(f"X must be a DataFrame of the texts and {', '.join(columns)}.")
        covariates = zip(names if for_fit else columns, columns, strict=True)
        return x.drop(columns=columns).iloc[:, 0], {name: x[column] for name, column in covariates}

    def __sklearn_is_fitted__(self) -> bool:
        """Look for `model_`, as scikit-learn would mistake `lambda_` for a fitted attribute."""
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class ReviewRegressor(RegressorMixin, _ReviewEstimator):  # type: ignore[misc]
    """A predictor of ratings. It learns from every row, including those at the midpoint.

    `rating_scale` is by default the range of y. After `fit`, `model_` is the reviewfit Model.
    """

    rating_scale: Sequence[float] | None = None

    def fit(
        self, X: Texts, y: ArrayLike, groups: Column = None, sample_weight: Column = None
    ) -> Self:
        ratings = column_or_1d(y, dtype=float, warn=True)
        if not np.isfinite(ratings).all() or np.unique(ratings).size < 2:
            raise InputError("y must hold at least two different ratings, and none missing.")
        defaults = {"rating_scale": [ratings.min(), ratings.max()], "loss": "squared"}
        self._fit(X, ratings, defaults, groups=groups, sample_weight=sample_weight)
        return self

    def predict(self, X: Texts) -> Floats:
        """Return the model's scores, clipped to the rating scale."""
        scores = self._scores(X)
        return self.model_.prediction(scores)


@dataclass(eq=False, repr=False, kw_only=True)
class ReviewClassifier(ClassifierMixin, _ReviewEstimator):  # type: ignore[misc]
    """A classifier for classes of any names. After `fit`, `model_` is the reviewfit Model.

    With two classes, its positive one is `classes_[1]`.
    """

    preset: str | None = "nb-logistic"
    loss: str = "logistic"

    def fit(
        self, X: Texts, y: ArrayLike, groups: Column = None, sample_weight: Column = None
    ) -> Self:
        labels = column_or_1d(y, warn=True)
        if missing := int(pd.isna(labels).sum()):
            raise InputError(f"y is missing in {missing:,} rows. Drop those rows first.")
        check_classification_targets(pd.Series(labels).infer_objects().to_numpy())
        classes, numbers = np.unique(labels, return_inverse=True)
        if classes.size < 2:
            raise InputError(f"A classifier needs two or more classes, and y has {classes.size}.")
        names, is_multiclass = list(map(str, classes)), classes.size > 2
        # `fit` would sort bare names in its own way, and merge those that differ only in case.
        tagged = np.array([f"class {number}: {name}" for number, name in enumerate(names)])
        targets = tagged[numbers] if is_multiclass else numbers.astype(float)
        defaults = {"task": "multiclass"} if is_multiclass else {}
        self._fit(X, targets, defaults, groups=groups, sample_weight=sample_weight)
        if is_multiclass and (calibration := self.model_.calibration):
            named = replace(calibration, classes=replace(calibration.classes, names=names))
            self.model_ = replace(self.model_, calibration=named)
        self.classes_ = classes
        weights_differ = sample_weight is not None and np.unique(sample_weight).size > 1
        self._is_weighted = weights_differ or self.class_weight == "balanced"
        return self

    def decision_function(self, X: Texts) -> Floats:
        """Return a logit for each class or, for two classes, a value above 0 for `classes_[1]`.

        With weights, these are not calibrated, because that would undo the weights' effect.
        """
        scores, model = self._scores(X), self.model_
        if model.classes or (model.log_odds and self._is_weighted):
            return scores
        if model.log_odds and model.calibration:
            return model.calibration.corrected(scores)
        if self.loss == "squared":
            return scores - 0.5
        if self._is_weighted:  # the likely class gives the sign, and the score the order
            return self._ratings(X)["likely_rating"].to_numpy() + scores - 1  # type: ignore[no-any-return]
        return self.predict_proba(X)[:, 1] - 0.5  # type: ignore[no-any-return]

    def predict(self, X: Texts) -> NDArray[np.generic]:
        values = self.decision_function(X)
        numbers = values.argmax(axis=1) if values.ndim > 1 else (values > 0).astype(int)
        return np.asarray(self.classes_[numbers])

    @available_if(lambda self: self.loss != "squared")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Texts) -> Floats:
        """Return the probability of each of `classes_`, corrected for any weights."""
        scores = self._scores(X)
        if self.model_.classes:
            return self.model_.prediction(scores)
        if self.model_.log_odds:
            positive = self.model_.prediction(scores)
        else:
            positive = 1 - self._ratings(X)["p_negative"].to_numpy()
        return np.column_stack([1 - positive, positive])

    def _ratings(self, x: Texts) -> pd.DataFrame:
        return self.model_.ratings(*self._inputs(x, for_fit=False))
