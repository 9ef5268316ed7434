"""The results of a dataset's theme analysis. A number that could not be estimated is NaN."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reviewfit.arrays import Floats
from reviewfit.config.choices import Period
from reviewfit.corpus.scales import LabelKind
from reviewfit.record import Record
from reviewfit.themes.quotes import Quote

FINDING_Q = 0.05  # a q-value below this is reported as a finding


class Interval(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Theme:
    name: str
    words: list[str]
    complaints: int  # the number of reviews that complain
    mention_share: float
    praise_share: float
    complaint_share: Interval
    stars: Interval
    stars_beyond_usual: Interval
    trend: float  # the later half's adjusted share, minus the earlier half's
    trend_q: float
    quotes: list[Quote]
    notes: list[str]

    @property
    def has_clear_cost(self) -> bool:
        return self.stars.high < 0

    @property
    def stars_lost_per_100(self) -> float:
        return -100 * self.complaint_share.value * self.stars.value


@dataclass(frozen=True)
class Breakdown:
    """A table of complaint shares by segment or by period."""

    column: str
    names: list[str]
    steps: list[int]  # as in `Division`
    reviews: list[int]
    # The fields of `SegmentShares` or `PeriodShares`, each as names by themes.
    fields: dict[str, list[list[float]]]

    def __getitem__(self, name: str) -> Floats:
        return np.array(self.fields[name] or np.zeros((0, 0)), float)


@dataclass(frozen=True)
class ThemeFindings(Record):
    dataset: str
    reviews: int
    scale: tuple[float, float]
    label_kind: LabelKind
    auc: float | None  # of the sentence classifier, on whole reviews
    source: str | None  # the file that contains the lists, if there is one
    drafted: bool
    period: Period
    doubts: list[str] = field(default_factory=list)  # warnings that apply to all the findings
    notes: list[str] = field(default_factory=list)  # about the segments and periods
    themes: list[Theme] = field(default_factory=list)  # in the order of the lists
    segments: Breakdown | None = None
    controlled: bool = False  # whether costs and changes are adjusted for the segments
    periods: Breakdown | None = None
    later_half: str | None = None  # the first period of the later half of the reviews
