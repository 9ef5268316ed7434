"""A text's sentences, each as it was written."""

import regex

_BREAK = regex.compile(
    r"""(?<=[.!?…؟۔।॥]["'”’)]*) (?<!\b(?:Mrs?|Ms|Dr|St|vs|e\.g|i\.e|\p{Lu})\.) \s+
    | (?<=\p{Ll}\p{Ll}[.!?]+) (?=\p{Lu})     # the space was left out
    | (?<=[\p{Han}\p{Hangul}][.!?]+) (?=\p{L})
    | (?<=[。！？]["”」）]*) (?![。！？"”」）])
    | \n (?![ \t]*\p{Ll})                     # not where a line was only wrapped
    | (?i: <br\s*/?> | </?(?:p|li|div)> )""",
    regex.VERBOSE,
)


def sentences_of(text: str) -> list[str]:
    return [sentence for piece in _BREAK.split(text) if (sentence := piece.strip())]
