import hashlib
import re
from collections import Counter

import numpy as np
from corpus.saved_reviews import read
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from reviewfit.io.sample import BLAME, PRAISE, sample_csv, sample_rows


def test_the_sample_never_changes():
    assert hashlib.sha256(sample_csv()).hexdigest()[:16] == "f9304bcbb5a648a2"


def test_the_sample_is_skewed_varied_and_called_synthetic():
    result = read("builtin:sample", shards=3, neutral="keep", time="date", group="product")
    assert (result["kept"], result["synthetic"]) == (4000, True)
    assert result["labels"]["5"] > 4 * result["labels"]["1"] > 0 < result["labels"]["3"]
    text = " ".join(result.rows["text"].to_pylist()).lower()
    assert len(set(re.findall("[a-z]+", text))) > 1500
    assert "not boring" in text


def test_only_the_planted_copies_are_alike():
    rows = sample_rows()
    assert 50 < len(rows) - len({text for _, text, _, _ in rows}) < 200
    originals = Counter(text.replace(" Paperback edition.", "") for _, text, _, _ in rows)
    words = CountVectorizer(binary=True, token_pattern=r"[\w']+", dtype=np.float32)
    held = words.fit_transform(originals).toarray()
    shared, sizes = held @ held.T, held.sum(axis=1)
    assert np.triu(shared / (sizes[:, None] + sizes - shared), 1).max() < 0.7


def test_a_unigram_model_finds_the_planted_words_but_is_not_perfect():
    rows = [row for row in sample_rows() if row[0] != 3]
    stars = np.array([row[0] for row in rows])
    words = CountVectorizer(min_df=3)
    counts = words.fit_transform(row[1] for row in rows)
    model = Ridge(alpha=30).fit(counts[:2800], stars[:2800])
    assert 0.85 < roc_auc_score(stars[2800:] > 3, model.predict(counts[2800:])) < 0.95
    ranked = words.get_feature_names_out()[np.argsort(model.coef_)]
    assert set(ranked[:10]) <= set(BLAME)
    assert len(set(ranked[-10:]) & set(PRAISE)) >= 8
