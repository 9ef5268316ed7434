"""Read a folder with one review per file, such as aclImdb's `pos/NUMBER_RATING.txt`."""

from collections.abc import Iterator
from itertools import islice
from posixpath import basename

from reviewfit.config.specs import Source
from reviewfit.io.input_file import InputFile
from reviewfit.io.path_info import RATED_FILE
from reviewfit.io.records import Entry, Records, to_batches
from reviewfit.io.rows import Preview, ReadPlan


def recognises(file: InputFile, source: Source) -> bool:
    return file.path_info.one_review


def preview(file: InputFile, source: Source) -> Preview:
    if file.path_info.rated:
        return Preview({"id": [], "rating": [], "text": []})
    note = "Each file is read as one review. If each line is one, give `--format lines`."
    return Preview({"id": [], "text": []}, notes=[note])


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    return to_batches(_reviews(file), plan.names)


def _reviews(folder: InputFile) -> Iterator[Entry]:
    for number, file in enumerate(folder.reviews, 1):
        text = file.raw
        if not (file.complete and text.isascii()) or b"\r" in text or b"\0" in text:
            chunks = islice(file.chunks(), 16)  # a review of more chunks is too long anyway
            text = b"".join(chunks).replace(b"\r\n", b"\n")
        folder.stray += file.stray
        if folder.path_info.rated and (match := RATED_FILE.search(file.name)):
            rating = f"{match[2]}/10" if match[2] != "0" else ""
            yield int(match[1]), {"id": match[1], "rating": rating, "text": text.decode()}
        else:
            yield number, {"id": basename(file.name), "text": text.decode()}
