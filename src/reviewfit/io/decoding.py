"""Detect a file's encoding, and convert its bytes to UTF-8."""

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
_STRAY = re.compile("[\udc80-\udcff]")  # such a byte, after decoding with `surrogateescape`


def detect_encoding(head: bytes, stated: str | None) -> str:
    """Return the codec of a file that starts with `head`, unless the user `stated` it.

    The byte order of `utf-16` is detected even then.
    """
    try:
        "a".encode(stated or "ascii")
    except (LookupError, ValueError):
        raise UserError(f"`{stated}` is not a known `encoding`, such as utf-8 or cp1252.") from None
    if stated and (codec := codecs.lookup(stated).name.removesuffix("-sig")) != "utf-16":
        return codec
    if not stated and _is_mostly_utf8(head):
        return LENIENT
    from chardet import EncodingEra, detect

    # chardet mistakes English with curly apostrophes for a Macintosh code page.
    eras = EncodingEra.ALL & ~EncodingEra.LEGACY_MAC & ~EncodingEra.MAINFRAME
    allowed = ["utf-16", "utf-16-le", "utf-16-be"] if stated else None
    detected = detect(
        head,
        encoding_era=eras,
        max_bytes=MB,
        prefer_superset=True,
        include_encodings=allowed,
        no_match_encoding=stated or "cp1252",
    )
    codec = codecs.lookup(detected["encoding"] or stated or "utf-8").name
    return LENIENT if codec in ("utf-8", "utf-8-sig", "cp1252") else codec


def _is_mostly_utf8(head: bytes) -> bool:
    """Return True for UTF-8 with at most a few invalid bytes, for which chardet guesses badly."""
    valid = len(head.decode("utf-8", "ignore").encode())
    beyond_ascii = valid - len(head.decode("ascii", "ignore"))
    return b"\0" not in head[:1000] and len(head) - valid <= max(beyond_ascii, 5, len(head) / 1000)


def _decode_stray_byte(stray: re.Match[str]) -> str:
    byte = ord(stray[0]) - 0xDC00
    return bytes([byte]).decode("cp1252", "ignore") or chr(byte)


def transcode(chunks: Iterable[bytes], codec: str) -> Iterator[tuple[bytes, int]]:
    """Yield each chunk as UTF-8, with the number of its characters that were invalid in `codec`."""
    codec, errors = ("utf-8", "surrogateescape") if codec == LENIENT else (codec, "replace")
    decoder = codecs.getincrementaldecoder(codec)(errors)
    for chunk in chain(chunks, [b""]):
        at_character_start = codec == "utf-8" and not decoder.getstate()[0]
        if at_character_start and len(chunk) > MB / 16 and _is_utf8(chunk):
            yield chunk, 0  # several times as fast as decoding and encoding again
            continue
        try:
            text, stray = _STRAY.subn(_decode_stray_byte, decoder.decode(chunk, final=not chunk))
        except UnicodeError as error:
            raise UserError(f"The file is not in {codec} ({error}). Check `encoding`.") from None
        yield text.encode(), text.count("\ufffd") if errors == "replace" else stray


def _is_utf8(data: bytes) -> bool:
    with suppress(pa.ArrowInvalid):
        return data.isascii() or bool(pa.array([data]).cast(pa.string()))
    return False


def encoding_name(head: bytes, codec: str) -> str:
    """Return the encoding's common name. ASCII with stray bytes is called Windows-1252."""
    if codec == LENIENT:
        windows = head.decode("utf-8", "ignore").isascii() and not head[:-3].isascii()
        return "windows-1252" if windows else "utf-8"
    return codec.replace("cp125", "windows-125")
