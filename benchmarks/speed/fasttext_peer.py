"""fastText with bigrams, otherwise as it comes: python fasttext_peer.py REVIEWS.csv OUT.json.

It learns positive against negative from the training rows of a file as study_peer.py reads it.
"""

import json
import re
import sys
from pathlib import Path

import fasttext
import numpy as np
from study_peer import MIDPOINT, auc, read_parts

WORD = re.compile(r"\w+(?:'\w+)*")


def main(source, target):
    texts, y = read_parts(source)
    train, test = ([" ".join(WORD.findall(t.lower())) for t in texts[part]] for part in (0, -1))
    lines = Path(target).with_suffix(".txt")
    with lines.open("w", encoding="utf-8") as file:
        for rating, text in zip(y[0], train, strict=True):
            if rating != MIDPOINT:
                file.write(f"__label__{int(rating > MIDPOINT)} {text}\n")
    model = fasttext.train_supervised(str(lines), wordNgrams=2, thread=2, verbose=0)
    chances = [dict(zip(*one, strict=True)) for one in zip(*model.predict(test, k=2), strict=True)]
    scores = np.array([own.get("__label__1", 0.0) for own in chances])
    Path(target).write_text(json.dumps({"auc": auc(y[-1], scores)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
