"""The terms of a dataset's training rows, with their document frequencies."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Ints
from reviewfit.features.profile import describe
from reviewfit.features.vocabulary import build_vocabulary, label_classes
from reviewfit.files import write_json
from reviewfit.io.rows import TRAIN
from reviewfit.store import ragged, read_table, stream_batches, unragged, write_table
from reviewfit.text.lexicon import Wording, merge_dictionaries, stop_list, usual_spellings
from reviewfit.text.tokens import NUMBER
from reviewfit.workflow.stages.job import Job
from reviewfit.workflow.stages.stored import read_parts


def run(job: Job) -> None:
    settings, parts = job.settings, read_parts(job.input("parts"))
    wording = Wording(stopwords=stop_list(settings["stopwords"]), stem=settings["stem"])
    dictionaries = [
        read_table(path)[0]["word"].combine_chunks() for path in job.each("dictionaries")
    ]
    words, maps = merge_dictionaries(dictionaries, wording)
    training = parts.part == TRAIN
    classes = np.full(training.size, -1, np.int8)
    classes[training] = label_classes(parts.y[training])

    def batches() -> Iterator[tuple[pa.RecordBatch, Ints]]:
        for shard, path in enumerate(job.each("tokens")):
            for batch in stream_batches(path):
                job.progress(f"shard {shard + 1} of {len(maps)}")
                yield batch, maps[shard]

    vocabulary = build_vocabulary(batches(), classes, len(words), settings["order"], job.threads)
    word_of, spellings = np.concatenate(maps), words
    if wording.stem != "none":
        uses = _token_uses(job, training, [*map(len, maps)])
        spellings = usual_spellings(words, pa.concat_arrays(dictionaries), word_of, uses)

    header = {"stopwords": wording.stopwords, "stem": wording.stem, "words": len(words)}
    header |= {"class_sizes": vocabulary.class_sizes.tolist()}
    terms = {"term": vocabulary.terms, "uses": vocabulary.uses, "by_class": vocabulary.by_class}
    write_table(job.output("terms"), terms, header)
    write_table(job.output("words"), {"word": words, "spelling": spellings})
    write_table(job.output("maps"), {"word_of": ragged(word_of, np.cumsum([0, *map(len, maps)]))})
    write_json(job.output("profile"), {**settings, **describe(vocabulary, spellings)})


def _token_uses(job: Job, training: Bools, sizes: list[int]) -> Ints:
    """How often the training rows use each entry of each dictionary."""
    uses, first = [np.zeros(size, np.int64) for size in sizes], 0
    for own, path in zip(uses, job.each("tokens"), strict=True):
        for batch in stream_batches(path):
            tokens, _ = unragged(batch["tokens"].filter(training[first : first + len(batch)]))
            own += np.bincount(tokens & NUMBER, minlength=own.size)
            first += len(batch)
    return np.concatenate(uses)
