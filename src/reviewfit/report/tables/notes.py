"""The legend, footnotes and dataset notes below an experiment's table."""

from collections.abc import Collection, Iterator
from string import ascii_lowercase

from reviewfit.analysis.comparison import Comparison
from reviewfit.report.prose import cautions
from reviewfit.report.prose.cautions import METRIC_OF_NOTE, NOTES, point_notes
from reviewfit.report.prose.points import count_splits, join_words
from reviewfit.report.tables.columns import finite_values
from reviewfit.report.tables.formats import CHOSEN
from reviewfit.scoring.names import DECIDING, METRICS

SYNTHETIC = "The reviews are synthetic: a small program wrote them."


def note_letters(comparison: Comparison) -> dict[str, str]:
    """Return a letter for each note that applies, except notes on metrics that are not shown."""
    used = dict.fromkeys(note for point in comparison.points for note in point_notes(point))
    if comparison.columns:
        shown = {*comparison.columns, comparison.ranked_by}
        hidden = {note for note, metric in METRIC_OF_NOTE.items() if metric not in shown}
        used = {note: None for note in used if note not in hidden}
    return dict(zip(used, ascii_lowercase, strict=False))


def footnotes(comparison: Comparison) -> list[str]:
    return [f"({letter}) {NOTES[note]}" for note, letter in note_letters(comparison).items()]


def splits_phrase(comparison: Comparison) -> str:
    """Return, say, `5 folds` or `5 folds of books`; or nothing if every dataset has one split."""
    counts: dict[str, list[str]] = {}
    for dataset, point in comparison.best_points.items():
        if point.runs[1:]:
            count = count_splits(len(point.runs), comparison.splits[dataset])
            counts.setdefault(count, []).append(dataset)
    phrases = [
        count if len(datasets) == len(comparison.splits) else f"{count} of {join_words(datasets)}"
        for count, datasets in counts.items()
    ]
    return join_words(phrases, "or")


def paired_test_name(comparison: Comparison) -> str:
    counts = sorted({min(len(point.runs), 2) for point in comparison.points})
    exact = "an exact paired test (McNemar's, with groups of reviews as units)"
    is_exact = comparison.ranked_by in ("accuracy", "rating_accuracy")
    corrected = "a corrected resampled t-test that also uses each split's bootstrap"
    tests = {1: exact if is_exact else "a paired bootstrap", 2: corrected}
    return " or, over several splits, ".join(tests[count] for count in counts)


def choice_note(comparison: Comparison) -> str:
    title, has_external = METRICS[comparison.ranked_by], any(p.external for p in comparison.points)
    validated = all(split.validates for split in comparison.splits.values())
    extreme = "highest" if DECIDING[comparison.ranked_by] > 0 else "lowest"
    return (
        f"{CHOSEN} marks the {extreme} validation {title}"
        f"{'' if validated else f', or test {title} without validation rows'}"
        f"{'; external rows do not compete' * has_external}."
    )


def legend(comparison: Comparison, shown: Collection[str]) -> Iterator[str]:
    """Yield the sentences that explain the `shown` columns."""
    points, title = comparison.points, METRICS[comparison.ranked_by]
    over = splits_phrase(comparison)
    only = comparison.dataset_columns and len(shown) == 1 and METRICS.get(next(iter(shown)))
    scores = f"Each cell is the {only}" if only else "Scores are"
    yield (
        f"{scores} on the test rows{over and f', as mean ± standard deviation over {over}'}. "
        + choice_note(comparison)
    )
    if "notes" in shown and any(point.tied_with_best and not point.best for point in points):
        yield f"≈ best: a paired test cannot tell its test {title} from the best's."
    if any(column.startswith("difference") for column in shown):
        yield f"Δ: the row's {title} minus that of {comparison.baseline}."
    if "p_value" in shown:
        yield (
            f"p: the row's {title} is compared with that of {comparison.baseline} by "
            f"{paired_test_name(comparison)}, with Holm's correction."
        )
    if comparison.baseline and any(point.contrast is None for point in points):
        yield f"A row is compared with {comparison.baseline} only if both have a test {title}."
    ends = ("_interval", "_low", "_high")
    if over and any(name.endswith(ends) and not name.startswith("difference") for name in shown):
        yield "The interval is that of the mean, corrected for the overlap between training sets."
    lambdas = (set(finite_values(point, "lambda_value")) for point in points)
    if "lambda_value" in shown and any(len(values) > 1 for values in lambdas):
        yield f"lambda used: the median and the range over the {over}."
    if "unpenalised_weight_norm" in shown:
        yield "‖w‖₂ at 0: that of the same point with lambda 0."


def dataset_notes(comparison: Comparison, with_lift: bool) -> list[str]:
    """Return the notes on the data. A shared sentence appears once, after the datasets' names."""
    datasets_of: dict[str, list[str]] = {}
    for dataset, split in comparison.splits.items():
        for sentence in (
            cautions.copies_sentence(split, warned=True),
            *cautions.neutral_sentence(comparison.best_points[dataset].first, split),
            *cautions.dataset_cautions(comparison, dataset, with_lift),
        ):
            datasets_of.setdefault(sentence, []).append(dataset)
    notes: dict[str, list[str]] = {}
    for sentence, datasets in datasets_of.items():
        notes.setdefault(", ".join(datasets), []).append(sentence)
    return [f"{names}: {' '.join(sentences)}" for names, sentences in notes.items()]


def synthetic_notes(comparison: Comparison) -> list[str]:
    names = [name for name, split in comparison.splits.items() if split.accounting.synthetic]
    return [f"{', '.join(names)}: {SYNTHETIC}"] if names else []
