"""Find where tokens begin and end in UTF-8 text."""

import functools
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numba.cpython.unsafe.numbers import trailing_zeros

from reviewfit.arrays import Bools, Bytes, Hashes, Ints, Strings
from reviewfit.compiled import inlined, kernel
from reviewfit.store import string_bytes
from reviewfit.text.dictionary import load_bytes

# Kinds of character. The first three make up words. An UNSPACED character, such as a Chinese one,
# is a token by itself. A STOP ends a sentence, and a PAUSE ends a clause.
LETTER, DIGIT, MARK, UNSPACED, EMOJI, TONE, FLAG = range(7)
JOINER, STOP, PAUSE, NEWLINE, BLANK, OTHER = range(7, 13)
# Flags for a token that starts a clause or a sentence.
CLAUSE, SENTENCE = 1, 2

UNSPACED_SCRIPTS = (
    r"ー\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{Yi}"
    r"\p{Tai_Le}\p{New_Tai_Lue}\p{Tai_Tham}"
)
_KINDS = [  # a later line overrides an earlier one
    (r"\p{L}", LETTER),
    (r"\p{N}", DIGIT),
    (rf"[[\p{{L}}\p{{Nl}}]&&[{UNSPACED_SCRIPTS}]]", UNSPACED),
    (r"\p{M}", MARK),
    (r"[\p{Extended_Pictographic}★☆]", EMOJI),
    (r"[\p{Emoji_Modifier}\U000e0020-\U000e007f]", TONE),
    (r"\p{Regional_Indicator}", FLAG),
    ("\u200d", JOINER),
    ("[。।॥؟۔\u2029]", STOP),
    ("[、،؛–—]", PAUSE),
]
_ASCII_KINDS = np.full(128, OTHER, np.uint8)
_ASCII_KINDS[ord("a") : ord("z") + 1] = LETTER
_ASCII_KINDS[ord("0") : ord("9") + 1] = DIGIT
_ASCII_KINDS[list(b".!?")] = STOP
_ASCII_KINDS[list(b",;:()")] = PAUSE
_ASCII_KINDS[list(b" \t\r")] = BLANK
_ASCII_KINDS[ord("\n")] = NEWLINE

_PADDING = np.zeros(16, np.uint8)  # so that kernels can read eight bytes from any position
_URL = np.frombuffer(b"<url>", np.uint8)

# French, Italian and Catalan words whose last vowel becomes an apostrophe. The list is explicit
# because other words have an apostrophe inside them: `ma'am`, `İstanbul'a`, `aujourd'hui`. It is
# part of tokenizer 2, so changing it needs a new version. No word may be over eight bytes long.
_ELIDED_WORDS = """c ç d j l m n s t v qu jusqu lorsqu puisqu quoiqu
    all coll dall dell nell sull agl dagl degl negl sugl gl gliel
    un alcun ciascun nessun qualcun quest quell tutt null nient qualch qualcos altr
    anch neanch ch com cos dov quand quant qual senz sott contr dev
    bell brav brutt buon grand mezz ottim pessim pover sant prim second terz quart ultim
    vent trent quarant cinquant sessant settant ottant novant cent"""
ELIDED = frozenset(_ELIDED_WORDS.split())
_ELIDED_KEYS = np.array([int.from_bytes(word.encode()) for word in ELIDED], np.uint64)
# An elision is followed by a vowel, h, a digit, or the first byte of a letter such as é or œ.
_AFTER_ELISION = np.isin(np.arange(256), list(b"aeiouyh0123456789\xc3\xc5"))


class Spans(NamedTuple):
    """The positions of tokens. Token i is data[starts[i]:stops[i]]."""

    data: Bytes
    starts: Ints
    stops: Ints
    flags: Bytes  # n-grams do not cross the start of a SENTENCE, nor negations that of a CLAUSE
    offsets: Ints  # the first token of each text


def find_tokens(texts: Strings, tokenizer: int) -> Spans:
    """Return the token positions of texts that are plain ASCII or were folded by `markup`."""
    lowered, offsets = string_bytes(pc.ascii_lower(texts))
    data = np.append(lowered, _PADDING)
    kinds = _unicode_kinds() if data.max() >= 128 else _ASCII_KINDS
    return Spans(data, *_scan(data, offsets, kinds, _ELIDED_KEYS, tokenizer))


@functools.cache
def _unicode_kinds() -> Bytes:
    import regex

    kinds = np.full(0x110000, OTHER, np.uint8)
    for first, last in ((0, 0x40000), (0xE0000, 0xE1000)):  # the other planes are empty or private
        characters = np.arange(first, last, dtype="<u4").tobytes().decode("utf-32", "surrogatepass")
        for pattern, kind in _KINDS:
            for run in regex.finditer(f"(?V1){pattern}+", characters):
                kinds[first + run.start() : first + run.end()] = kind
    kinds[:128] = _ASCII_KINDS
    return kinds


def needs_folding(data: Bytes, offsets: Ints) -> Bools:
    """Mark the texts that may contain non-ASCII characters, markup, emoticons or web addresses."""
    return np.asarray(np.logical_or.reduceat(_mark_non_plain(data), offsets[:-1]))


@kernel
def _mark_non_plain(data: Bytes) -> Bools:
    """Mark each byte that may need folding. The loops have no branches, so they vectorise."""
    marks, second, third = np.zeros(data.size + 1, np.bool_), data[1:], data[2:]
    for i in range(data.size):
        marks[i] = (data[i] >= 128) | (data[i] == 38) | (data[i] == 60)  # & <
    for i in range(second.size):
        a, b, lower = data[i], second[i], np.uint8(second[i] | 32)
        eyes = (a == 58) | (a == 59) | (a == 61)  # : ; =
        sign = (np.uint8(b - 39) < 3) | (b == 45) | (b == 47)  # ' ( ) - /
        bar = (np.uint8(b - 91) < 4) | (b == 124)  # [ \ ] ^ |
        letter = (lower == 100) | (lower == 111) | (lower == 112)  # d o p
        marks[i] |= (eyes & (sign | bar | letter)) | (a == 91) | (a == 94)  # [ ^
    for i in range(third.size):
        www = (np.uint8(data[i] | 32) == 119) & (np.uint8(second[i] | 32) == 119)
        marks[i] |= www & (third[i] == 46)
    return marks


@inlined
def _read_character(data: Bytes, at: int, end: int, kinds: Bytes) -> tuple[int, int]:
    """Return the kind of the character at `at`, and the position after it."""
    if at >= end:
        return OTHER, at
    lead = int(data[np.uint64(at)])
    if lead < 128:
        return int(kinds[lead]), at + 1
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code_point = lead & (0xFF >> (width + 1))
    for i in range(at + 1, at + width):
        code_point = (code_point << 6) | (int(data[i]) & 63)
    return int(kinds[code_point]), at + width


@kernel
def _word_end(data: Bytes, at: int, end: int, kinds: Bytes) -> int:
    """Return the end of a word. An apostrophe (39) before a letter or digit is part of the word."""
    while True:
        kind, after = _read_character(data, at, end, kinds)
        if kind > MARK and (data[at] != 39 or _read_character(data, after, end, kinds)[0] > DIGIT):
            return at
        at = after


@kernel
def _symbol_end(data: Bytes, at: int, end: int, kinds: Bytes, first_kind: int) -> int:
    """Return the end of a flag, emoji or unspaced character, with its marks and joined emoji."""
    while True:
        kind, after = _read_character(data, at, end, kinds)
        if first_kind == FLAG:
            return after if kind == FLAG else at
        if kind == JOINER and first_kind == EMOJI:
            kind, after = _read_character(data, after, end, kinds)
            if kind != EMOJI:
                return at
        elif kind != MARK and not (kind == TONE and first_kind == EMOJI):
            return at
        at = after


@kernel
def _token_end(data: Bytes, at: int, end: int, kinds: Bytes, after_token: bool) -> int:
    """Return the end of the token that begins at `at`, or `at` if none does."""
    kind, after = _read_character(data, at, end, kinds)
    if kind <= MARK:
        return _word_end(data, after, end, kinds)
    if kind <= FLAG:
        return _symbol_end(data, after, end, kinds, kind)
    if data[at] == 35 and not after_token and _read_character(data, after, end, kinds)[0] == LETTER:
        return _word_end(data, after, end, kinds)  # a hashtag
    if data[at] == 60 and at + 5 <= end and (data[at : at + 5] == _URL).all():
        return at + 5
    return at


@kernel
def _elision_end(data: Bytes, at: int, apostrophe: int, end: int, elided: Hashes) -> int:
    """Return the end of an elided word such as `l'` that begins at `at`, or `at` if none does."""
    if apostrophe + 1 >= end or not _AFTER_ELISION[data[apostrophe + 1]]:
        return at
    word = np.uint64(0)
    for i in range(at, apostrophe):
        word = word << np.uint64(8) | np.uint64(data[i])
    return apostrophe + 1 if (elided == word).any() else at


@kernel
def _version_2_token_end(data: Bytes, at: int, run_end: int, end: int, elided: Hashes) -> int:
    """Return the end of an emoticon or elided word, or `at`. ASCII letters end at `run_end`."""
    if data[at] == 58 and at + 1 < end:
        mouth = data[at + 1]
        return at + 2 if mouth == 40 or mouth == 41 or mouth == 47 else at  # :( :) :/
    after = at + 2 if data[at] == 0xC3 else run_end  # the two bytes of ç
    return _elision_end(data, at, after, end, elided) if data[after] == 39 else at


@kernel
def _scan(
    data: Bytes, offsets: Ints, kinds: Bytes, elided: Hashes, tokenizer: int
) -> tuple[Ints, Ints, Bytes, Ints]:
    """Return the `starts`, `stops`, `flags` and `offsets` of `Spans`."""
    starts, stops = np.empty(data.size, np.uint32), np.empty(data.size, np.uint32)
    flags = np.empty(data.size, np.uint8)
    token_offsets = np.zeros(offsets.size, np.int64)
    count = 0
    for row in range(offsets.size - 1):
        at, end = offsets[row], offsets[row + 1]
        next_flags, newlines, last_stop = SENTENCE, 0, -1
        while at < end:
            stop = at + _alphanumeric_run(data, np.uint64(at))
            has_space = data[np.uint64(stop)] == 32
            if not has_space or stop > end:  # the slow path: not a short word and a space
                has_space, byte = False, data[np.uint64(stop)]
                is_special = tokenizer > 1 and (byte == 39 or byte == 58 or byte == 0xC3)  # ' : ç
                stop = _version_2_token_end(data, at, stop, end, elided) if is_special else at
                if stop == at:
                    stop = _token_end(data, at, end, kinds, at == last_stop)
            if stop > at:
                slot = np.uint64(count)
                starts[slot], stops[slot], flags[slot] = at, stop, next_flags
                count += 1
                next_flags, newlines, last_stop = 0, 0, stop
                at = stop + has_space
            else:
                kind, at = _read_character(data, at, end, kinds)
                newlines = newlines + 1 if kind == NEWLINE else newlines if kind == BLANK else 0
                next_flags |= SENTENCE * (kind == STOP or newlines > 1)
                next_flags |= CLAUSE * (kind in (PAUSE, NEWLINE))
        token_offsets[row + 1] = count
    return starts[:count], stops[:count], flags[:count], token_offsets


@inlined
def _alphanumeric_run(data: Bytes, at: np.uint64) -> int:
    """Return the length, up to eight, of the run of a-z and 0-9 at `at`, without a branch."""
    eight, ones = load_bytes(data, at, np.uint64(8)), np.uint64(0x0101010101010101)
    low = eight & ones * np.uint64(127)
    # Adding 128 − c sets a byte's top bit exactly if the byte is c or more.
    letters = (low + ones * np.uint64(128 - 97)) & ~(low + ones * np.uint64(128 - 123))
    digits = (low + ones * np.uint64(128 - 48)) & ~(low + ones * np.uint64(128 - 58))
    others = (~(letters | digits) | eight) & ones * np.uint64(128)
    return int(np.int64(trailing_zeros(others)) >> 3)
