"""A folder with a file for each review: aclImdb's `pos/NUMBER_RATING.txt`, or any under `pos/`."""

from collections.abc import Iterator
from itertools import islice
from posixpath import basename

from reviewfit.config.specs import Source
from reviewfit.io.input_file import InputFile
from reviewfit.io.layouts import RATED_FILE
from reviewfit.io.plan import Preview, ReadPlan
from reviewfit.io.records import Numbered, Records, batched
from reviewfit.io.streams import reporting_damage

_NOTE = "Each file is read as one review. If each line is one, give `--format lines`."


def recognises(file: InputFile, given: Source) -> bool:
    return file.naming.one_review


def preview(file: InputFile, given: Source) -> Preview:
    if file.naming.rated:
        return Preview({"id": [], "rating": [], "text": []})
    return Preview({"id": [], "text": []}, notes=[_NOTE])


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    return batched(_reviews(file), plan.names)


def _reviews(folder: InputFile) -> Iterator[Numbered]:
    for number, file in enumerate(folder.reviews, 1):
        text = file.raw
        if not (file.complete and text.isascii()) or b"\r" in text or b"\0" in text:
            with reporting_damage(file.name):  # beyond these chunks, it is too long anyway
                text = b"".join(islice(file.chunks(), 16)).replace(b"\r\n", b"\n")
        folder.stray += file.stray
        if folder.naming.rated and (named := RATED_FILE.search(file.name)):
            rating = f"{named[2]}/10" if named[2] != "0" else ""
            yield int(named[1]), {"id": named[1], "rating": rating, "text": text.decode()}
        else:
            yield number, {"id": basename(file.name), "text": text.decode()}
