"""Writing a commented config that suits the size of a file of reviews."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.config import experiments
from reviewfit.config.encoders import NO_ENCODER
from reviewfit.config.keys import Dataset
from reviewfit.config.points import GridPoint
from reviewfit.config.specs import LabelSpec, Source
from reviewfit.config.theme_lists import AUTO
from reviewfit.config.values import validated
from reviewfit.corpus.accounting import malformed_error
from reviewfit.credentials import conceal
from reviewfit.errors import UserError
from reviewfit.io.reading import Reading
from reviewfit.io.rows import TEST
from reviewfit.paths import SAMPLE, is_url, short_name
from reviewfit.progress import Progress
from reviewfit.report.prose.reading import opening_text
from reviewfit.store import column
from reviewfit.text.word_table import words_rarely_recur
from reviewfit.workflow.plan.machine import usable_megabytes
from reviewfit.workflow.plan.survey import measure
from reviewfit.workflow.quickstart import encoder_choice
from reviewfit.workflow.quickstart.encoder_choice import EncoderChoice, TextPreview
from reviewfit.workflow.stages.preview import PREVIEW_ROWS, lenient_labels

_SMALL_MEGABYTES, _LARGE_MEGABYTES, _HUGE_MEGABYTES = 0.5, 20, 200
_BIGRAM_MEMORY = 2.5  # for each megabyte of text: the counts, and the fits that share them
# Pairs of a number of rows, and the `min_reviews` for a file with fewer rows than that.
_MIN_REVIEWS = ((300, 3), (3000, 5), (PREVIEW_ROWS, 15))
_REMARKS = {
    "lambda": "  # or numbers, such as [1e-6, 1e-5]",
    "train_size": "  # a sample, because encoding is slow. Remove this line to use all rows",
    "subwords": "  # whole words rarely recur in these texts",
}
# A model with subwords scores better, but its lists of terms favour long words.
_TERMS_FROM = "terms_from: nb-logistic  # the experiment whose strongest terms the report shows\n"
_UNSET = {
    "text": ("text: COLUMN", "detected"),
    "label": ("label: COLUMN", "detected"),
    "neutral": ("neutral: drop", "leave out ratings at the scale's midpoint"),
    "sample": ("sample: 10000", "try a part first"),
    "themes": ("themes: auto", "what people complain of; or {noise: [nois*, loud*]}, or a file"),
    "by": ("by: COLUMN", "compare the complaints between its values"),
    "date": ("date: COLUMN", "and over time"),
}

_TEMPLATE = """\
# Edit this, then: reviewfit run --configfile {name}
# Lists multiply into a grid. Only what changed is computed again.
output: {output}
# title: Our reviews  # of the report
quotes: {quotes}  # review text in the report: masked (without names), full or none
{note}seed: 0
{settings}
datasets:
  {dataset}:
    path: {path}
{keys}
{models}"""
_SETTINGS = """\
# metric: rating_rmse  # or auc, ...: tunes and picks by it. Unset, the loss tunes and AUC picks
min_reviews: {min_reviews}  # a listed term is in at least this many different training reviews
{terms_from}figures: {figures}
"""
_ALL_FIGURES = "{formats: [png, svg]}  # add pdf for a paper"
_FEW_FIGURES = "{formats: [svg], experiments: [blend]}  # remove this line to draw all figures"
_MODELS = """\
    duplicates: together  # copies stay on one side of the split; or drop, or ignore
    split: {{{split}}}  # add either group: COLUMN or time: COLUMN

experiments:
{experiments}"""


def starter_config(
    locations: Sequence[str],
    name: str,
    output: str,
    keys: Mapping[str, object],
    encoder: str | None = None,
    download: bool = False,
    all_figures: bool = True,
    progress: Progress | None = None,
) -> str:
    """Return the text of the config file `name`.

    keys: the dataset keys that the user gave, and `quotes`.
    encoder: the one that the user named, or `none`. By default it is chosen for the file.
    download: whether to download the encoder now.
    all_figures: if False, only the blend gets figures, which saves a small run several seconds.
    progress: if given, all rows are read, and it gets a description of how they were read.
    """
    if encoder is not None:
        point = {"dataset": name, "encoder": encoder}
        encoder = validated(GridPoint, point, "", "the options").encoder
    if keys.keys() & {"by", "date", "since", "match", "unrated"}:
        keys = {"themes": AUTO, **keys}
    keys = dict(keys)
    quotes = keys.pop("quotes", "masked")
    dataset = validated(Dataset, {"path": list(locations), **keys}, "", "the options")
    infos = list(map(measure, locations))
    megabytes = sum(info.megabytes for info in infos)
    measured = sum(info.megabytes for info in infos if info.measured)  # a URL's file may be tiny
    share = 0.2 if megabytes < _SMALL_MEGABYTES else 0.1 if megabytes > _LARGE_MEGABYTES else 0.15
    title = re.sub(r"\W+", "-", short_name(conceal(locations[0]))).strip("-") or "reviews"
    preview = _preview_texts(title, dataset, progress)
    if dataset.themes and (chosen := encoder or encoder_choice.for_themes(preview, download)):
        keys = {**keys, "theme_encoder": chosen}
    lines = {key: f"# {example:<20}# {remark}" for key, (example, remark) in _UNSET.items()}
    lines |= {key: f"{key}: {_quoted(value)}" for key, value in keys.items()}
    unused = ("label", "neutral") if dataset.unrated else ("split",)
    fill = partial(
        _TEMPLATE.format,
        name=name,
        quotes=_quoted(quotes),
        output=_quoted(output),
        dataset=_quoted(title),
        path=_quoted(list(locations) if locations[1:] else locations[0]),
        keys="\n".join(f"    {line}" for key, line in lines.items() if key not in unused),
    )
    if dataset.unrated:
        return fill(note="", settings="", models="\nexperiments: {}  # a model needs ratings\n")
    if encoder is None and list(locations) == [SAMPLE]:  # it is a quick demonstration
        encoder = NO_ENCODER
    choice = encoder_choice.choose_encoder(preview, share, encoder, download)
    is_small = preview.is_complete and preview.rows <= experiments.FOLDS_UP_TO
    # Out-of-fold scores also spare the encoder from reading validation rows.
    has_inner_folds = is_small or (preview.is_complete and choice.name)
    needs_subwords = words_rarely_recur(preview.texts)
    adds_subwords = is_small and not (needs_subwords or preview.has_counts)
    dates = dataset.split.model_dump(include={"time", "date_order"}, exclude_none=True)
    folds = f"inner_folds: {experiments.INNER_FOLDS}"
    split = [f"test: {choice.test_share}", folds if has_inner_folds else f"validation: {share}"]
    split += [f"{key}: {_quoted(value)}" for key, value in dates.items()]
    blocks = _experiments(measured, needs_subwords, adds_subwords, choice)
    models = _MODELS.format(split=", ".join(split), experiments=blocks)
    settings = _SETTINGS.format(
        min_reviews=_min_reviews(preview.rows, megabytes),
        terms_from=_TERMS_FROM * adds_subwords,
        figures=_ALL_FIGURES if all_figures else _FEW_FIGURES,
    )
    note = f"note: {_quoted(choice.note)}\n" if choice.note else ""
    return fill(note=note, settings=settings, models=models)


def _preview_texts(name: str, dataset: Dataset, describe: Progress | None) -> TextPreview:
    """Return the first PREVIEW_ROWS rows. Without `describe`, errors are left to the run."""
    unknown = TextPreview(pa.array([], pa.large_string()))
    if any(map(is_url, dataset.locations)):
        return unknown
    rarer_share = 0.5
    try:
        reading = Reading(Source.of(dataset))
        batches = list(reading) if describe else reading.head(PREVIEW_ROWS)
        if (rows := sum(map(len, batches))) < PREVIEW_ROWS or describe:
            labels = lenient_labels(reading, batches, LabelSpec.of(dataset))
            strata = labels.account.strata(labels.y[labels.kept])
            rarest = min(np.sum(strata == value) for value in labels.account.stratum_names)
            rarer_share = rarest / max(strata.size, 1)
    except (UserError, OSError):
        if describe:
            raise
        return unknown
    if describe:
        describe(opening_text(name, labels.account))
        if error := malformed_error(labels.account, dataset.max_malformed):
            raise UserError(error)
    if not batches:
        return unknown
    table = pa.Table.from_batches(batches)[:PREVIEW_ROWS]
    counted = column(table, "counted")
    texts = table["text"].filter(~counted).combine_chunks()
    return TextPreview(
        texts=texts.filter(pc.not_equal(texts, "")),
        rows=rows,
        is_complete=rows < PREVIEW_ROWS,
        supplied_test_rows=int((column(table, "part") == TEST).sum()),
        has_counts=bool(counted.any()),
        rarer_share=rarer_share,
    )


def _min_reviews(rows: int, megabytes: float) -> int:
    if not rows:
        return 5
    beyond = 30 if megabytes < _HUGE_MEGABYTES else 200
    return next((least for bound, least in _MIN_REVIEWS if rows < bound), beyond)


def _experiments(size_mb: float, subwords: bool, adds_subwords: bool, choice: EncoderChoice) -> str:
    """Return the experiments. `subwords` is for the presets, and `adds_subwords` adds a model."""
    remarks, blocks = dict(_REMARKS), []  # a remark is shown only at its key's first use
    ngrams = 2 if _BIGRAM_MEMORY * size_mb <= usable_megabytes() else 1
    if ngrams == 1:
        remarks["ngrams"] = "  # 2 scores better, but needs more memory than this machine has"
    offered, members = experiments.presets(size_mb, subwords, ngrams), list(experiments.BLENDED)
    embedding = offered.pop(experiments.EMBEDDING)
    if adds_subwords:
        del remarks["subwords"]
        offered["subwords"] = experiments.Preset(
            "tf-idf with parts of words and negations, which help when there are few reviews.",
            offered["tfidf"].keys | {"subwords": True, "negation": True},
        )
        members[members.index("tfidf")] = "subwords"
    if choice.name:
        sample = {"train_size": choice.train_size} if choice.train_size else {}
        offered[experiments.EMBEDDING] = replace(
            embedding, keys={**embedding.keys, "encoder": _quoted(choice.name), **sample}
        )
        members.append(experiments.EMBEDDING)
    for name, preset in offered.items():
        values = {key: "true" if value is True else value for key, value in preset.keys.items()}
        keys = [f"    {key}: {value}{remarks.pop(key, '')}\n" for key, value in values.items()]
        blocks.append("".join([f"  # {preset.description}\n  {name}:\n", *keys]))
    blend = f"  # A weighted mean of scores.\n  blend:\n    blend: [{', '.join(members)}]\n"
    return "\n".join([*blocks, blend])


def _quoted(value: object) -> str:
    """Return the value as JSON, which is valid YAML and keeps any name a string."""
    return json.dumps(value, ensure_ascii=False)
