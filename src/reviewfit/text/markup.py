"""Normalise the text of reviews: HTML, BBCode, Unicode forms, web addresses and emoticons."""

import html.entities
import re
import unicodedata

from reviewfit.config.choices import NEWEST_TOKENIZER

URL = "<url>"

_BLOCKS = "p|div|li|ul|ol|h[1-6]|hr|tr|table|tbody|thead|blockquote|pre|body|html|center|dl|dd|dt"
_INLINE = "a|b|i|u|s|em|strong|span|font|sub|sup|small|big|code|strike|del|ins|mark|cite|abbr|tt|q"
_SPACING = "br|td|th|img|input|iframe|video|source|meta|link|script|style|o:p"
_ATTRIBUTE = r"""\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+)"""
# A tag's first attribute must have a value, so that `<a great read>` stays text.
_TAG = re.compile(
    rf"""</?(?:(?P<block>{_BLOCKS})|(?P<spacing>{_SPACING})|{_INLINE})
    (?:{_ATTRIBUTE}(?:{_ATTRIBUTE}|\s+[\w-]+)*+)?\s*/?>|<!--[^<>]*-->""",
    re.IGNORECASE | re.VERBOSE,
)
_TAG_SPACING = {"block": "\n\n", "spacing": "\n", None: ""}  # by the group of _TAG that matched
# `html.unescape` alone would also decode the `&not` in `this&nothing`.
_ENTITY = re.compile(r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
_WEB_ADDRESS = re.compile(
    r"(?<![a-z0-9])(?:(?:https?|ftp)://|www\.)[a-z0-9](?:[!#-;=?-~]*[a-z0-9/=_#%~-])?",
    re.IGNORECASE | re.ASCII,
)
_INVISIBLE = re.compile("[\u00ad\ufe0e\ufe0f]")  # soft hyphen, and emoji presentation selectors
_TATWEEL, _NON_JOINER = "\u0640", "\u200c"
_ARABIC_VOWELS = "\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed"
# Characters that some writers of a word include and others leave out.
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
# Other names count as tags only if the text also closes them, so that `[sic]` and `[left]` stay.
_BB_ALWAYS = {"b", "i", "u", "s", "*", "br", "hr", "img", "quote", "spoiler", "spoilers", "url"}
_BB_WITH_VALUE = {"color", "colour", "font", "size", "list", "align", "email"}
_BB_INLINE = {"b", "i", "u", "s", "color", "colour", "font", "size", "strike", "sub", "sup"}
_BB_BLOCKS = {"*", "quote", "list", "olist", "center", "code", "hr", "li", "p", "tr"}
_BB_BLOCKS |= {"h1", "h2", "h3"}

_FILLER = "\0"  # pads a shortened emoticon, so that no position in the text changes
_SPELLINGS = {"happy": ":)", "sad": ":(", "unsure": ":/"}
# The pattern starts with one character class (the eyes), which `re` can search for quickly.
_EMOTICON = re.compile(
    r"""[:;=^] (?:
      (?P<happy>  (?<=\^) [_.-]{0,9} \^+
                | (?<!\^) ['^o-]? \)+
                | (?<!\^) -? (?:D+|[Pp]|(?<!\w.)d) (?![\w'/&+=-]|\.\w)  # not `note:Dull` or `we;d`
                | (?<!\^) (?<!\w.) -? \]+ )
    | (?P<sad>    (?<!\^) '? [o-]? \(+ (?![\w("'$#€£])                  # not `pros:(1)`
                | (?<=[:=]) (?<!\w.) -? \[+ (?![^\s.,!?)]) )
    | (?P<unsure> (?<=[:=]) (?:-|(?<!\w.)) [/\\|] (?![^\s.,!?)]) )      # not `C:\` or `ftp://`
    | (?<=:) [)(/]
    )""",
    re.VERBOSE,
)
_MAX_BRACKET_DISTANCE = 200  # between an opening and a closing bracket
_OPEN_BRACKET = re.compile(r"(?<![:;=-])\([^()]*\w\Z")
_CLOSING_BRACKET = re.compile(rf"[^()]{{0,{_MAX_BRACKET_DISTANCE}}}(?<![:;=-])\)")
_GRADE = re.compile(r"\b(?:grade|rating|score|overall|plan|type|vitamin|\w)\Z", re.IGNORECASE)
_FILLER_RUN = re.compile(rf"(?:(?<=:[)(/]){_FILLER}+)?")


def plain(text: str, tokenizer: int = NEWEST_TOKENIZER) -> str:
    """Resolve markup, normalise to NFKC and replace web addresses. Keep the letter case."""
    if "<" in text:
        text = _TAG.sub(lambda tag: _TAG_SPACING[tag.lastgroup], text)
    if "&" in text:
        text = _ENTITY.sub(_replace_entity, text)
    if not text.isascii():
        text = text.replace("´", "'")  # often typed for an apostrophe; NFKC would make it a space
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
        text = text.replace("’", "'")
        if tokenizer > 1:
            text = _OPTIONAL.sub("", text)
    if tokenizer > 1 and "[" in text:
        text = _remove_bbcode(text)
    if "://" in text or "ww." in text.lower():
        text = _WEB_ADDRESS.sub(URL, text)
    return text


def folded(text: str, tokenizer: int = NEWEST_TOKENIZER) -> str:
    """Return the text as it is tokenised: plain, case-folded, and with standard emoticons."""
    text = plain(text, tokenizer)
    if tokenizer > 1:
        text = _EMOTICON.sub(_replace_emoticon, text)
    return fold_case(text, tokenizer)


def fold_case(text: str, tokenizer: int) -> str:
    """Fold the case. From tokenizer 2 on, the Turkish İ becomes i without an extra dot."""
    return (text.replace("İ", "i") if tokenizer > 1 else text).casefold()


def end_with_filler(text: str, stop: int) -> int:
    """Return the end of the token that stops at `stop`, including an emoticon's padding."""
    rest = _FILLER_RUN.match(text, stop)
    return rest.end() if rest else stop


def _remove_bbcode(text: str) -> str:
    closed = {tag["name"].lower() for tag in _BBCODE.finditer(text) if tag["closing"]}

    def replace_tag(tag: re.Match[str]) -> str:
        name = tag["name"].lower()
        if name in closed or name in _BB_ALWAYS or (tag["value"] and name in _BB_WITH_VALUE):
            return "\n\n" if name in _BB_BLOCKS else "" if name in _BB_INLINE else " "
        return tag[0]

    return _BBCODE.sub(replace_tag, text)


def _replace_entity(entity: re.Match[str]) -> str:
    name = entity[0][1:-1].rpartition(";")[2]  # `&amp;quot;` was escaped twice
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    return html.entities.html5.get(f"{name};", f"&{name};")


def _replace_emoticon(match: re.Match[str]) -> str:
    """Return `:)`, `:(` or `:/`, padded to the same length. Blank the eyes of a false match."""
    if match.lastgroup is None or _is_punctuation(match):
        return " " + match[0][1:]
    return _SPELLINGS[match.lastgroup].ljust(len(match[0]), _FILLER)


def _is_punctuation(match: re.Match[str]) -> bool:
    """Return True for `:)` in `(see below:)`, where it closes the bracket, and for `grade:D`."""
    text, (start, stop), mouth = match.string, match.span(), match[0][1:]
    before = text[max(start - _MAX_BRACKET_DISTANCE, 0) : start]
    if mouth == ")":
        return bool(_OPEN_BRACKET.search(before)) and not _CLOSING_BRACKET.match(text, stop)
    return mouth.isalpha() and bool(_GRADE.search(before))
