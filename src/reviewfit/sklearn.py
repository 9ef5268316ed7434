"""Estimators for scikit-learn that take texts as X. They need the extra `sklearn`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, make_dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from reviewfit.api.fitting import fit
from reviewfit.arrays import Floats
from reviewfit.config.keys import TEXT_KEYS, GridPoint

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import Tags
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError("reviewfit.sklearn needs scikit-learn 1.6 or later. Install it.") from error

Texts = Iterable[str | None]


# Every experiment key becomes a parameter, except `loss`, which each estimator treats differently.
# The default None leaves a key to the preset.
_KEYS = [key for key in (*GridPoint.model_fields, *TEXT_KEYS) if key not in ("dataset", "loss")]
_KeyParameters = make_dataclass(
    "_KeyParameters", [(key, object, None) for key in _KEYS], eq=False, repr=False, kw_only=True
)


@dataclass(eq=False, repr=False, kw_only=True)
class _ReviewEstimator(_KeyParameters, BaseEstimator):  # type: ignore[misc,valid-type]
    preset: str | None = "tfidf"
    metric: str | None = None
    validation: float | None = None
    inner_folds: int | None = None
    seed: int = 0

    def _fit(self, x: Texts, y: Floats, groups: Iterable[object] | None, **fixed: object) -> None:
        parameters = {field.name: getattr(self, field.name) for field in fields(self)}
        keys = {name: value for name, value in parameters.items() if value is not None}
        self.model_ = fit(_texts(x), y, groups=groups, **{**fixed, **keys, "preset": self.preset})

    def _scores(self, x: Texts) -> Floats:
        check_is_fitted(self)
        return self.model_.predict(_texts(x))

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

    def fit(self, X: Texts, y: ArrayLike, groups: Iterable[object] | None = None) -> Self:
        ratings = column_or_1d(y, dtype=float, warn=True)
        if not np.isfinite(ratings).all() or np.unique(ratings).size < 2:
            raise ValueError("y must hold at least two different ratings, and none missing.")
        scale = [ratings.min(), ratings.max()]
        self._fit(X, ratings, groups, rating_scale=scale, loss="squared")
        return self

    def predict(self, X: Texts) -> Floats:
        """Return the model's scores, clipped to the rating scale."""
        scores = self._scores(X)
        return self.model_.prediction(scores)


@dataclass(eq=False, repr=False, kw_only=True)
class ReviewClassifier(ClassifierMixin, _ReviewEstimator):  # type: ignore[misc]
    """A classifier for two classes of any names. After `fit`, `model_` is the reviewfit Model.

    The model's positive class is `classes_[1]`.
    """

    preset: str | None = "nb-logistic"
    loss: str = "logistic"

    def fit(self, X: Texts, y: ArrayLike, groups: Iterable[object] | None = None) -> Self:
        labels = column_or_1d(y, warn=True)
        if missing := int(pd.isna(labels).sum()):
            raise ValueError(f"y is missing in {missing:,} rows. Drop those rows first.")
        classes, positive = np.unique(labels, return_inverse=True)
        if classes.size != 2:
            raise ValueError(
                f"Only binary classification is supported, and y has {classes.size} classes. For "
                "stars, fit `y > 3` without the neutral reviews, or use ReviewRegressor."
            )
        self._fit(X, positive.astype(float), groups)
        self.classes_ = classes
        return self

    def decision_function(self, X: Texts) -> Floats:
        """Return a value above 0 for `classes_[1]`: with the logistic loss, its log odds."""
        if self.loss == "multinomial":
            return self.predict_proba(X)[:, 1] - 0.5  # type: ignore[no-any-return]
        scores, calibration = self._scores(X), self.model_.calibration
        if calibration and self.model_.log_odds:
            return calibration.corrected(scores)
        return scores - 0.5

    def predict(self, X: Texts) -> NDArray[np.generic]:
        positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[positive.astype(int)])

    @available_if(lambda self: self.loss != "squared")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Texts) -> Floats:
        """Return each class's probability, calibrated on the validation rows if there are any."""
        check_is_fitted(self)
        if self.model_.log_odds:
            positive = self.model_.prediction(self._scores(X))
        else:
            positive = 1 - self.model_.ratings(_texts(X))["p_negative"].to_numpy()
        return np.column_stack([1 - positive, positive])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _texts(x: Texts) -> Texts:
    """Return the texts, also from the one-column table that a ColumnTransformer produces."""
    if getattr(x, "shape", ())[1:] == (1,):
        return list(np.asarray(x, object)[:, 0])
    return x
