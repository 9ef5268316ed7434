import json
from datetime import datetime
from unittest import mock
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from corpus.saved_reviews import (
    REVIEWS,
    WRITERS,
    as_parquet,
    read,
    records,
    save,
    table,
    workbook,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import feather, parquet

from reviewfit.config.choices import FORMATS
from reviewfit.errors import UserError
from reviewfit.io.formats import registry

AWKWARD = [
    '"',
    '""',
    "'",
    ",",
    ";",
    "\t",
    "\n",
    "\\",
    "&",
    "<b>",
    "{",
    "[",
    "NaN",
    "None",
    " ",
    "5",
]
LETTERS = st.characters(categories=["L", "N", "P", "S", "M"])
TEXTS = st.lists(st.one_of(st.sampled_from(AWKWARD), LETTERS), min_size=1, max_size=12)
FRAME = pd.DataFrame(REVIEWS, columns=["rating", "text"])
STARS = st.sampled_from([1, 2, 4, 5])
SOME_REVIEWS = st.lists(st.tuples(STARS, TEXTS.map("".join).filter(str.strip)), max_size=8)


def test_every_format_has_a_reader():
    assert set(registry.FORMATS) == set(FORMATS)


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=20)
@given(reviews=SOME_REVIEWS)
def test_what_is_written_is_read_back(tmp_path_factory, format, reviews):
    if format == "fasttext":
        reviews = [(stars, text.replace("\n", " ")) for stars, text in reviews]
    reviews = [*reviews, *REVIEWS]
    path = save(tmp_path_factory.getbasetemp() / "written", WRITERS[format](reviews))
    for small_block in (0, 1 << 20) if format in ("csv", "tsv") else (0,):  # both of their parsers
        with mock.patch("reviewfit.io.formats.delimited.SMALL_BLOCK", small_block):
            result = read(path)
        assert result["format"] == format
        assert result.reviews == [(stars, text.strip()) for stars, text in reviews]


@pytest.mark.parametrize("format", WRITERS)
def test_blocks_may_end_anywhere(saved, small_blocks, format):
    gap = " " if format == "fasttext" else "\n"
    reviews = [
        (stars, f"{text}{gap}NaN é {n}" * (n % 5 + 1)) for n in range(30) for stars, text in REVIEWS
    ]
    content = WRITERS[format](reviews)
    result = read(saved(content.replace("\n", "\r\n") if isinstance(content, str) else content))
    assert result.reviews == reviews
    lines = result.rows["line"].to_pylist()
    assert lines == sorted(set(lines))


@pytest.mark.parametrize("format", WRITERS)
def test_a_format_can_be_named_and_one_review_is_enough(saved, format):
    path = saved(WRITERS[format](REVIEWS[:1]))
    assert read(path).reviews == read(path, format=format).reviews == REVIEWS[:1]


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=20)
@given(named=st.booleans(), data=st.data())
def test_a_damaged_file_gives_rows_or_a_message(tmp_path_factory, format, named, data):
    content = WRITERS[format](REVIEWS)
    content = content.encode() if isinstance(content, str) else content
    start = data.draw(st.integers(0, len(content)))
    end = data.draw(st.sampled_from([start, start + 1, start + 9, len(content)]))
    damaged = content[:start] + data.draw(st.binary(max_size=2)) + content[end:]
    path = save(tmp_path_factory.getbasetemp() / "damaged", damaged)
    try:
        result = read(path, format=format if named else None)
    except UserError as error:
        assert str(error).strip()
    else:
        result.rows.validate(full=True)
        assert result["kept"] <= len(REVIEWS) + 1


@pytest.mark.parametrize(
    "document",
    [
        records(REVIEWS),
        {"count": 4, "tags": [{"name": "a"}] * 9, "result": {"items": records(REVIEWS)}},
        [{"name": "x", "reviews": records(part)} for part in (REVIEWS[:1], REVIEWS[1:])],
        {"B1": records(REVIEWS[:3]), "B2": records(REVIEWS[3:])},
        dict(zip("abcd", records(REVIEWS), strict=True)),
        *(json.loads(FRAME.to_json(orient=way)) for way in ("columns", "index", "split", "table")),
        FRAME.to_dict("list"),
        {"edges": [{"node": record} for record in records(REVIEWS)]},
        [{"rating": stars, "review": {"text": text, "lang": "en"}} for stars, text in REVIEWS],
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_json_records_are_found_at_any_depth(saved, document, indent):
    assert read(saved(json.dumps(document, indent=indent))).reviews == REVIEWS


def test_json_objects_that_are_left_out_are_reported(saved):
    document = {"reviews": records(REVIEWS), "users": [{"name": "a"}, {"name": "b"}]}
    assert "other places (2)" in read(saved(json.dumps(document)))["notes"][0]


@pytest.mark.parametrize("word", ["NaN", "Infinity", "-Infinity"])
@pytest.mark.parametrize("form", ["[{}, {}]", "{}\n{}"])
def test_json_nan_is_unrated_and_stays_text_in_a_string(saved, word, form):
    pair = [{"rating": float(word), "text": "a"}, {"rating": 5, "text": f'{word} " {word}'}]
    result = read(saved(form.format(*map(json.dumps, pair))))
    assert (result.reviews, result["dropped"]) == ([(5, f'{word} " {word}')], {"unrated": 1})


@pytest.mark.parametrize("others", [[7], [0.5], ["x"], [2**70 + 1]])
@pytest.mark.parametrize("form", ["[{}]", "{}"])
def test_json_keeps_every_digit_of_an_id(saved, small_blocks, others, form):
    ids = [*others, 2**53 + 1] * 30
    lines = [json.dumps({"rating": 5, "text": "a", "shop": number}) for number in ids]
    content = form.format(",\n".join(lines) if "[" in form else "\n".join(lines))
    assert read(saved(content), group="shop").rows["group"].to_pylist() == list(map(str, ids))


def test_json_lines_may_hold_a_raw_tab(saved):
    assert read(saved('{"rating": 5,\t"text": "a\tb"}')).reviews == [(5, "a\tb")]


def test_apples_feed_as_xml(saved):
    entries = "".join(
        f'<entry><title>Head</title><content type="text">{escape(text)}</content>'
        f"<im:voteSum>1</im:voteSum><im:rating>{stars}</im:rating><author><name>x</name></author>"
        f'<content type="html">&lt;b&gt;Head&lt;/b&gt;{escape(text)}</content></entry>'
        for stars, text in REVIEWS
    )
    assert read(saved(f'<feed xmlns:im="x"><title>App</title>{entries}</feed>')).reviews == REVIEWS


@pytest.mark.parametrize("count", [1, 4])
def test_apples_feed_as_json(saved, count):
    entries = [
        {
            "author": {"name": {"label": "x"}, "label": ""},
            "im:version": {"label": "2"},
            "im:rating": {"label": str(stars)},
            "title": {"label": "A headline for the app"},
            "content": {"label": text, "attributes": {"type": "text"}},
            "im:voteSum": {"label": "1"},
        }
        for stars, text in REVIEWS[:count]
    ]
    feed = {"title": {"label": "App"}, "entry": entries if count > 1 else entries[0]}
    result = read(saved(json.dumps({"feed": feed})))
    assert result.reviews == REVIEWS[:count]
    assert not [note for note in result["notes"] if "another column" in note]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (WRITERS["json"](REVIEWS)[:-30], "not valid JSON"),
        ('{"rating": 5, "counts": [1, 2]}', 'orient="records"'),
        (WRITERS["xml"](REVIEWS)[:-30], "not well-formed XML"),
        (WRITERS["parquet"](REVIEWS)[:-30], "damaged or cut short.*Parquet"),
        (WRITERS["xlsx"](REVIEWS)[:-30], "cut short"),
        ("<!DOCTYPE html><html><body>Sign in</body></html>", "web page"),
        (bytes(range(256)) * 9, "not text"),
        ("\n\n", "is empty"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(saved, content, cause):
    with pytest.raises(UserError, match=cause):
        read(saved(content))


def test_json_lines_give_the_same_values_with_and_without_a_bad_line(saved):
    lines = [
        '{"overall": 5, "reviewText": "caf\\u00e9", "shop": {"id": 12345678901234567}}',
        "",
        '{"overall": 4.5, "reviewText": "b", "shop": {"id": 7}, "more": [1, {"a": 2}]}',
        '{"overall": 1.0, "reviewText": "c"}',
    ]
    clean = read(saved("\n".join(lines)), group="shop.id")
    spoiled = read(saved("\n".join([*lines, '{"overall": 5, "rev', "null"])), group="shop.id")
    assert clean.rows["group"].to_pylist() == ["12345678901234567", "7", None]
    assert clean.rows["line"].to_pylist() == [1, 3, 4]
    assert spoiled.rows[:3].drop_columns("time").equals(clean.rows.drop_columns("time"))
    assert spoiled["dropped"] == {"malformed": 2}


@pytest.mark.parametrize("half", ["\\ud83d", "\\ude00"])
@pytest.mark.parametrize("form", ["{}", "[{}]"])
def test_half_an_emoji_in_json_loses_no_review(saved, half, form):
    result = read(saved(form.format(f'{{"rating": 5, "text": "nice {half}"}}')))
    assert result.reviews[0][1].startswith("nice ")


def test_python_lines_are_never_run(saved, tmp_path):
    mark = tmp_path / "mark"
    content = f"{{'rating': 5, 'text': 'a'}}\n{{'rating': 1, 'text': open({str(mark)!r}, 'w')}}\n"
    assert read(saved(content))["dropped"] == {"malformed": 1}
    assert not mark.exists()


def test_pseudo_xml_takes_doubled_tags_a_root_and_bare_ampersands(saved):
    review = (
        "<review>\n<id>\na\n</id>\n<id>\nb\n</id>\n<rating>\n2.0\n</rating>\n"
        "<review_text>\nQ&A &quot;x\x1a\n<3 it\n</review_text>\n</review>\n"
    )
    result = read(saved(f"<reviews>\n{review}</reviews>"), group="id")
    assert result.reviews == [(2, "Q&A &quot;x\x1a\n<3 it")]
    assert result.rows["group"].to_pylist() == ["a"]


@pytest.mark.parametrize("tag", ["<review>", "</review>", "</review_text>"])
def test_pseudo_xml_without_a_tag_loses_only_that_review(saved, tag):
    write = WRITERS["multidomain"]
    content = write(REVIEWS[:1]) + write(REVIEWS[1:2]).replace(f"{tag}\n", "") + write(REVIEWS[2:])
    result = read(saved(content))
    assert (result.reviews, result["dropped"]) == ([REVIEWS[0], *REVIEWS[2:]], {"malformed": 1})


def test_counts_are_passed_on_without_their_label(saved):
    result = read(saved("a_b:2 <num>:1 #label#:2.0\nc:1 #label#:1.0\nd:x #label#:1.0\n"))
    assert result.reviews == [(2, "a_b:2 <num>:1"), (1, "c:1")]
    assert result.rows["counted"].to_pylist() == [True] * 3
    assert (result.labels.scale, result["dropped"]) == ((1, 5), {"malformed": 1})


@pytest.mark.parametrize(
    "content",
    [
        '<r><review rating="5">a &amp; b</review><review rating="1">c</review></r>',
        '<r><row stars="5" text="a &amp; b"/><row stars="1" text="c"/></r>',
        "<r><p><i><stars>5</stars><text><![CDATA[a & b]]></text></i></p>"
        "<p><i><stars>1</stars><text><b>c</b></text></i></p></r>",
    ],
)
def test_xml_fields_are_children_or_attributes(saved, content):
    assert read(saved(content)).reviews == [(5, "a & b"), (1, "c")]


def test_fasttext_labels_may_be_several_or_last(saved):
    path = saved("__label__a __label__x one\ntwo __label__b\nno label\n")
    result = read(path, positive=["x"], negative=["b"])
    assert (result.reviews, result["dropped"]) == ([(1, "one"), (0, "two")], {"malformed": 1})


def test_the_sheet_of_reviews_is_read_and_the_others_are_named(saved):
    rows = [(), ("Export",), (), (None, "Review Stars", "Review Content", "Day")]
    rows += [(None, *review, datetime(1970, 1, 2)) for review in [*REVIEWS, (3, "So so")]]
    result = read(saved(workbook(Cover=[("About", "this")] * 20, Data=rows)), time="day")
    assert result.reviews == REVIEWS
    assert result["lines"]["neutral"][0].startswith("row 9 of")
    assert set(result.rows["time"].to_pylist()) == {86400}
    assert "not `Cover`" in result["notes"][0]


def test_a_hidden_sheet_never_wins(saved):
    sheets = {"Old": [("rating", "text"), *[(1, "stale")] * 9], "New": [("a", "b"), *REVIEWS]}
    result = read(saved(workbook(hidden="Old", **sheets)))
    assert result.reviews == REVIEWS
    assert "not `Old` (hidden)" in result["notes"][0]


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather])
def test_an_unused_column_may_have_any_type(tmp_path, write):
    unused = {
        "half": pa.array(np.ones(4, np.float16)),
        "photo": pa.array([{"bytes": b"\xff\xd8\0 not a word in it" * 9}] * 4),
        "map": pa.array([[("a", 1)]] * 4, pa.map_(pa.string(), pa.int8())),
        "far": pa.array([2**62] * 4, pa.timestamp("us")),
        "days": pa.array([[2**31 - 1]] * 4, pa.list_(pa.date32())),
        "zoned": pa.array([0] * 4, pa.timestamp("us", "Nowhere/Land")),
        "uuid": pa.array([b"\xfe" * 16] * 4, pa.uuid()),
        "nothing": pa.nulls(4),
        "span": pa.array([5] * 4, pa.duration("ns")),
    }
    write(pa.table({**FRAME.to_dict("list"), **unused}), tmp_path / "file")
    assert read(tmp_path / "file").reviews == REVIEWS


def test_parquet_takes_structs_lists_and_timestamps(saved):
    rows = [
        {"review": {"text": "a"}, "tags": ["x", "y"], "at": datetime(1970, 1, 2)},
        {"review": {"text": "b"}, "tags": ["z"], "at": datetime(1970, 1, 3)},
    ]
    result = read(saved(as_parquet(rows)), positive=["y"], negative=["z"], time="at")
    assert result.reviews == [(1, "a"), (0, "b")]
    assert result.rows["time"].to_pylist() == [86400, 172800]


def test_a_wrong_format_is_refused(saved):
    with pytest.raises(UserError, match="Check `format`"):
        read(saved(table(REVIEWS)), format="jsonl")
