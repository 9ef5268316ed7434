import pyarrow as pa
import pytest

from reviewfit.config.grid import read_study
from reviewfit.config.theme_lists import draft_text, is_edited, read_themes
from reviewfit.errors import UserError
from reviewfit.themes.clauses import Clauses, find_entries

TEXTS = [
    "NOISY street, thin walls.",
    "The soup was thin. Walls were fine.",
    "Check-in took an hour; the Badezimmer wasn’t clean",
    "送餐太慢",
    "annoying",
    "thin",
]

CLAUSES = Clauses.of(
    pa.table(
        {"text": TEXTS, **dict.fromkeys(("pros", "cons"), [None] * 6), "counted": [False] * 6}
    ),
    2,
)


@pytest.mark.parametrize(
    ("entry", "holders"),
    [
        ("nois*", [0]),
        ("noise", []),
        ("Thin Walls", [0]),
        ("thin wall*", [0]),
        ("thin", [0, 1, 5]),
        ("check in", [2]),
        ("check-in", [2]),
        ("*zimmer", [2]),
        ("*noy*", [4]),
        ("wasn't clean", [2]),
        ("送餐", [3]),
        ("annoying thin", []),
    ],
)
def test_an_entry_is_cut_like_a_review_and_stays_within_a_clause(entry, holders):
    themes = find_entries(CLAUSES, {"other": ["soup"], "tested": [entry]})[1]
    assert list(CLAUSES.review[themes[:, 1]]) == holders


def test_an_entry_without_a_word_is_refused():
    with pytest.raises(UserError, match=r"`price` lists `\$\$\$`, which holds no word"):
        find_entries(CLAUSES, {"price": ["$$$"]})


def test_an_empty_list_stands_for_the_themes_name(tmp_path):
    (tmp_path / "t.yaml").write_text("soup:\nwalls (praise): []\n")
    themes = find_entries(CLAUSES, read_themes(tmp_path / "t.yaml"))[1]
    assert [list(CLAUSES.review[held]) for held in themes.T] == [[1], [0, 1]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_themes_is_read_as_it_is_written(tmp_path, encoding):
    text = "no: [no, 1.10]\r\nLärm: laut*, dünne Wände\r\n2024:\r\n  - wifi\r\n"
    (tmp_path / "t.yaml").write_bytes(text.encode(encoding))
    expected = {"no": ["no", "1.10"], "Lärm": ["laut*", "dünne Wände"], "2024": ["wifi"]}
    assert read_themes(tmp_path / "t.yaml") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must hold a line for each theme"),
        ("noise: [[loud]]", "`noise` must be a list of words"),
        ("(other): [x]", "kept for complaints that belong to no theme"),
        ("noise: [no*se]", "only at the end or the start"),
        ("noise: ['*']", "only at the end or the start"),
        ("room: [*zimmer]", "begins with `\\*` in quotes"),
        ("a: [x]\na: [y]", "`a` a second time"),
    ],
)
def test_a_bad_file_of_themes_names_its_fault(tmp_path, text, cause):
    (tmp_path / "t.yaml").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_themes(tmp_path / "t.yaml")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"by": "hotel"}, "need `themes`"),
        ({"themes": "auto", "period": "month"}, "`period` needs `date`"),
        ({"themes": "auto", "date": "d", "period": "week"}, "one of auto, year, quarter, month"),
        ({"themes": ["noise"]}, "must be `auto`, a YAML file, or a mapping"),
        ({"themes": {}}, "at least one theme"),
        ({"themes": "auto", "match": "sound"}, "one of meaning, words"),
        ({"unrated": True, "label": "stars"}, "cannot go with `label`"),
        ({"unrated": True}, "are `unrated`, so remove its `experiments`"),
    ],
)
def test_bad_keys_are_refused(keys, cause):
    with pytest.raises(UserError, match=cause):
        read_study({"datasets": {"d": {"path": "r.csv", **keys}}, "experiments": {"e": {}}})


def test_a_draft_reads_back_and_shows_an_edit(tmp_path):
    lists, draft = {"null / on": ["null", "on"], "연출": ["연출*"]}, tmp_path / "d.yaml"
    draft.write_text(draft_text(lists), encoding="utf-8")
    assert read_themes(draft) == lists and not is_edited(draft)
    for edited in (draft_text(lists) + "more: [x]\n", draft_text(lists).replace("연출*", "x")):
        draft.write_text(edited, encoding="utf-8")
        assert is_edited(draft)
