"""The text, the label and the header are chosen on evidence."""

import pytest
from corpus.saved_reviews import read, table

from reviewfit.errors import UserError

TEXTS = [
    *("We slept well and ate better", "The lift was broken all week", "A calm place by the sea"),
    *(
        "Nobody came when we rang",
        "I would gladly stay here again",
        "Our towels were never changed",
    ),
]
STARS = [5, 1, 4, 2, 5, 1]
FLAGS = [1, 0, 1, 0, 1, 0]
WORDS = ["positive", "negative"] * 3
COUNTS = [0, 3, 1, 1, 2, 5]
BLURB = ["A modern hotel near the old harbour"] * 6
OTHERS = [text.replace(" ", " really ", 1) for text in TEXTS]
HOTELS = ["Alba", "Alba", "Rex", "Rex", "Alba", "Rex"]
CLASSES = [4, 4, 2, 2, 4, 2]
COUNTRIES = ["Isle of Man", "Papua New Guinea", "Chad", "Trinidad and Tobago", "Peru", "Fiji"]
PRODUCTS = [f"Acme Steel Kettle with Lid {n}" for n in range(6)]


@pytest.fixture
def columns(saved):
    return lambda **cells: read(saved(table([list(cells), *zip(*cells.values(), strict=True)])))


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        ({"feedback": FLAGS, "their_reviews": TEXTS}, "their_reviews"),
        ({"comments": COUNTS, "said": TEXTS}, "said"),
        ({"review": ["Yes", "No"] * 3, "said": TEXTS}, "said"),
        ({"content": WORDS, "said": TEXTS}, "said"),
        ({"product": PRODUCTS, "from": COUNTRIES, "said": TEXTS}, "said"),
        ({"review": ["Good", "Bad"] * 3, "hotel": HOTELS}, "review"),
        ({"What did you think of the product": TEXTS}, "What did you think of the product"),
        ({"guest comment": ["👍"] * 6}, "guest comment"),
    ],
)
def test_the_text_is_chosen_without_a_doubt(columns, cells, text):
    result = columns(rating=STARS, **cells)
    assert (result["text"], result["label"]) == (text, "rating")
    assert not [note for note in result["notes"] if "--text" in note]


@pytest.mark.parametrize(
    "cells",
    [
        {"from": COUNTRIES},
        {"what": PRODUCTS},
        {"product": [name.lower() for name in PRODUCTS]},
        {"review": COUNTS, "review_date": ["March 1st"] * 6},
        {"review_status": ["approved", "pending"] * 3, "review_language": COUNTRIES},
        {"parking": ["{'garage': no, 'street': yes, 'lot': no}"] * 6},
        {"text": ["true", "false"] * 3},
    ],
)
def test_a_file_without_text_is_refused(columns, cells):
    with pytest.raises(UserError, match="looks like the text"):
        columns(rating=STARS, **cells)


@pytest.mark.parametrize(
    ("cells", "chosen", "rival"),
    [
        ({"description": BLURB, "said": TEXTS}, "said", "description"),
        ({"description": TEXTS, "said": OTHERS}, "description", "said"),
        ({"review": ["Nice"] * 6, "summary": TEXTS}, "review", "summary"),
        ({"review": TEXTS, "pros": OTHERS, "cons": OTHERS}, "review", "pros"),
    ],
)
def test_a_note_names_another_text(columns, cells, chosen, rival):
    result = columns(rating=STARS, **cells)
    assert result["text"] == chosen
    assert f"`--text {rival}`" in result["notes"][0]


@pytest.mark.parametrize(
    "names",
    [
        ("Pros", "Cons"),
        ("Points positifs", "Points négatifs"),
        ("Negative_Review", "Positive_Review"),
        ("positive", "negative"),
        ("What did you like?", "What did you dislike?"),
    ],
)
def test_two_halves_are_joined(columns, names):
    halves = dict(zip(names, (TEXTS, OTHERS), strict=True))
    result = columns(
        title=BLURB, comments=[""] * 6, **halves, positive_word_count=COUNTS, rating=STARS
    )
    assert result["text"] == list(names)
    assert result.reviews[0] == (5, f"{TEXTS[0]}\n\n{OTHERS[0]}")
    assert "joined" in result["notes"][0]


@pytest.mark.parametrize(
    ("cells", "label", "rival"),
    [
        ({"likes": COUNTS, "x": WORDS}, "x", None),
        ({"nights": COUNTS, "x": ["5 stars", "1 star"] * 3}, "x", None),
        ({"Average_Score": CLASSES, "Reviewer_Score": STARS}, "Reviewer_Score", None),
        ({"hotel": HOTELS, "stars": CLASSES, "guestRating": STARS}, "guestRating", "stars"),
        ({"hotel": HOTELS, "stars": CLASSES, "score": STARS}, "score", "stars"),
        ({"stars": STARS, "guest_score": CLASSES}, "stars", "guest_score"),
        ({"stars": CLASSES, "nota": STARS}, "stars", "nota"),
        ({"hotel": HOTELS, "stars": CLASSES, "x": STARS}, "stars", "x"),
        ({"score": COUNTS, "sentiment": WORDS}, "score", "sentiment"),
    ],
)
def test_the_label_and_its_rival(columns, cells, label, rival):
    result = columns(text=TEXTS, **cells)
    assert result["label"] == label
    named = [note for note in result["notes"] if "--label" in note]
    assert [f"`--label {rival}`" in note for note in named] == [True] * bool(rival)


@pytest.mark.parametrize("cells", [{"category": [1, -1, 0] * 2}, {"id": range(6), "punten": STARS}])
def test_a_whole_scale_beside_texts_of_no_known_tone_is_read_with_a_note(columns, cells):
    result = columns(text=TEXTS, **cells)
    assert result["label"] == [*cells][-1]
    assert "only because its numbers fill a usual scale" in result["notes"][0]


@pytest.mark.parametrize(
    "cells",
    [
        {"likes": COUNTS},
        {"purchased": FLAGS},
        {"retweets": COUNTS},
        {"num_ratings": STARS},
        {"is_spoiler": FLAGS},
        {"negative": FLAGS},
        {"hotel": HOTELS, "floor": STARS},
        {"hotel": HOTELS, "edited": ["true", "false"] * 3},
    ],
)
def test_small_numbers_alone_make_no_label(columns, cells):
    with pytest.raises(UserError, match=f"looks like the label.*`--label {[*cells][-1]}`"):
        columns(text=TEXTS, **cells)


@pytest.mark.parametrize(
    "cells",
    [
        {"text": TEXTS, "positive": FLAGS},
        {"review": TEXTS, "positive": WORDS},
        {"said": TEXTS, "positive": FLAGS},
        {"fresh": ["fresh", "rotten"] * 3, "quote": TEXTS},
        {"critic": HOTELS, "fresh": ["fresh", "rotten"] * 3, "said": TEXTS, "film id": range(6)},
    ],
)
def test_a_header_may_hold_a_word_of_praise(columns, cells):
    result = columns(**cells)
    assert (result["read"], result.reviews) == (6, list(zip(FLAGS, TEXTS, strict=True)))


@pytest.mark.parametrize("labels", [STARS, WORDS])
@pytest.mark.parametrize(
    "kinds", [["review"] * 6, ["comment", *"abcde"], [*"abc", "Review", *"de"]]
)
@pytest.mark.parametrize("header", [[], [("kind", "said", "y")]])
def test_a_row_of_data_is_no_header(saved, labels, kinds, header):
    result = read(saved(table([*header, *zip(kinds, TEXTS, labels, strict=True)])))
    assert [text for _, text in result.reviews] == TEXTS
