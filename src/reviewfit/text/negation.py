"""The words between a negation and the end of its clause. Each gets a term such as `NOT_good`.

Saved models are read by these lists, so they never change.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Bytes, Ints
from reviewfit.compiled import kernel
from reviewfit.text.lexicon import ABSENT
from reviewfit.text.tokens import NUMBER, OPENS, OPENS_CLAUSE

PREFIX = "NOT_"  # no token has a capital letter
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
_CONTRASTS_WITH = """but however although though whereas
    aber sondern jedoch mais pero sino ma però mas porém maar но однако 但"""


def roles_of(tokens: pa.LargeStringArray) -> Bytes:
    """Whether each negates, ends a clause by a contrast, or does neither."""

    def among(listed: str) -> Bools:
        return np.asarray(pc.is_in(tokens, pa.array(listed.split(), tokens.type)))

    negates = among(_NEGATIONS) | np.asarray(pc.ends_with(tokens, "n't"))
    roles = np.select([negates, among(_CONTRASTS_WITH)], [_NEGATES, _CONTRASTS], _PLAIN)
    return roles.astype(np.uint8)


@kernel
def negated_words(tokens: Ints, offsets: Ints, rows: Bools, roles: Bytes, negated_of: Ints) -> Ints:
    """For each token of the given rows its negated word, or ABSENT outside a negation's reach."""
    words = np.full(tokens.size, ABSENT, np.int32)
    for row in range(rows.size):
        within = False
        for i in range(offsets[row], offsets[row + 1] if rows[row] else 0):
            entry = tokens[i] & NUMBER
            if tokens[i] & (OPENS | OPENS_CLAUSE) or roles[entry] == _CONTRASTS:
                within = False
            if within:
                words[i] = negated_of[entry]
            within |= roles[entry] == _NEGATES
    return words
