"""The specs of the stages that only a study has. Those of a fit are in config/specs.py."""

from dataclasses import dataclass

from reviewfit.config.choices import Rare
from reviewfit.config.keys import FigureKeys, GridPoint, Point
from reviewfit.config.specs import (
    LabelSpec,
    PoolSpec,
    Source,
    SplitSpec,
    ThemeSpec,
    TrainingRows,
    VocabSpec,
)


@dataclass(frozen=True)
class DownloadSpec:
    url: str  # concealed
    sha256: str | None


@dataclass(frozen=True)
class ChecksumSpec:
    location: str
    known: dict[str, str]  # by file. Empty for a URL or a generated file, which the job hashes


@dataclass(frozen=True)
class ReadSpec:
    source: Source
    downloads: dict[str, str]  # the node of each location that is a URL
    declared: list[str]  # the locations that the rule's input `data` stands for, in order
    shard: int
    shards: int


@dataclass(frozen=True)
class TokenSpec:
    tokenizer: int
    stretch: int  # of its parents' rows
    stretches: int


@dataclass(frozen=True)
class CopiesSpec:
    labels: LabelSpec
    pool: PoolSpec


@dataclass(frozen=True)
class PartitionSpec:
    labels: LabelSpec
    split: SplitSpec


@dataclass(frozen=True)
class TermsSpec:
    vocab: VocabSpec
    tokenizer: int  # that made the tokens, and so must read the stop list
    rows: TrainingRows


@dataclass(frozen=True)
class CountSpec:
    shard: int
    rare: Rare
    rows: TrainingRows


@dataclass(frozen=True)
class BlendSpec:
    members: list[tuple[str, list[str]]]  # each experiment, with its fits on this split
    metric: str  # that picks the best of them


@dataclass(frozen=True)
class RunSpec:
    """The names of the nodes of one point on one split."""

    fit: str  # or its blend or external scores; and of its evaluation
    unpenalised: str | None
    condition: str | None


@dataclass(frozen=True)
class PointSpec:
    settings: Point
    runs: list[RunSpec]
    name: str | None
    baseline: int | None


@dataclass(frozen=True)
class CompareSpec:
    experiment: str
    metric: str
    points: list[PointSpec]
    splits: dict[str, str]  # the node of each dataset's first split
    columns: list[str] | None


@dataclass(frozen=True)
class DatasetNodes:
    splits: list[str]
    reads: list[str]


@dataclass(frozen=True)
class FigureSpec:
    kind: str
    look: FigureKeys


@dataclass(frozen=True)
class ProfileSpec:
    dataset: str
    fits: list[tuple[GridPoint, str]]  # one for each set of features
    look: FigureKeys


@dataclass(frozen=True)
class ExamplesSpec:
    dataset: str
    counts: dict[str, list[str]]  # of each fit
    min_reviews: int


@dataclass(frozen=True)
class JudgedSpec:
    """Of the rules that work on a dataset's sentences."""

    labels: LabelSpec
    reads: list[str]  # the nodes of its reviews. Any other `read` parents hold `by` and `date`
    seed: int
    tokenizer: int


@dataclass(frozen=True)
class ThemesSpec:
    reviews: JudgedSpec
    themes: ThemeSpec
