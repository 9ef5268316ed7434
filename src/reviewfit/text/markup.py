"""Plain, normalised text from what people paste into a review form."""

import html.entities
import re
import unicodedata

from reviewfit.config.choices import NEWEST_TOKENIZER
from reviewfit.text.emoticons import respelled

URL = "<url>"

_BLOCKS = "p|div|li|ul|ol|h[1-6]|hr|tr|table|tbody|thead|blockquote|pre|body|html|center|dl|dd|dt"
_INLINE = "a|b|i|u|s|em|strong|span|font|sub|sup|small|big|code|strike|del|ins|mark|cite|abbr|tt|q"
_SPACING = "br|td|th|img|input|iframe|video|source|meta|link|script|style|o:p"
_ATTRIBUTE = r"""\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+)"""
# Only real tags, whose first attribute has a value, so that `<a great read>` stays text.
_TAG = re.compile(
    rf"""</?(?:(?P<block>{_BLOCKS})|(?P<spacing>{_SPACING})|{_INLINE})
    (?:{_ATTRIBUTE}(?:{_ATTRIBUTE}|\s+[\w-]+)*+)?\s*/?>|<!--[^<>]*-->""",
    re.IGNORECASE | re.VERBOSE,
)
# `html.unescape` alone would also read the `&not` of `this&nothing`.
_ENTITY = re.compile(r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_ADDRESS = re.compile(
    r"(?<![a-z0-9])(?:(?:https?|ftp)://|www\.)[a-z0-9](?:[!#-;=?-~]*[a-z0-9/=_#%~-])?",
    re.IGNORECASE | re.ASCII,
)
_INVISIBLE = re.compile("[\u00ad\ufe0e\ufe0f]")  # soft hyphen, and emoji presentation selectors
_TATWEEL, _NON_JOINER = "\u0640", "\u200c"
_ARABIC_VOWELS = "\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed"
# What the same word is written with and without.
_OPTIONAL = re.compile(
    rf"""[{_TATWEEL}{_ARABIC_VOWELS}{_NON_JOINER}\u200d\u0307]
    (?<![^\u0600-\u0dff]\u200d)  # a joiner only in Arabic and Indic scripts: emoji need theirs
    (?<![^i]\u0307)  # a dot only where it is left from lowering İ""",
    re.VERBOSE,
)

_BBCODE = re.compile(
    r"\[(?P<closing>/)?(?P<name>[a-z][a-z0-9]*|\*)(?P<value>(?: [a-z_]+)?=[^\[\]\n]*)?\]",
    re.IGNORECASE | re.ASCII,
)
# Any other name is a tag only in a text that closes it, so that `[sic]` and `[left]` stay.
_BB_ALONE = {"b", "i", "u", "s", "*", "br", "hr", "img", "quote", "spoiler", "spoilers", "url"}
_BB_WITH_VALUE = {"color", "colour", "font", "size", "list", "align", "email"}
_BB_INLINE = {"b", "i", "u", "s", "color", "colour", "font", "size", "strike", "sub", "sup"}
_BB_BLOCKS = {
    "*",
    "quote",
    "list",
    "olist",
    "center",
    "code",
    "hr",
    "h1",
    "h2",
    "h3",
    "li",
    "p",
    "tr",
}


def plain(text: str, tokenizer: int = NEWEST_TOKENIZER) -> str:
    """Resolve markup, normalise to NFKC and mark web addresses. Letter case is left as it is."""
    if "<" in text:
        text = _TAG.sub(_in_place_of_tag, text)
    if "&" in text:
        text = _ENTITY.sub(_in_place_of_entity, text)
    if not text.isascii():
        text = text.replace("´", "'")  # often typed for an apostrophe; NFKC would make it a space
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        text = text.replace("’", "'")
        if tokenizer > 1:
            text = _OPTIONAL.sub("", text)
    if tokenizer > 1 and "[" in text:
        text = _without_bbcode(text)
    if "://" in text or "ww." in text.lower():
        text = _ADDRESS.sub(URL, text)
    return text


def folded(text: str, tokenizer: int = NEWEST_TOKENIZER) -> str:
    """The text that tokens are cut from."""
    text = plain(text, tokenizer)
    return fold_case(respelled(text) if tokenizer > 1 else text, tokenizer)


def fold_case(text: str, tokenizer: int) -> str:
    """Unicode alone folds the Turkish İ to an i with a second dot."""
    return (text.replace("İ", "i") if tokenizer > 1 else text).casefold()


def _without_bbcode(text: str) -> str:
    closed = {tag["name"].lower() for tag in _BBCODE.finditer(text) if tag["closing"]}

    def in_place_of(tag: re.Match[str]) -> str:
        name = tag["name"].lower()
        if name in closed or name in _BB_ALONE or (tag["value"] and name in _BB_WITH_VALUE):
            return "\n\n" if name in _BB_BLOCKS else "" if name in _BB_INLINE else " "
        return tag[0]

    return _BBCODE.sub(in_place_of, text)


def _in_place_of_tag(tag: re.Match[str]) -> str:
    return "\n\n" if tag["block"] else "\n" if tag["spacing"] else ""


def _in_place_of_entity(entity: re.Match[str]) -> str:
    name = entity[0][1:-1].rpartition(";")[2]  # `&amp;quot;` was escaped twice
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    return html.entities.html5.get(f"{name};", f"&{name};")
