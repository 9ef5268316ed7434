"""A column of numbers is weighed by whether it rises with the praise in the texts."""

import shlex

import numpy as np
import pandas as pd
import pytest
from corpus.saved_reviews import read, table

from reviewfit.errors import UserError
from reviewfit.io.evidence import trends

PRAISE = ["The bed was great to sleep in", "It is not bad at all here", "We loved every hour of it"]
BLAME = [
    "The desk was rude to us all",
    "I wouldn't recommend the place",
    "Such a dirty little room",
]
STARS = [5, 1, 4, 2] * 15
TEXTS = [(PRAISE if stars > 3 else BLAME)[row % 3] for row, stars in enumerate(STARS)]
UNRELATED = [1 + row // 12 for row in range(60)]
HOTELS = [f"Hotel {number}" for number in UNRELATED]
LIKED = [int(stars > 3) for stars in STARS]


@pytest.fixture
def columns(saved):
    def reading(cells, **options):
        rows = [["review", *cells], *zip(TEXTS, *cells.values(), strict=True)]
        return read(saved(table(rows)), **options)

    return reading


@pytest.mark.parametrize("values", [STARS, LIKED])
def test_numbers_that_follow_the_tone_are_the_label_under_any_name(columns, values):
    result = columns({"hotel": HOTELS, "floor": UNRELATED, "How was it?": values})
    assert result.reviews == list(zip(values, TEXTS, strict=True))
    assert not [note for note in result["notes"] if "--label" in note]


def test_a_whole_scale_that_is_unrelated_to_it_is_no_label(columns):
    with pytest.raises(UserError, match=r"looks like the label.*`--label weekday`"):
        columns({"weekday": UNRELATED})


@pytest.mark.parametrize(
    ("cells", "label", "note"),
    [
        ({"hotel": HOTELS, "stars": UNRELATED, "bubbles": STARS}, "bubbles", "`--label stars`"),
        ({"stars": UNRELATED, "vote": STARS}, "stars", "`--label vote`"),
        ({"hotel": HOTELS, "stars": UNRELATED}, "stars", "never changes within a hotel"),
        ({"q1": STARS, "q2": [4] * 60}, "q1", "`--label q2`"),
        ({"risk_score": UNRELATED}, "risk_score", "does not rise with the praise"),
    ],
)
def test_a_label_in_doubt_gives_way_or_gets_a_note(columns, cells, label, note):
    result = columns(cells)
    assert result["label"] == label
    assert note in result["notes"][0]


def test_a_rating_that_follows_the_tone_is_not_doubted(columns):
    products = [f"Kettle {stars}" for stars in STARS]
    assert columns({"product": products, "rating": STARS})["notes"] == []
    assert columns({"rating": STARS, "service": STARS})["notes"] == []


@pytest.mark.parametrize("values", [[1 - liked for liked in LIKED], [6 - stars for stars in STARS]])
def test_the_cure_for_a_label_in_which_low_is_good_turns_it_round(columns, values):
    note = columns({"mark": values}, label="mark")["notes"][0]
    words, classes = shlex.split(note.split("`")[-2]), {"positive": [], "negative": []}
    for option, value in zip(words[::2], words[1::2], strict=True):
        classes[option.removeprefix("--")].append(value)
    result = columns({"mark": values}, label="mark", **classes)
    assert result.reviews == list(zip(LIKED, TEXTS, strict=True))


def test_chance_rarely_shows_a_trend():
    draws = np.random.default_rng(0).integers(1, 6, (1000, 60)).astype(str).tolist()
    numbers = {str(number): draw for number, draw in enumerate(draws)}
    results = list(trends({"review": TEXTS, **numbers}, numbers).values())
    assert max(results.count("follows"), results.count("opposes")) <= 20
    assert results.count("unrelated") >= 900


def test_real_stars_follow_the_tone_and_real_votes_do_not(shared):
    reviews = pd.read_csv(shared / "data" / "yelp" / "yelp.csv.zip", nrows=200, dtype=str)
    results = trends(reviews.to_dict("list"), ["stars", "cool", "useful"])
    assert results == {"stars": "follows", "cool": "unrelated", "useful": "unrelated"}
