"""Plain, normalised text from what people paste into a review form."""

import html.entities
import re
import unicodedata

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


def plain(text: str) -> str:
    """Resolve HTML, normalise to NFKC and mark web addresses. Letter case is left as it is."""
    if "<" in text:
        text = _TAG.sub(_in_place_of_tag, text)
    if "&" in text:
        text = _ENTITY.sub(_in_place_of_entity, text)
    if not text.isascii():
        text = text.replace("´", "'")  # often typed for an apostrophe; NFKC would make it a space
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        text = text.replace("’", "'")
    if "://" in text or "ww." in text.lower():
        text = _ADDRESS.sub(URL, text)
    return text


def folded(text: str) -> str:
    """The text that tokens are cut from."""
    return plain(text).casefold()


def _in_place_of_tag(tag: re.Match[str]) -> str:
    return "\n\n" if tag["block"] else "\n" if tag["spacing"] else ""


def _in_place_of_entity(entity: re.Match[str]) -> str:
    name = entity[0][1:-1].rpartition(";")[2]  # `&amp;quot;` was escaped twice
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    return html.entities.html5.get(f"{name};", f"&{name};")
