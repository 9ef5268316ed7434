"""Labels and descriptions of points, and the small phrases that other sentences share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePath

from reviewfit.analysis.comparison import PointResult
from reviewfit.config.encoders import NO_ENCODER, short_encoder_name, with_revision
from reviewfit.config.points import BlendPoint, ExternalPoint, GridPoint, Value
from reviewfit.corpus.partition import SplitReport
from reviewfit.model.base import KINDS

KeyValues = Mapping[str, Value]

_DETAILS = ("tolerance", "precondition", "max_iterations")  # left out of labels if possible
_UNITS = {"features": "terms", "train_size": "training reviews", "class_weight": "classes"}
_NGRAMS = {1: ["unigrams"], 2: ["unigrams", "bigrams"], 3: ["n-grams up to trigrams"]}
_MAX_STARS = 10


def varying_keys(settings: Sequence[KeyValues]) -> list[str]:
    first = settings[0] if settings else {}
    return [key for key in first if any(values[key] != first[key] for values in settings)]


def varying_settings(points: Iterable[PointResult]) -> list[str]:
    """Return the keys whose values differ among the points, ignoring external scores."""
    return varying_keys([point.settings.values() for point in points if not point.external])


def group_by_name(points: Iterable[PointResult]) -> dict[str | None, list[PointResult]]:
    groups: dict[str | None, list[PointResult]] = {}
    for point in points:
        groups.setdefault(point.name, []).append(point)
    return groups


def legend_labels(
    points: Sequence[PointResult], experiment: str, ignored: Collection[str] = ()
) -> list[str]:
    """Label each point with its name and the settings that vary among points of that name."""
    keys = {}
    for name, namesakes in group_by_name(points).items():
        kept = [key for key in varying_settings(namesakes) if key not in ("dataset", *ignored)]
        fewer = [key for key in kept if key not in _DETAILS]
        is_enough = _count_distinct(namesakes, fewer) == _count_distinct(namesakes, kept)
        keys[name] = fewer if is_enough else kept
    parts = ((point.name, label(point.settings.values(), keys[point.name])) for point in points)
    return [", ".join(filter(None, pair)) or experiment for pair in parts]


def _count_distinct(points: Iterable[PointResult], keys: Sequence[str]) -> int:
    return len({tuple(map(point.settings.values().get, keys)) for point in points})


def join_words(words: Iterable[str], conjunction: str = "and") -> str:
    """Return `a, b and c`, or an empty string for no words."""
    *others, last = list(words) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def format_compact(number: float, digits: int = 3) -> str:
    return f"{number:.{digits}g}".replace("e-0", "e-")


def format_setting(key: str, value: Value) -> str:
    if value is None:
        return "" if key == "l1_ratio" else "default"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return format_compact(value, 6)
    if isinstance(value, int):
        return f"{value:,}"
    if key == "encoder":
        return _encoder_label(value)
    return PurePath(value).name if key == "stopwords" else value


def _encoder_label(name: str) -> str:
    """Return the name without its owner, and with its revision only if that is not the default."""
    repository, _, revision = name.partition("@")
    is_default = not revision or with_revision(repository) == name
    return short_encoder_name(name) + ("" if is_default else f"@{revision[:12]}")


def label(settings: KeyValues, keys: Iterable[str]) -> str:
    """Return a short label of the settings that `keys` names, such as `200 terms, sgd`."""

    def phrase(key: str) -> str:
        value, words = format_setting(key, settings[key]), key.replace("_", " ")
        if key in ("penalty", "lambda") and settings["lambda"] == 0:
            return "no penalty"
        if key in ("class_weight", "covariates") and value == "none":
            return f"no {words}"
        if key == "l1_ratio" and not value:
            return ""
        if key == "encoder" and value == NO_ENCODER:
            return "words"
        if key in ("solver", "loss", "penalty", "dataset", "blend", "encoder"):
            return value
        if isinstance(settings[key], bool):
            return words if settings[key] else f"no {words}"
        return f"{value} {_UNITS[key]}" if key in _UNITS else f"{key} {value}"

    return ", ".join(filter(None, dict.fromkeys(map(phrase, keys))))


def count_splits(count: int, split: SplitReport) -> str:
    folds = split.rules.folds
    if folds and count > folds:
        return f"{count // folds} repetitions of {folds} folds"
    return f"{count} {'folds' if folds else 'splits'}"


def rating_unit(scale: tuple[float, float]) -> str:
    return "stars" if scale[1] <= _MAX_STARS else "points"


def describe_point(point: PointResult) -> str:
    settings, fit = point.settings, point.first.fit
    if isinstance(settings, ExternalPoint):
        return f"{point.name}, scored elsewhere"
    if isinstance(settings, BlendPoint):
        weights = {name: f"{weight:.2f}" for name, weight in fit.blend_weights.items()}
        members = [f"{name} (weight {text})" for name, text in weights.items() if float(text)]
        return f"A blend of {join_words(members)}"
    penalty = f"{settings.penalty} penalty, lambda {format_compact(fit.lambda_value)}"
    if settings.l1_ratio is not None:
        penalty += f", l1_ratio {settings.l1_ratio:g}"
    inputs = [_describe_features(settings, fit.n_features)] if settings.features else []
    if fit.covariates:
        inputs.append(f"covariates ({', '.join(f'`{column}`' for column in fit.covariates)})")
    parts = [f"{KINDS[settings.loss].capitalize()} on {join_words(inputs)}"]
    parts += [penalty if fit.lambda_value else "no penalty", f"solver {settings.solver}"]
    parts += ["balanced classes"] * (settings.class_weight == "balanced")
    if isinstance(settings.train_size, int) and "all_rows" not in fit.flags:
        parts.append(f"{settings.train_size:,} training reviews")
    if fit.refitted:
        parts.append("refitted with the validation rows")
    return ", ".join(parts) + (f" (“{point.name}”)" if point.name else "")


def _describe_features(settings: GridPoint, count: int | None) -> str:
    if settings.has_encoder:
        return f"the embeddings of {_encoder_label(settings.encoder)} ({count:,} dimensions)"
    derived = {"subwords": "subwords", "negation": "negated words", "ending": "last words"}
    values = settings.values()
    terms = join_words([*_NGRAMS[settings.ngrams], *(derived[k] for k in derived if values[k])])
    weighting = [key for key in ("tf", "scaling", "row_norm") if values[key] != "none"]
    return f"{count:,} {terms} ({label(values, weighting)})"
