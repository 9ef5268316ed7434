"""The last words of a review, where its verdict often is. Each gets a term such as `LAST_good`."""

import numpy as np

from reviewfit.arrays import Bools, Ints
from reviewfit.compiled import kernel
from reviewfit.text.lexicon import ABSENT
from reviewfit.text.tokens import NUMBER

PREFIX = "LAST_"  # no token has a capital letter


@kernel
def last_words(tokens: Ints, offsets: Ints, rows: Bools, length: int, last_of: Ints) -> Ints:
    """For each token of the given rows its marked word, or ABSENT before a row's last `length`."""
    words = np.full(tokens.size, ABSENT, np.int32)
    for row in np.flatnonzero(rows):
        for i in range(max(offsets[row], offsets[row + 1] - length), offsets[row + 1]):
            words[i] = last_of[tokens[i] & NUMBER]
    return words
