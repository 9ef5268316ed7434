"""Score every row of a file, for `reviewfit predict`."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bytes
from reviewfit.config.specs import COVARIATE
from reviewfit.corpus.accounting import RENAMED_FIELD_FIX
from reviewfit.errors import UserError
from reviewfit.io.reading import Reading
from reviewfit.io.rows import Fault, id_field
from reviewfit.model.base import Model
from reviewfit.progress import Progress, silent
from reviewfit.scoring.metrics import Ratings
from reviewfit.text.sentences import sentences_of

_ENCODED_AT_ONCE = 200  # rows. Encoding is slow, and progress is reported between batches
_UNFAMILIAR = 0.6  # warn if known terms per word fall below this share of the study's


def most_negative_sentences(model: Model, rows: pa.RecordBatch) -> pa.StringArray:
    """Return each text's lowest-scoring sentence that has a known term, or an empty string."""
    cells = zip(rows["text"].to_pylist(), rows["counted"].to_pylist(), strict=True)
    by_text = [[] if counted else sentences_of(text) for text, counted in cells]
    sentences = pa.array(list(chain.from_iterable(by_text)), pa.large_string())
    text = np.repeat(np.arange(len(rows)), list(map(len, by_text)))
    assessed = model.assess(sentences)
    ordered = np.lexsort((assessed.scores, text))
    ordered = ordered[assessed.is_known[ordered]]
    numbers, firsts = np.unique(text[ordered], return_index=True)
    lowest = np.full(len(rows), -1)
    lowest[numbers] = ordered[firsts]
    return sentences.take(pa.array(lowest, mask=lowest < 0)).fill_null("").cast(pa.string())


class ScoredRows:
    """A stream of scored batches with `schema`. Iterate over it once, and then call `remarks`.

    With `catch`, a row is flagged if its score is at most the threshold that caught that share of
    the negative validation rows. `text_columns` compute further columns from the rows.
    """

    def __init__(
        self,
        model: Model,
        reading: Reading,
        catch: float | None,
        text_columns: Mapping[str, Callable[[pa.RecordBatch], pa.StringArray]],
        is_slow: bool,
        progress: Progress = silent,
    ) -> None:
        self._model, self._reading, self._progress = model, reading, progress
        self._catch, self._text_columns, self._is_slow = catch, text_columns, is_slow
        self._threshold = None if catch is None else model.threshold(catch)
        self._notes, self._unknown, self._flagged = Counter[str](), Counter[str](), 0
        self._rows, self._uses, self._tokens = 0, 0.0, 0
        clipped = "stars" if model.label_kind == "stars" else "clipped"
        second = "probability" if model.log_odds else clipped
        predictions = dict.fromkeys(("score", second), pa.float64())
        if model.classes:
            predictions = {
                "class": pa.string(),
                **{f"p_{name}": pa.float64() for name in model.classes},
            }
        outputs = {
            "row": pa.int64(),
            **predictions,
            "note": pa.string(),
            **dict.fromkeys(Ratings._fields if model.has_ratings else (), pa.float64()),
            **({} if catch is None else {"flag": pa.int64()}),
            **dict.fromkeys(self._text_columns, pa.string()),
        }
        ids = _headings(reading.source.carried, list(outputs))
        self.schema = pa.schema(dict.fromkeys(ids, pa.string()) | outputs)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        model = self._model
        for batch in self._batches():
            counted = batch["counted"].to_numpy(zero_copy_only=False)
            faults = batch["fault"].to_numpy()
            self._refuse_renamed_text(faults)
            is_garbled = np.isin(faults, (Fault.MALFORMED, Fault.REPEATED_HEADER))
            covariates = {
                name: pc.if_else(is_garbled, None, batch[COVARIATE + name])
                for name in model.covariate_columns
            }
            assessment = model.assess(batch["text"], counted, covariates)
            scores, ratings, known, lengths, is_known = assessment
            notes = np.where(is_known, "", "no_known_terms").astype(object)
            for fault in np.unique(faults[faults != Fault.NONE]):
                notes[faults == fault] = Fault(fault).reason
            ids = [batch[id_field(index)] for index in range(len(self._reading.source.carried))]
            numbers = self._rows + 1 + np.arange(len(batch))
            predictions = [scores, model.prediction(scores)]
            if model.classes:
                predictions = [np.take(model.classes, scores.argmax(axis=1)), *predictions[1].T]
            columns = [*ids, numbers, *predictions, notes, *(ratings or ())]
            if self._threshold is not None:
                flags = (scores <= self._threshold) & (faults == Fault.NONE)  # readable rows only
                columns.append(flags.astype(np.int64))
                self._flagged += int(flags.sum())
            columns += [make(batch) for make in self._text_columns.values()]
            yield pa.record_batch(columns, schema=self.schema)
            self._notes.update(notes[notes != ""])
            for covariate in model.covariates:
                values = covariates[covariate.column].filter(~is_garbled)
                self._unknown[covariate.column] += covariate.count_unknown(values)
            self._rows += len(batch)
            self._uses += known.sum()
            self._tokens += lengths.sum()
            self._progress(f"{self._rows:,} rows")

    def _batches(self) -> Iterator[pa.RecordBatch]:
        for batch in self._reading:
            size = _ENCODED_AT_ONCE if self._is_slow else max(len(batch), 1)
            yield from (batch.slice(first, size) for first in range(0, len(batch), size))

    def _refuse_renamed_text(self, faults: Bytes) -> None:
        """Raise an error if the text field changes its name, as such rows would score as empty."""
        if (renamed := np.flatnonzero(faults == Fault.RENAMED_FIELD)).size:
            fields = self._reading.report.examples[Fault.RENAMED_FIELD.reason]
            raise UserError(
                f"Row {self._rows + renamed[0] + 1:,} has no text in the field that the earlier "
                f"rows use, but has `{fields[0]}`. To read it, {RENAMED_FIELD_FIX}."
            )

    def remarks(self) -> Iterator[str]:
        report, coverage = self._reading.report, self._model.coverage
        text = report.files[0].plan.text if report.files else []
        column = f", with the text in column `{', '.join(text)}`" if text else ""
        yield f"Scored {self._rows:,} rows{column}."
        yield from dict.fromkeys(report.notes)
        if not (self._model.has_ratings or self._model.classes):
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
        for name, count in (+self._unknown).items():
            yield f"Rows whose `{name}` is new to the model, and so is ignored: {count:,}."
        if self._tokens and (rate := self._uses / self._tokens) < _UNFAMILIAR * coverage:
            yield (
                "Warning: much of this text is unknown to the model. In 100 words it finds "
                f"{100 * rate:.0f} of its terms, against {100 * coverage:.0f} in its own study. "
                "Is the language, the subject or the column another one?"
            )


def _headings(ids: Sequence[str], reserved: list[str]) -> list[str]:
    """Return the output names of the copied columns. A reserved name gets the prefix `input_`."""
    headings = []
    for name in ids:
        heading = name
        while heading in reserved or (heading != name and heading in ids):
            heading = f"input_{heading}"
        headings.append(heading)
    return headings
