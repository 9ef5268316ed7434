"""The stages of workflow/rules/features.smk, which lead from tokens to counts of ranked terms."""

import pyarrow as pa

from reviewfit.config.choices import Rare
from reviewfit.config.specs import SelectionSpec, TrainingRows, from_keys
from reviewfit.corpus.partition import Partition
from reviewfit.features.profile import describe
from reviewfit.features.selection import RankedCounts, RankedTerms, count_terms, select_terms
from reviewfit.features.vocabulary import Lexicon, TrainingTerms, collect_terms
from reviewfit.store import Batches, BatchStream
from reviewfit.text.counts import COUNTS
from reviewfit.text.lexicon import Wording, stop_list
from reviewfit.workflow.plan.specs import TermsSpec
from reviewfit.workflow.stages.corpus import token_shards
from reviewfit.workflow.stages.job import Job, Step


def _collect_terms(
    step: Step[object], spec: TermsSpec, partition: Partition
) -> tuple[TrainingTerms, Lexicon]:
    vocab, stop_file = spec.vocab, step.load_optional("stopwords", str)
    stopwords = stop_list(stop_file or vocab.stopwords, spec.tokenizer)
    wording = from_keys(Wording, vocab, stopwords=stopwords, tokenizer=spec.tokenizer)
    shards = token_shards(step)
    return collect_terms(shards, partition, wording, vocab.order, step.threads, step.progress)


def run_vocab(step: Step[TermsSpec]) -> None:
    partition = step.load("parts", Partition.load).training_on(step.spec.rows)
    terms, lexicon = _collect_terms(step, step.spec, partition)
    step.save("terms", terms)
    step.save("words", lexicon)
    if isinstance(step, Job):  # only a study has profiles
        counted = TrainingTerms.load(step.output("terms"))  # `terms` would count them again
        step.save("profile", describe(counted, lexicon.spellings, step.spec.vocab))


def run_selection(step: Step[SelectionSpec]) -> None:
    step.save("ranking", select_terms(step.load("terms", TrainingTerms.load), step.spec))


def run_count(step: Step[tuple[int, Rare, TrainingRows]]) -> None:
    shard, rare, rows = step.spec
    tokens, ranking = step.load("tokens", Batches.load), step.load("ranking", RankedTerms.load)
    table = step.load("words", Lexicon.load).tables[shard]
    used = step.load("parts", Partition.load).training_on(rows).used_rows(shard)
    batches = count_terms(tokens, table, used, ranking, rare, step.progress)
    step.save("counts", BatchStream(COUNTS, batches))


def run_inner_fold(step: Step[tuple[TermsSpec, SelectionSpec, Rare]]) -> None:
    spec, selection, rare = step.spec  # `spec.rows` names the fold
    partition = step.load("parts", Partition.load).training_on(spec.rows)
    terms, lexicon = _collect_terms(step, spec, partition)
    ranking, batches = select_terms(terms, selection), list[pa.RecordBatch]()
    for shard, tokens in enumerate(step.load_all("tokens", Batches.load)):
        used = partition.used_rows(shard)
        batches += count_terms(tokens, lexicon.tables[shard], used, ranking, rare)
    step.save("fold_counts", RankedCounts(batches, ranking.header.n_ranked))
