"""A commented config for a file of reviews, sized to the file."""

import json
import re
from collections.abc import Sequence

from reviewfit.config.presets import presets
from reviewfit.credentials import conceal
from reviewfit.paths import short_name
from reviewfit.workflow.survey import look

CONFIG = "config.yaml"
_SMALL_MEGABYTES, _LARGE_MEGABYTES = 0.5, 20
_REMARKS = {"lambda": "  # or numbers, such as [1e-6, 1e-5]"}

_TEMPLATE = """\
# Edit this, then: reviewfit run --configfile {name}
# Lists multiply into a grid. Only what changed is computed again.
output: {output}
seed: 0
# metric: rmse  # or auc, accuracy: tunes and picks by it. Unset, the loss tunes and AUC picks

datasets:
  {dataset}:
    path: {path}
{columns}
    # neutral: keep       # by default, labels at the scale's midpoint are dropped
    # sample: 10000       # try a part first
    duplicates: together  # copies stay on one side of the split; or drop, or ignore
    split: {{test: {share}, validation: {share}}}  # add group: COLUMN, or time: COLUMN
    tokenizer: 2          # the newest token rules; without this line, version 1

experiments:
{experiments}"""


def starter_config(
    location: str, name: str, output: str, text: Sequence[str], label: str | None
) -> str:
    """`name` is the config's own file name; `text` and `label` are columns that the user named."""
    megabytes = look(location).megabytes
    lines = [
        f"    {key}: {_quoted(value)}" if value else f"    # {key}: COLUMN".ljust(26) + "# detected"
        for key, value in {"text": list(text), "label": label}.items()
    ]
    dataset = re.sub(r"\W+", "-", short_name(conceal(location))).strip("-")
    return _TEMPLATE.format(
        name=name,
        output=_quoted(output),
        dataset=_quoted(dataset or "reviews"),
        path=_quoted(location),
        columns="\n".join(lines),
        share=0.2
        if megabytes < _SMALL_MEGABYTES
        else 0.1
        if megabytes > _LARGE_MEGABYTES
        else 0.15,
        experiments=_experiments(megabytes),
    )


def _experiments(megabytes: float) -> str:
    remarks, blocks = dict(_REMARKS), []  # each remark stands at its key's first use
    for name, preset in presets(megabytes).items():
        keys = [f"    {key}: {value}{remarks.pop(key, '')}\n" for key, value in preset.keys.items()]
        blocks.append("".join([f"  # {preset.description}\n  {name}:\n", *keys]))
    return "\n".join(blocks)


def _quoted(value: object) -> str:
    """JSON is YAML, and keeps any name a string."""
    return json.dumps(value, ensure_ascii=False)
