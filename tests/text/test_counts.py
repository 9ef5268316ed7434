import collections
import re

import numpy as np
import pyarrow as pa
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

from reviewfit.features.vocabulary import build_vocabulary
from reviewfit.text.counts import TermCounter, counts_schema
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.lexicon import Wording, merge_dictionaries, sorted_distinct, spell, stop_list
from reviewfit.text.stopwords import STOP_LISTS
from reviewfit.text.tokens import tokenize, words_of

PIECES = ["good", "read", "reading", "reads", "the", "not", "a", ".", "!", ",", "\n", "\n \n"]


def counted(texts, wording, training=None, binned=False):
    """Each text's counts by term, and the vocabulary's document frequencies."""
    dictionary = Dictionary()
    batch = tokenize(pa.array(texts, pa.large_string()), dictionary)
    words, (word_of,) = merge_dictionaries([dictionary.words], wording)
    classes = np.where(np.arange(len(texts)) < (training or len(texts)), 0, -1)
    vocabulary = build_vocabulary([(batch, word_of)], classes, len(words), wording.order)
    terms = spell(words, vocabulary.terms).to_pylist()
    schema = counts_schema(max(batch["length"].to_pylist()))
    counter = TermCounter(vocabulary.terms, len(words), wording, binned)
    rows = counter.count(batch, word_of, np.ones(len(texts), bool), schema).to_pylist()
    assert terms == sorted(terms)
    assert all(row["columns"] == sorted(set(row["columns"])) for row in rows)
    names = ["<rare>"] * binned + terms
    counts = [{names[j]: n for j, n in zip(r["columns"], r["counts"], strict=True)} for r in rows]
    return counts, dict(zip(terms, vocabulary.document_frequency.tolist(), strict=True))


def plain_counts(text, wording):
    stem = Stemmer.Stemmer(wording.stem).stemWord if wording.stem != "none" else str
    counts = collections.Counter()
    for sentence in re.split(r"[.!?]|\n\s*\n", text):
        words = [None if w in wording.stopwords else stem(w) for w in re.findall(r"\w+", sentence)]
        for n in range(1, wording.ngrams + 1):
            grams = (words[first : first + n] for first in range(len(words) - n + 1))
            counts.update(" ".join(gram) for gram in grams if None not in gram)
    return dict(counts)


@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join), min_size=1, max_size=70),
    st.builds(
        Wording,
        ngrams=st.integers(1, 3),
        stopwords=st.sampled_from([(), ("the", "a")]),
        stem=st.sampled_from(["none", "porter"]),
    ),
)
def test_counts_are_those_of_plain_python(texts, wording):
    counts, frequencies = counted(texts, wording)
    assert counts == [plain_counts(text, wording) for text in texts]
    assert frequencies == collections.Counter(term for row in counts for term in row)


def test_terms_of_held_out_rows_are_unseen():
    texts = ["good read", "good new read"]
    assert counted(texts, Wording(2), training=1)[0][1] == {"good": 1, "read": 1}
    assert counted(texts, Wording(2), 1, binned=True)[0][1] == {"good": 1, "read": 1, "<rare>": 3}


def test_a_count_past_two_bytes_is_kept():
    assert counted(["ha " * 70_000], Wording())[0] == [{"ha": 70_000}]


@pytest.mark.parametrize("gap", ["。", "<br /><br />", "</p><p>", "？"])
def test_ngrams_do_not_cross_breaks_of_other_spellings(gap):
    assert counted([f"a{gap}b<br>c"], Wording(2))[0] == [{"a": 1, "b": 1, "c": 1, "b c": 1}]


def test_the_stop_list_keeps_the_sentiment():
    wording = Wording(stopwords=stop_list("english"))
    assert counted(["it is not good, never again"], wording)[1].keys() == {
        "not",
        "good",
        "never",
        "again",
    }
    negations = [
        "no can't",
        "nicht kein",
        "ne pas",
        "no nunca",
        "non mai",
        "não",
        "niet geen",
        "不 没",
    ]
    fillers = ["the", "der", "le", "el", "il", "os", "het", "的"]
    for words, own, filler in zip(STOP_LISTS.values(), negations, fillers, strict=True):
        assert filler in words
        assert not set(own.split()) & set(words)
        assert words_of(words) == [[word] for word in words]


def test_a_stop_file_is_read_as_text_is(tmp_path):
    (tmp_path / "stop").write_text("# ours\nThe\nCAN’T, Größe\n", encoding="utf-8-sig")
    assert stop_list(str(tmp_path / "stop")) == ["can't", "grösse", "the"]


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "eightbyt"]), st.text("aé👍", max_size=3)).map("".join)
    )
)
def test_words_are_sorted_by_code_point(words):
    ordered, places = sorted_distinct(pa.array(words, pa.large_string()))
    assert ordered.to_pylist() == sorted(set(words))
    assert ordered.take(places).to_pylist() == words
