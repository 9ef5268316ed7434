"""A look at a dataset before its study runs. Importing this loads neither numpy nor Arrow."""

from contextlib import suppress
from dataclasses import dataclass, replace

from reviewfit.config.keys import Dataset
from reviewfit.config.specs import LabelSpec, Source
from reviewfit.errors import UserError
from reviewfit.paths import is_url

ENOUGH_ROWS = 20_000


@dataclass(frozen=True)
class Glance:
    rows: int | None = None  # at least so many; all of them, if fewer than ENOUGH_ROWS
    words_rarely_recur: bool = False


def glance_at(dataset: Dataset) -> Glance:
    """It learns nothing of a URL, or of a file that cannot be read: the run will say why not."""
    import pyarrow as pa

    from reviewfit.io.reading import Reading
    from reviewfit.text.subwords import words_rarely_recur

    if any(map(is_url, dataset.locations)):
        return Glance()
    texts, rows = [pa.array([], pa.large_string())], 0
    with suppress(UserError, OSError):
        for batch in Reading(Source.of(dataset)):
            texts.append(batch["text"].filter(~batch["counted"].to_numpy(zero_copy_only=False)))
            if (rows := rows + len(batch)) >= ENOUGH_ROWS:
                break
        return Glance(rows, words_rarely_recur(pa.concat_arrays(texts)))
    return Glance()


def opening(name: str, dataset: Dataset) -> tuple[str, str | None]:
    """How all of it is read, and the error at which a job would stop."""
    from reviewfit.corpus.accounting import malformed_error
    from reviewfit.report.prose.reading import opening_text
    from reviewfit.workflow.first_look import first_look

    account = first_look(Source.of(dataset), LabelSpec.of(dataset)).labels.account
    return opening_text(name, account), malformed_error(account, dataset.max_malformed)


def check_dates(dataset: Dataset) -> None:
    """Raise a UserError if the first rows show that a job would stop at the dataset's dates."""
    from reviewfit.io.reading import Reading
    from reviewfit.io.rows import Fault

    sources = {dataset.split.time: Source.of(dataset), dataset.date: Source.of_segments(dataset)}
    for column in filter(None, sources):
        reading = Reading(replace(sources[column], mask=False))  # the text is not needed
        rows, unreadable, allowed = 0, 0, dataset.max_malformed
        for batch in reading:
            unreadable += int((batch["fault"].to_numpy() == Fault.UNREADABLE_DATE).sum())
            if (rows := rows + len(batch)) >= ENOUGH_ROWS:
                allowed = max(allowed, 0.5)  # the rest of the file may make up for a smaller share
                break
        if unreadable > allowed * rows:
            examples = reading.report.examples[Fault.UNREADABLE_DATE.reason][:3]
            raise UserError(
                f"Of the first {rows:,} rows, {unreadable:,} have a date in `{column}` that "
                f"cannot be read, such as {', '.join(f'`{date}`' for date in examples)}. A date "
                "needs a clear year, so a relative one cannot be used. Check the column and "
                "`split.date_order`, or raise `max_malformed` to go on without those dates."
            )
