"""The settings that nodes pass to their stages. The library's own specs are in config/specs.py.

A stage that needs only a few of those gets them as a tuple.
"""

from dataclasses import dataclass

from reviewfit.config import specs
from reviewfit.config.choices import BlendWeights, Quotes
from reviewfit.config.keys import FigureKeys
from reviewfit.config.points import GridPoint, Point


@dataclass(frozen=True)
class DownloadSpec:
    url: str  # with its secrets concealed
    sha256: str | None


@dataclass(frozen=True)
class HashSpec:
    downloads: dict[str, str]  # the node of each location that is a URL
    generated: list[str]  # the location of each file of the rule's input `data`


@dataclass(frozen=True)
class ChecksumSpec:
    location: str
    known: dict[str, str]  # by file. If the plan has no hashes, the job computes them


@dataclass(frozen=True)
class ReadSpec:
    source: specs.Source
    downloads: dict[str, str]  # the node of each location that is a URL
    declared: list[str]  # the location of each file of the rule's input `data`
    shard: int
    shards: int


@dataclass(frozen=True)
class TokenSpec:
    tokenizer: int
    share: int  # which of the equal shares of its parents' rows the job takes
    shares: int


@dataclass(frozen=True)
class TermsSpec:
    vocab: specs.VocabSpec
    tokenizer: int  # the stop list must be tokenised in the same way as the reviews
    rows: specs.TrainingRows


@dataclass(frozen=True)
class EmbedSpec:
    shard: int
    shards: int
    train_size: int | str  # with a number, only so many training rows of each split are encoded


@dataclass(frozen=True)
class BlendSpec:
    members: list[tuple[str, list[str]]]  # each experiment, with its fits on this split
    metric: str  # for choosing each experiment's best fit
    weights: BlendWeights


@dataclass(frozen=True)
class RunSpec:
    """The names of the nodes of one point on one split."""

    fit: str  # a node of `fit`, `blend` or `external`. Its `evaluate` node has the same name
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
    dataset_columns: bool


@dataclass(frozen=True)
class FigureSpec:
    kind: str
    style: FigureKeys


@dataclass(frozen=True)
class ProfileSpec:
    dataset: str
    fits: list[tuple[GridPoint, str]]  # one for each set of features
    style: FigureKeys


@dataclass(frozen=True)
class ExamplesSpec:
    dataset: str
    counts: dict[str, list[str]]  # the `count` nodes of each fit
    min_reviews: int
    terms_from: str | None
    quotes: Quotes


@dataclass(frozen=True)
class ReviewsSpec:
    """The reviews whose clauses the rules for themes work on."""

    labels: specs.LabelSpec
    reads: list[str]  # the nodes with the text. Any other `read` parents have `by` and `date`
    seed: int
    tokenizer: int
    chooses_encoder: bool  # by their language. Otherwise, it is the node's parent, if there is one


@dataclass(frozen=True)
class ThemesSpec:
    reviews: ReviewsSpec
    themes: specs.ThemeSpec
    quotes: Quotes
    datasets: int  # how many have themes, and so share the room in the page
