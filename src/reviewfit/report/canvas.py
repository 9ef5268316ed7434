"""The look that all figures share, and saving them."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

import matplotlib as mpl
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure

from reviewfit.files import atomic

# Okabe and Ito's colours, which colour-blind readers can tell apart. Dashes do so in print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
_DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)))
GREY = "#888888"
WIDTH = 9.0  # inches
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "PingFang SC", "Arial Unicode MS")

_STYLE = {
    "font.family": [name for name in _FONTS if name in font_manager.get_font_names()],
    "font.size": 9,
    "text.parse_math": False,  # a `$` in a name is a dollar sign
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 9.5,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.handlelength": 3,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "svg.hashsalt": "reviewfit",  # the same figure gives the same bytes
}


class LineStyle(TypedDict):
    color: str
    linestyle: str | tuple[int, tuple[int, ...]]


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save within this. Matplotlib's settings are global, and are put back after it."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def style(number: int) -> LineStyle:
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": _DASHES[number % len(_DASHES)]}


def bands(titles: list[str], height: float) -> tuple[Figure, list[SubFigure]]:
    """A figure with one titled band for each dataset."""
    figure = Figure(figsize=(WIDTH, height * len(titles)), layout="constrained")
    parts = list(figure.subfigures(len(titles), 1, squeeze=False).flat)
    for part, title in zip(parts, titles, strict=True):
        part.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=10.5)
    return figure, parts


def panels(band: SubFigure, count: int) -> list[Axes]:
    return list(band.subplots(1, count, squeeze=False).flat)


def legend_columns(labels: list[str]) -> int:
    return max(1, min(len(labels), 4, 125 // (max(map(len, labels), default=0) + 10)))


def legend_below(band: SubFigure, *panels: Axes) -> None:
    handles = [handle for axes in panels for handle in axes.get_legend_handles_labels()[0]]
    if labels := [str(handle.get_label()) for handle in handles]:
        band.legend(handles, labels, loc="outside lower center", ncols=legend_columns(labels))


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with plain numbers, and between the decades if it spans few."""
    low, high = sorted(axis.get_view_interval())
    if low > 0 and high / low < 8:
        axis.set_major_locator(ticker.MaxNLocator(4))
    elif low > 0:
        axis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5) if high / low < 60 else (1,), numticks=7)
        )
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: short(value)))
    axis.set_minor_locator(ticker.NullLocator())


def short(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:.3g}{suffix}"
    return (
        f"{value:.3g}"
        if value >= 0.01 or value == 0
        else f"{value:.1e}".replace(".0e", "e").replace("e-0", "e-")
    )


def save_figure(draw: Callable[[], Figure], png: Path, svg: Path) -> None:
    with styled():
        figure = draw()
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)  # laying out again for each file would double the time
        with atomic(png) as scratch:
            figure.savefig(scratch, format="png", dpi=160, pil_kwargs={"compress_level": 3})
        with atomic(svg) as scratch:
            figure.savefig(scratch, format="svg", metadata={"Date": None})
