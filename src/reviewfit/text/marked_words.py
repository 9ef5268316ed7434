"""Words that are marked by their place in a review, and so become terms of their own.

`NOT_good` lies between a negation and the end of its clause. `LAST_good` is among a review's last
words, which often state its verdict.

Saved models depend on these word lists, so they must never change.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Bytes, Ints
from reviewfit.compiled import kernel
from reviewfit.text.lexicon import ABSENT
from reviewfit.text.tokens import NEW_CLAUSE, NEW_SENTENCE, NUMBER

# These cannot clash with a token, because tokens are in lower case.
NEGATION_PREFIX = "NOT_"
ENDING_PREFIX = "LAST_"
_PLAIN, _NEGATES, _CONTRASTS = range(3)

# English, German, French, Spanish, Italian, Portuguese, Dutch, Russian, Chinese and Korean.
_NEGATIONS = """not no never none nothing nobody nowhere neither nor without hardly barely cannot
        aint arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent
        wont wouldnt
    nicht nichts nie niemals niemand kein keine keinem keinen keiner keines ohne kaum weder
    ne n' pas jamais rien aucun aucune sans ni
    nunca jamás nada nadie ningún ninguna ninguno sin tampoco
    non mai niente nessun nessuna nessuno senza né
    não nem nenhum nenhuma sem
    niet niets nooit geen zonder
    не нет ни никогда без
    不 没 沒 无 無 别 別
    안 못"""
_CONTRAST_WORDS = """but however although though whereas
    aber sondern jedoch mais pero sino ma però mas porém maar но однако 但"""


def token_roles(tokens: pa.LargeStringArray) -> Bytes:
    """Return each token's role: a negation, a contrast that ends a clause, or neither."""

    def is_listed(listed: str) -> Bools:
        return np.asarray(pc.is_in(tokens, pa.array(listed.split(), tokens.type)))

    negates = is_listed(_NEGATIONS) | np.asarray(pc.ends_with(tokens, "n't"))
    roles = np.select([negates, is_listed(_CONTRAST_WORDS)], [_NEGATES, _CONTRASTS], _PLAIN)
    return roles.astype(np.uint8)


@kernel
def negated_words(tokens: Ints, offsets: Ints, rows: Bools, roles: Bytes, negated_of: Ints) -> Ints:
    """Return the NOT_ word of each negated token in the marked rows, and else ABSENT."""
    words = np.full(tokens.size, ABSENT, np.int32)
    for row in range(rows.size):
        is_negated = False
        for i in range(offsets[row], offsets[row + 1] if rows[row] else 0):
            entry = tokens[i] & NUMBER
            if tokens[i] & (NEW_SENTENCE | NEW_CLAUSE) or roles[entry] == _CONTRASTS:
                is_negated = False
            if is_negated:
                words[i] = negated_of[entry]
            is_negated |= roles[entry] == _NEGATES
    return words


@kernel
def last_words(tokens: Ints, offsets: Ints, rows: Bools, length: int, last_of: Ints) -> Ints:
    """Return the LAST_ word of the last `length` tokens of each marked row, and else ABSENT."""
    words = np.full(tokens.size, ABSENT, np.int32)
    for row in np.flatnonzero(rows):
        for i in range(max(offsets[row], offsets[row + 1] - length), offsets[row + 1]):
            words[i] = last_of[tokens[i] & NUMBER]
    return words
