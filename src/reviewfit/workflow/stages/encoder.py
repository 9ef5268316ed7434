"""The stages of workflow/rules/encoder.smk, which lead from texts to their embeddings."""

import numpy as np

from reviewfit.config.specs import EncoderSpec, TrainingRows
from reviewfit.corpus.partition import Partition
from reviewfit.corpus.pool import ReviewPool
from reviewfit.encoder.embedding import EncoderInfo, embed_rows, identify_encoder, open_encoder
from reviewfit.io.rows import NO_PART
from reviewfit.store import Batches
from reviewfit.workflow.plan.specs import EmbedSpec
from reviewfit.workflow.stages.job import Step


def run_encoder(step: Step[EncoderSpec]) -> None:
    step.save("encoder", identify_encoder(step.spec))


def run_embed(step: Step[EmbedSpec]) -> None:
    spec, rows = step.spec, step.load("pool", ReviewPool.load).rows
    if splits := step.load_all("parts", Partition.load):
        samples = [split.training_on(TrainingRows(spec.train_size)) for split in splits]
        rows = np.flatnonzero(np.any([sample.part != NO_PART for sample in samples], axis=0))
    encoder = open_encoder(step.load("encoder", EncoderInfo.load), None)
    reviews = Batches.joined(step.load_all("rows", Batches.load))
    share = np.array_split(rows, spec.shards)[spec.shard]
    step.save("embeddings", embed_rows(encoder, reviews, share, step.threads, step.progress))
