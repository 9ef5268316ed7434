"""The results of a dataset's theme analysis. A number that could not be estimated is NaN."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reviewfit.arrays import Floats
from reviewfit.config.choices import Match
from reviewfit.config.theme_lists import ThemeLists, is_praise, yaml_lines
from reviewfit.corpus.accounting import Account
from reviewfit.encoder.embedding import EncoderInfo
from reviewfit.record import Record

Texts = NDArray[np.str_]

FINDING_Q = 0.05  # a q-value below this is reported as a finding
FEWEST_REVIEWS = 30  # a smaller segment or period is not tested
PASSAGES = 3
RUN = "run"  # the unit of the two periods that `since` gives


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Quote(NamedTuple):
    text: str
    label: float


class Trend(NamedTuple):
    """The shares at the two ends of a run of periods, which ends at the latest one."""

    q: float = math.nan
    start: str = ""  # a period, or a range of periods that are too small alone
    first: float = math.nan
    end: str = ""
    last: float = math.nan

    @property
    def change(self) -> float:
        return self.last - self.first

    @property
    def direction(self) -> str:
        """Return `rising` or `falling`, or an empty string if the trend is not significant."""
        return ("rising" if self.change > 0 else "falling") if self.q < FINDING_Q else ""


@dataclass(frozen=True)
class Theme:
    name: str
    words: list[str]
    complaints: int  # the number of reviews that complain
    mention_share: float
    praises: int  # the number of reviews that praise
    complaint_share: Interval
    stars: Interval
    stars_beyond_usual: Interval
    trend: Trend
    adjusted_trend: Trend
    quotes: list[Quote]  # of complaints, unless this is a theme of praise
    praise_quotes: list[Quote]
    notes: list[str]

    @property
    def is_praise(self) -> bool:
        return is_praise(self.name)

    @property
    def has_clear_cost(self) -> bool:
        return self.stars.high < 0

    @property
    def cost(self) -> float:
        """Return how much the complaints lower the average rating."""
        return -self.complaint_share.value * self.stars.value


@dataclass(frozen=True)
class Emerging:
    """A complaint that no theme covers, and that rose in the latest period."""

    name: str
    words: list[str]  # a clause of no theme counts if it holds one of them
    period: str
    reviews: int  # in that period
    share: float
    earlier_share: float  # in all earlier periods together
    q: float
    quotes: list[Quote]
    clauses: list[int]  # those of that period, as indices into the complaints of no theme

    @property
    def yaml(self) -> str:
        """Return the line that would make it a theme."""
        return yaml_lines({self.name: self.words}).strip()


@dataclass(frozen=True)
class Breakdown:
    """A table of complaint shares by segment or by period."""

    column: str
    names: list[str]
    steps: list[int]  # as in `Division`
    reviews: list[int]
    ratings: list[float]  # the means
    fields: dict[str, list[list[float | str]]]  # columns of its CSV file, each as names by themes
    unit: str = ""  # this and the next are as in `Division`
    cut_off: str = ""

    def __getitem__(self, name: str) -> Floats:
        return np.array(self.fields[name], float)

    def verdicts(self, prefix: str = "") -> Texts:
        return np.array(self.fields[f"{prefix}verdict"], str)

    def is_incomplete(self, period: str) -> bool:
        """Return True if the period, or the range of periods, ends with an incomplete one."""
        return bool(self.cut_off) and period.endswith(self.names[-1])

    @property
    def compared_with(self) -> dict[str, str]:
        """Map each period that has enough reviews to the previous such period."""
        sizes = zip(self.names, self.reviews, strict=True)
        large = [name for name, size in sizes if size >= FEWEST_REVIEWS]
        return dict(zip(large[1:], large, strict=False))


@dataclass(frozen=True)
class TaggerHeader(Record):
    lists: ThemeLists
    tokenizer: int
    encoder: EncoderInfo | None  # None if the tagger learned from ratings
    reads_words: bool  # its features are terms, and not embeddings
    intercepts: list[float]
    folds: int = 1
    auc: float | None = None  # on whole reviews, if it learned from ratings
    sampled: int | None = None  # the reviews that it learned from, if those are not all
    hub_unreachable: bool = False


@dataclass(frozen=True)
class ThemeFindings(Record):
    dataset: str
    account: Account
    tagger: TaggerHeader
    match: Match
    source: str | None  # the file that contains the lists, if there is one
    drafted: bool
    rating: float  # the mean
    unhappy: int  # the reviews rated below the midpoint or, without ratings, those that complain
    uncovered: int  # those of them that complain of no theme
    others: int  # the reviews with a complaint that belongs to no theme
    doubts: list[str] = field(default_factory=list)  # warnings that apply to all the findings
    notes: list[str] = field(default_factory=list)  # about the segments and periods
    themes: list[Theme] = field(default_factory=list)  # in the order of the lists
    segments: Breakdown | None = None
    adjusted_for: str | None = None  # the column of segments, if costs and changes allow for it
    periods: Breakdown | None = None
    emerging: list[Emerging] = field(default_factory=list)  # the largest rise first

    @property
    def reviews(self) -> int:
        return self.account.kept

    @property
    def is_rated(self) -> bool:
        return self.account.kind != "unrated"

    @property
    def has_two_classes(self) -> bool:
        return self.is_rated and self.account.kind != "stars" and len(self.account.labels) <= 2
