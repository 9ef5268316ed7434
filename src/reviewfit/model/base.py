"""What every fitted model does: predict, rate, explain, list its terms and save itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.corpus.scales import LabelKind
from reviewfit.errors import UserError
from reviewfit.io.in_memory import check_column, text_column
from reviewfit.model import file
from reviewfit.model.calibration import Calibration
from reviewfit.scoring.ratings import Ratings
from reviewfit.solvers.losses import sigmoid

if TYPE_CHECKING:
    import pandas as pd

    from reviewfit.model.linear import LinearModel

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


class Assessment(NamedTuple):
    """All that a model says of some texts."""

    scores: Floats
    ratings: Ratings | None
    known_uses: Floats  # how often each text uses a feature, not counting the bin of rare terms
    lengths: Ints


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ABC):
    """A model of terms: `predict`, `ratings`, `explain`, `table` and `save`."""

    rating_scale: tuple[float, float]
    label_kind: LabelKind
    coverage: float  # known uses for each token of held-out reviews in its study
    calibration: Calibration | None = None  # a model of format version 1 has none
    mask: bool = False  # it replaces contact details with placeholders, as in training
    text_columns: Sequence[str] = ()  # that the user named for training

    @property
    @abstractmethod
    def log_odds(self) -> bool:
        """Whether a score is the log odds of a positive review, and not a label."""

    @property
    @abstractmethod
    def members(self) -> "list[LinearModel]":
        """Those of a blend, or else the model itself."""

    @abstractmethod
    def assess(self, texts: pa.LargeStringArray, counted: Bools | None = None) -> Assessment:
        """`counted` marks texts of the form `term:count term:count`."""

    @abstractmethod
    def explain(self, text: str) -> Explanation:
        """Each term's share of the text's score."""

    @abstractmethod
    def token_shares(self, text: str) -> Floats:
        """The same shares, by the text's tokens. An n-gram's is divided among its words."""

    @abstractmethod
    def features(self) -> pa.Table:
        """`table` in Arrow, with `families`: the reviews, counting a family of copies once."""

    @abstractmethod
    def stored(self) -> tuple[pa.Table, file.ModelHeader | file.BlendHeader]:
        """The content of its file."""

    @abstractmethod
    def _description(self) -> str: ...

    def __repr__(self) -> str:
        low, high = self.rating_scale
        return f"<Model: {self._description()}, labels {low:g} to {high:g}>"

    @property
    def tokenizer(self) -> int:
        return self.members[0].wording.tokenizer

    @property
    def has_ratings(self) -> bool:
        return bool(self.calibration and self.calibration.rating_map)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `reviewfit.load` and `reviewfit predict` open."""
        file.write_model(Path(path).expanduser(), *self.stored())

    def predict(self, texts: Iterable[str | None]) -> Floats:
        """The score of each text: log odds for the logistic loss and a blend, or else stars."""
        return np.concatenate([np.zeros(0), *(batch.scores for batch in self._assessed(texts))])

    def prediction(self, scores: Floats) -> Floats:
        """Return scores clipped to the scale or, from log odds, the probability of positive.

        The probability is calibrated on the validation rows, if the model had any.
        """
        if not self.log_odds:
            return np.clip(scores, *self.rating_scale)
        return sigmoid(self.calibration.corrected(scores) if self.calibration else scores)

    def ratings(self, texts: Iterable[str | None]) -> "pd.DataFrame":
        """Each text's expected_rating, likely_rating and p_negative. A Series keeps its index."""
        import pandas as pd

        if not self.has_ratings:
            raise UserError(f"This model has no rating map, as {self.why_uncalibrated()}")
        parts = [np.array(batch.ratings).T for batch in self._assessed(texts)]
        return pd.DataFrame(
            np.concatenate([np.zeros((0, len(Ratings._fields))), *parts]),
            index=texts.index if isinstance(texts, pd.Series) else None,
            columns=Ratings._fields,
        )

    def threshold(self, catch: float) -> float:
        """The score at or under which this share of the negative validation rows lay."""
        if not 0 < catch <= 1:
            raise UserError(
                f"The share to catch must be above 0 and at most 1, such as 0.8. It is {catch:g}."
            )
        if not (self.calibration and self.calibration.negative_scores):
            raise UserError(
                f"This model cannot tell which score catches {100 * catch:g}% of the negative "
                f"reviews, as {self.why_uncalibrated()}"
            )
        return self.calibration.threshold(catch)

    def why_uncalibrated(self) -> str:
        """The end of a sentence."""
        if self.calibration is None:
            return "an earlier version of reviewfit fitted it. Fit it again, with validation rows."
        if not all(np.isfinite(member.weights).all() for member in self.members):
            return "its fit diverged. Fit it again with a penalty, or with another solver."
        return (
            "it was fitted without validation rows, from which that is learned. Fit it again with "
            "`split.validation` above 0, or in Python with `validation=0.1`."
        )

    def table(self) -> "pd.DataFrame":
        """Every feature: its term, spelling, weight (times its scaling factor) and reviews."""
        frame: pd.DataFrame = self.features().drop_columns(file.FAMILIES).to_pandas()
        return frame

    def _assessed(self, texts: Iterable[str | None]) -> Iterator[Assessment]:
        check_column(texts, "texts")
        remaining = iter(texts)
        while batch := list(islice(remaining, _TEXTS_AT_ONCE)):
            yield self.assess(text_column(batch))
