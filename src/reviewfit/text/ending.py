"""Terms such as `LAST_good` for a review's last words, which often state its verdict."""

import numpy as np

from reviewfit.arrays import Bools, Ints
from reviewfit.compiled import kernel
from reviewfit.text.lexicon import ABSENT
from reviewfit.text.tokens import NUMBER

PREFIX = "LAST_"  # cannot clash with a token, because tokens are lower case


@kernel
def last_words(tokens: Ints, offsets: Ints, rows: Bools, length: int, last_of: Ints) -> Ints:
    """Return the LAST_ word of the last `length` tokens of each marked row, and else ABSENT."""
    words = np.full(tokens.size, ABSENT, np.int32)
    for row in np.flatnonzero(rows):
        for i in range(max(offsets[row], offsets[row + 1] - length), offsets[row + 1]):
            words[i] = last_of[tokens[i] & NUMBER]
    return words
