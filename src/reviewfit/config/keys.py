"""The config model: every key, its default and its allowed values."""

import codecs
import math
import os
import re
from typing import Annotated, ClassVar, Self, TypeVar

import pydantic

from reviewfit.config import choices, values
from reviewfit.config.encoders import NO_ENCODER, parse_encoder
from reviewfit.config.theme_lists import AUTO, ThemeLists, parse_themes
from reviewfit.config.values import Name, Names, as_list, choice_error, real, whole
from reviewfit.errors import UserError, suggestion
from reviewfit.paths import SAMPLE, is_literal, is_url

Value = str | int | float | bool | None  # of one key of a grid point
Seed = Annotated[int, whole(0, 2**32 - 1)]
SampleSize = Annotated[int | str, whole(1, word="all")]
ValidationShare = Annotated[float, real(lambda x: 0 <= x < 1, "a share from 0 to below 1")]
InnerFolds = Annotated[int, whole(2, values.MOST_FOLDS)]

DEFAULT_OUTPUT = "results"
# The experiment keys that have no effect with an encoder, and those that have none without one.
TERM_KEYS = (
    *("ngrams", "phrases", "stopwords", "stem", "min_df", "max_df", "rare", "selection"),
    *("features", "tf", "scaling", "row_norm", "subwords", "negation", "ending"),
)
ENCODER_KEYS = ("encoder_tokens", "encoder_precision")
# The dataset keys that `reviewfit.fit` and the estimators accept, apart from those about labels.
TEXT_KEYS = ("tokenizer", "mask")
ONE_KIND_OF_VALIDATION = (
    "`inner_folds` takes the place of validation rows, so it cannot be combined with "
    "`validation`. Remove one of the two."
)


def check_keys(raw: object, known: list[str]) -> dict[str, object]:
    if not isinstance(raw, dict):
        raise ValueError(f"it must be a mapping, with keys from {', '.join(known)}.")
    for key in raw:
        if key not in known:
            raise ValueError(
                f"`{key}` is not a key here.{suggestion(str(key), known)} "
                f"The keys are {', '.join(known)}."
            )
    return raw


class Section(pydantic.BaseModel):
    """A mapping in the config, which refuses keys that it does not know."""

    model_config = pydantic.ConfigDict(frozen=True, serialize_by_alias=True, defer_build=True)

    @classmethod
    def keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, raw: object) -> object:
        return check_keys(raw, cls.keys())

    def dump(self) -> dict[str, pydantic.JsonValue]:
        return self.model_dump(warnings=False)


class SplitKeys(Section):
    test: Annotated[float, real(lambda x: 0 < x < 1, "a share above 0 and below 1")] = 0.1
    validation: ValidationShare = 0.1
    group: Name | None = None
    time: Name | None = None
    date_order: choices.DateOrder | None = None
    column: Name | None = None
    folds: values.Folds | None = None
    inner_folds: InnerFolds | None = None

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
        has_inner_folds = isinstance(raw, dict) and raw.get("inner_folds") is not None
        return {"validation": 0, **raw} if isinstance(raw, dict) and has_inner_folds else raw

    @pydantic.model_validator(mode="after")
    def _check_conflicts(self) -> Self:
        if self.inner_folds and self.validation:
            raise ValueError(ONE_KIND_OF_VALIDATION)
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
        one_fold = isinstance(self.folds, int) and math.isclose(self.test * self.folds, 1)
        if self.folds and self.test != SplitKeys.model_fields["test"].default and not one_fold:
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
    themes: Annotated[ThemeLists | str, pydantic.PlainValidator(parse_themes)] | None = None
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

    @pydantic.model_validator(mode="before")
    @classmethod
    def _draft_if_unrated(cls, raw: object) -> object:
        if isinstance(raw, dict) and raw.get("unrated") and not raw.get("themes"):
            return {**raw, "themes": AUTO}
        return raw

    @pydantic.model_validator(mode="after")
    def _refuse_unused_keys(self) -> Self:
        for key in ("label", "rating_scale", "positive", "negative") if self.unrated else ():
            if getattr(self, key):
                raise ValueError(f"`unrated` reads no labels, so it cannot go with `{key}`.")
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


class GridPoint(Section):
    """One grid point. In an experiment, each of these keys may have a list of values."""

    dataset: Name
    ngrams: Annotated[int, whole(1, 3)] = 1
    phrases: Annotated[int, whole(0)] = 0
    stopwords: values.StopList = "none"
    stem: values.StemmerName = "none"
    min_df: values.DocumentFrequency = 1
    max_df: values.DocumentFrequency = "100%"
    rare: choices.Rare = "drop"
    selection: choices.SelectionName = "mi"
    features: Annotated[int | str, whole(1, word="all")] = "all"
    tf: choices.TermFrequency = "length"
    scaling: choices.ScalingName = "none"
    row_norm: choices.RowNorm = "none"
    loss: choices.LossName = "squared"
    penalty: choices.PenaltyName = "l2norm"
    lambda_: values.Lambda = pydantic.Field(0.0, alias="lambda")
    solver: choices.SolverName = "exact"
    tolerance: Annotated[float, real(lambda x: 0 < x < 1, "a number above 0 and below 1")] = 1e-6
    max_iterations: Annotated[int, whole(1)] | None = None
    early_stopping: bool = False
    precondition: bool = True
    subwords: bool = False
    negation: bool = False
    ending: Annotated[int, whole(0, 1000)] = 0
    train_size: Annotated[int | str, whole(2, word="all")] = "all"
    refit: bool = False
    encoder: Annotated[str, pydantic.PlainValidator(parse_encoder)] = NO_ENCODER
    encoder_tokens: Annotated[int, whole(16)] = 256
    encoder_precision: choices.Precision = "auto"

    @pydantic.field_validator("penalty", mode="before")
    @classmethod
    def _refuse_lasso(cls, penalty: object) -> object:
        if str(penalty).lower() == "lasso":
            raise ValueError(
                "that name is used for two penalties. Write `l2norm` for the norm ‖w‖₂, "
                "or `l1` for ‖w‖₁, which sets weights to zero."
            )
        return penalty

    @pydantic.model_validator(mode="after")
    def _check_solver(self) -> Self:
        if self.loss == "multinomial" and self.solver == "sgd":
            raise ValueError("`solver: sgd` cannot fit `loss: multinomial`. Use `exact` or `gd`.")
        if self.loss == "multinomial" and self.penalty == "l1" and self.lambda_:
            raise ValueError(
                "no solver can fit `loss: multinomial` with `penalty: l1`. Use `ridge` or `l2norm`."
            )
        return self

    def values(self) -> dict[str, Value]:
        """Return each key's value, by the key's name in a config."""
        return self.model_dump(warnings=False)

    @property
    def has_encoder(self) -> bool:
        """Return True if the features are embeddings. The keys about terms then have no effect."""
        return self.encoder != NO_ENCODER

    def unpenalised(self) -> Self:
        return self.model_copy(update={"lambda_": 0.0})

    def before_refit(self) -> Self:
        return self.model_copy(update={"refit": False})

    @property
    def needs_validation(self) -> str | None:
        """Return the setting that needs validation rows, if there is one."""
        if self.lambda_ == "tune":
            return "lambda: tune"
        return next((key for key in ("early_stopping", "refit") if getattr(self, key)), None)


class BlendPoint(Section):
    """A blend's counterpart of a grid point. A blend has one for each dataset."""

    dataset: Name
    blend: tuple[str, ...]  # the names of the blended experiments
    blend_weights: choices.BlendWeights = "learned"
    needs_validation: ClassVar[str] = "blend"

    def values(self) -> dict[str, Value]:
        return {"dataset": self.dataset, "blend": " + ".join(self.blend)}


class ExternalFile(Section):
    """A file of scores that another tool computed. A config may give just the path."""

    path: Name
    scores: choices.ScoreUnit | None = None
    generated: bool = False
    pretrained: bool = False  # the model was not trained on any of the dataset's reviews

    @pydantic.field_validator("path")
    @classmethod
    def _check_local(cls, path: str) -> str:
        if is_url(path) or path == SAMPLE:
            raise ValueError("it must name a file of scores on this machine.")
        return path


class ExternalPoint(Section):
    """An external file's counterpart of a grid point. A file has one for each dataset."""

    dataset: Name
    external: ExternalFile
    needs_validation: ClassVar[None] = None

    def values(self) -> dict[str, Value]:
        return {"dataset": self.dataset, "external": self.external.path}


Point = GridPoint | BlendPoint | ExternalPoint
_PathOrKeys = pydantic.BeforeValidator(lambda raw: raw if isinstance(raw, dict) else {"path": raw})


class Options(Section):
    """The keys of an experiment that are not axes of its grid."""

    resamples: Annotated[int, whole(1)] = 1
    test_on: Names | None = None
    condition: bool = False
    blend: Names | None = None
    blend_weights: choices.BlendWeights = "learned"
    baseline: Name | None = None
    external: dict[Name, Annotated[ExternalFile, _PathOrKeys]] | None = None
    columns: Names | None = None


class FigureKeys(Section):
    formats: Annotated[
        list[choices.FigureFormat], pydantic.Field(min_length=1), pydantic.BeforeValidator(as_list)
    ] = list(choices.FIGURE_FORMATS)
    titles: bool = True
    width: Annotated[float, real(lambda x: 2.5 <= x <= 20, "from 2.5 to 20 inches")] | None = None


class TopLevel(Section):
    """The top level of a config. Experiments are validated later, by `read_study`."""

    output: Name = DEFAULT_OUTPUT
    title: Name | None = None
    note: Name | None = None
    seed: Seed = 0
    metric: choices.MetricName | None = None
    min_reviews: Annotated[int, whole(1)] = 1
    terms_from: Name | None = None
    quotes: choices.Quotes = "masked"
    figures: FigureKeys = FigureKeys.model_construct()
    datasets: dict[Name, Dataset] = pydantic.Field(min_length=1)
    experiments: dict[Name, object] = {}
    data: Name | None = None
    sample: SampleSize | None = None
    extra: object = None  # free for the user's rules

    @pydantic.field_validator("output")
    @classmethod
    def _check_output(cls, output: str) -> str:
        if not is_literal(output):
            raise ValueError("it must hold no braces and no <name>, which Snakemake would fill in.")
        return os.path.expanduser(output)


Kind = TypeVar("Kind", bound=Section)


def validated(kind: type[Kind], raw: object, where: str, source: str = "the config") -> Kind:
    """Return `raw` as a section, or raise a UserError that names its dotted key `where`."""
    try:
        return kind.model_validate(raw)
    except pydantic.ValidationError as failure:
        error = failure.errors()[0]
    where = ".".join(filter(None, [where, *(key for key in error["loc"] if isinstance(key, str))]))
    if error["type"] == "missing":
        raise UserError(f"The config needs the key `{where}`.")
    cause = {
        "bool_parsing": "it must be true or false.",
        "bool_type": "it must be true or false.",
        "dict_type": "it must be a mapping from names to their settings.",
        "too_short": "it needs at least one entry.",
    }.get(error["type"], error["msg"].removeprefix("Value error, "))
    if error["type"] == "literal_error":
        cause = choice_error(error["input"], re.findall("'(.*?)'", error["ctx"]["expected"]))
    if isinstance(error["input"], dict) or "://" in str(error["input"]):  # a URL may be secret
        raise UserError(f"In {source}{f', at `{where}`' if where else ''}: {cause}")
    shown = "empty" if error["input"] is None else f"`{error['input']}`"
    raise UserError(f"In {source}, `{where}` is {shown}, but {cause}")
