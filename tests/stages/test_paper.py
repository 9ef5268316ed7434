"""docs/papers.md, followed from its config to the compiled paper."""

import contextlib
import json
import re
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.text import Text
from scipy import stats
from sklearn.metrics import roc_auc_score
from studies import (
    ROOT,
    computed,
    figure_of,
    jobs_in,
    snakemake_here,
    summary_of,
    without_drawing,
    write_config,
)

import reviewfit
from reviewfit.report.tables.formats import latex_grid

DRAWN = ("roc", "size-learning")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/papers.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    """The folder, and what the run with the SVM's scores printed."""
    folder = tmp_path_factory.mktemp("paper")
    reviews = reviewfit.sample()[["rating", "text"]][:900]
    reviews.assign(review_id=[f"{n:04}" for n in reviews.index]).to_csv(folder / "reviews.csv")
    config = yaml.safe_load(blocks("yaml")[0].replace("folds: 5", "folds: 2"))
    write_config(folder, config)
    snakemake_here(folder, "--until", "splits", "fit")
    with contextlib.chdir(folder):
        exec(blocks("python")[0], {})
    config["experiments"]["ablation"]["external"] = {"linear SVM": "svm.csv"}
    write_config(folder, config)
    with without_drawing(*DRAWN):
        return folder, snakemake_here(folder)


def test_a_scikit_learn_model_is_a_row_with_its_p_value(paper):
    folder, printed = paper
    assert computed(printed) == {"evaluate": 12} and jobs_in(printed)["external"] == 2
    rows = summary_of(folder / "results").query("name == 'linear SVM'").set_index("resample")
    predictions = pd.read_parquet(folder / "results/predictions/ablation.parquet")
    given = pd.read_csv(folder / "svm.csv", dtype={"id": str})
    baseline = predictions.query("point == 0 and part == 'test' and label != 3").drop(
        columns="point"
    )
    for fold, own in baseline.merge(given, on=["id", "resample"]).groupby("resample"):
        row, positive = rows.loc[fold], own.label > 3
        assert row.auc == pytest.approx(roc_auc_score(positive, own.score_y))
        svm, counts = (1.0 * ((own[name] > 0) == positive) for name in ("score_y", "score_x"))
        assert row.difference == pytest.approx(svm.mean() - counts.mean())
        mcnemar = stats.binomtest(int((svm > counts).sum()), int((svm != counts).sum())).pvalue
        assert row.p_value_unadjusted == pytest.approx(mcnemar, abs=0.06)  # copies count as one
        assert row.p_value_unadjusted <= row.p_value <= 1 and not row.best
    assert rows.index.tolist() == [0, 1] and rows.val_auc.notna().all()
    assert (predictions.point == 3).sum() == len(given)
    p = pd.read_csv(folder / "results/tables/ablation.csv").p_value.iloc[-1]
    latex = (folder / "results/tables/ablation.tex").read_text()
    assert re.search(rf"^linear SVM .* & {p:.3f} \\\\$", latex, re.MULTILINE)
    assert r"name & accuracy & AUC & $\Delta$ accuracy & p \\" in latex


def pdflatex(folder, source):
    (folder / "paper.tex").write_text(source)
    command = ["pdflatex", "-halt-on-error", "paper"]
    ran = subprocess.run(command, cwd=folder, capture_output=True, input=b"")
    assert ran.returncode == 0, ran.stdout
    return ran.stdout.decode(errors="replace").replace("\n", "")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_paper_compiles_and_nothing_overflows_its_column(paper):
    log = pdflatex(paper[0], blocks("latex")[0])
    assert "Overfull" not in log
    assert all(name in log for name in ("ablation.tex", "negative.tex", "size-learning.pdf"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_any_term_compiles(tmp_path):
    terms = ["[x]", "👍", "좋다", "NOT_good", "#1", "<url>", "*", "größe", ":\\", "…ad", "þ", "ő"]
    (tmp_path / "terms.tex").write_text(latex_grid({"a_1": terms, "b": terms[::-1]}, 6, [], []))
    source = r"\documentclass{article}\begin{document}\input{terms}\end{document}"
    assert "Missing character" not in pdflatex(tmp_path, source)


def test_the_terms_stand_in_five_rows_of_six(paper):
    terms = paper[0] / "results/terms"
    lines = (terms / "ablation-negative.tex").read_text().splitlines()
    rows = [line.removesuffix(r" \\").split(" & ") for line in lines if " & " in line]
    strongest = pd.read_csv(terms / "ablation-negative.csv", keep_default_na=False).term
    assert rows == np.reshape(strongest, (5, 6)).tolist()


def test_figures_come_in_the_chosen_format_alone_with_their_text_as_text(paper):
    figures = list((paper[0] / "results/figures").iterdir())
    assert {"roc.pdf", "size-learning.pdf"} < {figure.name for figure in figures}
    assert {figure.suffix for figure in figures} == {".pdf"}
    for figure in (figure for figure in figures if figure.stem in DRAWN):
        assert b"/CIDFontType2" in figure.read_bytes() and b"/Type3" not in figure.read_bytes()


@pytest.mark.parametrize("kind", ["curves", "roc", "grid", "path", "resamples", "confusion"])
def test_at_a_columns_width_no_text_is_cut_off_or_lies_on_other_text(paper, kind):
    compared = (paper[0] / "results/nodes/compare").glob("*.json")
    figure = figure_of(kind, next(own for own in compared if "linear SVM" in own.read_text()))
    drawn = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, _: drawn.update({text: text.get_window_extent()}))
        figure.draw_without_rendering()
    boxes = [box for text, box in drawn.items() if text.get_text() and text.get_visible()]
    assert figure.get_figwidth() == 3.4 and len(boxes) > 8
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert [box.padded(-0.5).count_overlaps(boxes) for box in boxes] == [1] * len(boxes)


def test_a_reader_verifies_the_results_and_notices_an_edit(paper, monkeypatch):
    monkeypatch.chdir(paper[0])
    claimed = json.loads(Path("results/provenance.json").read_text())
    patterns = "summary.csv", "tables/*", "terms/*", "*/*.parquet", "profiles/*.md"
    written = {file for pattern in patterns for file in Path("results").glob(pattern)}
    assert {Path("results", name) for name in claimed["tables"]} == written
    assert claimed["sha256"]["svm.csv"] == sha256(Path("svm.csv").read_bytes()).hexdigest()
    head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT, capture_output=True, text=True)
    assert claimed["code"]["commit"] == (head.stdout.strip() or None)

    def run_here(config, output, progress):
        """In a warm worker, and from the stored fits: other tests repeat those."""
        redone = shutil.ignore_patterns("tables", "terms", "*.parquet", "size-learning.*", "prov*")
        shutil.copytree("results", output, ignore=redone)
        Path("rerun.yaml").write_text(yaml.safe_dump({**config, "output": output}, sort_keys=False))
        snakemake_here(".", "--configfile", "rerun.yaml")

    monkeypatch.setattr(reviewfit, "run", run_here)
    exec(blocks("python")[1], {})
    first, second = (Path(own, "figures/size-learning.pdf") for own in ("results", "rerun"))
    assert first.read_bytes() == second.read_bytes()
    monkeypatch.setattr(reviewfit, "run", lambda *_, **__: None)
    with Path("results/tables/size.tex").open("a") as table:
        table.write("% edited\n")
    with pytest.raises(AssertionError, match=r"tables/size\.tex was edited"):
        exec(blocks("python")[1], {})
