import json
import re
import shlex
import subprocess
import sys

import pytest
from corpus.saved_reviews import REVIEWS, WRITERS, save

from reviewfit.cli.main import main


@pytest.fixture
def inspect(tmp_path, capsys):
    def run(content, *options, status=0):
        assert main(["inspect", str(save(tmp_path / "reviews", content)), *options]) == status
        return capsys.readouterr()

    return run


def test_the_report_shows_columns_drops_labels_and_rows(inspect):
    shown = inspect(WRITERS["csv"]([*REVIEWS, (3, "So so"), (5, "\x1b[2Jclear"), (2, "")])).out
    for part in ("format    csv", "rating, text", "read 7 = kept 6 + dropped 1", "line 8", "###"):
        assert part in shown
    assert REVIEWS[0][1] in shown
    assert "\x1b" not in shown


def test_json(inspect):
    account = json.loads(inspect(WRITERS["jsonl"]([*REVIEWS, (3, "a"), (5, "")]), "--json").out)
    expected = {
        "format": "jsonl",
        "encoding": "utf-8",
        "text": "text",
        "label": "rating",
        "read": 6,
        "kept": 5,
        "dropped": {"no_text": 1},
        "labels": {"1": 1, "2": 1, "3": 1, "4": 1, "5": 1},
    }
    assert {key: account[key] for key in expected} == expected


@pytest.mark.parametrize("batch_bytes", [1, 1 << 20])
def test_rows(inspect, monkeypatch, batch_bytes):
    monkeypatch.setattr("reviewfit.io.reading._SMALL_BATCH", batch_bytes)
    monkeypatch.setattr("reviewfit.io.input_file.HEAD_BYTES", 50)
    content = WRITERS["csv"]([(3, "So so"), *REVIEWS * 5])
    lines = inspect(content, "--rows", "--neutral", "drop").out.splitlines()
    assert [json.loads(line) for line in lines] == [{"label": s, "text": t} for s, t in REVIEWS * 5]


def test_options_settle_what_is_ambiguous(inspect):
    content = "stars,score,text,review\n5,1,a,b\n"
    assert "--label" in inspect(content, status=1).err
    row = inspect(content, "--rows", "--label", "stars", "--text", "review", "--text", "text").out
    assert json.loads(row) == {"label": 5, "text": "b\n\na"}


@pytest.mark.parametrize(
    "content",
    [
        "My Stars,Review Score,text,review body\n5,1,a,b\n",
        "-x rating,y rating,text\n5,1,a\n",
        "rating,text\n20,a\n100,b\n",
        "how it's felt,text,more\n" + "so good,a,1\nno $way,b,2\n" * 2,
        "rating,text\n5,a\n4,b\n1,c\n2,d,e\n",
    ],
)
def test_the_cures_can_be_pasted_until_a_file_is_read(tmp_path, capsys, content):
    words = ["inspect", str(save(tmp_path / "reviews", content)), "--json"]
    for _ in range(3):
        failed, printed = main(words), capsys.readouterr()
        if stop := printed.err if failed else json.loads(printed.out)["stop"]:
            cures = re.findall(r"`(--[a-z-]+[ =][^`]+)`", stop)
            words += shlex.split(next(cure for cure in cures if "COLUMN" not in cure))
    assert not stop and words[3:]


def test_too_many_malformed_rows_are_shown_not_refused(inspect):
    content = WRITERS["jsonl"](REVIEWS) + "broken\n"
    assert "A run would stop: 1 of 5 rows" in inspect(content).out
    assert "max_malformed" in json.loads(inspect(content, "--json").out)["stop"]
    assert "A run would stop" in inspect(content, "--rows").err


def test_a_header_alone_is_no_error(inspect):
    assert "read 0 = kept 0 + dropped 0" in inspect("rating,text\n").out


def test_importing_loads_no_library_that_a_file_may_not_need():
    code = "import sys, reviewfit.cli.inspect; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {
        "pandas",
        "numba",
        "ijson",
        "python_calamine",
        "pyarrow.parquet",
        "requests",
        "dateutil",
    }
    assert not heavy & set(loaded.stdout.split())
