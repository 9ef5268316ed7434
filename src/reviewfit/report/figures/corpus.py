"""The figure of a dataset's profile: its labels, review lengths and numbers of n-grams."""

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from reviewfit.config.keys import FigureKeys
from reviewfit.report.figures.canvas import GREY, Sheet, dataset_titles, short_number
from reviewfit.report.tables.profile import Profile, wording_label


def profile_figure(profile: Profile, options: FigureKeys) -> Figure:
    split = profile.split
    vocabularies = [vocab for vocab in profile.vocabularies if len(vocab.distinct) > 1]
    titles = dataset_titles({profile.dataset: split})
    sheet = Sheet(options, "corpus", titles, 3 if vocabularies else 2, height=1.7)
    labels, lengths, *rest = all_panels = sheet.panels[0]

    counts = split.accounting.labels
    labels.bar(range(len(counts)), list(counts.values()), color=GREY)
    rotation = 90 if len("".join(counts)) > 24 else 0
    labels.set_xticks(range(len(counts)), list(counts), rotation=rotation)
    labels.set(xlabel="label", ylabel="reviews")

    edges = 2 ** (np.arange(len(split.lengths) + 1) / 2)
    lengths.stairs(split.lengths, edges, fill=True, color=GREY)
    lengths.set(xscale="log", xlabel="tokens in a review", ylabel="reviews")

    if vocabularies:
        (ngrams,) = rest
        for vocab in vocabularies:
            style = sheet.style(wording_label(vocab), marker="o")
            ngrams.plot(range(1, len(vocab.distinct) + 1), vocab.distinct, marker="o", **style)
        ngrams.set(xlabel="n", ylabel="training n-grams", ylim=(0, None))
        ngrams.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))

    for axes in all_panels:
        axes.grid(visible=False, axis="x")
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: short_number(value)))
    return sheet.finish()
