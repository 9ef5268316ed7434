"""The keys of an experiment: those of its points, and its options."""

from typing import Annotated, ClassVar, Self

import pydantic

from reviewfit.config import choices, values
from reviewfit.config.encoders import NO_ENCODER, parse_encoder
from reviewfit.config.values import Name, Names, Section, real, whole
from reviewfit.errors import suggestion
from reviewfit.paths import SAMPLE, is_url

Value = str | int | float | bool | None  # of one key of a grid point
# The experiment keys that have no effect with an encoder, and those that have none without one.
TERM_KEYS = (
    *("ngrams", "phrases", "stopwords", "stem", "min_df", "max_df", "rare", "selection"),
    *("features", "tf", "scaling", "row_norm", "subwords", "negation", "ending"),
)
ENCODER_KEYS = ("encoder_tokens", "encoder_precision")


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
    features: Annotated[int | str, whole(0, word="all")] = "all"
    tf: choices.TermFrequency = "length"
    scaling: choices.ScalingName = "none"
    row_norm: choices.RowNorm = "none"
    loss: choices.LossName = "squared"
    penalty: choices.PenaltyName = "l2norm"
    l1_ratio: Annotated[float, real(lambda x: 0 <= x <= 1, "a number from 0 to 1")] | None = None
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
    class_weight: choices.ClassWeight = "none"
    covariates: values.Columns = ()

    @pydantic.model_validator(mode="before")
    @classmethod
    def _default_l1_ratio(cls, raw: object) -> object:
        if isinstance(raw, dict) and raw.get("penalty") == "elasticnet":
            return {**raw, "l1_ratio": 0.5} if raw.get("l1_ratio") is None else raw
        return raw

    @pydantic.model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.loss == "multinomial" and self.solver == "sgd":
            raise ValueError("`solver: sgd` cannot fit `loss: multinomial`. Use `exact` or `gd`.")
        if self.l1_ratio is not None and self.penalty != "elasticnet":
            raise ValueError("`l1_ratio` needs `penalty: elasticnet`.")
        if self.features == 0 and not self.covariates:
            raise ValueError(
                "`features` is `0`, which leaves the text out, so it needs `covariates`. Give such "
                f"a model its own item under `points`. {values.NO_COMMAS}"
            )
        if self.features == 0 and self.has_encoder:
            raise ValueError("`features` is `0`, which leaves the text out. Set `encoder: none`.")
        return self

    def values(self) -> dict[str, Value]:
        """Return each key's value, by the key's name in a config."""
        covariates = " + ".join(self.covariates) or "none"
        return self.model_dump(warnings=False) | {"covariates": covariates}

    def dump(self) -> dict[str, pydantic.JsonValue]:
        return super().dump() | {"covariates": list(self.covariates) or "none"}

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
    dataset_columns: bool = False

    @pydantic.model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.blend_weights != "learned" and not self.blend:
            raise ValueError("`blend_weights` needs `blend`.")
        metrics = [form.format(m) for form in choices.METRIC_COLUMNS for m in choices.TABLE_METRICS]
        others = [*choices.OTHER_COLUMNS, *choices.BASELINE_COLUMNS]
        for column in self.columns or []:
            if column not in (known := [*others, *GridPoint.keys(), *metrics]):
                raise ValueError(
                    f"`columns` names `{column}`.{suggestion(column, known)} A column is an "
                    "experiment key; a metric, also with `val_` in front or with `_interval` "
                    f"behind; or one of {', '.join(others)}."
                )
            if column in choices.BASELINE_COLUMNS and not self.baseline:
                raise ValueError(f"`columns` names `{column}`, which needs a `baseline`.")
        return self
