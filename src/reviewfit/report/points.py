"""Grid points in words."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from reviewfit.config.keys import BlendPoint, Point, Value
from reviewfit.model.comparison import Comparison, PointResult
from reviewfit.model.linear import KINDS

KeyValues = Mapping[str, Value]


def varying(settings: Sequence[KeyValues]) -> list[str]:
    """The keys whose values differ."""
    first = settings[0] if settings else {}
    return [key for key in first if any(one[key] != first[key] for one in settings)]


def varying_in(comparison: Comparison) -> list[str]:
    return varying([point.settings.values() for point in comparison.points])


def naming_key(comparison: Comparison) -> str:
    """The key that names an experiment's points where no other tells them apart."""
    return "blend" if isinstance(comparison.points[0].settings, BlendPoint) else "features"


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def other_settings(key: str, point: Point) -> KeyValues:
    """The settings that must agree for points to lie on one line along `key`."""
    return {k: v for k, v in point.values().items() if k not in (key, "tolerance")}


def compact(number: float, digits: int = 3) -> str:
    return f"{number:.{digits}g}".replace("e-0", "e-")


def shown(key: str, value: Value) -> str:
    """A setting as people read it."""
    if value is None:
        return "default"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return compact(value, 6)
    if isinstance(value, int):
        return f"{value:,}"
    return PurePath(value).name if key == "stopwords" else value


def label(settings: KeyValues, keys: Iterable[str]) -> str:
    """The given settings, in few words."""

    def one(key: str) -> str:
        value = shown(key, settings[key])
        if key in ("solver", "loss", "penalty", "dataset", "blend"):
            return value
        return f"{value} features" if key == "features" else f"{key} {value}"

    return ", ".join(one(key) for key in keys if key != "penalty" or settings["lambda"] != 0)


def description(point: PointResult) -> str:
    """A point in a phrase that stands on its own."""
    settings, fit = point.settings, point.first.fit
    if isinstance(settings, BlendPoint):
        return (
            f"A blend of the best points of {listed(settings.blend)}, on {fit.n_features:,} terms"
        )
    model = KINDS[settings.loss].capitalize()
    ngrams = [["unigrams"], ["unigrams", "bigrams"], ["n-grams up to trigrams"]][
        settings.ngrams - 1
    ]
    derived = ["subwords"] * settings.subwords + ["negated words"] * settings.negation
    terms = listed([*ngrams, *derived])
    weighting = {"tf": settings.tf, "scaling": settings.scaling, "row_norm": settings.row_norm}
    weights = [f"{key} {value}" for key, value in weighting.items() if value != "none"]
    penalty = f"{settings.penalty} penalty, lambda {compact(fit.lambda_value)}"
    return (
        f"{model} on {fit.n_features:,} {terms} ({', '.join(weights)}), "
        f"{penalty if fit.lambda_value else 'no penalty'}, solver {settings.solver}"
    )
