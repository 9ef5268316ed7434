"""The config model: every key, its default and its allowed values."""

import codecs
from typing import Annotated, Any, Self

import Stemmer
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from reviewfit.config.values import (
    DocumentFrequency,
    Lambda,
    Name,
    Names,
    RatingScale,
    StopList,
    one_of,
    share,
    whole,
)
from reviewfit.errors import suggestion
from reviewfit.io.names import FORMATS
from reviewfit.paths import is_url
from reviewfit.scoring.names import DECIDING

_LASSO = (
    "that name is used for two penalties. Write `l2norm` for the norm ‖w‖₂, "
    "or `l1` for ‖w‖₁, which sets weights to zero."
)


class Section(BaseModel):
    """A mapping in the config, which refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, serialize_by_alias=True)

    @classmethod
    def keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def check_keys(cls, raw: Any, known: list[str]) -> None:
        if not isinstance(raw, dict):
            raise ValueError(f"it must be a mapping, with keys from {', '.join(known)}.")
        for key in raw:
            if key not in known:
                raise ValueError(
                    f"`{key}` is not a key here.{suggestion(str(key), known)} "
                    f"The keys are {', '.join(known)}."
                )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, raw: Any) -> Any:
        cls.check_keys(raw, cls.keys())
        return raw


class SplitKeys(Section):
    test: Annotated[float, share(lambda x: 0 < x < 1, "a share above 0 and below 1")] = 0.1
    validation: Annotated[float, share(lambda x: 0 <= x < 1, "a share from 0 to below 1")] = 0.1
    group: Name | None = None
    time: Name | None = None
    date_order: Annotated[str, one_of("day_first", "month_first")] | None = None
    column: Name | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.test + self.validation >= 1:
            raise ValueError("`test` and `validation` together leave no training rows.")
        if self.column and self.time:
            raise ValueError("`column` and `time` each decide the split: give only one.")
        if self.date_order and not self.time:
            raise ValueError("`date_order` needs `time`, the column of dates.")
        return self


class Join(Section):
    path: Name
    key: Name


class Dataset(Section):
    path: Names
    sha256: Names | None = None
    format: Annotated[str, one_of(*FORMATS)] | None = None
    encoding: Name | None = None
    text: Names | None = None
    label: Name | None = None
    rating_scale: RatingScale | None = None
    neutral: Annotated[str, one_of("drop", "keep")] = "drop"
    positive: Names | None = None
    negative: Names | None = None
    join: Join | None = None
    max_malformed: Annotated[float, share(lambda x: 0 <= x <= 1, "a share such as `5%`")] = 0.01
    balance: bool = False
    sample: Annotated[int | str, whole(1, word="all")] = "all"
    min_tokens: Annotated[int, whole(0)] = 0
    duplicates: Annotated[str, one_of("together", "drop", "ignore")] = "together"
    similarity: Annotated[float, share(lambda x: 0.5 <= x <= 1, "a number from 0.5 to 1")] = 0.7
    split: SplitKeys = SplitKeys.model_construct()
    shards: Annotated[int, whole(1, 1000)] | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            codecs.lookup(name or "utf-8")
        except LookupError:
            raise ValueError("it must name an encoding, such as utf-8, utf-16 or cp1252.") from None
        return name

    @model_validator(mode="after")
    def _a_checksum_for_each_url(self) -> Self:
        urls = sum(map(is_url, self.path))
        if self.sha256 and not urls:
            raise ValueError("`sha256` checks a download, and `path` holds no URL. Remove it.")
        if self.sha256 and len(self.sha256) != urls:
            raise ValueError(f"`sha256` needs one checksum for each of the {urls} URLs in `path`.")
        for digest in self.sha256 or []:
            if len(digest) != 64 or digest.lower().strip("0123456789abcdef"):
                raise ValueError(f"`sha256` must be 64 hexadecimal digits, not `{digest}`.")
        return self


class GridPoint(Section):
    """One grid point. In an experiment, each of these keys may hold a list."""

    dataset: Name
    ngrams: Annotated[int, whole(1, 3)] = 1
    phrases: Annotated[int, whole(0)] = 0
    stopwords: StopList = "none"
    stem: Annotated[str, one_of("none", *Stemmer.algorithms())] = "none"
    min_df: DocumentFrequency = 1
    max_df: DocumentFrequency = "100%"
    rare: Annotated[str, one_of("drop", "bin")] = "drop"
    selection: Annotated[str, one_of("mi", "chi2", "frequency")] = "mi"
    features: Annotated[int | str, whole(1, word="all")] = "all"
    tf: Annotated[str, one_of("length", "count", "binary", "log")] = "length"
    scaling: Annotated[str, one_of("none", "idf", "idf_raw", "l2", "minmax", "standard", "nb")] = (
        "none"
    )
    row_norm: Annotated[str, one_of("none", "l2")] = "none"
    loss: Annotated[str, one_of("squared", "logistic")] = "squared"
    penalty: Annotated[str, one_of("l2norm", "ridge", "l1", instead={"lasso": _LASSO})] = "l2norm"
    lambda_: Lambda = Field(0.0, alias="lambda")
    solver: Annotated[str, one_of("exact", "gd", "sgd")] = "exact"
    tolerance: Annotated[float, share(lambda x: 0 < x < 1, "a number above 0 and below 1")] = 1e-6
    max_iterations: Annotated[int, whole(1)] | None = None
    early_stopping: bool = False
    precondition: bool = True


class Options(Section):
    """The keys of an experiment that are not axes of its grid."""

    resamples: Annotated[int, whole(1)] = 1
    test_on: Names | None = None
    condition: bool = False


class TopLevel(Section):
    """The top level. Experiments stay as written until `grid` expands them."""

    output: Name = "results"
    seed: Annotated[int, whole(0, 2**32 - 1)] = 0
    metric: Annotated[str, one_of(*DECIDING)] | None = None
    datasets: dict[Name, Dataset]
    experiments: dict[Name, Any]
    data: Name | None = None

    @field_validator("output")
    @classmethod
    def _no_wildcards(cls, output: str) -> str:
        if "{" in output or "}" in output:
            raise ValueError("it must not hold braces, which Snakemake reads as wildcards.")
        return output

    @field_validator("datasets", "experiments")
    @classmethod
    def _some(cls, entries: dict[str, Any]) -> dict[str, Any]:
        if not entries:
            raise ValueError("it needs at least one entry.")
        return entries
