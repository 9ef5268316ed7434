"""Replace e-mail addresses and long numbers in reviews with placeholders.

Saved models record only whether they mask, so a change to these rules changes their scores.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from reviewfit.arrays import Bools, Bytes, Ints, Strings
from reviewfit.compiled import inlined, kernel
from reviewfit.store import string_bytes

# Each placeholder is one token that is not an ordinary word. Braces, unlike other brackets, do not
# break an HTML tag, a BBCode tag or a web address that contains the placeholder.
EMAIL, NUMBER = "{emailaddress}", "{longnumber}"
_MIN_DIGITS = 7

# Scripts without spaces are left out, or a match would extend over the whole sentence.
_LETTER = r"\p{Latin}\p{Cyrillic}\p{Greek}"
_AT = r"[@＠]|&\#0*64;|&\#[xX]0*40;|%40"
_NAME = rf"[{_LETTER}\d_+'-]"
_DOMAIN = rf"(?:[{_LETTER}\d-]++[.．])+ [{_LETTER}]{{2,}}+"
_PROVIDER = r"(?i:g(?:oogle)?mail|hotmail|outlook|yahoo|icloud|aol|gmx|protonmail)"
# A space beside the at sign or a faulty domain is allowed only if an address is very likely.
_EMAIL = regex.compile(
    rf"""[{_LETTER}\d] (?:\.?{_NAME}){{0,63}}+ (?:
      (?:{_AT}) (?: {_DOMAIN} | [{_LETTER}\d-]++,(?:com|net|org)(?![A-Za-z]) )
    | [ ]?(?:@[ ]|{_AT}) {_PROVIDER} (?:[.,][A-Za-z]{{2,3}})* (?![A-Za-z])
    | (?=[ ]?@) (?<=\w[._]\w{{1,63}}) [ ]?(?:@[ ]|{_AT}) {_DOMAIN} )""",
    regex.VERBOSE,
)
_SPACE = r"(?:[ \u00a0\u2009\u202f\u3000]|&nbsp;)"
_DASH = r"[-\u2010-\u2015\u2212－]"
# The separators allowed between two digits of one number, as in `+49 (0)30 / 123-45.67`.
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
      \d (?:{_GAP}\d){{{_MIN_DIGITS - 1},}}+ [A-Za-z\d]*+ )""",
    regex.VERBOSE,
)
# Fast checks that let most texts skip the two patterns above.
_MAY_CONTAIN_EMAIL = re.compile(_AT).search
_MAY_CONTAIN_NUMBER = regex.compile(rf"\d(?:\D{{0,24}}+\d){{{_MIN_DIGITS - 1}}}").search
_PLAIN_NUMBER = rf"^[A-Za-z]*[0-9]( ?[0-9]){{{_MIN_DIGITS - 1},}} ?$"
_SPACE_BYTE, _AT_BYTE = b" @"
_IS_LETTER = np.array([bytes([byte]).isalpha() for byte in range(256)])

# A span of text can only need masking if the weights of its bytes add up to _MIN_DIGITS or more.
_WEIGHTS = np.zeros(256, np.uint8)
_WEIGHTS[list(b"0123456789\xd9\xdb\xdf\xe0\xe1\xea\xf0")] = 1  # the first bytes of all digits
_WEIGHTS[list(b"@\xef")] = _MIN_DIGITS  # the full-width at sign and digits begin with 0xEF
_WEIGHTS[list(b"&%")] = _MIN_DIGITS - 2  # with the two digits of `&#64;` or `%40`


def mask_text(text: str) -> str:
    """Return the text with a placeholder for each e-mail address and each long number."""
    if _MAY_CONTAIN_EMAIL(text):
        text = _EMAIL.sub(EMAIL, text)
    return str(_NUMBER.sub(NUMBER, text)) if _MAY_CONTAIN_NUMBER(text) else text


def mask_texts(texts: Strings, counted: Bools | None = None) -> Strings:
    """Return `mask_text` of each text, applying it only to the few spans that may need it.

    `counted` marks texts of the form `term:count term:count`.
    """
    if counted is not None and counted.any():  # tabs keep a count apart from the next term
        tabbed = mask_texts(pc.if_else(counted, pc.replace_substring(texts, " ", "\t"), texts))
        return pc.if_else(counted, pc.replace_substring(tabbed, "\t", " "), tabbed)
    data, offsets = string_bytes(texts)
    spans = _find_spans(data, offsets, _WEIGHTS)
    if not spans.size:
        return texts
    edges = np.r_[0, spans.ravel(), data.size]  # so that every second piece is a span
    pieces = _string_array(edges, data)
    is_span = np.arange(len(pieces)) % 2 == 1
    pieces = pc.replace_with_mask(pieces, is_span, _mask_spans(pieces.filter(is_span)))
    new_data, new_edges = string_bytes(pieces)
    growth = (new_edges - edges)[::2]  # at the start, and at the end of each span
    return _string_array(offsets + growth[np.searchsorted(spans[:, 1], offsets, "right")], new_data)


def _string_array(offsets: Ints, data: Bytes) -> Strings:
    return pa.LargeStringArray.from_buffers(offsets.size - 1, *map(pa.py_buffer, (offsets, data)))


def _mask_spans(spans: Strings) -> Strings:
    """Return `mask_text` of each span. Spans that are one plain number skip the slow patterns."""
    is_other = pc.invert(pc.match_substring_regex(spans, _PLAIN_NUMBER))
    others = pa.array(map(mask_text, spans.filter(is_other).to_pylist()), spans.type)
    numbers = pc.if_else(pc.ends_with(spans, " "), f"{NUMBER} ", NUMBER).cast(spans.type)
    return pc.replace_with_mask(numbers, is_other, others)


@kernel
def _find_spans(data: Bytes, offsets: Ints, weights: Bytes) -> Ints:
    """Return the start and stop of each span that may need masking.

    A span ends with its text, or at a space before a letter, unless an at sign precedes the space.
    No match crosses such a space.
    """
    edges: list[int] = []
    for row in range(offsets.size - 1):
        text, stop = data[offsets[row] : offsets[row + 1]], 0
        for at, byte in enumerate(text):
            if weights[byte] and at >= stop:
                start, stop, weight = at, at + 1, np.int64(weights[byte])
                while stop < text.size and not _begins_span(text, stop):
                    stop, weight = stop + 1, weight + weights[text[stop]]
                if weight >= _MIN_DIGITS:
                    while start and not _begins_span(text, start):
                        start -= 1
                    edges.extend((offsets[row] + start, offsets[row] + stop))
    return np.array(edges, np.int64).reshape(-1, 2)


@inlined
def _begins_span(data: Bytes, at: int) -> bool:
    return bool(data[at - 1] == _SPACE_BYTE and _IS_LETTER[data[at]] and data[at - 2] != _AT_BYTE)
