"""The column `themes` of `reviewfit predict`, which names what each review complains of."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from reviewfit.compiled import ALL_THREADS
from reviewfit.config.specs import Source
from reviewfit.config.theme_lists import ThemeLists, read_themes
from reviewfit.encoder.embedding import Encoder, encoder_for, identify_if_reachable, open_encoder
from reviewfit.encoder.hub import HubUnreachableError
from reviewfit.errors import UserError
from reviewfit.io.reading import Reading
from reviewfit.io.rows import SCHEMA
from reviewfit.model.base import Model
from reviewfit.store import Batches
from reviewfit.themes.anchors import embedded
from reviewfit.themes.clauses import Clauses, draw_sample
from reviewfit.themes.learning import judge_by_encoder, with_themes
from reviewfit.themes.tagger import COMPLAINT, Tagger, Tags, tags_of

_SUFFIX = "-tagger.arrow"
_ROWS_TO_LEARN_FROM = 20_000


@dataclass(frozen=True)
class ThemeColumn:
    model: Model
    lists: ThemeLists
    tagger: Tagger | None  # without one, the model judges the clauses
    encoder: Encoder | None  # only if the tagger reads embeddings
    remark: str

    @classmethod
    def of(cls, file: Path, model: Model, folder: Path, source: Source, copy: str | None) -> Self:
        """Use a study's tagger for the lists in `file`, or else learn one from the `source`.

        folder: where the model's study keeps its themes.
        copy: a folder with a copy of the encoder.
        """
        is_tagger = file.suffix == ".arrow"
        lists = Tagger.load(file).header.lists if is_tagger else read_themes(file)
        nearby = [path for place in (file.parent, folder) for path in place.glob(f"*{_SUFFIX}")]
        nearby.sort(key=lambda path: (path.name != file.stem + _SUFFIX, path))
        for path in [file] if is_tagger else nearby:
            tagger: Tagger | None = Tagger.load(path)
            if tagger and tagger.header.lists == lists:
                lists, remark = tagger.header.lists, f"The themes were tagged by {path}."
                break
        else:
            tagger = _learn(lists, source, model.tokenizer, copy)
            method = "the encoder" if tagger else "the model, and only the listed words count"
            remark = (
                f"No study with exactly these themes was found, so the clauses were judged anew by "
                f"{method}. To get a study's own tags, give `--themes` the study's file that ends "
                f"in `{_SUFFIX}`."
            )
        info = tagger.header.encoder if tagger and not tagger.header.reads_words else None
        try:
            return cls(model, lists, tagger, open_encoder(info, copy) if info else None, remark)
        except HubUnreachableError as error:
            raise UserError(f"`--themes` needs the study's encoder. {error}") from None

    def __call__(self, rows: pa.RecordBatch) -> pa.StringArray:
        """Return the themes of each row, in the order of the lists, joined by `; `."""
        clauses = Clauses.of(rows, (self.tagger.header if self.tagger else self.model).tokenizer)
        complains = np.zeros((len(rows), len(self.lists)), bool)
        if len(clauses):
            tags = self._tags(clauses)
            clause, theme = np.nonzero(tags.themes & (tags.sentiment == COMPLAINT)[:, None])
            complains[clauses.review[clause], theme] = True
        names = np.array(list(self.lists), object)
        return pa.array(["; ".join(names[row]) for row in complains], pa.string())

    def _tags(self, clauses: Clauses) -> Tags:
        if self.tagger:
            vectors = None
            if self.encoder:
                vectors = embedded(self.encoder, clauses.texts.to_pylist(), ALL_THREADS)
            return self.tagger.tag(clauses, vectors)
        model, assessed = self.model, self.model.assess(clauses.texts)
        low, high = (-1, 1) if model.log_odds else model.rating_scale
        negativity = (low + high - 2 * assessed.scores) / (high - low)
        return tags_of(clauses, self.lists, negativity * assessed.is_known)


def _learn(lists: ThemeLists, source: Source, tokenizer: int, copy: str | None) -> Tagger | None:
    """Learn a tagger from the first rows, if they have text and an encoder is available."""
    rows = Batches.of(pa.Table.from_batches(Reading(source).head(_ROWS_TO_LEARN_FROM), SCHEMA))
    numbers = np.arange(len(rows))
    name = copy or encoder_for(rows.take("text", numbers))
    if not (numbers.size and (info := identify_if_reachable(name, tokenizer))):
        return None
    encoder, lots = open_encoder(info, None), np.random.default_rng(0).random(numbers.size)
    sample = draw_sample(rows, numbers, 0 * lots, lots, tokenizer, encoder, ALL_THREADS)
    return with_themes(judge_by_encoder(sample, encoder), sample, lists, "meaning")
