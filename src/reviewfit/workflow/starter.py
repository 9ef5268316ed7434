"""A commented config for a file of reviews, sized to the file."""

import json
import re

from reviewfit.credentials import conceal
from reviewfit.files import Json
from reviewfit.paths import short_name
from reviewfit.workflow.survey import look

_SMALL_MEGABYTES, _LARGE_MEGABYTES = 0.5, 200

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

experiments:
  # The label, regressed on each word's share of the review.
  regression:
    features: {features}
    min_df: 2
    penalty: ridge
    lambda: tune  # or numbers, such as [1e-6, 1e-5]

  # The same on tf-idf.
  tfidf:
    ngrams: {ngrams}
    features: {features}
    min_df: 2
    tf: log
    scaling: idf
    row_norm: l2
    penalty: ridge
    lambda: tune

  # Positive against negative, with each term scaled by its naive Bayes log-count ratio.
  nb-logistic:
    ngrams: {ngrams}
    features: {features}
    min_df: 2
    tf: binary
    scaling: nb
    row_norm: l2
    loss: logistic
    penalty: ridge
    lambda: tune
"""


def starter_config(place: str, name: str, output: str, text: list[str], label: str | None) -> str:
    """`name` is the config's own file name; `text` and `label` are columns that the user named."""
    megabytes = look(place).megabytes
    columns: Json = {"text": text, "label": label}
    lines = [
        f"    {key}: {_quoted(value)}" if value else f"    # {key}: COLUMN".ljust(26) + "# detected"
        for key, value in columns.items()
    ]
    return _TEMPLATE.format(
        name=name,
        output=_quoted(output),
        dataset=_quoted(re.sub(r"\W+", "-", short_name(conceal(place))).strip("-") or "reviews"),
        path=_quoted(place),
        columns="\n".join(lines),
        share=0.2 if megabytes < _SMALL_MEGABYTES else 0.1 if megabytes > 20 else 0.15,
        features=200_000 if megabytes > _LARGE_MEGABYTES else "all",
        ngrams=1 if megabytes > _LARGE_MEGABYTES else 2,
    )


def _quoted(value: object) -> str:
    """JSON is YAML, and keeps any name a string."""
    return json.dumps(value, ensure_ascii=False)
