"""What stands under an experiment's table."""

from collections.abc import Collection, Iterator
from string import ascii_lowercase

from reviewfit.analysis.comparison import Comparison
from reviewfit.corpus.partition import SplitReport
from reviewfit.report.prose.cautions import (
    ABOUT,
    NOTES,
    copies_sentence,
    counted_sentence,
    dataset_cautions,
    point_notes,
)
from reviewfit.report.prose.points import listed, splits_name
from reviewfit.report.tables.columns import QUANTITIES
from reviewfit.scoring.names import DECIDING, METRICS


def synthetic_note(split: SplitReport) -> list[str]:
    """A sentence for synthetic reviews, and none for real ones."""
    if not split.accounting.synthetic:
        return []
    return ["The reviews are synthetic: a small program wrote them."]


def dataset_title(dataset: str, split: SplitReport) -> str:
    return f"{dataset} (synthetic reviews)" if split.accounting.synthetic else dataset


def note_letters(comparison: Comparison) -> dict[str, str]:
    """A table whose `columns` leave a metric out says nothing of it."""
    used = dict.fromkeys(note for point in comparison.points for note in point_notes(point))
    if comparison.columns:
        shown = {*comparison.columns, comparison.judged_by}
        used = {note: None for note in used if note not in ABOUT or ABOUT[note] in shown}
    return dict(zip(used, ascii_lowercase, strict=False))


def footnotes(comparison: Comparison) -> list[str]:
    """What the letters in the table stand for."""
    return [f"({letter}) {NOTES[note]}" for note, letter in note_letters(comparison).items()]


def over_splits(comparison: Comparison) -> str:
    """Such as `5 folds`, or `5 folds of books`. It is empty if every dataset has one split."""
    counts: dict[str, list[str]] = {}
    for dataset, point in comparison.best_points.items():
        if point.runs[1:]:
            count = f"{len(point.runs)} {splits_name(comparison.splits[dataset])}"
            counts.setdefault(count, []).append(dataset)
    phrases = [
        count if len(own) == len(comparison.splits) else f"{count} of {listed(own)}"
        for count, own in counts.items()
    ]
    return listed(phrases, "or") if phrases else ""


def paired_test(comparison: Comparison) -> str:
    counts = sorted({min(len(point.runs), 2) for point in comparison.points})
    exact = "an exact paired test (McNemar's, with groups of reviews as units)"
    on_one_split = exact if comparison.judged_by.endswith("accuracy") else "a paired bootstrap"
    tests = {1: on_one_split, 2: "the corrected resampled t-test"}
    return " or, over several splits, ".join(tests[count] for count in counts)


def legend(comparison: Comparison, shown: Collection[str]) -> Iterator[str]:
    """How to read the columns that are `shown`."""
    points, title, over = comparison.points, METRICS[comparison.judged_by], over_splits(comparison)
    validated = all(split.sizes.validation for split in comparison.splits.values())
    extreme = "highest" if DECIDING[comparison.judged_by] > 0 else "lowest"
    yield (
        f"Scores are on the test rows{over and f', as mean ± standard deviation over {over}'}. "
        f"{'Best' if 'notes' in shown else 'Bold'}: the {extreme} validation {title}"
        f"{'' if validated else f', or test {title} without validation rows'}"
        f"{'; external rows do not compete' if any(point.external for point in points) else ''}."
    )
    if "notes" in shown and any(point.tied_with_best and not point.best for point in points):
        yield f"≈ best: a paired test cannot tell its test {title} from the best's."
    if any(column.startswith("difference") for column in shown):
        yield f"Δ: the row's {title} minus that of {comparison.baseline}."
    if "p_value" in shown:
        yield (
            f"p: of the difference in {title} from {comparison.baseline}, by "
            f"{paired_test(comparison)}, with Holm's correction."
        )
    if comparison.baseline and any(point.contrast is None for point in points):
        yield f"A row is compared with {comparison.baseline} only if both have a test {title}."
    ends = ("_interval", "_low", "_high")
    if over and any(own.endswith(ends) and not own.startswith("difference") for own in shown):
        yield "A score's interval is that of one split: the mean of the splits' ends."
    lambdas = (set(point.values(QUANTITIES["lambda_value"])) for point in points)
    if "lambda_value" in shown and any(len(own) > 1 for own in lambdas):
        yield f"lambda used: the median and the range over the {over}."
    if "unpenalised_weight_norm" in shown:
        yield "‖w‖₂ at 0: that of the same point with lambda 0."


def dataset_notes(comparison: Comparison, with_lift: bool) -> list[str]:
    """A sentence that holds for several datasets stands once, after all their names."""
    holds_for: dict[str, list[str]] = {}
    for dataset, split in comparison.splits.items():
        for sentence in (
            copies_sentence(split, warned=True),
            *counted_sentence(comparison.best_points[dataset].first, split),
            *dataset_cautions(comparison, dataset, with_lift),
        ):
            holds_for.setdefault(sentence, []).append(dataset)
    notes: dict[str, list[str]] = {}
    for sentence, datasets in holds_for.items():
        notes.setdefault(", ".join(datasets), []).append(sentence)
    return [f"{names}: {' '.join(sentences)}" for names, sentences in notes.items()]


def synthetic_notes(comparison: Comparison) -> list[str]:
    said = {
        name: own for name, split in comparison.splits.items() if (own := synthetic_note(split))
    }
    return [f"{', '.join(said)}: {sentence}" for sentence in next(iter(said.values()), [])]
