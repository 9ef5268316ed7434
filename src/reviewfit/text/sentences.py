"""A text's sentences, each as it was written."""

import regex

# One class of characters comes first, which lets `regex` skip to them quickly. What stands after
# \K lies between two sentences.
_BREAK = regex.compile(
    r"""[.!?…؟۔।॥。！？\n<] (?:
      (?<=[.!?…؟۔।॥]) (?<!\b(?:Mrs?|Ms|Dr|St|vs|e\.g|i\.e|\p{Lu})\.) ["'”’)]* \K \s+
    | (?<=\p{Ll}\p{Ll}[.!?]{1,9}) \K (?=\p{Lu})     # the space was left out
    | (?<=[\p{Han}\p{Hangul}][.!?]{1,9}) \K (?=\p{L})
    | (?<=[。！？]) ["”」）,，.!?]*+ \K (?![。！？])
    | (?<=\n) (?![ \t]*\p{Ll})                  # not where a line was only wrapped
    | (?<=<) (?i: br\s*/?> | /?(?:p|li|div)> )
    )""",
    regex.VERBOSE,
)


def sentences_of(text: str) -> list[str]:
    return [sentence for piece in _BREAK.split(text) if (sentence := piece.strip())]
