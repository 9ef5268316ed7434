"""Replacing e-mail addresses and long numbers in reviews with placeholders.

Saved models record only whether they mask, so a change to these rules changes their scores.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from reviewfit.arrays import Bools, Bytes, Ints
from reviewfit.compiled import kernel
from reviewfit.store import string_bytes

# Each is one token that is not an ordinary word. Braces, unlike other brackets, do not break an
# HTML tag, a BBCode tag or a web address that holds the number.
EMAIL, NUMBER = "{emailaddress}", "{longnumber}"
_FEWEST_DIGITS = 7

# Scripts without spaces are left out, or an address would take the whole sentence with it.
_LETTER = r"\p{Latin}\p{Cyrillic}\p{Greek}"
_AT = r"[@＠]|&\#0*64;|&\#[xX]0*40;|%40"
_NAME = rf"[{_LETTER}\d_+'-]"
_DOMAIN = rf"(?:[{_LETTER}\d-]++[.．])+ [{_LETTER}]{{2,}}+"
_PROVIDER = r"(?i:g(?:oogle)?mail|hotmail|outlook|yahoo|icloud|aol|gmx|protonmail)"
# A space beside the at sign or a faulty domain is allowed where little else could be meant.
_EMAIL = regex.compile(
    rf"""[{_LETTER}\d] (?:\.?{_NAME}){{0,63}}+ (?:
      (?:{_AT}) (?: {_DOMAIN} | [{_LETTER}\d-]++,(?:com|net|org)(?![A-Za-z]) )
    | [ ]?(?:@[ ]|{_AT}) {_PROVIDER} (?:[.,][A-Za-z]{{2,3}})* (?![A-Za-z])
    | (?<=\w[._]\w+) [ ]?(?:@[ ]|{_AT}) {_DOMAIN} )""",
    regex.VERBOSE,
)
_SPACE = r"(?:[ \u00a0\u2009\u202f\u3000]|&nbsp;)"
_DASH = r"[-\u2010-\u2015\u2212－]"
# What may stand between two digits of one number, as in `+49 (0)30 / 123-45.67`.
_GAP = rf"(?:[.．_]|[)）]?{_SPACE}{{0,2}}(?:{_DASH}|/)?{_SPACE}?[(（]?)"
_DAY, _YEAR, _PRICE = r"(?:[0-2]?\d|3[01])", r"(?:19|20)\d\d", r"\d{1,5}(?:\.\d\d)?"
_TO = rf"[ ]?{_DASH}[ ]?"
_DATE = rf"{_DAY}[./]{_DAY}(?:[./](?:{_YEAR}|\d\d))?"
# Dates, prices and ratings can have as many digits, but identify nobody.
_HARMLESS = rf"""
    (?: {_YEAR}[-./]{_DAY}[-./]{_DAY} | {_DAY}-{_DAY}-(?:{_YEAR}|\d\d) | {_YEAR}(?:{_TO}|/){_YEAR}
      | {_DATE}(?:{_TO}{_DATE})?(?:[ ]{_YEAR})? | {_DAY}{_TO}{_DAY}[ ]{_YEAR}
      | (?<=\p{{Sc}}){_PRICE}(?:{_TO}{_PRICE})? | \d{{1,4}}\.\d\d{_TO}\d{{1,4}}\.\d\d
    ) (?![-./]?\d|[A-Za-z\d]*\d{{7}}|[ ]\d+[ ]\d|[ ]\d{{4,6}}(?!\d))"""
_NUMBER = regex.compile(
    rf"""(?<![A-Za-z\d]) (?: {_HARMLESS} (*SKIP)(*FAIL)
    | \+? (?:\((?=\+?\d{{1,5}}\))\+?)? [A-Za-z\d]*?
      \d (?:{_GAP}\d){{{_FEWEST_DIGITS - 1},}}+ [A-Za-z\d]*+ )""",
    regex.VERBOSE,
)
# Quick tests that spare most texts the two patterns above.
_MAY_HOLD_EMAIL = re.compile(_AT).search
_MAY_HOLD_NUMBER = regex.compile(rf"\d(?:\D{{0,24}}+\d){{{_FEWEST_DIGITS - 1}}}").search
_PLAIN_NUMBER = rf"^[A-Za-z]*[0-9]( ?[0-9]){{{_FEWEST_DIGITS - 1},}} ?$"
_SPACE_BYTE, _AT_BYTE = b" @"

# How much each byte adds to the suspicion that a stretch of text holds something to mask.
_WEIGHTS = np.zeros(256, np.uint8)
_WEIGHTS[list(b"0123456789\xd9\xdb\xdf\xe0\xe1\xea\xf0")] = 1  # the first bytes of all digits
_WEIGHTS[list(b"@\xef")] = _FEWEST_DIGITS  # the full-width at sign and digits begin with 0xEF
_WEIGHTS[list(b"&%")] = _FEWEST_DIGITS - 2  # with the two digits of `&#64;` or `%40`


def mask_text(text: str) -> str:
    """Return the text with a placeholder for each e-mail address and each long number."""
    if _MAY_HOLD_EMAIL(text):
        text = _EMAIL.sub(EMAIL, text)
    return str(_NUMBER.sub(NUMBER, text)) if _MAY_HOLD_NUMBER(text) else text


def mask_texts(texts: pa.LargeStringArray, counted: Bools | None = None) -> pa.LargeStringArray:
    """Return `mask_text` of each text, applying it only to the few stretches that may need it.

    `counted` marks texts of the form `term:count term:count`.
    """
    if counted is not None and counted.any():  # tabs keep a count apart from the next term
        apart = mask_texts(pc.if_else(counted, pc.replace_substring(texts, " ", "\t"), texts))
        return pc.if_else(counted, pc.replace_substring(apart, "\t", " "), apart)
    data, offsets = string_bytes(texts)
    stretches = np.empty((data.size // 256, 2), np.int64)  # enough for ordinary text
    if (count := _find_stretches(data, offsets, _WEIGHTS, stretches)) > len(stretches):
        _find_stretches(data, offsets, _WEIGHTS, stretches := np.empty((count, 2), np.int64))
    if not (stretches := stretches[:count]).size:
        return texts
    edges = np.r_[0, stretches.ravel(), data.size]  # so that every second piece is a stretch
    pieces = _strings(edges, data)
    is_stretch = np.arange(len(pieces)) % 2 == 1
    pieces = pc.replace_with_mask(pieces, is_stretch, _masked(pieces.filter(is_stretch)))
    new_data, new_edges = string_bytes(pieces)
    growth = (new_edges - edges)[::2]  # at the start, and at the end of each stretch
    return _strings(offsets + growth[np.searchsorted(stretches[:, 1], offsets, "right")], new_data)


def _strings(offsets: Ints, data: Bytes) -> pa.LargeStringArray:
    return pa.LargeStringArray.from_buffers(offsets.size - 1, *map(pa.py_buffer, (offsets, data)))


def _masked(stretches: pa.LargeStringArray) -> pa.LargeStringArray:
    """Return `mask_text` of each. Those that are one plain number are replaced all at once."""
    is_other = pc.invert(pc.match_substring_regex(stretches, _PLAIN_NUMBER))
    others = pa.array(map(mask_text, stretches.filter(is_other).to_pylist()), stretches.type)
    numbers = pc.if_else(pc.ends_with(stretches, " "), f"{NUMBER} ", NUMBER).cast(stretches.type)
    return pc.replace_with_mask(numbers, is_other, others)


@kernel
def _find_stretches(data: Bytes, offsets: Ints, weights: Bytes, stretches: Ints) -> int:
    """Count the stretches whose bytes weigh as much as seven digits, and record those that fit.

    A stretch ends with its text, or after a space that a letter follows and no at sign precedes.
    No match crosses such a space.
    """
    count = 0
    one = np.uint64(1)
    for row in range(offsets.size - 1):
        at, end = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        start, weight, previous, after_gap = at, 0, np.uint8(0), False
        while at < end:
            byte = data[at]
            begins = after_gap & (np.uint8((byte | 32) - 97) < 26)
            if (weight >= _FEWEST_DIGITS) & begins:
                if count < len(stretches):
                    stretches[count, 0], stretches[count, 1] = start, at
                count += 1
            start = at if begins else start
            weight = (0 if begins else weight) + weights[byte]
            after_gap = (byte == _SPACE_BYTE) & (previous != _AT_BYTE)
            previous, at = byte, at + one
        if weight >= _FEWEST_DIGITS:
            if count < len(stretches):
                stretches[count, 0], stretches[count, 1] = start, end
            count += 1
    return count
