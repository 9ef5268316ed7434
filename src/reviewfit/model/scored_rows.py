"""A model's scores for every row of a file, and what the user should know about them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from reviewfit.io.reading import Reading
from reviewfit.io.rows import Fault, id_field
from reviewfit.model.linear import Model, known_uses
from reviewfit.progress import Progress, silent

_UNFAMILIAR = 0.6  # warn if the model finds its terms under this share as often as in its study


class ScoredRows:
    """Iterate once for batches of `schema`; then see `remarks`."""

    def __init__(self, model: Model, reading: Reading, progress: Progress = silent) -> None:
        self._model, self._reading, self._progress = model, reading, progress
        self._notes = Counter[str]()
        self._rows, self._uses, self._tokens = 0, 0.0, 0
        clipped = "stars" if model.label_kind == "stars" else "clipped"
        own = {
            "row": pa.int64(),
            "score": pa.float64(),
            "probability" if model.log_odds else clipped: pa.float64(),
            "note": pa.string(),
        }
        ids = _headings(reading.source.ids, list(own))
        self.schema = pa.schema(dict.fromkeys(ids, pa.string()) | own)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        model = self._model
        for batch in self._reading:
            counts = model.count(batch["text"], batch["counted"].to_numpy(zero_copy_only=False))
            scores, faults = model.score(*counts), batch["fault"].to_numpy()
            known = known_uses(*counts, model.weights.size, model.binned)
            notes = np.where(known > 0, "", "no_known_terms").astype(object)
            for fault in np.unique(faults[faults != Fault.NONE]):
                notes[faults == fault] = Fault(fault).reason
            ids = [batch[id_field(index)] for index in range(len(self._reading.source.ids))]
            numbers = self._rows + 1 + np.arange(len(batch))
            columns = [*ids, numbers, scores, model.prediction(scores), notes]
            yield pa.record_batch(columns, schema=self.schema)
            self._notes.update(notes[notes != ""])
            self._rows += len(batch)
            self._uses += known.sum()
            self._tokens += counts[1].sum()
            self._progress(f"{self._rows:,} rows")

    def remarks(self) -> Iterator[str]:
        report, coverage = self._reading.report, self._model.coverage
        text = report.files[0].plan.text if report.files else []
        column = f", with the text in column `{', '.join(text)}`" if text else ""
        yield f"Scored {self._rows:,} rows{column}."
        yield from dict.fromkeys(report.notes)
        for note, count in self._notes.items():
            yield f"Rows noted as {note}: {count:,}."
        if self._tokens and (found := self._uses / self._tokens) < _UNFAMILIAR * coverage:
            yield (
                "Warning: much of this text is unknown to the model. In 100 words it finds "
                f"{100 * found:.0f} of its terms, against {100 * coverage:.0f} in its own study. "
                "Is the language, the subject or the column another one?"
            )


def _headings(ids: Sequence[str], own: list[str]) -> list[str]:
    """The ids' names in the output. One that is a name of our own gets `input_` in front."""
    headings = []
    for name in ids:
        heading = name
        while heading in own or (heading != name and heading in ids):
            heading = f"input_{heading}"
        headings.append(heading)
    return headings
