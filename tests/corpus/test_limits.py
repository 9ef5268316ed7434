import gzip
import tarfile
import tracemalloc

import pytest
from corpus.saved_reviews import REVIEWS, TEXT_WRITERS, WRITERS, read, workbook

from reviewfit.corpus.limits import MAX_DEPTH, MAX_RECORD, MAX_REVIEW, MB
from reviewfit.corpus.reading import Reading
from reviewfit.corpus.source import Source
from reviewfit.errors import UserError


@pytest.mark.parametrize("format", ["csv", "jsonl", "json", "multidomain"])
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


def test_an_endless_line_in_a_tar_is_refused_while_it_is_listed(saved):
    entry = tarfile.TarInfo("reviews.csv")
    entry.size = 100 * MAX_RECORD  # more than follows, so a full listing would report damage
    content = gzip.compress(entry.tobuf()) + gzip.compress(b"a" * MB) * (2 * MAX_RECORD // MB)
    with pytest.raises(UserError, match="up to 10 MB"):
        read(saved(content))


def test_a_row_of_countless_cells_is_one_malformed_row(saved):
    result = read(saved(WRITERS["csv"](REVIEWS) + "a," * 200_000))
    assert (result.reviews, result["dropped"]) == (REVIEWS, {"malformed": 1})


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


@pytest.mark.parametrize("format", TEXT_WRITERS)
def test_memory_does_not_grow_with_the_file(saved, monkeypatch, format):
    for module in ("document", "records"):
        monkeypatch.setattr(f"reviewfit.corpus.{module}.HEAD_BYTES", 50_000)
        monkeypatch.setattr(f"reviewfit.corpus.{module}.BLOCK_BYTES", 50_000)

    def peak(rows):
        path = saved(WRITERS[format]([(5, "some words " * 900)] * rows))
        tracemalloc.start()
        assert sum(map(len, Reading(Source([str(path)])))) == rows
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    read(saved(WRITERS[format](REVIEWS)))  # so that imports are not measured
    assert peak(300) < 1.5 * peak(30)
