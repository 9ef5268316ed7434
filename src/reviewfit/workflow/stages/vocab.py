"""The terms of a dataset's training rows, with their document frequencies."""

from reviewfit.config.specs import VocabSpec
from reviewfit.corpus.partition import Partition
from reviewfit.features.profile import describe
from reviewfit.features.training_terms import collect_terms
from reviewfit.text.lexicon import Wording, stop_list
from reviewfit.text.tokens import TokenShard
from reviewfit.workflow.job import Job


def run(job: Job[VocabSpec]) -> None:
    spec, partition = job.spec, Partition.load(job.input("parts"))
    shards = list(map(TokenShard.load, job.each("tokens"), job.each("dictionaries")))
    stopwords = str(job.input("stopwords")) if job.each("stopwords") else spec.stopwords
    wording = Wording(stopwords=stop_list(stopwords), stem=spec.stem)
    terms, lexicon = collect_terms(
        shards, partition, wording, spec.order, job.threads, job.progress
    )
    terms.save(job.output("terms"))
    lexicon.save(job.output("words"))
    describe(terms.vocabulary, lexicon.spellings, spec).save(job.output("profile"))
