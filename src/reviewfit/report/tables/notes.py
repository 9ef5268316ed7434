"""The legend, footnotes and dataset notes below an experiment's table."""

from collections.abc import Collection, Iterator
from string import ascii_lowercase

from reviewfit.analysis.comparison import Comparison
from reviewfit.report.prose import cautions
from reviewfit.report.prose.cautions import METRIC_OF_NOTE, NOTES, point_notes
from reviewfit.report.prose.points import count_splits, join_words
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
    """Return, say, `5 folds` or `5 folds or 10 splits`. For single splits, return nothing."""
    resampled = {name: len(p.runs) for name, p in comparison.best_points.items() if p.runs[1:]}
    counts = (count_splits(count, comparison.splits[name]) for name, count in resampled.items())
    return join_words(dict.fromkeys(counts), "or")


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
        is_exact = comparison.ranked_by in ("accuracy", "rating_accuracy")
        test = "McNemar's exact test (with groups as units)" if is_exact else "a paired bootstrap"
        if over:
            corrected = "a corrected resampled t-test that also uses each split's bootstrap"
            is_mixed = any(len(point.runs) == 1 for point in points)
            test = f"{test} or, over several splits, {corrected}" if is_mixed else corrected
        yield (
            f"p: the row's {title} is compared with that of {comparison.baseline} by {test}, with "
            "Holm's correction."
        )
    if comparison.baseline and any(point.contrast is None for point in points):
        yield f"A row is compared with {comparison.baseline} only if both have a test {title}."
    ends = ("_interval", "_low", "_high")
    if over and any(name.endswith(ends) and not name.startswith("difference") for name in shown):
        yield "The interval is that of the mean, corrected for the overlap between training sets."
    if over and "lambda_value" in shown:
        yield "lambda used: the median over the splits."
    if "unpenalised_weight_norm" in shown:
        yield "‖w‖₂ at 0: that of the same point with lambda 0."


def dataset_notes(comparison: Comparison) -> list[str]:
    """Return the notes on the data. A shared sentence appears once, after the datasets' names."""
    datasets_of: dict[str, list[str]] = {}
    for dataset, split in comparison.splits.items():
        counted = cautions.neutral_sentence(comparison.best_points[dataset].first, split)
        for sentence in (*counted, *cautions.dataset_cautions(comparison, dataset)):
            datasets_of.setdefault(sentence, []).append(dataset)
    notes: dict[str, list[str]] = {}
    for sentence, datasets in datasets_of.items():
        notes.setdefault(", ".join(datasets), []).append(sentence)
    return [f"{names}: {' '.join(sentences)}" for names, sentences in notes.items()]


def synthetic_notes(comparison: Comparison) -> list[str]:
    names = [name for name, split in comparison.splits.items() if split.accounting.synthetic]
    return [f"{', '.join(names)}: {SYNTHETIC}"] if names else []
