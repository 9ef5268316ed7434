"""What all figures share: their style and layout, mean curves, heat maps, and saving."""

import math
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypedDict

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from reviewfit.analysis.comparison import Comparison, PointResult
from reviewfit.arrays import Floats
from reviewfit.config.keys import FigureKeys
from reviewfit.corpus.partition import SplitReport
from reviewfit.files import atomic
from reviewfit.report.prose.points import legend_labels
from reviewfit.scoring.names import ranking_key

# The first seven are Okabe and Ito's, for colour-blind readers. Dashes tell lines apart in print.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31"),
    *("#882255", "#332288", "#999933", "#44aa99"),
)
_DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)))
GREY = "#888888"
# Widths in inches. Figures are drawn at their printed size, so that text is never rescaled.
COLUMN, PAGE, _NARROWEST_PANEL = 3.4, 7.0, 2.2
_CHAR_WIDTH, _LINE_HEIGHT, _HANDLE_WIDTH = 0.06, 0.15, 0.52  # inches
_MAX_STACKED = 3
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "PingFang SC", "Arial Unicode MS")

_STYLE = {
    # An SVG lists all these fonts, and its viewer uses the first that is installed.
    "font.family": [*(n for n in _FONTS if n in font_manager.get_font_names()), "sans-serif"],
    "font.size": 8,
    "text.parse_math": False,  # a `$` in a name is a dollar sign
    "text.hinting": "none",  # so that text is as wide in every format as in the layout
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # otherwise every draw measures all ticks to place the title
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
_SAVE_OPTIONS: dict[str, dict[str, object]] = {
    "png": {"dpi": 300, "pil_kwargs": {"compress_level": 1}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
Labelled = list[tuple[str, PointResult]]
Curve = tuple[Sequence[float] | Floats, Sequence[float] | Floats]
MAX_CURVES = len(COLOURS)


class LineStyle(TypedDict):
    color: str
    linestyle: str | tuple[int, tuple[int, ...]]


class Sheet:
    """A builder for a figure with the same number of panels for each dataset, and one legend.

    Up to three panels are stacked in one column. More panels take the width of a page.
    """

    def __init__(
        self, options: FigureKeys, title: str, datasets: Sequence[str], panels: int, height: float
    ) -> None:
        """Lay out the panels. `height` is in inches, for a figure with one row of panels."""
        count, several = len(datasets) * panels, len(datasets) > 1
        self._width = options.width or (COLUMN if count <= _MAX_STACKED else PAGE)
        max_across = max(1, int(self._width / _NARROWEST_PANEL))
        across = math.ceil(count / math.ceil(count / max_across))
        if several and panels > 1:  # never mix datasets in a row
            across = max(n for n in range(1, max_across + 1) if panels % n == 0)
        rows = math.ceil(count / across)
        self._height = rows * (height * (0.85 if rows > 1 else 1) + _LINE_HEIGHT * several)
        self._title = (title if several else f"{title}: {datasets[0]}") if options.titles else ""
        self.figure = Figure(layout="constrained")
        all_axes = [self.figure.add_subplot(rows, across, index + 1) for index in range(count)]
        self.panels = [all_axes[first : first + panels] for first in range(0, count, panels)]
        if several:
            for index, axes in enumerate(all_axes):
                axes.set_title(wrap_text(datasets[index // panels], self._width / across - 0.6))
        self.notes: list[str] = []  # shown above the legend, so they remain if titles are off
        self._styles: dict[str, LineStyle] = {}
        self._series_handles: dict[str, Artist] = {}
        self._mark_handles: dict[str, Artist] = {}
        self._shared: dict[tuple[str, str], list[Axes]] = {}

    def style(self, series: str, label: str | None = None, marker: str = "") -> LineStyle:
        """Return the series' colour and dash for all panels, and list it in the legend once."""
        if series not in self._styles:
            number = len(self._styles)
            colour, dash = COLOURS[number % len(COLOURS)], _DASHES[number % len(_DASHES)]
            self._styles[series] = LineStyle(color=colour, linestyle=dash)
            line = Line2D([], [], marker=marker)
            line.set(**self._styles[series])
            self._series_handles[series if label is None else label] = line
        return self._styles[series]

    def explain(self, label: str, handle: Artist) -> None:
        """Add a legend entry that explains a kind of mark."""
        self._mark_handles[label] = handle

    def explain_bands(self, over: str) -> None:
        """Add the SD band to the legend. `over` is, say, `5 folds`, or empty for one split."""
        if over:
            self.explain(f"mean ± SD over {over}", Patch(color=GREY, alpha=0.3, linewidth=0))

    def explain_bars(self, meaning: str) -> None:
        self.explain(meaning, Line2D([], [], color=GREY, linestyle="", marker="|", markersize=8))

    def explain_dots(self, meaning: str, fill: str = GREY) -> None:
        self.explain(meaning, Line2D([], [], color=GREY, linestyle="", marker="o", mfc=fill))

    def share(self, axes: Axes, direction: Literal["x", "y"], quantity: str) -> None:
        """Give this panel the same axis limits as the others that show the quantity."""
        self._shared.setdefault((direction, quantity), []).append(axes)

    def finish(self) -> Figure:
        for (direction, _), panels in self._shared.items():
            drawn = [axes for axes in panels if axes.has_data()]
            ends = [end for axes in drawn for end in getattr(axes, f"get_{direction}lim")()]
            for axes in panels if ends else ():
                axes.set(**{f"{direction}lim": (min(ends), max(ends))})
        for axes in self.figure.axes:
            if axes.get_xscale() != "linear":
                _set_log_ticks(axes.xaxis)
        lines = self._add_legend()
        if self._title:
            title = wrap_text(self._title, 0.8 * self._width)
            self.figure.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=8.5)
            lines += 1.3 * len(title.splitlines())
        self.figure.set_size_inches(self._width, self._height + _LINE_HEIGHT * lines)
        return self.figure

    def _add_legend(self) -> float:
        """Add the legend, and return its height in lines."""
        entries = self._series_handles | self._mark_handles
        notes = dict.fromkeys(self.notes)
        heading = "\n".join(wrap_text(note, self._width - 0.2) for note in notes)
        if not entries and not heading:
            return 0
        labels = [wrap_text(label, self._width - _HANDLE_WIDTH - 0.1) for label in entries]
        longest = max((len(line) for label in labels for line in label.splitlines()), default=0)
        max_columns = int(self._width / (_HANDLE_WIDTH + _CHAR_WIDTH * longest))
        columns = max(1, min(len(labels), max_columns))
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


def wrap_text(text: str, inches: float) -> str:
    """Wrap the text, preferably at a comma or bracket so that a key stays with its value."""
    letters, lines = max(int(inches / _CHAR_WIDTH), 8), [""]
    for phrase in re.split(r"(?<=,) | (?=\()", text):
        if len(lines[-1]) + len(phrase) < letters:
            lines[-1] = f"{lines[-1]} {phrase}".strip()
        else:
            lines += textwrap.wrap(phrase, letters)
    return "\n".join(filter(None, lines))


def _set_log_ticks(axis: Axis) -> None:
    """Label a log axis with a few plain numbers. A short axis gets ticks between powers of 10."""
    low, high = sorted(axis.get_view_interval())
    if low > 0 and high / low < 8:
        axis.set_major_locator(ticker.MaxNLocator(3))
    elif low > 0:
        subs = (1, 2, 5) if high / low < 25 else (1, 3) if high / low < 150 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=subs, numticks=5))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: short_number(value)))
    axis.set_minor_locator(ticker.NullLocator())


def short_number(value: float) -> str:
    """Return a short label for a number, such as `2.5k` or `1e-4`."""
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:.4g}{suffix}"
    if value >= 0.01 or value == 0:
        return f"{value:.4g}"
    return f"{value:.1e}".replace(".0e", "e").replace("e-0", "e-")


@contextmanager
def styled() -> Iterator[None]:
    """Apply the style for drawing and saving, and restore matplotlib's global settings after."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def save_figure(draw: Callable[[], Figure], files: Mapping[str, Path]) -> None:
    """Draw a figure and save it to each of `files` whose key is an image format."""
    with styled():
        figure = draw()
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)  # laying out again for each file would double the time
        for format in filter(files.__contains__, _SAVE_OPTIONS):
            with atomic(files[format]) as scratch:
                figure.savefig(scratch, format=format, **_SAVE_OPTIONS[format])  # type: ignore[arg-type]


def dataset_titles(splits: Mapping[str, SplitReport]) -> list[str]:
    return [
        f"{dataset} (synthetic reviews)" if split.accounting.synthetic else dataset
        for dataset, split in splits.items()
    ]


def sheet_for(comparison: Comparison, options: FigureKeys, panels: int, height: float) -> Sheet:
    return Sheet(options, comparison.experiment, dataset_titles(comparison.splits), panels, height)


def label_points(
    comparison: Comparison, points: Sequence[PointResult], ignored: Sequence[str] = ()
) -> Labelled:
    return list(zip(legend_labels(points, comparison.experiment, ignored), points, strict=True))


def top_points(
    comparison: Comparison, points: Labelled, sheet: Sheet, limit: int = MAX_CURVES
) -> list[Labelled]:
    """Return the points of the best `limit` labels, by dataset. Best and external rank first."""

    def rank(pair: tuple[str, PointResult]) -> tuple[float, ...]:
        point = pair[1]
        return point.best, point.external, *ranking_key(point.candidates, comparison.ranked_by)

    ranked = list(dict.fromkeys(label for label, _ in sorted(points, key=rank, reverse=True)))
    if len(ranked) > limit:
        sheet.notes.append(f"The best {limit} of {len(ranked):,}")
    kept = [(label, point) for label, point in points if label in ranked[:limit]]
    return [[pair for pair in kept if pair[1].settings.dataset == d] for d in comparison.splits]


def draw_mean_curve(axes: Axes, curves: Sequence[Curve], x: Floats, style: LineStyle) -> Floats:
    """Draw one split's curve, or the mean ± SD of several, and return the mean at `x`."""
    values = np.array([np.interp(x, *curve) for curve in curves])
    with np.errstate(invalid="ignore", over="ignore"):  # a fit may have diverged
        mean = np.asarray(values.mean(axis=0))
        axes.plot(*((x, mean) if curves[1:] else curves[0]), **style)
        if curves[1:]:
            spread = values.std(axis=0, ddof=1)
            band = mean - spread, mean + spread
            axes.fill_between(x, *band, color=style["color"], alpha=0.13, linewidth=0)
    return mean


def draw_heat_map(
    axes: Axes, shades: Floats, texts: list[list[str]], rows: list[str], columns: list[str]
) -> None:
    """Draw a table of texts whose cells are shaded by values from 0 to 1."""
    across, down = np.arange(len(columns)), np.arange(len(rows))
    edges = (np.arange(count + 1) - 0.5 for count in (across.size, down.size))
    axes.pcolormesh(*edges, shades, cmap="Blues", vmin=0, vmax=1)
    size = 7.5 if across.size <= 6 else 6
    for (row, column), shade in np.ndenumerate(shades):
        colour = "white" if shade > 0.55 else "black"
        text = texts[row][column]
        axes.text(column, row, text, ha="center", va="center", c=colour, size=size, in_layout=False)
    is_crowded = len(columns) * (max(map(len, columns)) + 1) > 38
    axes.set_xticks(across, [textwrap.fill(name, 18) for name in columns])
    if is_crowded:
        axes.tick_params(axis="x", labelrotation=90)
    axes.set_yticks(down, [textwrap.fill(name, 14) for name in rows])
    axes.invert_yaxis()
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
