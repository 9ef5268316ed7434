import collections
import re
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from reviewfit.features.vocabulary import concatenate, count_vocabulary
from reviewfit.text.counts import TermCounter, unpacked
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.lexicon import (
    STOP_LISTS,
    Wording,
    merge_dictionaries,
    sorted_distinct,
    spell,
    stop_list,
)
from reviewfit.text.tokens import tokenize, words_of
from reviewfit.text.word_table import word_tables

PIECES = ["good", "read", "reading", "reads", "the", "not", "a", ".", "!", ",", "\n", "\n \n"]
PIECES += ["but", "é", "최고다"]


def counted(texts, wording, training=None, binned=False):
    """Each text's counts by term, and the vocabulary's document frequencies."""
    dictionary = Dictionary()
    batch = tokenize(pa.array(texts, pa.large_string()), dictionary, None, wording.tokenizer)
    stems, stem_of = merge_dictionaries([dictionary.words], wording)
    words, (table,) = word_tables(stems, [dictionary.words], stem_of, wording)
    classes = np.where(np.arange(len(texts)) < (training or len(texts)), 0, -1)
    sizes = len(words), wording.order
    batches = [(0, batch, slice(0, len(texts)))]
    chunks = count_vocabulary(lambda: batches, [table], classes, classes == 0, *sizes, n_chunks=3)
    vocabulary = concatenate(list(chunks))
    terms = spell(words, vocabulary.terms).to_pylist()
    counter = TermCounter(vocabulary.terms, len(words), wording, binned)
    columns, uses, offsets = unpacked(counter.count(batch, table, np.ones(len(texts), bool)))
    rows = [
        {"columns": columns[first:last].tolist(), "counts": uses[first:last].tolist()}
        for first, last in pairwise(offsets)
    ]
    assert terms == sorted(terms)
    assert all(row["columns"] == sorted(set(row["columns"])) for row in rows)
    names = ["<rare>"] * binned + terms
    counts = [{names[j]: n for j, n in zip(r["columns"], r["counts"], strict=True)} for r in rows]
    return counts, dict(zip(terms, vocabulary.document_frequency.tolist(), strict=True))


def plain_subwords(word):
    """scikit-learn's, in our spelling, and without the word itself."""
    pieces = CountVectorizer(analyzer="char", ngram_range=(2, 4)).build_analyzer()(f"<{word}>")
    marked = (f"…{piece}…" for piece in pieces if piece != f"<{word}>")
    return [piece.replace("…<", "").replace(">…", "") for piece in marked]


def plain_counts(text, wording):
    stem = Stemmer.Stemmer(wording.stem).stemWord if wording.stem != "none" else str
    counts = collections.Counter()
    for sentence in re.split(r"[.!?]|\n\s*\n", text):
        words = [None if w in wording.stopwords else stem(w) for w in re.findall(r"\w+", sentence)]
        for n in range(1, wording.ngrams + 1):
            grams = (words[first : first + n] for first in range(len(words) - n + 1))
            counts.update(" ".join(gram) for gram in grams if None not in gram)
        if wording.subwords:
            counts.update(piece for word in filter(None, words) for piece in plain_subwords(word))
    for clause in re.split(r"[.!?,\n]|(?=\bbut\b)", text) if wording.negation else ():
        after = re.findall(r"\w+", clause.partition("not")[2])
        counts.update(f"NOT_{stem(word)}" for word in after if word not in wording.stopwords)
    last = re.findall(r"\w+", text)[::-1][: wording.ending]
    counts.update(f"LAST_{stem(word)}" for word in last if word not in wording.stopwords)
    return dict(counts)


@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join), min_size=1, max_size=70),
    st.builds(
        Wording,
        ngrams=st.integers(1, 3),
        stopwords=st.sampled_from([(), ("the", "a")]),
        stem=st.sampled_from(["none", "porter"]),
        subwords=st.booleans(),
        negation=st.booleans(),
        ending=st.sampled_from([0, 1, 4]),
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


def test_a_count_past_one_or_two_bytes_is_kept():
    for uses in (255, 256, 65_535, 65_536):
        assert counted(["oh", "ha " * uses], Wording())[0] == [{"oh": 1}, {"ha": uses}]
    assert counted(["a" * 70_000], Wording(subwords=True))[0][0]["…aa…"] == 69_999


@pytest.mark.parametrize(
    ("text", "negated"),
    [
        ("It wasn’t clean at all; fine view", "clean at all"),
        ("Never again (or so) — no way! Great", "again way"),
        ("Das ist nicht gut, aber billig", "gut"),
        ("不好吃，送得快", "好 吃"),
        ("a knot, noted and nothingness", ""),
    ],
)
def test_a_negation_reaches_to_the_end_of_its_clause(text, negated):
    (counts,), _ = counted([text], Wording(negation=True))
    assert {term[4:] for term in counts if term.startswith("NOT_")} == set(negated.split())


def test_a_negation_counts_although_it_is_a_stop_word():
    assert counted(["not good"], Wording(stopwords=["not"], negation=True))[0] == [
        {"good": 1, "NOT_good": 1}
    ]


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
    for words, negation, filler in zip(STOP_LISTS.values(), negations, fillers, strict=True):
        assert filler in words
        assert not set(negation.split()) & set(words)
        assert words_of(words, tokenizer=1) == [[word] for word in words]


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
