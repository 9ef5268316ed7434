import csv
import json
import re
from functools import partial

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook
from scipy.special import expit
from studies import ROOT, compute, write_reviews

import reviewfit
from reviewfit.cli.main import main

TEXTS = ["The plot was wonderful and superb", "A dull, boring and awful story"]
AWKWARD = [
    *("=1+1", "-k3Y", "007", "1e5", "2024-01-02", "#N/A", "TRUE", "{=A1}", "https://example.org"),
    *(" é 好 👍 ", "two\nlines", "a\rb", "bell\x07", "_x0041_", "<r>a & b</r>", "'=x"),
]


def predicted(tmp_path, *arguments):
    assert main(["predict", *map(str, arguments), "-o", str(tmp_path / "out.csv")]) == 0
    return pd.read_csv(
        tmp_path / "out.csv",
        keep_default_na=False,
        dtype={"key": str},
    )


def test_predict_gives_a_row_for_every_row_in_order(models, tmp_path):
    texts = ["wonderful " * 30, "", "zzz", "The plot was dull and boring."]
    path = write_reviews(
        tmp_path / "new.csv", zip(["007", "=x", "c", "d"], texts, strict=True), ("key", "text")
    )
    table = predicted(tmp_path, models[0], path, "--id", "key")
    assert table.key.tolist() == ["007", "'=x", "c", "d"]
    assert table.score.tolist() == reviewfit.load(models[0]).predict(texts).tolist()
    assert table.score[0] > table.stars[0] == 5
    assert table.note.tolist() == ["", "no_text", "no_known_terms", ""]


def test_predict_reads_bare_lines_and_gives_probabilities(models, tmp_path, capsys):
    (tmp_path / "new.txt").write_text(
        "The plot was wonderful and the hero is superb\n\nA dull, boring and awful story\n"
    )
    table = predicted(tmp_path, models[1], tmp_path / "new.txt")
    intercept, slope = reviewfit.load(models[1]).calibration.platt
    assert table.probability.tolist() == pytest.approx(list(expit(intercept + slope * table.score)))
    assert table.score[0] > table.score[1] > table.score[2]
    assert "Warning" not in capsys.readouterr().err


def test_predict_warns_of_text_that_the_model_does_not_know(models, tmp_path, capsys):
    predicted(
        tmp_path,
        models[0],
        write_reviews(tmp_path / "de.csv", [["Ein langweiliges Buch ohne Ende"]], ["text"]),
    )
    assert "much of this text is unknown" in capsys.readouterr().err


def test_predict_refuses_what_is_no_model_and_never_overwrites_its_input(models, tmp_path, capsys):
    path = write_reviews(tmp_path / "new.csv", [["fine"]], ["text"])
    assert main(["predict", models[0], path, "-o", path]) == main(["predict", path, path]) == 1
    assert (tmp_path / "new.csv").read_text().split() == ["text", "fine"]
    errors = capsys.readouterr().err
    assert "is an input" in errors and "is not a model" in errors and "delete" not in errors


@pytest.mark.parametrize("option", ["--id", "--text"])
def test_a_file_that_is_refused_prints_no_header(models, tmp_path, capsys, option):
    path = write_reviews(tmp_path / "new.csv", [["fine"]], ["text"])
    assert main(["predict", models[0], path, option, "key"]) == 1
    printed = capsys.readouterr()
    assert printed.out == "" and "no column `key`" in printed.err


@pytest.mark.parametrize("ids", [[2**64 - 2, 2**64 - 1], [2**53 + 1, 1.5], [-(2**53) - 1, 1.5]])
@pytest.mark.parametrize("layout", ["{}\n{}\n", "[{},\n{}]"])
def test_an_id_that_is_a_long_json_number_keeps_its_digits(models, tmp_path, ids, layout):
    records = [json.dumps({"key": key, "text": text}) for key, text in zip(ids, TEXTS, strict=True)]
    (tmp_path / "new.json").write_text(layout.format(*records))
    table = predicted(tmp_path, models[0], tmp_path / "new.json", "--id", "key")
    assert table.key.tolist() == list(map(str, ids))


@pytest.mark.parametrize("name", ["text", "review", "opinion"])
def test_the_text_may_be_the_id_and_is_still_what_is_scored(models, tmp_path, name):
    rows = zip(["France", "Peru"], TEXTS, strict=True)
    path = write_reviews(tmp_path / "new.csv", rows, ("country", name))
    table = predicted(tmp_path, models[0], path, "--id", name)
    assert table[name].tolist() == TEXTS
    assert table.score.tolist() == pytest.approx(reviewfit.load(models[0]).predict(TEXTS))


def test_an_id_settles_which_prose_is_the_text_unless_it_is_named_as_one(models, tmp_path, capsys):
    rows = list(zip(TEXTS[::-1], TEXTS, strict=True))
    path = write_reviews(tmp_path / "new.csv", rows, ("book", "opinion"))
    table = predicted(tmp_path, models[0], path, "--id", "book")
    assert table.score.tolist() == pytest.approx(reviewfit.load(models[0]).predict(TEXTS))
    path = write_reviews(tmp_path / "new.csv", rows, ("review_text", "text"))
    assert main(["predict", models[0], path, "--id", "text"]) == 1
    assert "could be column" in capsys.readouterr().err


def test_every_id_is_kept_under_a_name_of_its_own(models, tmp_path):
    header = ("a", "b", "score", "input_score", "text")
    path = write_reviews(tmp_path / "new.csv", [("p", "q", "r", "s", TEXTS[0])], header)
    ids = [word for name in ("b", "a", "b", "score", "input_score") for word in ("--id", name)]
    first = list(predicted(tmp_path, models[0], path, *ids).iloc[0].items())[:5]
    kept = {"b": "q", "a": "p", "input_input_score": "r", "input_score": "s", "row": 1}
    assert first == list(kept.items())


@pytest.fixture
def written(models, tmp_path):
    """Scores reviews with the ids given, and returns the output's path."""

    def write(name, *options, ids=AWKWARD, status=0):
        pd.DataFrame({"key": ids, "text": TEXTS[0]}).to_parquet(tmp_path / "new.parquet")
        words = [models[0], tmp_path / "new.parquet", "--id", "key", "-o", tmp_path / name]
        assert main(["predict", *map(str, words), *options]) == status
        return tmp_path / name

    return write


def keys_in(path):
    with path.open(encoding="utf-8", newline="") as file:
        return [row["key"] for row in csv.DictReader(file)]


def test_apostrophes_are_counted_and_raw_leaves_them_out(written, capsys):
    guarded = keys_in(written("s.csv"))
    assert [key for key in guarded if key not in AWKWARD] == ["'=1+1", "'-k3Y", "''=x"]
    assert "formulas (3). To keep them unchanged, use `--raw`" in capsys.readouterr().err
    assert keys_in(written("s.csv", "--raw")) == AWKWARD
    assert "apostrophe" not in capsys.readouterr().err


def test_parquet_has_the_csvs_values_with_their_types(written):
    table, expected = pq.read_table(written("s.parquet")), pd.read_csv(written("s.csv"))
    types = ["string", "int64", "double", "double", "string", "double", "double", "double"]
    assert list(map(str, table.schema.types)) == types
    assert table["key"].to_pylist() == AWKWARD
    assert table["score"].to_pylist() == pytest.approx(expected.score.tolist(), rel=1e-12)


def test_a_workbook_is_one_and_its_text_is_text(written):
    path, expected = written("S.XLSX"), pd.read_csv(written("s.csv"))
    header, *rows = openpyxl.load_workbook(path).active.iter_rows()
    assert [cell.value for cell in header] == list(expected)
    assert {tuple(cell.data_type for cell in row[:4]) for row in rows} == {("s", "n", "n", "n")}
    assert [row[2].value for row in rows] == pytest.approx(expected.score.tolist(), rel=1e-12)
    # Unlike openpyxl, calamine undoes the format's escapes for control characters.
    cells = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    assert [row[0] for row in cells[1:]] == AWKWARD


def test_what_a_workbook_cannot_hold_is_refused_and_not_cut_off(written, monkeypatch, capsys):
    for too_long in ("b" * 32_768, "👍" * 16_384):  # Excel counts this emoji as two characters
        assert not written("s.xlsx", ids=["a", too_long], status=1).exists()
        assert "In row 2, `key` does not fit in a workbook" in capsys.readouterr().err
    book = CalamineWorkbook.from_path(written("full.xlsx", ids=["👍" * 16_383]))
    assert book.get_sheet_by_index(0).to_python()[1][0] == "👍" * 16_383
    monkeypatch.setattr("reviewfit.report.tables.exports.SHEET_ROWS", 3)
    assert not written("s.xlsx", ids=[*"abc"], status=1).exists()
    assert "holds 2 rows" in capsys.readouterr().err
    assert written("s.xlsx", ids=[*"ab"]).exists()


def test_a_suffix_of_another_format_gets_a_note(written, capsys):
    written("s.json")
    assert "s.json holds plain CSV" in capsys.readouterr().err


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_keep_catch_and_reasons(models, tmp_path, capsys, suffix):
    texts = ["It is wonderful. The plot is dull and awful! I read it.", TEXTS[0], "", "=zzz"]
    rows = zip(["007", "b", "", "d"], texts, "1234", strict=True)
    path, out = (
        write_reviews(tmp_path / "n.csv", rows, ("key", "text", "flag")),
        f"{tmp_path}/o.{suffix}",
    )
    options = ["--keep", "--id", "key", "--catch", "80%", "--reasons", "--raw", "-o", out]
    assert main(["predict", models[1], path, *options]) == 0
    as_text = {"dtype": {"key": str, "input_flag": str}, "keep_default_na": False}
    read = {"csv": pd.read_csv, "xlsx": partial(pd.read_excel, engine="openpyxl")}.get(suffix)
    table, model = read(out, **as_text) if read else pd.read_parquet(out), reviewfit.load(models[1])
    assert list(table) == [
        *("key", "text", "input_flag", "row", "score", "probability", "note"),
        *("expected_rating", "likely_rating", "p_negative", "flag", "reason"),
    ]
    assert (table.key.tolist(), table.text.tolist()) == (["007", "b", "", "d"], texts)
    assert table.reason.tolist() == ["The plot is dull and awful!", TEXTS[0], "", ""]
    assert table.flag.tolist() == [1, 0, 0, model.intercept <= model.threshold(0.8)]
    assert table.p_negative.tolist() == pytest.approx(model.ratings(texts).p_negative.tolist())
    assert "expect it to catch" in capsys.readouterr().err


def test_a_row_without_text_is_never_flagged(models, tmp_path):
    path = write_reviews(tmp_path / "n.csv", [("a", ""), ("b", "zzz")], ("key", "text"))
    assert predicted(tmp_path, models[1], path, "--catch", "1").flag.tolist() == [0, 1]


def test_keep_has_the_columns_of_every_file(models, tmp_path):
    (folder := tmp_path / "in").mkdir()
    write_reviews(folder / "a.csv", [("x", TEXTS[0])], ("hotel", "text"))
    write_reviews(folder / "b.csv", [(TEXTS[1], "y")], ("text", "guest"))
    table = predicted(tmp_path, models[0], folder, "--keep")
    assert table.iloc[:, :3].to_dict("list") == {
        "hotel": ["x", ""],
        "text": TEXTS,
        "guest": ["", "y"],
    }


@pytest.mark.parametrize("share", ["0", "80", "nan"])
def test_a_share_to_catch_is_between_0_and_1(models, capsys, share):
    assert main(["predict", models[0], "builtin:sample", "--catch", share]) == 1
    assert "above 0 and at most 1" in capsys.readouterr().err


def test_a_model_without_a_map_says_why_it_has_none(tmp_path, capsys):
    reviewfit.fit(TEXTS * 9, [5, 1] * 9, lambda_=0.1).save(tmp_path / "m.arrow")
    path = write_reviews(tmp_path / "n.csv", [TEXTS[:1]], ["text"])
    for model, reason in (
        (tmp_path / "m.arrow", "fitted without validation rows"),
        (ROOT / "tests/released/1.0.0/model.arrow", "an earlier version of reviewfit fitted it"),
    ):
        with pytest.raises(reviewfit.UserError, match=reason):
            reviewfit.load(model).ratings(TEXTS)
        assert list(predicted(tmp_path, model, path))[3:] == ["note"]
        assert main(["predict", str(model), path, "--catch", "0.8"]) == 1
        assert capsys.readouterr().err.count(reason) == 2


LATE = [{"text": "dull plot"}] * 5001 + [{"text": "superb plot", "shop": "north"}]
KEYED = {
    "jsonl": lambda records: "".join(json.dumps(record) + "\n" for record in records),
    "json": json.dumps,
    "python": lambda records: "".join(f"{record!r}\n" for record in records),
    "xml": lambda records: "<all>{}</all>".format(
        "".join(f"<r>{''.join(f'<{k}>{v}</{k}>' for k, v in r.items())}</r>" for r in records)
    ),
}


@pytest.mark.parametrize("format", KEYED)
@pytest.mark.parametrize("options", [["--keep"], ["--id", "shop"]], ids=["keep", "id"])
def test_a_field_that_first_appears_after_the_preview_is_kept(models, tmp_path, format, options):
    (path := tmp_path / "new").write_text(KEYED[format](LATE))
    assert predicted(tmp_path, models[0], path, *options).shop.tolist() == [""] * 5001 + ["north"]


def test_a_text_field_that_changes_its_name_stops_predict(models, tmp_path, capsys):
    renamed = [{"text": "dull plot"}] * 5001 + [{"review_text": "superb plot"}] * 20
    (path := tmp_path / "new").write_text(KEYED["jsonl"](renamed))
    assert main(["predict", models[0], str(path)]) == 1
    assert re.search(r"Row 5,002 has no text.*`review_text`", capsys.readouterr().err)
    both = predicted(tmp_path, models[0], path, "--text", "text", "--text", "review_text")
    assert both.score.nunique() == 2 and set(both.note) == {""}


def test_predict_reads_the_text_columns_that_the_model_was_trained_on(tmp_path, capsys):
    rows = [(1 + 4 * (n % 2), ["awful", "superb"][n % 2], f"a stay of {n} days") for n in range(80)]
    path = write_reviews(tmp_path / "r.csv", rows, ("rating", "headline", "text"))
    datasets = {"d": {"path": path, "text": ["headline", "text"], "duplicates": "ignore"}}
    summary = compute(tmp_path / "out", {"e": {"penalty": "ridge", "lambda": 1e-3}}, datasets)
    model = tmp_path / "out" / summary.model[0]
    expected = reviewfit.load(model).predict([f"{head}\n\n{text}" for _, head, text in rows])
    assert predicted(tmp_path, model, path).score.tolist() == pytest.approx(expected)
    assert predicted(tmp_path, model, path, "--text", "text").score.std() < expected.std() / 2
    predicted(tmp_path, model, write_reviews(tmp_path / "other.csv", [(5, "superb")]))
    assert "lacks the column `headline`" in capsys.readouterr().err
