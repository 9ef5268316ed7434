"""Cut a text into sentences, without changing their wording."""

import regex

# The pattern starts with one character class, which `regex` can search for quickly. The text that
# is matched after \K separates two sentences.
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
