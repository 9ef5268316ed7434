"""aclImdb folders: a file for each review, named `NUMBER_RATING.txt`."""

from collections.abc import Iterable, Iterator
from itertools import chain

from reviewfit.config.specs import Source
from reviewfit.io.decoding import Decoder, detect_encoding
from reviewfit.io.inputs import Input
from reviewfit.io.layouts import REVIEW_FILE
from reviewfit.io.limits import MAX_REVIEW, too_long
from reviewfit.io.records import Choose, Numbered, Records, previewed

_SMALL_FILE = 1 << 16


def read_review_files(
    items: Iterable[Input], source: Source, seen: Decoder, choose: Choose
) -> Iterator[Records]:
    """The reviews of one folder. What their encoding turns out to be is added to `seen`."""
    reviews = (_review(item, source, seen) for item in items if item.starts_here)
    if (first := next(reviews, None)) is not None:
        yield from previewed(chain([first], reviews), choose)


def _review(item: Input, source: Source, seen: Decoder) -> Numbered:
    named = REVIEW_FILE.search(item.name)
    assert named is not None
    raw = item.stream.read(_SMALL_FILE)
    if len(raw) == _SMALL_FILE:
        raw += item.stream.read(2 * MAX_REVIEW)  # UTF-16 takes twice the room
        if item.stream.read(1):
            raise too_long(item.name, 1)
    return int(named[1]), {"id": named[1], "rating": named[2], "text": _text(raw, source, seen)}


def _text(raw: bytes, source: Source, seen: Decoder) -> str:
    if raw.isascii() and b"\0" not in raw and b"\r" not in raw:
        return raw.decode()
    decoder = Decoder(detect_encoding(raw, source.encoding))
    text = b"".join(decoder.recode([raw])).decode("utf-8-sig")
    if decoder.codec != "utf-8":
        seen.codec = decoder.codec
    seen.stray += decoder.stray
    seen.multibyte |= decoder.multibyte
    return text
