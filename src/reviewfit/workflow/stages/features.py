"""The stages of workflow/rules/features.smk, which lead from tokens to counts of ranked terms."""

from dataclasses import replace

from reviewfit.config.specs import SelectionSpec
from reviewfit.corpus.partition import Partition
from reviewfit.features.profile import describe
from reviewfit.features.selection import RankedTerms, count_terms, select_terms
from reviewfit.features.training_terms import Lexicon, TrainingTerms, collect_terms
from reviewfit.store import Batches, BatchStream
from reviewfit.text.counts import COUNTS
from reviewfit.text.lexicon import wording_of
from reviewfit.workflow.plan.specs import CountSpec, TermsSpec
from reviewfit.workflow.stages.corpus import token_shards
from reviewfit.workflow.stages.job import Job, Step


def run_vocab(step: Step[TermsSpec]) -> None:
    spec = step.spec.vocab
    partition = step.load("parts", Partition.load).training_on(step.spec.rows)
    stopwords = step.load_optional("stopwords", str) or spec.stopwords
    wording = wording_of(replace(spec, stopwords=stopwords), step.spec.tokenizer)
    terms, lexicon = collect_terms(
        token_shards(step), partition, wording, spec.order, step.threads, step.progress
    )
    step.save("terms", terms)
    step.save("words", lexicon)
    if isinstance(step, Job):  # only a study has profiles
        counted = TrainingTerms.load(step.output("terms"))  # `terms` would count them again
        step.save("profile", describe(counted, lexicon.spellings, spec))


def run_selection(step: Step[SelectionSpec]) -> None:
    step.save("ranking", select_terms(step.load("terms", TrainingTerms.load), step.spec))


def run_count(step: Step[CountSpec]) -> None:
    spec = step.spec
    batches = count_terms(
        step.load("tokens", Batches.load),
        step.load("words", Lexicon.load).tables[spec.shard],
        step.load("parts", Partition.load).training_on(spec.rows).used_rows(spec.shard),
        step.load("ranking", RankedTerms.load),
        spec.rare,
        step.progress,
    )
    step.save("counts", BatchStream(COUNTS, batches))
