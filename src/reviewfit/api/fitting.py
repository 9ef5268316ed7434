"""`reviewfit.fit`, which runs a study's steps in memory for one model, and `reviewfit.sample`."""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

from threadpoolctl import threadpool_limits

from reviewfit.api.arguments import read_arguments
from reviewfit.config.grid import StudyConfig
from reviewfit.config.keys import FigureKeys
from reviewfit.config.specs import Source, SplitSpec
from reviewfit.corpus.accounting import Account
from reviewfit.corpus.partition import Partition
from reviewfit.io.in_memory import check_column, read_columns, text_column
from reviewfit.io.records import strings
from reviewfit.io.sample import sample_csv
from reviewfit.model.base import Model
from reviewfit.report.prose.cautions import HARMLESS, NOTES, OVERFITTED, USE_A_PRESET
from reviewfit.store import Batches
from reviewfit.training.fit_report import FitReport, FitResult
from reviewfit.workflow.plan.planner import Planner
from reviewfit.workflow.plan.survey import LocationInfo
from reviewfit.workflow.stages.in_memory import Outputs, run_in_memory

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 8192
_INTENDED = ("neutral", "balance")  # reasons to drop a row that need no warning


@dataclass(kw_only=True)
class _FitPlanner(Planner):
    """Plans a fit whose split has no test rows, which a config cannot ask for."""

    rules: SplitSpec

    def split_spec(self, dataset: str, resample: int) -> SplitSpec:
        return self.rules


def fit(
    texts: Iterable[str | None],
    labels: Iterable[object],
    *,
    preset: str | None = "tfidf",
    groups: Iterable[object] | None = None,
    seed: int = 0,
    validation: float | None = None,
    **keys: object,
) -> Model:
    """Fit a model to texts and their ratings or classes. It writes no file.

    preset: "tfidf", "regression" or "nb-logistic", the experiments of `reviewfit run FILE`. With
        None, every key has the default that it has in a config.
    groups: a value for each text. Texts with the same value are not divided between
        training and validation.
    validation: the share held out. By default 0.1 if `tune`, `early_stopping` or `refit` needs it,
        else 0.
    keys: any experiment key (`lambda_` for `lambda`), `metric`, and the dataset keys
        `rating_scale`, `neutral`, `positive`, `negative`, `max_malformed`, `balance`,
        `tokenizer` and `mask`.
    """
    check_column(texts, "texts")
    check_column(labels, "labels")
    if groups is not None:
        check_column(groups, "groups")
    column, grouped = text_column(texts), groups is not None
    arguments = read_arguments(preset, keys, seed, validation, grouped, column)
    group_column = None if groups is None else strings(list(groups))
    name = getattr(labels, "name", None)
    source = replace(Source.of(arguments.dataset), label=name if isinstance(name, str) else None)
    shard = read_columns(column, strings(list(labels)), group_column, source)

    point, split = arguments.point, arguments.split
    datasets = {point.dataset: arguments.dataset}
    study = StudyConfig("", None, split.seed, arguments.metric, 1, FigureKeys(), datasets, {})
    planner = _FitPlanner(study, defaultdict(LocationInfo), rules=split)
    fitted, (read,) = planner.fit(point, 0), planner.corpus(point.dataset).reads
    rows = Batches(shard.stored.schema, shard.stored.table().to_batches(_ROWS_AT_ONCE))
    already_read: Outputs = {"rows": rows, "report": shard.report}
    with threadpool_limits(1, "blas"):  # as in a study, so that sums do not depend on the cores
        results = run_in_memory(planner.nodes, {("read", read.name): already_read})
    outputs = results["fit", fitted.name]
    partition = cast(Partition, results["split", planner.split(point.dataset, 0).name]["parts"])
    for warning in _warnings(
        partition.report.accounting, cast(FitResult, outputs["scores"]).report
    ):
        warnings.warn(warning, stacklevel=2)
    return cast(Model, outputs["model"])


def sample() -> "pd.DataFrame":
    """Return the 4,000 synthetic book reviews of `builtin:sample`: rating, text, product, date."""
    import pandas as pd

    return pd.read_csv(io.BytesIO(sample_csv()))


def _warnings(account: Account, report: FitReport) -> list[str]:
    """Return the warnings that a study would print under its table."""
    notes = [note for note in (report.status, *report.flags) if note in NOTES.keys() - HARMLESS]
    dropped = [
        f"{count:,} {reason.replace('_', ' ')}"
        + "".join(f" (first at {place})" for place in account.first_seen(reason)[:1])
        for reason, count in account.dropped.items()
        if reason not in _INTENDED
    ]
    sentences = [NOTES[note] for note in notes]
    if OVERFITTED.intersection(notes):
        sentences.append(USE_A_PRESET.format('preset="tfidf"'))
    if dropped:
        sentences.append(
            f"Of the {account.read:,} rows, these were left out: {', '.join(dropped)}."
        )
    return sentences
