"""Synthetic reviews of real length and word order statistics: python synthetic.py OUT.jsonl COUNT.

Each has about 180 words in sentences, drawn independently from a Zipf law over two million words.
Independent words make more distinct bigrams than real text has, so memory is not flattered.
"""

import sys
from pathlib import Path

import numpy as np

WORDS, AT_ONCE = 2_000_000, 10_000


def main(target, count):
    random = np.random.default_rng(0)
    names = np.array([b"w%x" % number for number in range(WORDS)] + [b"."], dtype=object)
    law = np.cumsum((np.arange(WORDS) + 2.7) ** -1.2)
    with Path(target).open("wb") as file:
        for first in range(0, int(count), AT_ONCE):
            stars = random.choice(
                [1, 2, 4, 5], min(AT_ONCE, int(count) - first), p=[0.1, 0.1, 0.25, 0.55]
            )
            sizes = random.lognormal(4.95, 0.8, stars.size).astype(int) + 5
            words = np.searchsorted(law, random.random(sizes.sum()) * law[-1])
            leaning = random.random(words.size) < 0.03  # these carry the opinion, in their parity
            praise = random.random(words.size) < np.repeat(stars, sizes) / 6
            words[leaning] = (100 + 2 * random.integers(500, size=words.size) + praise)[leaning]
            words[random.random(words.size) < 0.055] = WORDS
            for rating, own in zip(
                stars, np.split(names[words], np.cumsum(sizes)[:-1]), strict=True
            ):
                file.write(b'{"rating": %d, "text": "%s"}\n' % (rating, b" ".join(own)))


if __name__ == "__main__":
    main(*sys.argv[1:])
