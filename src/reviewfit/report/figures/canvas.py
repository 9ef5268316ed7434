"""The look that all figures share: their size, panels, colours and legend, and saving them."""

import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypedDict

import matplotlib as mpl
from matplotlib import font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reviewfit.config.keys import FigureKeys
from reviewfit.files import atomic

# First Okabe and Ito's colours, which colour-blind readers can tell apart. Dashes do so in print.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31"),
    *("#882255", "#332288", "#999933", "#44aa99"),
)
_DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)))
GREY = "#888888"
# Inches. Text is set at its printed size, so a figure is as wide as the place that it is meant for.
COLUMN, PAGE, _NARROWEST_PANEL = 3.4, 7.0, 2.2
_LETTER, _LINE, _HANDLE = 0.06, 0.15, 0.52  # the room that a legend's text and its lines take
_MOST_STACKED = 3
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "PingFang SC", "Arial Unicode MS")

_STYLE = {
    # An SVG names them all, and a viewer that has none of the first takes the last.
    "font.family": [*(n for n in _FONTS if n in font_manager.get_font_names()), "sans-serif"],
    "font.size": 8,
    "text.parse_math": False,  # a `$` in a name is a dollar sign
    "text.hinting": "none",  # so that text is as wide in every format as in the layout
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # else each drawing measures all ticks to place the title
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.title_fontsize": 7.5,
    "legend.handlelength": 2.6,
    "legend.labelspacing": 0.35,
    "legend.columnspacing": 1.2,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "reviewfit",  # the same figure gives the same bytes
}
_SAVING: dict[str, dict[str, object]] = {
    "png": {"dpi": 300, "pil_kwargs": {"compress_level": 1}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}


class LineStyle(TypedDict):
    color: str
    linestyle: str | tuple[int, tuple[int, ...]]


class Sheet:
    """A figure in the making, with the same number of panels for each dataset, and one legend.

    Up to three panels stand above each other in a column. More take the width of a page.
    """

    def __init__(
        self, look: FigureKeys, title: str, datasets: Sequence[str], panels: int, height: float
    ) -> None:
        """`height` is that of a lone panel."""
        count, several = len(datasets) * panels, len(datasets) > 1
        self._width = look.width or (COLUMN if count <= _MOST_STACKED else PAGE)
        fitting = max(1, int(self._width / _NARROWEST_PANEL))
        across = math.ceil(count / math.ceil(count / fitting))
        if several and panels > 1:  # a row holds one dataset's panels
            across = max(some for some in range(1, fitting + 1) if panels % some == 0)
        rows = math.ceil(count / across)
        self._height = rows * (height * (0.85 if rows > 1 else 1) + _LINE * several)
        self._title = (title if several else f"{title}: {datasets[0]}") if look.titles else ""
        self.figure = Figure(layout="constrained")
        every = [self.figure.add_subplot(rows, across, place + 1) for place in range(count)]
        self.panels = [every[first : first + panels] for first in range(0, count, panels)]
        for dataset, own in zip(datasets, self.panels, strict=True):
            for axes in own if several else ():
                axes.set_title(wrapped(dataset, self._width / across - 0.6))
        self.notes: list[str] = []  # they head the legend, so they stay where titles are left out
        self._styles: dict[str, LineStyle] = {}
        self._entries: dict[str, Artist] = {}
        self._keys: dict[str, Artist] = {}
        self._shared: dict[tuple[str, str], list[Axes]] = {}

    def style(self, meaning: str, label: str | None = None, marker: str = "") -> LineStyle:
        """The one colour and dash of a meaning in all panels. It enters the legend as `label`."""
        if meaning not in self._styles:
            number = len(self._styles)
            self._styles[meaning] = {
                "color": COLOURS[number % len(COLOURS)],
                "linestyle": _DASHES[number % len(_DASHES)],
            }
            line = Line2D([], [], marker=marker)
            line.set(**self._styles[meaning])
            self._entries[meaning if label is None else label] = line
        return self._styles[meaning]

    def explain(self, label: str, handle: Artist) -> None:
        """Say in the legend what a kind of mark means."""
        self._keys[label] = handle

    def share(self, axes: Axes, direction: Literal["x", "y"], quantity: str) -> None:
        """Panels that show the same quantity get the same limits."""
        self._shared.setdefault((direction, quantity), []).append(axes)

    def finished(self) -> Figure:
        for (direction, _), panels in self._shared.items():
            drawn = [axes for axes in panels if axes.has_data()]
            ends = [end for axes in drawn for end in getattr(axes, f"get_{direction}lim")()]
            for axes in panels if ends else ():
                axes.set(**{f"{direction}lim": (min(ends), max(ends))})
        for axes in self.figure.axes:
            if axes.get_xscale() != "linear":
                plain_log_ticks(axes.xaxis)
        lines = self._legend()
        if self._title:
            title = wrapped(self._title, 0.8 * self._width)
            self.figure.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=8.5)
            lines += 1.3 * len(title.splitlines())
        self.figure.set_size_inches(self._width, self._height + _LINE * lines)
        return self.figure

    def _legend(self) -> float:
        """Returns its height in lines."""
        entries = self._entries | self._keys
        heading = "\n".join(wrapped(note, self._width - 0.2) for note in dict.fromkeys(self.notes))
        if not entries and not heading:
            return 0
        labels = [wrapped(label, self._width - _HANDLE - 0.1) for label in entries]
        longest = max((len(line) for label in labels for line in label.splitlines()), default=0)
        columns = max(1, min(len(labels), int(self._width / (_HANDLE + _LETTER * longest))))
        legend = self.figure.legend(
            list(entries.values()),
            ["-"] * len(labels),  # matplotlib would hide a name that begins with `_`
            loc="outside lower center",
            ncols=columns,
            title=heading or None,
        )
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
        rows = math.ceil(sum(len(label.splitlines()) for label in labels) / columns)
        return rows + len(heading.splitlines()) + 0.7


def wrapped(text: str, inches: float) -> str:
    """Lines break after a comma or before a bracket where they can, so a key keeps its value."""
    letters, lines = max(int(inches / _LETTER), 8), [""]
    for phrase in re.split(r"(?<=,) | (?=\()", text):
        if len(lines[-1]) + len(phrase) < letters:
            lines[-1] = f"{lines[-1]} {phrase}".strip()
        else:
            lines += textwrap.wrap(phrase, letters)
    return "\n".join(filter(None, lines))


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with few plain numbers, between the decades if it spans few."""
    low, high = sorted(axis.get_view_interval())
    if low > 0 and high / low < 8:
        axis.set_major_locator(ticker.MaxNLocator(3))
    elif low > 0:
        subs = (1, 2, 5) if high / low < 25 else (1, 3) if high / low < 150 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=subs, numticks=5))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: short(value)))
    axis.set_minor_locator(ticker.NullLocator())


def short(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:.4g}{suffix}"
    return (
        f"{value:.4g}"
        if value >= 0.01 or value == 0
        else f"{value:.1e}".replace(".0e", "e").replace("e-0", "e-")
    )


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save within this. Matplotlib's settings are global, and are put back after it."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def save_figure(draw: Callable[[], Figure], files: Mapping[str, Path]) -> None:
    """`files` are by format. Any others among them are passed over."""
    with styled():
        figure = draw()
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)  # laying out again for each file would double the time
        for format in filter(files.__contains__, _SAVING):
            with atomic(files[format]) as scratch:
                figure.savefig(scratch, format=format, **_SAVING[format])  # type: ignore[arg-type]
