"""Cut a text into sentences or clauses, without changing their wording."""

import re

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
_PAUSE = re.compile(r"[,;:](?!\d)|\.\.+|[،؛–—•|]|-(?:-+|(?<=\s-)\s)")
# A clause also ends before these words. The English "nothing but" and "anything but" are idioms.
_CONJUNCTION = re.compile(
    r" (?<!thing )(?=(?i:but|however|although|whereas|except|and (?:the|our|my|their)"
    r"|aber|jedoch|allerdings|obwohl|mais|cependant|pero|aunque|però|porém|maar|но|ale|ama)\s)"
)
_UNSPACED_CONJUNCTION = re.compile(r"(?=但|不过|可是|就是)|(?<=지만|는데|けど)")
# Two words, or three characters of a script whose words are short or have no spaces between them.
_CAN_STAND_ALONE = re.compile(r"\w[^\w\s]*+\s\W*+\w|[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]{3}")
_PIECE = re.compile(r"(?s).{1,300}(?:\s|\Z)|.{300}")  # for a text without punctuation
_EDGES = " \t\r\n,;:-–—•|*،؛"


def sentences_of(text: str) -> list[str]:
    return [sentence for piece in _BREAK.split(text) if (sentence := piece.strip())]


def clauses_of(text: str) -> list[str]:
    """Return the parts of the text's sentences that lie between pauses and words such as "but"."""
    clauses = []
    for sentence in sentences_of(text):
        patterns = _PAUSE, _CONJUNCTION, *[_UNSPACED_CONJUNCTION] * (not sentence.isascii())
        cuts = [match.end() for pattern in patterns for match in pattern.finditer(sentence)]
        starts, previous = [0], 0
        for cut in sorted(cuts):
            # A single word, such as "Sadly," joins the clause after it.
            if starts[-1] < previous or _CAN_STAND_ALONE.search(sentence, previous, cut):
                starts.append(cut)
            previous = cut
        if starts[1:] and not _CAN_STAND_ALONE.search(sentence, starts[-1]):
            starts.pop()
        for start, stop in zip(starts, [*starts[1:], len(sentence)], strict=True):
            clauses += _PIECE.findall(sentence, start, stop)
    return [clause for piece in clauses if (clause := piece.strip(_EDGES))]
