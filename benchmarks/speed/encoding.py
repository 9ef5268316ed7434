"""Encoding speed: reviewfit beside sentence-transformers, on the same reviews and cores.

The peer gets an environment of its own, because torch is large. To reuse one that has
sentence-transformers, set PEER_PYTHON to its Python.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import mean, median

import numpy as np
import pandas as pd
from meter import timed
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score

from reviewfit.compiled import ALL_THREADS
from reviewfit.config.encoders import ENGLISH
from reviewfit.config.specs import EncoderSpec
from reviewfit.encoder.embedding import Encoder, identify_encoder
from reviewfit.encoder.hub import encoder_folder

ROUNDS, REVIEWS_PER_ROUND, MAX_TOKENS = 3, 500, 256


def peer_python(scratch):
    if "PEER_PYTHON" in os.environ:
        return os.environ["PEER_PYTHON"]
    subprocess.run([sys.executable, "-m", "venv", scratch / "peer"], check=True)
    subprocess.run([scratch / "peer/bin/pip", "install", "-q", "sentence-transformers"], check=True)
    return scratch / "peer/bin/python"


def mean_auc(vectors, ratings):
    """Train ridge regression on each round's reviews in turn, and test it on all the others."""
    rounds, aucs = np.arange(ratings.size) // REVIEWS_PER_ROUND, []
    for number in range(ROUNDS):
        train, test = rounds == number, (rounds != number) & (ratings != 3)
        model = RidgeCV(np.logspace(-3, 1, 9)).fit(vectors[train], ratings[train])
        aucs.append(roc_auc_score(ratings[test] > 3, model.predict(vectors[test])))
    return mean(aucs)


def against_sentence_transformers(scratch, hotels):
    """Both read up to the same number of tokens. Loading the model is not timed."""
    reviews = pd.read_csv(hotels, keep_default_na=False).drop_duplicates("text")
    reviews = reviews.sample(ROUNDS * REVIEWS_PER_ROUND, random_state=0)
    folder = encoder_folder(ENGLISH.name)
    encoder = Encoder(identify_encoder(EncoderSpec(ENGLISH.name, MAX_TOKENS, "auto", 2)), folder)
    peer = [peer_python(scratch), Path(__file__).with_name("encoding_peer.py"), ENGLISH.name]
    runs = {"reviewfit": [], "sentence-transformers": []}
    for texts in np.array_split(reviews.text.to_numpy(object), ROUNDS):
        runs["reviewfit"].append(timed(list, encoder.embed(texts, ALL_THREADS)))
        request = json.dumps([MAX_TOKENS, list(texts)])
        answer = subprocess.check_output(peer, input=request, text=True)
        runs["sentence-transformers"].append(json.loads(answer))
    ratios = [theirs[0] / ours[0] for ours, theirs in zip(*runs.values(), strict=True)]
    print(f"encoding: {median(ratios):.2f}x, the median of {np.round(ratios, 2)}")
    for name, results in runs.items():
        seconds, vectors = zip(*results, strict=True)
        auc = mean_auc(np.concatenate(vectors), reviews.rating.to_numpy())
        print(f"  {name:22}{len(reviews) / sum(seconds):6.1f} reviews a second   AUC {auc:.4f}")
