"""Bytes as saved, turned into UTF-8 with line feeds."""

import codecs
import re
from collections.abc import Iterable, Iterator

from reviewfit.errors import UserError

UTF8 = "utf-8"
_MARKS = (  # UTF-32's little-endian mark begins with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, UTF8),
)
_DECLARED = re.compile(rb"<\?xml[^>]*encoding=[\"'](?!utf)([\w-]+)", re.IGNORECASE)
_WINDOWS = [bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256)]


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return _WINDOWS[error.object[error.start]], error.start + 1


codecs.register_error("reviewfit-windows", _as_windows)


def detect_encoding(head: bytes, named: str | None) -> str:
    """The codec of a file that begins with `head`. Windows-1252 is UTF-8 with stray bytes."""
    marked = next((codec for mark, codec in _MARKS if head.startswith(mark)), None)
    if named:
        codec = _codec(named)  # a misspelt name is refused even where the file's mark overrules it
        return marked or (_wide_codec(head) if codec == "utf-16" else None) or codec
    if codec_found := marked or _wide_codec(head):
        return codec_found
    if declared := _DECLARED.match(head):
        return _codec(declared[1].decode())
    return _other_script(head[: 1 << 16]) or UTF8


def _codec(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise UserError(
            f"`{name}` is not a known `encoding`. Usual ones are utf-8, utf-16 and windows-1252."
        ) from None
    return codecs.lookup(name).name.removesuffix("-sig")


def _wide_codec(head: bytes) -> str | None:
    """UTF-16 without a mark shows as a zero beside each ASCII character."""
    even, odd = head[0:2000:2].count(0), head[1:2000:2].count(0)
    if max(even, odd) < max(2, len(head[:2000]) / 20) or min(even, odd) > max(even, odd) / 4:
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def _other_script(head: bytes) -> str | None:
    """A legacy codec such as GBK or Windows-1251, whose non-ASCII bytes come in long runs."""
    text = head.decode(UTF8, "surrogateescape")
    stray = len(re.findall("[\udc80-\udcff]", text))
    high = len(head) - len(head.decode("ascii", "ignore"))
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", head)))
    if stray < max(16, high / 4, len(head) / 20) or in_runs < high / 3:
        return None
    from charset_normalizer import from_bytes

    best = from_bytes(head[: head.rfind(b"\n") + 1] or head).best()
    return _codec(best.encoding) if best else None


class Decoder:
    """Recodes one file, and counts the bytes that did not fit its encoding."""

    def __init__(self, codec: str) -> None:
        self.codec = codec
        self.stray = 0
        self.multibyte = False  # whether UTF-8 beyond ASCII was seen

    def recode(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Each piece is valid UTF-8 by itself, and holds no CRLF."""
        held = b""
        for piece in self._repair(chunks) if self.codec == UTF8 else self._convert(chunks):
            piece, held = held + piece, b""
            if b"\r" in piece:
                cut = max(len(piece.rstrip(b"\r")), len(piece) - 2)
                piece, held = piece[:cut], piece[cut:]
                piece = piece.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
            yield piece
        if held:
            yield b"\n"

    def _convert(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self.codec)("replace")
        for chunk in chunks:
            text = decoder.decode(chunk)
            self.stray += text.count("\ufffd")
            yield text.encode(UTF8, "replace")
        rest = decoder.decode(b"", final=True)
        self.stray += len(rest)
        yield rest.encode(UTF8, "replace")

    def _repair(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        held = b""
        for chunk in chunks:
            data = held + chunk
            last = re.search(rb"[\xc0-\xff][\x80-\xbf]{0,2}\Z", data[-3:])
            held = last[0] if last else b""  # the next chunk may complete this character
            yield self._valid(data[: len(data) - len(held)])
        yield self._valid(held)

    def _valid(self, data: bytes) -> bytes:
        if data.isascii():
            return data
        try:
            data.decode(UTF8)
        except UnicodeDecodeError:
            valid = data.decode(UTF8, "ignore")
            text = data.decode(UTF8, "reviewfit-windows")
            self.stray += len(text) - len(valid)
            self.multibyte |= not valid.isascii()
            return text.encode()
        self.multibyte = True
        return data
