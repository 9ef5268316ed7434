"""Writing a commented config that suits the size of a file of reviews."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import pyarrow as pa

from reviewfit.config.experiments import BLENDED, presets
from reviewfit.config.keys import Dataset, validated
from reviewfit.config.specs import Source
from reviewfit.config.theme_lists import AUTO
from reviewfit.credentials import conceal
from reviewfit.errors import UserError
from reviewfit.io.reading import Reading
from reviewfit.paths import is_url, short_name
from reviewfit.text.subwords import words_rarely_recur
from reviewfit.workflow.plan.machine import usable_megabytes
from reviewfit.workflow.plan.survey import measure
from reviewfit.workflow.stages.preview import PREVIEW_ROWS

_SMALL_MEGABYTES, _LARGE_MEGABYTES, _HUGE_MEGABYTES = 0.5, 20, 200
_BIGRAM_MEMORY = 2.5  # for each megabyte of text: the counts, and the fits that share them
# Pairs of a number of rows, and the `min_reviews` for a file with fewer rows than that.
_MIN_REVIEWS = ((300, 3), (3000, 5), (PREVIEW_ROWS, 15))
_REMARKS = {
    "lambda": "  # or numbers, such as [1e-6, 1e-5]",
    "subwords": "  # whole words rarely recur in these texts",
}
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
seed: 0
# metric: rating_rmse  # or auc, ...: tunes and picks by it. Unset, the loss tunes and AUC picks
min_reviews: {min_reviews}  # a listed term is in at least this many different training reviews
figures: {{formats: [png, svg]}}  # add pdf for a paper

datasets:
  {dataset}:
    path: {path}
{keys}
    duplicates: together  # copies stay on one side of the split; or drop, or ignore
    split: {{test: {share}, validation: {share}{dates}}}  # add either group: COLUMN or time: COLUMN

experiments:
{experiments}"""


def starter_config(
    locations: Sequence[str], name: str, output: str, keys: Mapping[str, object]
) -> str:
    """Return the text of the config file `name`. `keys` are the dataset keys that the user gave."""
    if "by" in keys or "date" in keys:
        keys = {"themes": AUTO, **keys}
    dataset = validated(Dataset, {"path": list(locations), **keys}, "", "the options")
    infos = list(map(measure, locations))
    megabytes = sum(info.megabytes for info in infos)
    measured = sum(info.megabytes for info in infos if info.measured)  # a URL's file may be tiny
    share = 0.2 if megabytes < _SMALL_MEGABYTES else 0.1 if megabytes > _LARGE_MEGABYTES else 0.15
    lines = {key: f"# {example:<20}# {remark}" for key, (example, remark) in _UNSET.items()}
    lines |= {key: f"{key}: {_quoted(value)}" for key, value in keys.items() if key != "split"}
    rows, needs_subwords = _preview_texts(dataset)
    dates = dataset.split.model_dump(include={"time", "date_order"}, exclude_none=True)
    title = re.sub(r"\W+", "-", short_name(conceal(locations[0]))).strip("-")
    return _TEMPLATE.format(
        name=name,
        output=_quoted(output),
        dataset=_quoted(title or "reviews"),
        path=_quoted(list(locations) if locations[1:] else locations[0]),
        keys="\n".join(f"    {line}" for line in lines.values()),
        share=share,
        dates="".join(f", {key}: {_quoted(value)}" for key, value in dates.items()),
        experiments=_experiments(measured, needs_subwords),
        min_reviews=_min_reviews(rows, megabytes),
    )


def _preview_texts(dataset: Dataset) -> tuple[int | None, bool]:
    """Return the number of rows up to about PREVIEW_ROWS, and whether their words rarely recur.

    The number is None for a URL, and for a file that cannot be read. The run will report the error.
    """
    if not any(map(is_url, dataset.locations)):
        texts, rows = [pa.array([], pa.large_string())], 0
        with suppress(UserError, OSError):
            for batch in Reading(Source.of(dataset)):
                texts.append(batch["text"].filter(~batch["counted"].to_numpy(zero_copy_only=False)))
                if (rows := rows + len(batch)) >= PREVIEW_ROWS:
                    break
            return rows, words_rarely_recur(pa.concat_arrays(texts))
    return None, False


def _min_reviews(rows: int | None, megabytes: float) -> int:
    if rows is None:
        return 5
    beyond = 30 if megabytes < _HUGE_MEGABYTES else 200
    return next((least for bound, least in _MIN_REVIEWS if rows < bound), beyond)


def _experiments(megabytes: float, subwords: bool) -> str:
    remarks, blocks = dict(_REMARKS), []  # a remark is shown only at its key's first use
    ngrams = 2 if _BIGRAM_MEMORY * megabytes <= usable_megabytes() else 1
    if ngrams == 1:
        remarks["ngrams"] = (
            "  # 2 scores better, but its counts would not fit in this machine's memory"
        )
    for name, preset in presets(megabytes, subwords, ngrams).items():
        values = {key: str(value).lower() for key, value in preset.keys.items()}
        keys = [f"    {key}: {value}{remarks.pop(key, '')}\n" for key, value in values.items()]
        blocks.append("".join([f"  # {preset.description}\n  {name}:\n", *keys]))
    blend = f"  # The average of those two.\n  blend:\n    blend: [{', '.join(BLENDED)}]\n"
    return "\n".join([*blocks, blend])


def _quoted(value: object) -> str:
    """Return the value as JSON, which is valid YAML and keeps any name a string."""
    return json.dumps(value, ensure_ascii=False)
