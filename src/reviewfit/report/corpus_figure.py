"""A dataset's profile, drawn."""

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reviewfit.features.profile import VocabularyProfile
from reviewfit.report import canvas
from reviewfit.report.corpus_profile import Profile, wording_label
from reviewfit.report.tables import dataset_title


def profile_figure(profile: Profile) -> Figure:
    split = profile.split
    vocabularies = [own for own in profile.vocabularies if len(own.distinct) > 1]
    title = dataset_title(profile.dataset, split)
    figure, (band,) = canvas.bands([title], 2.8)
    labels, lengths, *rest = all_panels = canvas.panels(band, 3 if vocabularies else 2)

    counts = split.accounting.labels
    labels.bar(range(len(counts)), list(counts.values()), color=canvas.COLOURS[0])
    labels.set_xticks(
        range(len(counts)), list(counts), rotation=90 if len("".join(counts)) > 24 else 0
    )
    labels.set(xlabel="label", ylabel="reviews")

    edges = 2 ** (np.arange(len(split.lengths) + 1) / 2)
    lengths.stairs(split.lengths, edges, fill=True, color=canvas.COLOURS[0])
    lengths.set(xscale="log", xlabel="tokens in a review", ylabel="reviews")
    canvas.plain_log_ticks(lengths.xaxis)

    for axes in rest:
        _distinct(axes, vocabularies)
    for axes in all_panels:
        axes.grid(visible=False, axis="x")
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: canvas.short(value)))
    return figure


def _distinct(axes: Axes, vocabularies: list[VocabularyProfile]) -> None:
    for number, vocabulary in enumerate(vocabularies):
        counts, name = vocabulary.distinct, wording_label(vocabulary)
        axes.plot(range(1, len(counts) + 1), counts, marker="o", label=name, **canvas.style(number))
    axes.set(xlabel="n", ylabel="distinct n-grams in training", ylim=(0, None))
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    if len(vocabularies) > 1:
        axes.legend()
