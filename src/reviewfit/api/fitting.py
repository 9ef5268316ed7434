"""`reviewfit.fit`: one model, from texts in memory, by the same steps as a study's."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa
from threadpoolctl import threadpool_limits

from reviewfit.api.arguments import FitArguments, read_arguments
from reviewfit.config.keys import GridPoint
from reviewfit.config.specs import FitSpec, LabelSpec, SelectionSpec, Source, VocabSpec
from reviewfit.corpus.accounting import Account
from reviewfit.corpus.partition import Partition, partition_rows, pool_rows
from reviewfit.features.counting import count_terms
from reviewfit.features.selection import select_terms
from reviewfit.features.training_terms import collect_terms
from reviewfit.io.in_memory import check_column, read_columns, text_column
from reviewfit.io.records import strings
from reviewfit.model.base import Model
from reviewfit.report.prose.cautions import HARMLESS, NOTES, OVERFITTED, USE_A_PRESET
from reviewfit.store import Batches
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.lexicon import wording_of
from reviewfit.text.tokens import TokenShard, tokenize_rows
from reviewfit.training.fit_report import FitReport, FitResult
from reviewfit.training.fitting import refit, train
from reviewfit.training.matrices import Matrices

_ROWS_AT_ONCE = 8192
_ASKED_FOR = ("neutral", "balance")  # reasons to drop a row that need no warning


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
    groups: a value for each text. Those with the same one all train, or all validate.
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
    asked = read_arguments(preset, keys, seed, validation, grouped, column)
    group_column = None if groups is None else strings(list(groups))
    name = getattr(labels, "name", None)
    source = replace(Source.of(asked.dataset), label=name if isinstance(name, str) else None)
    shard = read_columns(column, strings(list(labels)), group_column, source)

    dictionary = Dictionary()
    batches = tokenize_rows(
        shard.stored.table().to_batches(_ROWS_AT_ONCE), dictionary, asked.dataset.tokenizer
    )
    tokens = TokenShard(
        Batches.of(pa.Table.from_batches(batches)), dictionary.words, dictionary.keys
    )
    labelling = LabelSpec.of(asked.dataset)
    pool = pool_rows([shard], [tokens], labelling, asked.split.pool)
    partition = partition_rows([shard], [tokens], pool, labelling, asked.split)
    with threadpool_limits(1, "blas"):  # as in a study, so that the cores do not change a sum
        model, result = _train(tokens, partition, asked.point, asked)
    for warning in _warnings(partition.report.accounting, result.report):
        warnings.warn(warning, stacklevel=2)
    return model


def _train(
    tokens: TokenShard, split: Partition, point: GridPoint, asked: FitArguments
) -> tuple[Model, FitResult]:
    spec, vocab = FitSpec.of(point, asked.split.seed, asked.metric), VocabSpec.of(point)
    wording, partition = (
        wording_of(vocab, asked.dataset.tokenizer),
        split.training_on(spec.design.rows),
    )
    terms, lexicon = collect_terms([tokens], partition, wording, vocab.order)
    ranking = select_terms(terms, SelectionSpec.of(point))
    used = partition.used_rows(0)
    counts = count_terms(tokens.tokens, lexicon.tables[0], used, ranking, point.rare)
    matrices, unpenalised = Matrices(split, ranking, list(counts), spec.design), None
    if point.refit:
        return refit(matrices, lexicon, spec, _train(tokens, split, point.before_refit(), asked)[1])
    if spec.auto_factor:
        unpenalised = train(matrices, lexicon, replace(spec, lambda_=0.0))[1].report
    return train(matrices, lexicon, spec, unpenalised)


def _warnings(account: Account, report: FitReport) -> list[str]:
    """What a study's tables would say: there is none here to say it."""
    notes = [note for note in (report.status, *report.flags) if note in NOTES.keys() - HARMLESS]
    dropped = [
        f"{count:,} {reason.replace('_', ' ')} (first at {account.first_seen(reason)[0]})"
        for reason, count in account.dropped.items()
        if reason not in _ASKED_FOR
    ]
    sentences = [NOTES[note] for note in notes]
    if OVERFITTED.intersection(notes):
        sentences.append(USE_A_PRESET.format('preset="tfidf"'))
    if dropped:
        sentences.append(
            f"Of the {account.read:,} rows, these were left out: {', '.join(dropped)}."
        )
    return sentences
