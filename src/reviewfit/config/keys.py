"""The top-level and dataset keys of a config, with their defaults and allowed values."""

import codecs
import math
import os
from typing import Annotated, Self

import pydantic

from reviewfit.config import choices, values
from reviewfit.config.encoders import parse_encoder
from reviewfit.config.theme_lists import AUTO, ThemeLists, parse_themes
from reviewfit.config.values import Name, Names, Section, as_list, real, whole
from reviewfit.paths import SAMPLE, is_literal, is_url

Seed = Annotated[int, whole(0, 2**32 - 1)]
SampleSize = Annotated[int | str, whole(1, word="all")]
Themes = Annotated[ThemeLists | str, pydantic.PlainValidator(parse_themes)]
DEFAULT_OUTPUT = "results"
# The dataset keys that `reviewfit.fit` and the estimators accept, apart from those about labels.
TEXT_KEYS = ("tokenizer", "mask")


class SplitKeys(Section):
    test: Annotated[float, real(lambda x: 0 < x < 1, "a share above 0 and below 1")] = 0.1
    validation: Annotated[float, real(lambda x: 0 <= x < 1, "a share from 0 to below 1")] = 0.1
    group: Name | None = None
    time: Name | None = None
    cutoff: values.Date | None = None
    date_order: choices.DateOrder | None = None
    column: Name | None = None
    folds: values.Folds | None = None
    inner_folds: Annotated[int, whole(2, values.MOST_FOLDS)] | None = None

    @property
    def fold_column(self) -> str | None:
        return self.folds if isinstance(self.folds, str) else None

    @property
    def validates(self) -> bool:
        """Return True if the split can have validation rows or out-of-fold scores."""
        return bool(self.validation or self.column or self.inner_folds)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _default_to_no_validation(cls, raw: object) -> object:
        return {"validation": 0, **raw} if isinstance(raw, dict) and raw.get("inner_folds") else raw

    @pydantic.model_validator(mode="after")
    def _check_conflicts(self) -> Self:
        if self.inner_folds and self.validation:
            raise ValueError(
                "`inner_folds` takes the place of validation rows, so it cannot be combined with "
                "`validation`. Remove one of the two."
            )
        if self.test + self.validation >= 1 and not self.folds:
            raise ValueError("`test` and `validation` together leave no training rows.")
        deciding = [f"`{key}`" for key in ("column", "time", "folds") if getattr(self, key)]
        if len(deciding) > 1:
            raise ValueError(f"{' and '.join(deciding)} each decide the split: give only one.")
        if self.time and self.group:
            raise ValueError(
                "`time` and `group` cannot be combined, because a group can have reviews before "
                "and after the date at which the test rows begin. Keep `time` to test on later "
                "reviews, or `group` to test on unseen groups."
            )
        has_test = self.test != SplitKeys.model_fields["test"].default
        if self.cutoff and not self.time:
            raise ValueError("`cutoff` needs `time`, the column of dates.")
        if self.cutoff and has_test:
            raise ValueError("with `cutoff`, the date decides the test rows. Remove `test`.")
        one_fold = isinstance(self.folds, int) and math.isclose(self.test * self.folds, 1)
        if self.folds and has_test and not one_fold:
            raise ValueError("with `folds`, each fold in turn is the test part. Remove `test`.")
        return self


class Join(Section):
    path: Name
    key: Name


class Dataset(Section):
    path: Names
    generated: bool = False
    sha256: Names | None = None
    format: choices.FormatName | None = None
    encoding: Name | None = None
    text: Names | None = None
    label: Name | None = None
    task: choices.Task = "rating"
    weight: Name | None = None
    unrated: bool = False
    rating_scale: values.RatingScale | None = None
    neutral: choices.Neutral = "keep"
    positive: Names | None = None
    negative: Names | None = None
    join: Join | None = None
    max_malformed: Annotated[float, real(lambda x: 0 <= x <= 1, "a share such as `5%`")] = 0.01
    balance: bool = False
    sample: SampleSize = "all"
    min_tokens: Annotated[int, whole(0)] = 0
    duplicates: choices.Duplicates = "together"
    similarity: Annotated[float, real(lambda x: 0.5 <= x <= 1, "a number from 0.5 to 1")] = 0.7
    split: SplitKeys = SplitKeys.model_construct()
    shards: Annotated[int, whole(1, 1000)] | None = None
    tokenizer: Annotated[int, whole(1, choices.NEWEST_TOKENIZER)] = choices.NEWEST_TOKENIZER
    mask: bool = True
    id: Name | None = None
    themes: Themes | None = pydantic.Field(default=None, validate_default=True)
    match: choices.Match = "meaning"
    theme_encoder: Annotated[str, pydantic.PlainValidator(parse_encoder)] = AUTO
    by: Name | None = None
    date: Name | None = None
    period: choices.Period = "auto"
    since: Name | None = None

    @pydantic.field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            codecs.lookup(name or "utf-8")
        except LookupError:
            raise ValueError("it must name an encoding, such as utf-8, utf-16 or cp1252.") from None
        return name

    @property
    def locations(self) -> list[str]:
        """Return the locations of the reviews, and then that of the table to join."""
        return [*self.path, *([self.join.path] if self.join else [])]

    @pydantic.field_validator("themes")
    @classmethod
    def _draft_if_unrated(cls, themes: object, info: pydantic.ValidationInfo) -> object:
        return themes or (AUTO if info.data.get("unrated") else None)

    @pydantic.model_validator(mode="after")
    def _refuse_unused_keys(self) -> Self:
        for key in ("label", "rating_scale", "positive", "negative", "weight"):
            if self.unrated and getattr(self, key):
                raise ValueError(f"`unrated` reads no labels, so it cannot go with `{key}`.")
        for key in ("unrated", "rating_scale", "positive", "negative", "themes"):
            if self.task == "multiclass" and getattr(self, key):
                raise ValueError(f"`task: multiclass` has no order, so it cannot go with `{key}`.")
        if self.split.date_order and not (self.split.time or self.date):
            raise ValueError("`date_order` needs `time` or `date`, the column of dates.")
        if (self.by or self.date or self.since) and not self.themes:
            raise ValueError("`by`, `date` and `since` need `themes` to compare. Try `auto`.")
        if self.period in ("quarter", "month") and not self.date:
            raise ValueError("`period` needs `date`, the column of dates.")
        return self

    @pydantic.model_validator(mode="after")
    def _check_urls(self) -> Self:
        urls = sum(map(is_url, self.path))
        if self.generated and (urls or SAMPLE in self.path):
            raise ValueError("`generated` says that a rule makes `path`, so it must name files.")
        if self.sha256 and not urls:
            raise ValueError("`sha256` checks a download, and `path` holds no URL. Remove it.")
        if self.sha256 and len(self.sha256) != urls:
            raise ValueError(f"`sha256` needs one checksum for each of the {urls} URLs in `path`.")
        for digest in self.sha256 or []:
            if len(digest) != 64 or digest.lower().strip("0123456789abcdef"):
                raise ValueError(f"`sha256` must be 64 hexadecimal digits, not `{digest}`.")
        return self


class FigureKeys(Section):
    formats: Annotated[
        list[choices.FigureFormat], pydantic.Field(min_length=1), pydantic.BeforeValidator(as_list)
    ] = pydantic.Field(default=list(choices.FIGURE_FORMATS))
    experiments: Names | None = None  # those that get figures of their own. None means all
    titles: bool = True
    width: Annotated[float, real(lambda x: 2.5 <= x <= 20, "from 2.5 to 20 inches")] | None = None


def _output_folder(output: str) -> str:
    if not is_literal(output):
        raise ValueError("it must hold no braces and no <name>, which Snakemake would fill in.")
    return os.path.expanduser(output)


class StudyKeys(Section):
    """The top-level keys that a study keeps as they are."""

    output: Annotated[Name, pydantic.AfterValidator(_output_folder)] = DEFAULT_OUTPUT
    title: Name | None = None
    note: Name | None = None
    seed: Seed = 0
    metric: choices.MetricName | None = None
    min_reviews: Annotated[int, whole(1)] = 1
    terms_from: Name | None = None
    quotes: choices.Quotes = "masked"
    figures: FigureKeys = FigureKeys.model_construct()
    dask: Name | None = None  # a scheduler's address, or `local`
    datasets: dict[Name, Dataset] = pydantic.Field(min_length=1)


class TopLevel(StudyKeys):
    """The top level of a config. Experiments are validated later, by `read_study`."""

    experiments: dict[Name, object] = pydantic.Field(default={})
    data: Name | None = None
    sample: SampleSize | None = None
    extra: object = None  # free for the user's rules
