"""A model's scores for every row of a file, and what the user should know about them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from reviewfit.analysis.reasons import ScoredSentences
from reviewfit.arrays import Bytes
from reviewfit.corpus.accounting import RENAMED_FIELD_CURE
from reviewfit.errors import UserError
from reviewfit.io.reading import Reading
from reviewfit.io.rows import Fault, id_field
from reviewfit.model.base import Model
from reviewfit.progress import Progress, silent
from reviewfit.scoring.ratings import Ratings

_UNFAMILIAR = 0.6  # warn if the model finds its terms under this share as often as in its study


class ScoredRows:
    """Iterate once for batches of `schema`; then see `remarks`.

    With `catch`, a row is flagged at the score that caught that share of the negative validation
    rows. `themes` gives the column of that name.
    """

    def __init__(
        self,
        model: Model,
        reading: Reading,
        catch: float | None = None,
        reasons: bool = False,
        progress: Progress = silent,
        themes: Callable[[ScoredSentences], pa.StringArray] | None = None,
    ) -> None:
        self._model, self._reading, self._progress = model, reading, progress
        self._catch = catch
        asked = {"reason": ScoredSentences.most_negative if reasons else None, "themes": themes}
        self._of_sentences = {name: make for name, make in asked.items() if make}
        self._threshold = None if catch is None else model.threshold(catch)
        self._notes, self._flagged = Counter[str](), 0
        self._rows, self._uses, self._tokens = 0, 0.0, 0
        clipped = "stars" if model.label_kind == "stars" else "clipped"
        own = {
            "row": pa.int64(),
            "score": pa.float64(),
            "probability" if model.log_odds else clipped: pa.float64(),
            "note": pa.string(),
            **dict.fromkeys(Ratings._fields if model.has_ratings else (), pa.float64()),
            **({} if catch is None else {"flag": pa.int64()}),
            **dict.fromkeys(self._of_sentences, pa.string()),
        }
        ids = _headings(reading.source.carried, list(own))
        self.schema = pa.schema(dict.fromkeys(ids, pa.string()) | own)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        model = self._model
        for batch in self._reading:
            counted, faults = (
                batch["counted"].to_numpy(zero_copy_only=False),
                batch["fault"].to_numpy(),
            )
            self._refuse_renamed_text(faults)
            scores, ratings, known, lengths = model.assess(batch["text"], counted)
            notes = np.where(known > 0, "", "no_known_terms").astype(object)
            for fault in np.unique(faults[faults != Fault.NONE]):
                notes[faults == fault] = Fault(fault).reason
            ids = [batch[id_field(index)] for index in range(len(self._reading.source.carried))]
            numbers = self._rows + 1 + np.arange(len(batch))
            columns = [*ids, numbers, scores, model.prediction(scores), notes, *(ratings or ())]
            if self._threshold is not None:
                flags = (scores <= self._threshold) & (faults == Fault.NONE)  # else nothing to read
                columns.append(flags.astype(np.int64))
                self._flagged += int(flags.sum())
            if self._of_sentences:
                sentences = ScoredSentences.of(model, batch["text"], counted)
                columns += [make(sentences) for make in self._of_sentences.values()]
            yield pa.record_batch(columns, schema=self.schema)
            self._notes.update(notes[notes != ""])
            self._rows += len(batch)
            self._uses += known.sum()
            self._tokens += lengths.sum()
            self._progress(f"{self._rows:,} rows")

    def _refuse_renamed_text(self, faults: Bytes) -> None:
        """Such rows would get the score of an empty text."""
        if (renamed := np.flatnonzero(faults == Fault.RENAMED_FIELD)).size:
            fields = self._reading.report.examples[Fault.RENAMED_FIELD.reason]
            raise UserError(
                f"Row {self._rows + renamed[0] + 1:,} has no text in the field that the earlier "
                f"rows use, but has `{fields[0]}`. To read it, {RENAMED_FIELD_CURE}."
            )

    def remarks(self) -> Iterator[str]:
        report, coverage = self._reading.report, self._model.coverage
        text = report.files[0].plan.text if report.files else []
        column = f", with the text in column `{', '.join(text)}`" if text else ""
        yield f"Scored {self._rows:,} rows{column}."
        yield from dict.fromkeys(report.notes)
        if not self._model.has_ratings:
            reason = self._model.why_uncalibrated()
            yield f"There are no ratings: the model has no rating map, as {reason}"
        if self._catch and (calibration := self._model.calibration):
            caught, low, high = calibration.caught(self._catch)
            yield (
                f"Flagged {self._flagged:,} rows, with a score of {self._threshold:.4g} or less. "
                f"That caught {caught:.0%} of the {calibration.negatives:,} negative validation "
                f"reviews. Of new ones like them, expect it to catch {low:.0%} to {high:.0%}."
            )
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
