"""`reviewfit.fit`, which runs a study's steps in memory for one model, and `reviewfit.sample`."""

import io
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, cast

from threadpoolctl import threadpool_limits

from reviewfit.arrays import Strings
from reviewfit.compiled import ALL_THREADS
from reviewfit.config.choices import MetricName, PresetName
from reviewfit.config.experiments import FOLDS_UP_TO, INNER_FOLDS, Experiment, grid_point, presets
from reviewfit.config.grid import StudyConfig, check_metric
from reviewfit.config.keys import TEXT_KEYS, Dataset, Seed, SplitKeys
from reviewfit.config.points import GridPoint, Options
from reviewfit.config.specs import COVARIATE, Source, SplitSpec
from reviewfit.config.values import AS_CATEGORY, check_keys, errors_at
from reviewfit.corpus.accounting import Account
from reviewfit.corpus.partition import Partition
from reviewfit.io.in_memory import check_column, covariate_columns, read_columns, text_column
from reviewfit.io.records import strings
from reviewfit.io.sample import sample_csv
from reviewfit.model.base import Model
from reviewfit.progress import printed
from reviewfit.report.prose.cautions import HARMLESS, NOTES, OVERFITTED, USE_A_PRESET
from reviewfit.store import Batches, BatchStream
from reviewfit.text.word_table import words_rarely_recur
from reviewfit.training.fit_report import FitReport, FitResult
from reviewfit.workflow.plan.nodes import NodeKey, Nodes
from reviewfit.workflow.plan.planner import Planner
from reviewfit.workflow.plan.survey import LocationInfo
from reviewfit.workflow.plan.table import STAGES
from reviewfit.workflow.stages.job import Savable, Spec, Step, Value

if TYPE_CHECKING:
    import pandas as pd

LABEL_KEYS = ("task", "rating_scale", "neutral", "positive", "negative", "max_malformed", "balance")
DATASET_KEYS = (*LABEL_KEYS, *TEXT_KEYS)
_OTHER_KEYS = ("preset", "seed", "metric", "validation", "inner_folds")
_ROWS_AT_ONCE = 8192
_INTENDED = ("neutral", "balance", "zero_weight")  # reasons to drop a row that need no warning
# An input is the parents' output of the same name, except for these.
_OUTPUT_OF_INPUT = {"reports": "report", "dictionaries": "dictionary", "earlier": "scores"}

Outputs = dict[str, object]  # of one node, by name


class _Arguments(SplitKeys):
    """The arguments of `fit` that are neither dataset keys nor experiment keys."""

    test: float = 0.0
    preset: PresetName | None = None
    seed: Seed = 0
    metric: MetricName | None = None


def plain(value: object) -> object:
    """Return a value as a config file would give it: arrays, ranges and sets become lists."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(plain, value))
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, PathLike):
        return fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


@errors_at("", "the arguments of `fit`")
def _planner(keys: Mapping[str, object], grouped: bool, texts: Strings) -> Planner:
    """Check the arguments of `fit`, and return the planner of a study with that one point."""
    point_keys = [key for key in GridPoint.model_fields if key != "dataset"]
    values = {"lambda_" if key == "lambda" else key: plain(value) for key, value in keys.items()}
    check_keys(values, [*_OTHER_KEYS, *point_keys, *DATASET_KEYS])
    axes = {key.removesuffix("_"): value for key, value in values.items() if key in point_keys}
    for key, value in values.items():
        if key == "stopwords" and isinstance(value, list):
            raise ValueError("`stopwords` takes a language, or the path of a file of words.")
        if key in point_keys and key != "covariates" and isinstance(value, list):
            raise ValueError(f"give one value for `{key}`. For a grid, use `reviewfit.run`.")
    arguments = {key: values[key] for key in _OTHER_KEYS if values.get(key) is not None}
    others = _Arguments.model_validate({"validation": 0, **arguments})
    if others.preset:
        axes = presets(texts.nbytes / 1e6, words_rarely_recur(texts))[others.preset].keys | axes
    dataset_keys = {key: value for key, value in values.items() if key in DATASET_KEYS}
    dataset = Dataset.model_validate({"path": "texts", **dataset_keys})
    point = grid_point({"dataset": "texts", **axes}, dataset.task)
    check_metric(others.metric, dataset)

    share, inner_folds = others.validation, others.inner_folds or 0
    if not (share or inner_folds) and point.needs_validation:
        holds_out = "validation" not in arguments and len(texts) > FOLDS_UP_TO
        share, inner_folds = (0.1, 0) if holds_out else (0.0, INNER_FOLDS)
    split = replace(SplitSpec.of(dataset, others.seed, resample=0), test=0.0, by_group=grouped)
    needs_classes = point.loss != "squared" or not dataset.rating_scale
    split = replace(split, validation=share, inner_folds=inner_folds, needs_classes=needs_classes)
    if not (share or inner_folds):  # copies matter only where rows are held out
        split = replace(split, duplicates="ignore")
    experiments = {"fit": Experiment([point], [None], [None], Options())}
    study = StudyConfig.model_construct(
        seed=others.seed, metric=others.metric, datasets={"texts": dataset}, experiments=experiments
    )
    return Planner(study, defaultdict(LocationInfo), fixed_split=split)


def fit(
    texts: Iterable[str | None],
    labels: Iterable[object],
    *,
    preset: str | None = "tfidf",
    groups: Iterable[object] | None = None,
    sample_weight: Iterable[float] | None = None,
    covariates: object = None,
    seed: int = 0,
    validation: float | None = None,
    **keys: object,
) -> Model:
    """Fit a model to texts and their ratings or classes. It writes no file.

    preset: "tfidf", "regression", "nb-logistic" or "embedding", the experiments of `reviewfit run
        FILE`. With None, every key has the default that it has in a config.
    groups: a value for each text. Texts with the same value are not divided between
        training and validation.
    sample_weight: a weight for each text, of 0 or more.
    covariates: a DataFrame or a dict of columns, all of which become features beside the text.
    validation: the share held out. By default, if `tune`, `early_stopping` or `refit` needs
        validation, up to 5,000 texts get `inner_folds=5`, and more get `validation=0.1`.
    keys: any experiment key (`lambda_` for `lambda`), such as `encoder`; `metric`; `inner_folds`;
        and the dataset keys `task`, `rating_scale`, `neutral`, `positive`, `negative`,
        `max_malformed`, `balance`, `tokenizer` and `mask`.
    """
    check_column(texts, "texts")
    check_column(labels, "labels")
    column, by_role = text_column(texts), {"label": strings(list(labels))}
    optional = {"group": ("groups", groups), "weight": ("sample_weight", sample_weight)}
    for role, (argument, values) in optional.items():
        if values is not None:
            check_column(values, argument)
            by_role[role] = strings(list(values))
    columns = {} if covariates is None else covariate_columns(covariates, len(column))
    by_role |= {COVARIATE + name.removesuffix(AS_CATEGORY): columns[name] for name in columns}
    keys |= {"preset": preset, "seed": seed, "validation": validation, "covariates": list(columns)}
    planner = _planner(keys, groups is not None, column)
    (point,), (dataset,) = planner.study.points, planner.study.datasets.values()
    name = getattr(labels, "name", None)
    source = replace(Source.of(dataset), label=name if isinstance(name, str) else None)
    shard = read_columns(column, by_role, source)
    fitted = planner.fit(point, 0)
    rows = Batches(shard.stored.schema, shard.stored.table().to_batches(_ROWS_AT_ONCE))
    already_read: Outputs = {"rows": rows, "report": shard.report}
    with threadpool_limits(1, "blas"):  # as in a study, so that sums do not depend on the cores
        results = _run_in_memory(planner.nodes, already_read)
    outputs = results["fit", fitted.name]
    partition = cast(Partition, results["split", planner.split(point.dataset, 0).name]["parts"])
    report = cast(FitResult, outputs["scores"]).report
    for warning in _warnings(partition.report.accounting, report):
        warnings.warn(warning, stacklevel=2)
    return cast(Model, outputs["model"])


@dataclass(frozen=True, kw_only=True)
class _MemoryStep(Step[Spec]):
    parents: list[Outputs]
    outputs: Outputs = field(default_factory=dict)

    def load_all(self, name: str, load: Callable[[Path], Value]) -> list[Value]:
        output = _OUTPUT_OF_INPUT.get(name, name)
        return [cast(Value, parent[output]) for parent in self.parents if output in parent]

    def save(self, name: str, value: Savable) -> None:
        self.outputs[name] = value.collect() if isinstance(value, BatchStream) else value


def _run_in_memory(nodes: Nodes, already_read: Outputs) -> dict[NodeKey, Outputs]:
    """Run the nodes other than those that read, and return the outputs of all nodes."""
    results = {key: already_read for key, node in nodes.items() if node.rule == "read"}
    for key, node in nodes.items():
        if key not in results:
            parents = [results[rule, n] for rule, names in node.parents.items() for n in names]
            step = _MemoryStep(rule=node.rule, spec=node.spec, parents=parents)
            if node.rule == "embed":  # the one step that is slow even for a few reviews
                step = replace(step, threads=ALL_THREADS, progress=printed("encoding"))
            step.run(STAGES[node.rule].module)
            results[key] = step.outputs
    return results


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
        sentences.append(f"Of {account.read:,} rows, these were left out: {', '.join(dropped)}.")
    return sentences
