"""The terms of a dataset's training rows, with their document frequencies."""

from dataclasses import replace

from reviewfit.corpus.partition import Partition
from reviewfit.features.profile import describe
from reviewfit.features.training_terms import TrainingTerms, collect_terms
from reviewfit.text.lexicon import wording_of
from reviewfit.text.tokens import TokenShard
from reviewfit.workflow.job import Job
from reviewfit.workflow.specs import TermsSpec


def run(job: Job[TermsSpec]) -> None:
    spec, tokenizer = job.spec.vocab, job.spec.tokenizer
    partition = Partition.load(job.input("parts")).training_on(job.spec.rows)
    shards = list(map(TokenShard.load, job.each("tokens"), job.each("dictionaries")))
    stopwords = str(job.input("stopwords")) if job.each("stopwords") else spec.stopwords
    wording = wording_of(replace(spec, stopwords=stopwords), tokenizer)
    terms, lexicon = collect_terms(
        shards, partition, wording, spec.order, job.threads, job.progress
    )
    terms.save(job.output("terms"))
    lexicon.save(job.output("words"))
    stored = TrainingTerms.load(job.output("terms"))
    describe(stored, lexicon.spellings, spec).save(job.output("profile"))
