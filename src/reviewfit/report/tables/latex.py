"""Writing a table as LaTeX that needs no package, with users' text escaped."""

import re
from collections.abc import Iterable

from reviewfit.report.tables.formats import Table

_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # after \\ they would be options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": "",
    "“": "``",
    "”": "''",
    "±": r"$\pm$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "≤": r"$\leq$",
    "−": "$-$",
    "×": r"$\times$",
    "→": r"$\to$",
    "Δ": r"$\Delta$",
    "λ": r"$\lambda$",
    "…": r"\dots{}",
    '"': r"\texttt{\char34}",
    "–": "--",
    "‖w‖₂": r"$\|w\|_2$",
}
_SHRINK_TO_FIT = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
)
_MINUS = re.compile(r"(?<!\S)-(?=\d)")
# Matches the characters that pdfLaTeX cannot typeset without a package.
_BEYOND_PDFLATEX = re.compile("[^ -~…À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĀ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİıĹ-ľŁ-ňŌ-ťŨ-űŴ-ž]")


def _escape(text: str) -> str:
    line = " ".join(text.split())
    return re.sub("|".join(map(re.escape, _ESCAPES)), lambda match: _ESCAPES[match[0]], line)


def _escape_term(term: str) -> str:
    """Escape a term. Under pdfLaTeX, an unsupported character appears as its code point."""

    def with_fallback(match: re.Match[str]) -> str:
        return rf"\ifdefined\Umathchar {match[0]}\else {{[}}U+{ord(match[0]):04X}{{]}}\fi{{}}"

    return _BEYOND_PDFLATEX.sub(with_fallback, _escape(term))


def latex(table: Table) -> str:
    """Return a tabular and its notes to `\\input` in a `table`. With graphicx it shrinks to fit."""
    numeric = table.numeric

    def line(cells: list[str], is_bold: bool) -> str:
        texts = [
            _MINUS.sub("$-$", _escape(cell)) if is_number else _escape(cell)
            for cell, is_number in zip(cells, numeric, strict=True)
        ]
        return _row(rf"\textbf{{{text}}}" if is_bold and text else text for text in texts)

    lines = [line(table.header, is_bold=False), r"\hline"]
    lines += [line(row, number in table.strong) for number, row in enumerate(table.rows)]
    alignment = "".join("r" if is_number else "l" for is_number in numeric)
    return _boxed(alignment, lines, table.notes, table.asides)


def latex_grid(
    blocks: dict[str, list[str]], across: int, notes: list[str], asides: list[str]
) -> str:
    """Return the terms in rows of `across`. If there are several blocks, each gets a heading."""
    lines: list[str] = []
    for name, terms in blocks.items():
        if len(blocks) > 1:
            lines += [r"\hline"] * bool(lines)
            lines.append(_row([rf"\multicolumn{{{across}}}{{l}}{{\emph{{{_escape(name)}}}}}"]))
        rows = (terms[first : first + across] for first in range(0, len(terms), across))
        lines += [_row(map(_escape_term, row)) for row in rows]
    return _boxed("l" * across, lines, notes, asides)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _boxed(alignment: str, rows: list[str], notes: list[str], asides: list[str]) -> str:
    lines = [
        *(f"% {' '.join(aside.split())}" for aside in asides),
        r"\begingroup\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.2}",
        rf"\sbox0{{\begin{{tabular}}{{{alignment}}}",
        *(r"\hline", *rows, r"\hline"),
        *(r"\end{tabular}}%", _SHRINK_TO_FIT, r"\noindent\usebox0"),
        r"\par\smallskip\raggedright\scriptsize",
        *(rf"{_escape(note)}\par" for note in notes),
        r"\endgroup",
    ]
    return "\n".join(lines) + "\n"
