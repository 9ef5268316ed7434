"""Bytes as saved, turned into UTF-8."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

import pyarrow as pa

from reviewfit.errors import UserError
from reviewfit.io.limits import MB

# UTF-8, in which any byte that UTF-8 does not allow is read as Windows-1252.
LENIENT = "utf-8 or windows-1252"
_STRAY = re.compile("[\udc80-\udcff]")  # as `surrogateescape` leaves such a byte


def detect_encoding(head: bytes, given: str | None) -> str:
    """The codec of a file that begins with `head`. `utf-16` leaves the byte order open."""
    try:
        "a".encode(given or "ascii")
    except (LookupError, ValueError):
        raise UserError(f"`{given}` is not a known `encoding`, such as utf-8 or cp1252.") from None
    if given and (codec := codecs.lookup(given).name.removesuffix("-sig")) != "utf-16":
        return codec
    if not given and _is_mostly_utf8(head):
        return LENIENT
    from chardet import EncodingEra, detect

    # With the Macintosh code pages on offer, it takes English with curly apostrophes for one.
    eras = EncodingEra.ALL & ~EncodingEra.LEGACY_MAC & ~EncodingEra.MAINFRAME
    among = ["utf-16", "utf-16-le", "utf-16-be"] if given else None
    found = detect(
        head,
        encoding_era=eras,
        max_bytes=MB,
        prefer_superset=True,
        include_encodings=among,
        no_match_encoding=given or "cp1252",
    )
    codec = codecs.lookup(found["encoding"] or given or "utf-8").name
    return LENIENT if codec in ("utf-8", "utf-8-sig", "cp1252") else codec


def _is_mostly_utf8(head: bytes) -> bool:
    """On a few stray bytes chardet has too little evidence, and would garble the rest."""
    valid = len(head.decode("utf-8", "ignore").encode())
    beyond_ascii = valid - len(head.decode("ascii", "ignore"))
    return b"\0" not in head[:1000] and len(head) - valid <= max(beyond_ascii, 5, len(head) / 1000)


def _as_windows(stray: re.Match[str]) -> str:
    byte = ord(stray[0]) - 0xDC00
    return bytes([byte]).decode("cp1252", "ignore") or chr(byte)


def recoded(chunks: Iterable[bytes], codec: str) -> Iterator[tuple[bytes, int]]:
    """Pieces of UTF-8, each with the number of its characters that did not fit the codec."""
    codec, errors = ("utf-8", "surrogateescape") if codec == LENIENT else (codec, "replace")
    decoder = codecs.getincrementaldecoder(codec)(errors)
    for chunk in chain(chunks, [b""]):
        unbroken = codec == "utf-8" and not decoder.getstate()[0]
        if unbroken and len(chunk) > MB / 16 and _is_utf8(chunk):
            yield chunk, 0  # which is several times as fast as decoding and encoding it
            continue
        try:
            text, stray = _STRAY.subn(_as_windows, decoder.decode(chunk, final=not chunk))
        except UnicodeError as error:
            raise UserError(f"The file is not in {codec} ({error}). Check `encoding`.") from None
        yield text.encode(), text.count("\ufffd") if errors == "replace" else stray


def _is_utf8(data: bytes) -> bool:
    with suppress(pa.ArrowInvalid):
        return data.isascii() or bool(pa.array([data]).cast(pa.string()))
    return False


def encoding_name(head: bytes, codec: str) -> str:
    """As people call it. With stray bytes and no other UTF-8, a file is in Windows-1252."""
    if codec == LENIENT:
        windows = head.decode("utf-8", "ignore").isascii() and not head[:-3].isascii()
        return "windows-1252" if windows else "utf-8"
    return codec.replace("cp125", "windows-125")
