import shutil
import subprocess
from dataclasses import replace

import pytest

from reviewfit.report.tables.formats import Table, csv_text, latex, markdown

NASTY = ["a|b *c* _d_ <i>x</i> [l](u)", "$x^2$ & 100% #1 {~} \\input{x}", "[1] café †"]
TABLE = Table(
    "t_1",
    ["name", "‖w‖₂"],
    [[text, "1.0 ± 0.1"] for text in NASTY],
    ["≈ `best` 5%"],
)


def test_csv_cells_are_never_formulas_and_numbers_stay_whole(tmp_path):
    terms = ["=1+1", "@a", "-x", "+y", "'=z", "-1.5", "plain"]
    (tmp_path / "t.csv").write_text(
        csv_text([{"term": term, "weight": -0.1 - 0.2} for term in terms])
    )
    cells = [line.split(",")[0] for line in (tmp_path / "t.csv").read_text().splitlines()[1:]]
    assert cells == ["'=1+1", "'@a", "'-x", "'+y", "''=z", "-1.5", "plain"]
    assert (tmp_path / "t.csv").read_text().count(",-0.30000000000000004\n") == len(terms)


def test_markdown_shows_text_as_it_is():
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().enable("table").parse(markdown(TABLE))
    cells = [
        "".join(c.content for c in t.children if c.type == "text") for t in tokens if t.children
    ]
    assert set(NASTY) < set(cells)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("packages", ["", r"\usepackage{graphicx}"])
def test_a_latex_table_compiles_and_with_graphicx_fits(tmp_path, packages):
    (tmp_path / "table.tex").write_text(latex(replace(TABLE, header=["wide " * 40, "‖w‖₂"])))
    body = r"\begin{document}\begin{table}\centering\input{table}\end{table}\end{document}"
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}" + packages + body)
    ran = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert ran.returncode == 0, ran.stdout
    assert (b"Overfull" in ran.stdout) == (not packages)
