"""Files as people, Windows and spreadsheets save them, and the faults that other tools have."""

import csv

import pytest
from corpus.saved_reviews import REVIEWS, TEXT_WRITERS, read, shard, table

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.reading import Reading

HEADED = [("rating", "text"), *REVIEWS]
CLEAN = table(HEADED)


@pytest.fixture(autouse=True)
def arrow_for_small_files_too(monkeypatch):
    monkeypatch.setattr("reviewfit.io.formats.delimited.SMALL_BLOCK", 0)


@pytest.mark.parametrize("format", TEXT_WRITERS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings_and_line_ends(saved, format, newline, codec):
    content = TEXT_WRITERS[format](REVIEWS).replace("\n", newline).encode(codec)
    result = read(saved(content))
    assert result.reviews == REVIEWS
    assert result["encoding"] == {"cp1252": "windows-1252", "utf-8-sig": "utf-8"}.get(codec, codec)


def test_a_stray_byte_spoils_nothing_else(saved):
    result = read(saved(CLEAN.encode() + b"5,d\xe9j\xe0 vu\n"))
    assert result.reviews == [*REVIEWS, (5, "déjà vu")]
    assert result["encoding"] == "utf-8"
    assert "2 bytes" in result["notes"][0]


def test_a_file_that_starts_as_ascii_is_utf8(saved, small_blocks):
    content = table([HEADED[0], *[(5, "plain")] * 99]).encode() + "1,très\n".encode() + b"2,\x93x\n"
    assert read(saved(content)).reviews[-2:] == [(1, "très"), (2, "“x")]


def test_a_named_utf8_is_obeyed(saved):
    result = read(saved(b"rating,text\n5,caf\xe9\n"), encoding="utf-8")
    assert (result.reviews, result["encoding"]) == ([(5, "caf\ufffd")], "utf-8")
    assert "1 character could not be read as utf-8" in result["notes"][0]


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_named_utf16_is_obeyed(saved, codec):
    assert read(saved(CLEAN.encode(codec)), encoding=codec).reviews == REVIEWS


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("cp1254", "Şarjı çok çabuk bitiyor, ışığı da yetersiz; kimseye önermiyorum"),
        ("cp1250", "Świetna książka, przeczytałem ją w jeden wieczór i gorąco polecam"),
        ("cp1252", "Didn’t fit. Won’t buy again. It wasn’t good"),
        ("cp1252", "Très déçu, l’écran s’éteint dès qu’on le pose"),
        ("cp1251", "Очень хорошая книга, прочитал её за один вечер и советую всем друзьям"),
        ("gbk", "这本书非常好看，我一个晚上就看完了，推荐给所有的朋友"),
    ],
)
def test_legacy_encodings(saved, codec, text):
    path = saved(table([("rating", "text"), *[(5, text)] * 9]).encode(codec))
    assert read(path).reviews == read(path, encoding=codec).reviews == [(5, text)] * 9
    assert "--encoding" in read(path)["notes"][0]


def test_a_named_encoding_overrules_detection(saved):
    path = saved("rating,text\n5,świetna książka\n".encode("cp1250"))
    assert read(path, encoding="cp1250").reviews == [(5, "świetna książka")] != read(path).reviews


@pytest.mark.parametrize("codec", ["utf-16", "utf-32"])
def test_a_wrong_wide_encoding_is_refused(saved, codec):
    with pytest.raises(UserError, match=r"Check `encoding`|No column"):
        read(saved(CLEAN), encoding=codec)


def test_an_unknown_encoding_is_refused(saved):
    with pytest.raises(UserError, match="not a known `encoding`"):
        read(saved(CLEAN), encoding="utf-9")


SAVED = {
    "decimal commas": table([HEADED[0], *((f"{s},0", t) for s, t in REVIEWS)], delimiter=";"),
    "sep line": "sep=|\n" + table(HEADED, delimiter="|"),
    "title rows": "Reviews, March\n\nMade by: export\n" + CLEAN,
    "padded title": "Reviews,\n,\n" + CLEAN,
    "empty rows": table([(), HEADED[0], (), *REVIEWS[:2], ("", ""), *REVIEWS[2:], (), ()]),
    "capitals": table([(" RATING ", "Review Text"), *REVIEWS]),
    "all quoted": table(HEADED, quoting=csv.QUOTE_ALL),
    "backslashes": table(HEADED, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "spaces after commas": table(HEADED, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "no header": table(REVIEWS),
    "no header, text first": table([review[::-1] for review in REVIEWS], delimiter=";"),
    "unknown names": table([("how many", "what they said"), *REVIEWS]),
    "numbered columns": table([("", 0, 1), *((n + 20, *r) for n, r in enumerate(REVIEWS))]),
    "index column": table([("", *HEADED[0]), *((n, *r) for n, r in enumerate(REVIEWS))]),
    "trailing delimiters": table([HEADED[0], *((*review, "") for review in REVIEWS)]),
    "two files in one": table([*HEADED[:3], HEADED[0], *HEADED[3:]]),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "row names": table([HEADED[0], *((n, *r) for n, r in enumerate(REVIEWS))], delimiter="\t"),
    "R's write.table": table(
        [HEADED[0], *((f"r{n}", *review) for n, review in enumerate(REVIEWS))],
        delimiter=" ",
        quoting=csv.QUOTE_NONNUMERIC,
        doublequote=False,
        escapechar="\\",
    ),
    "no last newline": CLEAN.rstrip(),
}


@pytest.mark.parametrize("way", SAVED)
def test_tables_as_saved(saved, way):
    assert read(saved(SAVED[way]), max_malformed=0).reviews == REVIEWS


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_backslash_quotes_around_line_breaks(saved, small_blocks, delimiter):
    reviews = [(5, 'A "must", they said.\nIt is'), (1, 'Only 9"\n"tall"'), (4, "C:\\new\\")] * 30
    dialect = {"quoting": csv.QUOTE_NONNUMERIC, "doublequote": False, "escapechar": "\\"}
    content = table([HEADED[0], *reviews], delimiter=delimiter, **dialect)
    assert read(saved(content)).reviews == reviews


def test_lines_are_counted_through_titles_and_newlines_in_fields(saved):
    content = 'Export\n\nrating,text\n5,"a\nb\nc"\n3,so so\n\n4,\n'
    for more in ("", "1,too,many\n"):  # which sends the block down the other path
        lines = read(saved(content + more))["lines"]
        assert lines["neutral"][0].startswith("line 7 of")
        assert lines["no_text"][0].startswith("line 9 of")
    assert lines["malformed"][0].startswith("line 10 of")


def test_an_unclosed_quote_swallows_no_rows(saved):
    result = read(saved('rating,text\n5,"Wow\n1,bad\n4,"good, really"\n2,"open\n5,last\n'))
    assert [text for _, text in result.reviews] == ['"Wow', "bad", "good, really", '"open', "last"]


def test_text_is_never_taken_for_a_missing_value(saved):
    assert read(saved("rating,text\n5,None\n1,N/A\n")).reviews == [(5, "None"), (1, "N/A")]


def test_a_title_never_stands_in_for_the_text(saved):
    bare = '{"overall": 5.0, "reviewerID": "A1B", "summary": "Five Stars"}\n'
    assert read(saved(bare))["dropped"] == {"no_text": 1}
    path = saved(bare + '{"overall": 1.0, "summary": "Bad", "reviewText": "Dull"}\n')
    assert (read(path).reviews, read(path)["dropped"]) == ([(1, "Dull")], {"no_text": 1})
    both = read(path, text=["summary", "reviewtext"])
    assert both.reviews == [(5, "Five Stars"), (1, "Bad\n\nDull")]


def test_unrated_is_not_negative(saved):
    result = read(saved(TEXT_WRITERS["jsonl"]([*REVIEWS, (0.0, "ok")])))
    assert (result.reviews, result["dropped"]) == (REVIEWS, {"unrated": 1})


@pytest.mark.parametrize("last", ['fits 12" pan', 'it is 12"'])
def test_unquoted_tsv_keeps_its_quotes(saved, last):
    reviews = [(5, '"Wow'), (1, "bad"), (4, last)]
    content = "star_rating\treview_body\n" + "".join(f"{s}\t{t}\n" for s, t in reviews)
    assert read(saved(content)).reviews == reviews


@pytest.mark.parametrize(
    "content", ["__label__2 a\n__label__1 b\n", '"2","title","a"\n"1","title","b"\n']
)
def test_polarity_is_not_taken_for_stars(saved, content):
    result = read(saved(content))
    assert (result.reviews, result.labels.scale) == ([(2, "a"), (1, "b")], (1, 2))
    assert "2 is positive" in result["notes"][0]


def test_zhang_files_spell_a_newline_with_a_backslash(saved):
    assert read(saved('"5","One\\nTwo"\n"1","Three"\n')).reviews[0] == (5, "One\nTwo")


def test_the_sellers_answer_is_not_the_text(saved):
    rows = [
        ("Star Rating", "Review Title", "Review Text", "Developer Reply Text"),
        (1, "Bad", "Crashes", "We are sorry to hear that, please write to us"),
        (5, "", "", "Thank you so much for the five stars"),
    ]
    result = read(saved(table(rows).encode("utf-16")))
    assert (result.reviews, result["dropped"]) == ([(1, "Crashes")], {"no_text": 1})


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("rating,text,review,x", "`text` or `review`. Name one with `text`"),
        ("rating,first,second,x", "`first` or `second`. Name one with `text`: `--text first` or"),
        ("rating,text,x,stars", "`rating` or `stars`. Name one with `label`"),
    ],
)
def test_ambiguous_columns_are_named(saved, header, message):
    with pytest.raises(UserError, match=message):
        read(saved(f"{header}\n5,it was very good,it was too long,4\n"))


def test_a_misspelt_column_gets_a_suggestion(saved):
    with pytest.raises(UserError, match=r"no column `txt`.*Did you mean `text`"):
        read(saved(CLEAN), text=["txt"])


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("text\ngood\n\nbad\n\n\n", ["good", "", "bad"]),
        (
            "Good, I think\nBad, I fear\nFine, really\n",
            ["Good, I think", "Bad, I fear", "Fine, really"],
        ),
        ('"Wow\nreview\nfits 12" pan', ['"Wow', "review", 'fits 12" pan']),
        ('Review\n"two\nlines"\n"a, b"\n', ["two\nlines", "a, b"]),
        ("great", ["great"]),
        (",text\n0,good\n1,bad\n", ["good", "bad"]),
        (
            "Comment, vous n'en avez plus?\nIt was not so bad\nWe had a fine day\n",
            ["Comment, vous n'en avez plus?", "It was not so bad", "We had a fine day"],
        ),
        ("5\ngood\n", ["5", "good"]),
        ("rating,text\n3,a\n,\n,b\nx,\n", ["a", "", "b", ""]),
        ('{"text": "a"}\n{"text": null}\nbroken\n', ["a", "", ""]),
        ("", []),
    ],
)
def test_rows_to_score_need_no_label_and_none_is_lost(saved, content, texts):
    rows = shard(Source([str(saved(content))], labelled=False)).stored.table()
    assert rows["text"].to_pylist() == texts


def test_an_id_is_carried_through_as_it_is(saved):
    (rows,) = Reading(Source([str(saved("ID,text\n007,a\n1.50,b\n"))], labelled=False, ids=["id"]))
    assert rows["id0"].to_pylist() == ["007", "1.50"]
