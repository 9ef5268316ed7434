"""The data from which templates/reviews.js lists the reviews behind a number.

It has the exact count for every combination of filters, and as many reviews as fit in the page.
"""

import json
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.theme_lists import OTHER
from reviewfit.corpus.pool import ranks_within
from reviewfit.report.page.theme_charts import MOST_RATINGS, segment_table, shown_segments
from reviewfit.report.prose.headlines import ALL, COMPLAINT, NEW, OF_NO_THEME, PRAISE, UNCOVERED
from reviewfit.report.tagged_reviews import LONGEST_SHOWN, TaggedReviews
from reviewfit.text.masking import mask_text
from reviewfit.text.sentences import clauses_of

PAGE_BYTES = 7_000_000  # for all datasets together
_BYTES_BESIDE_TEXT = 40  # fewer than any review takes
_RATING_RANGES = 5
_TAG_PREFIXES = {"complaint": COMPLAINT, "praise": PRAISE}
_THEME_WEIGHT = 30  # a theme gets this many times as many reviews as one of its cells does


def drill_down_json(tagged: TaggedReviews, most_bytes: int) -> str:
    findings, reviews, size = tagged.findings, tagged.reviews, tagged.reviews.rows.size
    line_tags = dict(sorted((line.name, line.selection.tag) for line in shown_segments(findings)))
    segments, segment = list(line_tags), np.full(size, -1)
    if tagged.segments:
        numbers = {name: number for number, name in enumerate(segments)}
        segment = np.array([numbers.get(name, -1) for name in tagged.segments.names])
        segment = segment[tagged.segments.number]
    periods = tagged.periods.names if tagged.periods else []
    period = tagged.periods.number if tagged.periods else np.full(size, -1)
    ratings, rating = _rating_groups(tagged)
    cell = ((segment + 1) * (len(periods) + 1) + period + 1) * len(ratings) + rating
    choices = {"tag": [*tagged.tags], "rating": ratings, "segment": segments, "period": periods}
    document: dict[str, object] = {
        "choices": choices,
        "counts": [_cell_counts(cell[has_tag]) for has_tag in tagged.tags.values()],
        "by": tagged.segments and tagged.segments.column,
        "workbook": f"themes/{findings.dataset}.xlsx",
        "isRated": findings.is_rated,
        "hasText": tagged.reviews.quoter.shows_text,
    }
    room = most_bytes - len(_encoded(document))
    order = np.argsort(_priority(tagged, line_tags, segment, period), kind="stable")
    sizes = np.full(size, _BYTES_BESIDE_TEXT)
    if tagged.reviews.quoter.shows_text:
        batches = reviews.texts.only("text").take_batches(reviews.rows)
        lengths = np.concatenate([pc.binary_length(batch["text"]) for batch in batches])
        sizes += np.minimum(lengths, LONGEST_SHOWN)
    # Choose by a lower bound of the sizes first, so that few reviews are masked in vain.
    order = order[np.cumsum(sizes[order]) <= room]
    records = dict(zip(np.sort(order), _records(tagged, np.sort(order), cell), strict=True))
    fits = np.cumsum([len(_encoded(records[review])) + 1 for review in order]) <= room
    latest_first = sorted(order[fits], key=lambda review: (-period[review], review))
    return _encoded(document | {"reviews": [records[review] for review in latest_first]}).decode()


def _encoded(value: object) -> bytes:
    """Return JSON without `<`, so that no review can end the script element that holds it."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.replace("<", "\\u003c").encode()


def _rating_groups(tagged: TaggedReviews) -> tuple[list[str], Ints]:
    """Return the choices of the filter for ratings, and each review's."""
    values, number = np.unique(y := tagged.reviews.y, return_inverse=True)
    if values.size <= MOST_RATINGS:
        return [_rating_text(tagged, value) for value in values], number
    ranges = np.array_split(values, _RATING_RANGES)
    number = np.searchsorted([group[0] for group in ranges], y, "right") - 1
    return [f"{group[0]:g} to {group[-1]:g}" for group in ranges], number


def _rating_text(tagged: TaggedReviews, value: float) -> str:
    return str(tagged.rating(round(float(value), 4))).removesuffix(".0")


def _cell_counts(cells: Ints) -> list[int]:
    """Return each occupied cell's distance from the previous one, followed by its count."""
    occupied, counts = np.unique(cells, return_counts=True)
    return list(np.c_[np.diff(occupied, prepend=0), counts].ravel().tolist())


def _priority(tagged: TaggedReviews, lines: dict[str, str], segment: Ints, period: Ints) -> Floats:
    """Return each review's lowest rank in a random order of the reviews behind any one number.

    Taking reviews by this rank gives every number on the page some of its reviews. `line_tags`
    has the tag that each listed segment's line names.
    """
    order, findings = np.argsort(tagged.reviews.lots), tagged.findings
    priority = np.full(order.size, np.inf)

    def include(selected: Bools, groups: Ints, weight: int = 1) -> None:
        rows = order[selected[order]]
        priority[rows] = np.minimum(priority[rows], ranks_within(groups[rows]) / weight)

    in_table = {row.name for row in segment_table(findings)}
    for tag, has_tag in tagged.tags.items():
        include(has_tag, 0 * segment, _THEME_WEIGHT)
        include(has_tag, period)
        with_cells = in_table if tag.startswith(COMPLAINT) else set()
        is_shown = [tag in (ALL, lines[name]) or name in with_cells for name in lines]
        include(has_tag & np.array([*is_shown, False])[segment], segment)
    return np.asarray(priority + tagged.reviews.lots / 1000)


def _records(tagged: TaggedReviews, reviews: Ints, cell: Ints) -> Iterator[list[object]]:
    """Yield each review's id, rating, date, cell, tags and text. A marked clause has its tags."""
    marks = _marks(tagged, reviews)
    has_tags = np.transpose([has_tag[reviews] for has_tag in tagged.tags.values()])
    ids, dates = tagged.reviews.ids.take(reviews).to_pylist(), tagged.dates(reviews)
    for at, (review, text) in enumerate(zip(reviews.tolist(), tagged.texts(reviews), strict=True)):
        numbers = np.flatnonzero(has_tags[at]).tolist()
        pieces = _pieces(text, marks[review])
        shown = zip(tagged.reviews.quoter.pieces(pieces), pieces, strict=False)
        parts = [[new, *marks[review][old]] if n % 2 else new for n, (new, old) in enumerate(shown)]
        shown_id = mask_text(ids[at]) if "@" in str(ids[at]) else str(ids[at])
        date = f"{dates[at]:%Y-%m-%d}" if dates[at] else ""
        rating = _rating_text(tagged, tagged.reviews.y[review])
        yield [shown_id, rating, date, int(cell[review]), numbers, parts]


def _marks(tagged: TaggedReviews, reviews: Ints) -> dict[int, dict[str, list[int]]]:
    """Return, by review, the clauses that gave it a tag, each with the numbers of those tags."""
    ids, others = tagged.reviews.ids.take(reviews), tagged.tally.others
    marks = defaultdict[int, dict[str, list[int]]](dict)
    numbers = {tag: n for n, tag in enumerate(tagged.tags)}

    def mark(review: int, clause: str, tag: str) -> None:
        if tag in numbers and tagged.tags[tag][review]:
            marks[review].setdefault(clause, []).append(numbers[tag])

    table = pq.read_table(tagged.tags_file, filters=pc.field("id").isin(ids))
    for review, row in zip(reviews[pc.index_in(table["id"], ids)], table.to_pylist(), strict=True):
        if row["theme"] == OTHER:
            mark(review, row["clause"], OF_NO_THEME)
            mark(review, row["clause"], UNCOVERED)
        elif prefix := _TAG_PREFIXES.get(row["sentiment"]):
            mark(review, row["clause"], prefix + row["theme"])
    for rise in tagged.findings.emerging:
        for at in rise.clauses:
            mark(others.review[at], others.texts[at].as_py(), NEW + rise.name)
    return marks


def _pieces(text: str, marks: dict[str, list[int]]) -> list[str]:
    """Cut a text so that every second piece is a marked clause."""
    pieces, done, position = [], 0, 0
    for clause in clauses_of(text) if marks else []:
        start = text.index(clause, position)
        position = start + len(clause)
        if clause in marks:
            pieces += [text[done:start], clause]
            done = position
    return [*pieces, text[done:]]
