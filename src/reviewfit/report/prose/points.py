"""Grid points in words."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePath

from reviewfit.analysis.comparison import PointResult
from reviewfit.config.keys import BlendPoint, ExternalPoint, Point, Value
from reviewfit.corpus.partition import SplitReport
from reviewfit.model.linear import KINDS

KeyValues = Mapping[str, Value]

_DETAILS = ("tolerance", "precondition", "max_iterations")  # a legend has them only if it must
_UNITS = {"features": "terms", "train_size": "training reviews"}


def varying(settings: Sequence[KeyValues]) -> list[str]:
    """The keys whose values differ."""
    first = settings[0] if settings else {}
    return [key for key in first if any(one[key] != first[key] for one in settings)]


def varying_in(points: Iterable[PointResult]) -> list[str]:
    """External scores have no settings to count."""
    return varying([point.settings.values() for point in points if not point.external])


def by_name(points: Iterable[PointResult]) -> dict[str | None, list[PointResult]]:
    groups: dict[str | None, list[PointResult]] = {}
    for point in points:
        groups.setdefault(point.name, []).append(point)
    return groups


def legend_labels(
    points: Sequence[PointResult], experiment: str, ignored: Collection[str] = ()
) -> list[str]:
    """Each point's name, and the settings that tell it from the others of that name or of none."""
    keys = {}
    for name, namesakes in by_name(points).items():
        settings = [point.settings.values() for point in namesakes]
        kept = [key for key in varying_in(namesakes) if key not in ("dataset", *ignored)]
        for detail in _DETAILS:
            fewer = [key for key in kept if key != detail]
            counts = (
                len({tuple(map(own.get, some)) for own in settings}) for some in (kept, fewer)
            )
            kept = fewer if len(set(counts)) == 1 else kept
        keys[name] = kept
    parts = ((point.name, label(point.settings.values(), keys[point.name])) for point in points)
    return [", ".join(filter(None, own)) or experiment for own in parts]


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
        value, words = shown(key, settings[key]), key.replace("_", " ")
        if key in ("penalty", "lambda") and settings["lambda"] == 0:
            return "no penalty"
        if key in ("solver", "loss", "penalty", "dataset", "blend"):
            return value
        if isinstance(settings[key], bool):
            return words if settings[key] else f"no {words}"
        if key == "max_iterations" and settings[key]:
            return f"{value} {step_name(settings)}{'s' * (value != '1')}"
        return f"{value} {_UNITS[key]}" if key in _UNITS else f"{key} {value}"

    return ", ".join(dict.fromkeys(map(one, keys)))


def step_name(settings: KeyValues) -> str:
    return "epoch" if settings["solver"] == "sgd" else "iteration"


def splits_name(split: SplitReport) -> str:
    return "folds" if split.rules.folds else "splits"


def description(point: PointResult) -> str:
    """A point in a phrase that stands on its own."""
    settings, fit = point.settings, point.first.fit
    if isinstance(settings, ExternalPoint):
        return f"{point.name}, scored elsewhere"
    if isinstance(settings, BlendPoint):
        return (
            f"A blend of the best points of {listed(settings.blend)}, on {fit.n_features:,} terms"
        )
    model = KINDS[settings.loss].capitalize()
    ngrams = [["unigrams"], ["unigrams", "bigrams"], ["n-grams up to trigrams"]][
        settings.ngrams - 1
    ]
    derived = ["subwords"] * settings.subwords + ["negated words"] * settings.negation
    derived += ["last words"] * bool(settings.ending)
    terms = listed([*ngrams, *derived])
    weighting = {"tf": settings.tf, "scaling": settings.scaling, "row_norm": settings.row_norm}
    weights = [f"{key} {value}" for key, value in weighting.items() if value != "none"]
    penalty = f"{settings.penalty} penalty, lambda {compact(fit.lambda_value)}"
    rows = (
        [f"{settings.train_size:,} training reviews"]
        if isinstance(settings.train_size, int) and "all_rows" not in fit.flags
        else []
    )
    rows += ["refitted with the validation rows"] * settings.refit
    return (
        f"{model} on {fit.n_features:,} {terms} ({', '.join(weights)}), "
        f"{penalty if fit.lambda_value else 'no penalty'}, solver {settings.solver}"
        + "".join(f", {words}" for words in rows)
        + (f" (“{point.name}”)" if point.name else "")
    )
