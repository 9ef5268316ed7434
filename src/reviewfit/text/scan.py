"""Where tokens begin and end in UTF-8 text."""

import functools
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from reviewfit.arrays import Bools, Bytes, Hashes, Ints
from reviewfit.compiled import inlined, kernel
from reviewfit.text.elision import ELIDED

# Kinds of character. The first three make up words.
LETTER, DIGIT, MARK, ALONE, EMOJI, TONE, FLAG = range(7)
JOINER, STOP, PAUSE, NEWLINE, BLANK, OTHER = range(7, 13)
# What a token is the first of, as bits.
CLAUSE, SENTENCE = 1, 2

_UNSPACED = "Han Hiragana Katakana Thai Lao Khmer Myanmar Tibetan Yi Tai_Le New_Tai_Lue Tai_Tham"
_KINDS = [  # a later line overrides an earlier one
    (r"\p{L}", LETTER),
    (r"\p{N}", DIGIT),
    (
        r"[[\p{L}\p{Nl}]&&[ー" + "".join(rf"\p{{{name}}}" for name in _UNSPACED.split()) + "]]",
        ALONE,
    ),
    (r"\p{M}", MARK),
    (r"[\p{Extended_Pictographic}★☆]", EMOJI),
    (r"[\p{Emoji_Modifier}\U000e0020-\U000e007f]", TONE),
    (r"\p{Regional_Indicator}", FLAG),
    ("\u200d", JOINER),
    ("[。।॥؟۔\u2029]", STOP),
    ("[、،؛–—]", PAUSE),
]
_PADDING = 16
_URL = np.frombuffer(b"<url>", np.uint8)
_ELIDED = np.array([int.from_bytes(word.encode()) for word in ELIDED], np.uint64)
# What follows an elision: a vowel, h, a digit, or the first byte of a letter such as é or œ.
_AFTER_ELISION = np.isin(np.arange(256), list(b"aeiouyh0123456789\xc3\xc5"))


class Spans(NamedTuple):
    """Token i is data[starts[i]:stops[i]]. Text j has tokens offsets[j] to offsets[j + 1]."""

    data: Bytes
    starts: Ints
    stops: Ints
    opens: Bytes  # no n-gram reaches back from a SENTENCE, and no negation into a CLAUSE
    offsets: Ints


def find_tokens(data: Bytes, offsets: Ints, tokenizer: int) -> Spans:
    """The tokens of texts that are either folded (see `markup`) or plain ASCII."""
    lowered = lower_ascii(data)
    kinds = _unicode_kinds() if data.size and data.max() >= 128 else _ascii_kinds()
    return Spans(lowered, *_scan(lowered, offsets, kinds, _ELIDED, tokenizer))


@functools.cache
def _ascii_kinds() -> Bytes:
    kinds = np.full(128, OTHER, np.uint8)
    kinds[ord("a") : ord("z") + 1] = LETTER
    kinds[ord("0") : ord("9") + 1] = DIGIT
    kinds[list(b".!?")] = STOP
    kinds[list(b",;:()")] = PAUSE
    kinds[list(b" \t\r")] = BLANK
    kinds[ord("\n")] = NEWLINE
    return kinds


@functools.cache
def _unicode_kinds() -> Bytes:
    import regex

    kinds = np.full(0x110000, OTHER, np.uint8)
    for first, last in ((0, 0x40000), (0xE0000, 0xE1000)):  # the other planes are empty or private
        characters = np.arange(first, last, dtype="<u4").tobytes().decode("utf-32", "surrogatepass")
        for pattern, kind in _KINDS:
            for run in regex.finditer(f"(?V1){pattern}+", characters):
                kinds[first + run.start() : first + run.end()] = kind
    kinds[:128] = _ascii_kinds()
    return kinds


@kernel
def lower_ascii(data: Bytes) -> Bytes:
    """A lower-case copy, padded so that a kernel may read eight bytes from any position."""
    lowered = np.empty(data.size + _PADDING, np.uint8)
    for i in range(data.size):
        lowered[i] = data[i] + 32 * (np.uint8(data[i] - 65) < 26)
    lowered[data.size :] = 0
    return lowered


def needs_folding(data: Bytes, offsets: Ints, tokenizer: int) -> Bools:
    """Which texts may be more than plain ASCII: other scripts, markup, or a web address."""
    marks = _unusual(data)
    if tokenizer > 1:
        _mark_bbcode_and_emoticons(data, marks)
    return np.asarray(np.logical_or.reduceat(marks, offsets[:-1]))


@kernel
def _unusual(data: Bytes) -> Bools:
    """Without branches, so that both loops are vectorised."""
    marks, second, third = np.zeros(data.size + 1, np.bool_), data[1:], data[2:]
    for i in range(data.size):
        marks[i] = (data[i] >= 128) | (data[i] == 38) | (data[i] == 60)  # & <
    for i in range(third.size):
        scheme = (data[i] == 58) & (second[i] == 47)  # :/
        www = (np.uint8(data[i] | 32) == 119) & (np.uint8(second[i] | 32) == 119)
        marks[i] |= scheme | (www & (third[i] == 46))
    return marks


@kernel
def _mark_bbcode_and_emoticons(data: Bytes, marks: Bools) -> None:
    """Every pair of bytes that one may begin with, again without branches."""
    second = data[1:]
    for i in range(second.size):
        a, b, lower = data[i], second[i], np.uint8(second[i] | 32)
        eyes = (a == 58) | (a == 59) | (a == 61)  # : ; =
        sign = (np.uint8(b - 39) < 3) | (b == 45) | (b == 47)  # ' ( ) - /
        bar = (np.uint8(b - 91) < 4) | (b == 124)  # [ \ ] ^ |
        letter = (lower == 100) | (lower == 111) | (lower == 112)  # d o p
        marks[i] |= (eyes & (sign | bar | letter)) | (a == 91) | (a == 94)  # [ ^


@inlined
def _character(data: Bytes, at: int, end: int, kinds: Bytes) -> tuple[int, int]:
    """The kind of the character at `at`, and the position after it."""
    if at >= end:
        return OTHER, at
    lead = int(data[np.uint64(at)])
    if lead < 128:
        return int(kinds[lead]), at + 1
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0xFF >> (width + 1))
    for i in range(at + 1, at + width):
        point = (point << 6) | (int(data[i]) & 63)
    return int(kinds[point]), at + width


@kernel
def _word_end(data: Bytes, at: int, end: int, kinds: Bytes) -> int:
    while True:
        kind, after = _character(data, at, end, kinds)
        if kind > MARK and not (
            data[at] == 39 and _character(data, after, end, kinds)[0] <= DIGIT  # inner apostrophe
        ):
            return at
        at = after


@kernel
def _symbol_end(data: Bytes, at: int, end: int, kinds: Bytes, first: int) -> int:
    """A lone character keeps its marks; an emoji its skin tone, and what is joined to it."""
    while True:
        kind, after = _character(data, at, end, kinds)
        if first == FLAG:
            return after if kind == FLAG else at
        if kind == JOINER and first == EMOJI:
            kind, after = _character(data, after, end, kinds)
            if kind != EMOJI:
                return at
        elif kind != MARK and not (kind == TONE and first == EMOJI):
            return at
        at = after


@kernel
def _token_end(data: Bytes, at: int, end: int, kinds: Bytes, touching: bool) -> int:
    """The end of the token that begins at `at`, or `at` if none does."""
    kind, after = _character(data, at, end, kinds)
    if kind <= MARK:
        return _word_end(data, after, end, kinds)
    if kind <= FLAG:
        return _symbol_end(data, after, end, kinds, kind)
    if data[at] == 35 and not touching and _character(data, after, end, kinds)[0] == LETTER:
        return _word_end(data, after, end, kinds)  # a hashtag
    if data[at] == 60 and at + 5 <= end and (data[at : at + 5] == _URL).all():
        return at + 5
    return at


@kernel
def _elision_end(data: Bytes, at: int, apostrophe: int, end: int, elided: Hashes) -> int:
    """The end of a token such as `l'` that begins at `at`, or `at` if none does."""
    if apostrophe + 1 >= end or not _AFTER_ELISION[data[apostrophe + 1]]:
        return at
    word = np.uint64(0)
    for i in range(at, apostrophe):
        word = word << np.uint64(8) | np.uint64(data[i])
    return apostrophe + 1 if (elided == word).any() else at


@kernel
def _added_token_end(data: Bytes, at: int, run_end: int, end: int, elided: Hashes) -> int:
    """As `_token_end`, for the tokens that version 2 adds. ASCII letters run up to `run_end`."""
    if data[at] == 58 and at + 1 < end:
        mouth = data[at + 1]
        return at + 2 if mouth == 40 or mouth == 41 or mouth == 47 else at  # :( :) :/
    after = at + 2 if data[at] == 0xC3 else run_end  # the two bytes of ç
    return _elision_end(data, at, after, end, elided) if data[after] == 39 else at


@kernel
def _scan(
    data: Bytes, offsets: Ints, kinds: Bytes, elided: Hashes, tokenizer: int
) -> tuple[Ints, Ints, Bytes, Ints]:
    starts, stops = np.empty(data.size, np.uint32), np.empty(data.size, np.uint32)
    opens = np.empty(data.size, np.uint8)
    firsts = np.zeros(offsets.size, np.int64)
    count = 0
    for row in range(offsets.size - 1):
        at, end = offsets[row], offsets[row + 1]
        opening, newlines, last_stop = SENTENCE, 0, -1
        while at < end:
            stop = at + _ascii_run(data, np.uint64(at))
            spaced = data[np.uint64(stop)] == 32
            if not spaced or stop > end:  # anything but a short plain word and a space
                spaced, byte = False, data[np.uint64(stop)]
                added = tokenizer > 1 and (byte == 39 or byte == 58 or byte == 0xC3)  # ' : ç
                stop = _added_token_end(data, at, stop, end, elided) if added else at
                if stop == at:
                    stop = _token_end(data, at, end, kinds, at == last_stop)
            if stop > at:
                slot = np.uint64(count)
                starts[slot], stops[slot], opens[slot] = at, stop, opening
                count += 1
                opening, newlines, last_stop = 0, 0, stop
                at = stop + spaced
            else:
                kind, at = _character(data, at, end, kinds)
                newlines = newlines + 1 if kind == NEWLINE else newlines if kind == BLANK else 0
                opening |= SENTENCE * (kind == STOP or newlines > 1)
                opening |= CLAUSE * (kind in (PAUSE, NEWLINE))
        firsts[row + 1] = count
    return starts[:count], stops[:count], opens[:count], firsts


@inlined
def _ascii_run(data: Bytes, at: np.uint64) -> int:
    """How many of the next eight bytes are a-z or 0-9 before one is not, without a branch."""
    eight, each = np.uint64(0), np.uint64(0x0101010101010101)
    for i in range(8):
        eight |= np.uint64(data[at + np.uint64(i)]) << np.uint64(8 * i)
    low = eight & each * np.uint64(127)
    # Adding 128 − c sets a byte's top bit exactly if the byte is c or more.
    letters = (low + each * np.uint64(128 - 97)) & ~(low + each * np.uint64(128 - 123))
    digits = (low + each * np.uint64(128 - 48)) & ~(low + each * np.uint64(128 - 58))
    others = (~(letters | digits) | eight) & each * np.uint64(128)
    return int(np.int64(trailing_zeros(others)) >> 3)
