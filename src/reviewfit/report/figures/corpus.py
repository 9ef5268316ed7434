"""A dataset's profile, drawn."""

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reviewfit.config.keys import FigureKeys
from reviewfit.features.profile import VocabularyProfile
from reviewfit.report.figures.canvas import GREY, Sheet, short
from reviewfit.report.tables.notes import dataset_title
from reviewfit.report.tables.profile import Profile, wording_label


def profile_figure(profile: Profile, look: FigureKeys) -> Figure:
    split = profile.split
    vocabularies = [own for own in profile.vocabularies if len(own.distinct) > 1]
    title = dataset_title(profile.dataset, split)
    sheet = Sheet(look, "corpus", [title], 3 if vocabularies else 2, height=1.7)
    labels, lengths, *rest = all_panels = sheet.panels[0]

    counts = split.accounting.labels
    labels.bar(range(len(counts)), list(counts.values()), color=GREY)
    labels.set_xticks(
        range(len(counts)), list(counts), rotation=90 if len("".join(counts)) > 24 else 0
    )
    labels.set(xlabel="label", ylabel="reviews")

    edges = 2 ** (np.arange(len(split.lengths) + 1) / 2)
    lengths.stairs(split.lengths, edges, fill=True, color=GREY)
    lengths.set(xscale="log", xlabel="tokens in a review", ylabel="reviews")

    for axes in rest:
        _distinct(sheet, axes, vocabularies)
    for axes in all_panels:
        axes.grid(visible=False, axis="x")
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: short(value)))
    return sheet.finished()


def _distinct(sheet: Sheet, axes: Axes, vocabularies: list[VocabularyProfile]) -> None:
    for vocabulary in vocabularies:
        counts, name = vocabulary.distinct, wording_label(vocabulary)
        axes.plot(range(1, len(counts) + 1), counts, marker="o", **sheet.style(name, marker="o"))
    axes.set(xlabel="n", ylabel="training n-grams", ylim=(0, None))
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
