"""Emoticons, brought to one spelling for each mood: `:)`, `:(` and `:/`."""

import re

_FILLER = "\0"  # takes up the rest of a longer emoticon, so that no position changes
_SPELLINGS = {"happy": ":)", "sad": ":(", "unsure": ":/"}
# The eyes come first, and alone, which lets `re` skip to them quickly.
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
_REACH = 200  # how far a bracket is from its partner, at most
_OPEN_BRACKET = re.compile(r"(?<![:;=-])\([^()]*\w\Z")
_NEXT_CLOSES = re.compile(rf"[^()]{{0,{_REACH}}}(?<![:;=-])\)")
_GRADE = re.compile(r"\b(?:grade|rating|score|overall|plan|type|vitamin|\w)\Z", re.IGNORECASE)
_REST = re.compile(rf"(?:(?<=:[)(/]){_FILLER}+)?")


def respelled(text: str) -> str:
    """Text of the same length, in which every `:)`, `:(` and `:/` is an emoticon."""
    return _EMOTICON.sub(_in_place_of_emoticon, text)


def full_end(text: str, stop: int) -> int:
    """Where a token that stops at `stop` in respelled text ended before it was respelled."""
    rest = _REST.match(text, stop)
    return rest.end() if rest else stop


def _in_place_of_emoticon(found: re.Match[str]) -> str:
    if found.lastgroup is None or _is_punctuation(found):
        return " " + found[0][1:]
    return _SPELLINGS[found.lastgroup].ljust(len(found[0]), _FILLER)


def _is_punctuation(found: re.Match[str]) -> bool:
    """As in `(see below:)`, whose bracket nothing else closes, and in `grade:D`."""
    text, (start, stop), mouth = found.string, found.span(), found[0][1:]
    before = text[max(start - _REACH, 0) : start]
    if mouth == ")":
        return bool(_OPEN_BRACKET.search(before)) and not _NEXT_CLOSES.match(text, stop)
    return mouth.isalpha() and bool(_GRADE.search(before))
