import gc
import gzip
import tracemalloc

import pyarrow as pa
import pytest
from corpus.saved_reviews import REVIEWS, TEXT_WRITERS, WRITERS, as_parquet, read, records, workbook

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.input_file import MAX_COLUMNS, MAX_DEPTH, MAX_RECORD, MAX_REVIEW, MB
from reviewfit.io.reading import Reading


@pytest.mark.parametrize("format", ["csv", "jsonl", "json", "multidomain"])
@pytest.mark.long
def test_a_review_may_be_as_long_as_the_limit_and_no_longer(saved, format):
    longest = ("word " * (MAX_REVIEW // 5))[:-1] + "s"
    reviews = [(5, longest), *REVIEWS]
    assert read(saved(WRITERS[format](reviews))).reviews == reviews
    with pytest.raises(UserError, match="up to 10 MB"):
        read(saved(WRITERS[format]([*REVIEWS, (5, longest + "s")])))


@pytest.mark.parametrize(
    "start",
    [
        "",
        WRITERS["csv"](REVIEWS),
        WRITERS["jsonl"](REVIEWS * 2),
        '<r><i rating="5" text="a"/><i a="',
    ],
    ids=["alone", "csv", "jsonl", "xml"],
)
@pytest.mark.long
def test_an_endless_line_is_refused_before_its_end(saved, start):
    endless = gzip.compress(b"a" * MB) * (2 * MAX_RECORD // MB)
    with pytest.raises(UserError, match="up to 10 MB"):  # and not for the damage that follows it
        read(saved(gzip.compress(start.encode()) + endless + b"damage"))


@pytest.mark.parametrize(
    ("form", "around"),
    [("{}\n", 0), (WRITERS["jsonl"](REVIEWS * 9) + "{}\n", 0), ("[{}]", 1)],
    ids=["first line", "later line", "document"],
)
def test_json_may_be_as_deep_as_the_limit_and_no_deeper(saved, small_blocks, form, around):
    def nested(depth):
        lists = depth - 1 - around
        record = f'{{"rating": 5, "text": "{"[" * 99}", "x": {"[" * lists}{"]" * lists}}}'
        return saved(form.replace("{}", record))

    assert read(nested(MAX_DEPTH)).reviews[-1] == (5, "[" * 99)
    for depth in (MAX_DEPTH + 1, 5000):
        with pytest.raises(UserError, match="more than 64 levels"):
            read(nested(depth))


def test_a_row_of_countless_cells_is_one_malformed_row(saved):
    result = read(saved(WRITERS["csv"](REVIEWS) + "a," * 200_000))
    assert (result.reviews, result["dropped"]) == (REVIEWS, {"malformed": 1})


def test_a_table_may_be_as_wide_as_the_limit_and_no_wider(saved):
    def wide(columns):
        return saved("rating,text" + "," * (columns - 2) + "\n5,a" + "," * (columns - 2))

    assert read(wide(MAX_COLUMNS), text=["text"], label="rating").reviews == [(5, "a")]
    with pytest.raises(UserError, match="more than 16,384 columns"):
        read(wide(MAX_COLUMNS + 1))


@pytest.mark.parametrize("entity", ['"a lot"', 'SYSTEM "beside.txt"'])
def test_xml_entities_are_never_expanded(saved, entity):
    content = f"<!DOCTYPE r [<!ENTITY e {entity}>]><r><i><stars>5</stars><text>&e;</text></i></r>"
    with pytest.raises(UserError, match="never expanded"):
        read(saved(content))


def test_an_external_dtd_is_not_loaded(saved):
    dtd = saved('<!ENTITY e "expanded">', "beside.dtd")
    content = f'<!DOCTYPE r SYSTEM "{dtd}"><r><i><stars>5</stars><text>&e;</text></i></r>'
    assert read(saved(content)).reviews == [(5, "&e;")]


def test_a_sheet_with_a_far_stray_cell_is_refused(saved):
    rows = [("rating", "text"), *REVIEWS, *[()] * 9000, (*[None] * 16000, "stray")]
    with pytest.raises(UserError, match="stray cells"):
        read(saved(workbook(Sheet=rows)))


STREAMED = {
    **TEXT_WRITERS,
    # A page is read whole, so pages have to shrink with the blocks.
    "parquet": lambda reviews: as_parquet(records(reviews), row_group_size=5),
}
MAX_GROWTH = 1.5


def peak_memory(batches):
    """Python's peak, plus the most that Arrow holds at any batch: tracemalloc does not see that."""
    gc.freeze()  # or the release of earlier garbage would be taken off Arrow's figure
    before, arrow = pa.total_allocated_bytes(), 0
    tracemalloc.start()
    try:
        for _ in batches:
            arrow = max(arrow, pa.total_allocated_bytes() - before)
        return tracemalloc.get_traced_memory()[1] + arrow
    finally:
        tracemalloc.stop()
        gc.unfreeze()


@pytest.fixture
def growth(saved, set_sizes):
    """How many times the memory a file of ten times the rows takes. `keep` sees each batch."""
    set_sizes(head=50_000, block=50_000, batch=50_000)

    def batches(path, rows, keep):
        for batch in Reading(Source([str(path)])):
            keep(batch)
            rows -= len(batch)
            yield batch
        assert rows == 0

    def peak(write, rows, keep):
        path = saved(write([(5, "some words " * 900 + str(n)) for n in range(rows)]))
        return peak_memory(batches(path, rows, keep))

    def ratio(write, keep=lambda batch: None):
        read(saved(write(REVIEWS)))  # so that imports are not measured
        return peak(write, 300, keep) / peak(write, 30, keep)

    return ratio


@pytest.mark.parametrize("format", STREAMED)
def test_memory_does_not_grow_with_the_file(growth, format):
    assert growth(STREAMED[format]) < MAX_GROWTH


def test_nor_does_it_with_a_text_that_parquet_stores_only_once(growth):
    assert growth(lambda reviews: as_parquet(records(reviews[:1] * len(reviews)))) < MAX_GROWTH


@pytest.mark.parametrize(
    "held", [lambda batch: batch, pa.RecordBatch.to_pylist], ids=["arrow", "python"]
)
def test_the_measure_of_memory_sees_batches_that_are_kept(growth, held):
    kept = []
    assert growth(STREAMED["csv"], lambda batch: kept.append(held(batch))) > 2 * MAX_GROWTH
