import numpy as np
import pytest
from corpus.saved_reviews import shard
from studies import write_reviews

from reviewfit.config.specs import Source
from reviewfit.io.headings import pros_and_cons
from reviewfit.text.sentences import clauses_of
from reviewfit.themes.clauses import Clauses
from reviewfit.themes.tagger import COMPLAINT, NEUTRAL, PRAISE, tags_of


@pytest.mark.parametrize(
    "marked",
    [
        "The location was good, /but the bed was awful.",
        "Nice staff /BUT slow checkout! /Never again",
        "The food was cold /and the waiter was rude",
        "Sadly, it cost $1,200 at 10:30, really.",
        "We had nothing but trouble with the check-in",
        "Lovely view - /tiny room... /no lift",
        "Das Buch ist schön /aber viel zu lang",
        "味道很好/但是送餐太慢",
    ],
)
def test_a_text_is_cut_at_pauses_and_turns(marked):
    assert clauses_of(marked.replace("/", "")) == [part.strip(" ,-") for part in marked.split("/")]


@pytest.mark.parametrize("unit", ["word ", "好", "a, ", "x ", "b!"])
def test_a_text_without_sentences_is_cut_into_short_pieces_and_loses_nothing(unit):
    clauses = clauses_of(unit * 20_000)
    assert max(map(len, clauses)) <= 300 and "".join(clauses).count(unit[0]) == 20_000


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Cons", "Pros", "title"], {"pros": ["Pros"], "cons": ["Cons"]}),
        (["pros"], {"pros": ["pros"]}),
        (
            ["Negative_Review", "Positive_Review"],
            {"pros": ["Positive_Review"], "cons": ["Negative_Review"]},
        ),
        (
            ["What did you like?", "What did you not like?"],
            {"pros": ["What did you like?"], "cons": ["What did you not like?"]},
        ),
        (["pros and cons"], {}),
        (["What was it like?"], {}),
    ],
)
def test_pros_and_cons_are_known_by_their_headings(names, expected):
    assert pros_and_cons(names) == expected


def test_a_clause_of_the_pros_is_never_a_complaint_and_one_of_the_cons_never_praise(tmp_path):
    rows = [(3, "Very high pay for the role", "The pay is often late")]
    path = write_reviews(tmp_path / "r.csv", rows, ("rating", "pros", "cons"))
    clauses = Clauses.of(shard(Source([path])).stored.table(), 2)
    for score, expected in (9, [NEUTRAL, COMPLAINT]), (-9, [PRAISE, NEUTRAL]):
        tags = tags_of(clauses, {"pay": ["pay"], "pay (praise)": []}, np.full(2, score))
        assert list(tags.sentiment) == expected
        assert tags.themes.tolist() == [[True, True], [True, score < 0]]


def test_an_answer_such_as_none_is_no_clause(tmp_path):
    cells = ["None", "N/A", "nothing really!", "No Negative", "No parking", "None of it works"]
    path = write_reviews(
        tmp_path / "r.csv", [(5, "-", c) for c in cells], ("rating", "pros", "cons")
    )
    source = Source([path], text=["pros", "cons"])
    assert Clauses.of(shard(source).stored.table(), 2).texts.to_pylist() == cells[-2:]
