import json

import pytest
from corpus.saved_reviews import read, table

from reviewfit.errors import UserError


@pytest.fixture
def labelled(saved):
    return lambda labels, name="rating": saved(
        table([(name, "text"), *((label, "some text") for label in labels)])
    )


@pytest.mark.parametrize(
    "spelling",
    [
        *("4.0", "4,0", " 4 ", "4/5", "4 stars", "4.0 out of 5 stars", "★★★★☆", "⭐️" * 4),
        *(
            "4 - Good",
            "Four Stars",
            "4 of 5 bubbles",
            "Rated 4 stars out of five",
            "4,0 van 5 sterren",
        ),
        *("5つ星のうち4.0", "5점 만점에 4점", "5 üzerinden 4,0", "4.0 颗星，最多 5 颗星"),
    ],
)
def test_spellings_of_a_rating(labelled, spelling):
    assert read(labelled([spelling, 1])).labels.y.tolist() == [4, 1]


@pytest.mark.parametrize(
    ("labels", "scale", "kind", "kept"),
    [
        ([0, 1], (0, 1), "polarity", [0, 1]),
        ([-1, 1], (-1, 1), "polarity", [-1, 1]),
        ([-1, 0, 1], (-1, 1), "polarity", [-1, 1]),
        (["1 star", "2 stars"], (1, 5), "stars", [1, 2]),
        ([1, 2, 3], (1, 5), "stars", [1, 2]),
        ([4.5, 0, ""], (1, 5), "stars", [4.5]),
        ([3, 7, 10], (1, 10), "stars", [3, 7, 10]),
        (["3/10", "4/10"], (1, 10), "stars", [3, 4]),
        ([1, 5] * 20 + [10], (1, 5), "stars", [1, 5] * 20),
        ([0.5, 2.5, 3, 5], (0.5, 5), "stars", [0.5, 2.5, 3, 5]),
        (["½", "★★★½", "4½", "4 1/2 stars"], (0.5, 5), "stars", [0.5, 3.5, 4.5, 4.5]),
        (["Very Positive", "positive", "Neutral", "very_negative"], (1, 5), "stars", [5, 4, 1]),
        (["negative", "somewhat negative", "positive"], (1, 5), "stars", [1, 2, 5]),
        (["Positive", "neg", "neutral"], (0, 1), "polarity", [1, 0]),
    ],
)
def test_scales(labelled, labels, scale, kind, kept):
    result = read(labelled(labels)).labels
    assert (result.scale, result.kind, result.y[result.kept].tolist()) == (scale, kind, kept)


@pytest.mark.parametrize(
    ("name", "labels", "scale", "kept", "note"),
    [
        ("sentiment", [1, 2, 3], (1, 3), [1, 3], "`--rating-scale 1 5`"),
        ("label", [0, 1, 2], (0, 2), [0, 2], "from 0 (the worst) to 2"),
        ("label", [0, 1, 2, 3, 4], (0, 4), [0, 1, 3, 4], "from 0 (the worst) to 4"),
        ("label", [-2, -1, 0, 1, 2], (-2, 2), [-2, -1, 1, 2], "from -2 (the worst)"),
        ("label", [-1, 0, 1], (-1, 1), [-1, 1], "`--positive 1 --negative 0`"),
        ("rating", [1, 2, 3], (1, 5), [1, 2], "`--rating-scale 1 3`"),
        ("rating", [1, 3], (1, 5), [1], "`--rating-scale 1 3`"),
        ("label", [-1, 1], (-1, 1), [-1, 1], "`--positive -1 --negative 1`"),
        ("rating", [0, 1, 2, 4], (1, 5), [1, 2, 4], "`--rating-scale 0 4`"),
        ("rating", [0, 1, 5], (1, 5), [1, 5], "`--rating-scale 0 5`"),
        ("rating", [0, 2, 9, 10], (1, 10), [2, 9, 10], "`--rating-scale 0 10`"),
    ],
)
def test_a_note_gives_the_other_reading(labelled, name, labels, scale, kept, note):
    result = read(labelled(labels, name))
    assert (result.labels.scale, [label for label, _ in result.reviews]) == (scale, kept)
    assert note in result["notes"][0]


@pytest.mark.parametrize("name", ["sentiment", "Bewertet"])
def test_unknown_words_are_listed_with_the_cure(labelled, name):
    path = labelled(["goed", "niet goed"] * 3, name)
    with pytest.raises(UserError, match="--positive goed --negative 'niet goed'`"):
        read(path, max_malformed=0.01)
    assert read(path, positive=["goed"], negative=["niet goed"])["labels"] == {"0": 3, "1": 3}


@pytest.mark.parametrize("labels", [[0, 0.3, 0.9], [20, 85, 100]])
def test_an_unusual_scale_has_to_be_given(labelled, labels):
    path = labelled(labels, "label")
    with pytest.raises(UserError, match="rating_scale"):
        read(path)
    assert read(path, rating_scale=[0, labels[-1]], neutral="keep")["kept"] == len(labels)


def test_points_are_offered_a_scale_to_a_hundred(labelled):
    with pytest.raises(UserError, match="`--rating-scale 0 100`"):
        read(labelled([20, 85, 99], "label"))


def test_a_given_scale_overrules_polarity(labelled):
    assert read(labelled([1, 2]), rating_scale=[1, 5]).labels.kind == "stars"


def test_more_than_the_allowed_share_of_malformed_rows_stops_a_run(labelled):
    harmless = [5] * 49 + [3] * 25 + [0] * 25
    result = read(labelled([*harmless, "great"]), max_malformed=0.01)
    assert result["dropped"] == {"unreadable_label": 1, "unrated": 25, "neutral": 25}
    path = labelled([*harmless, "great", "great"])
    with pytest.raises(UserError, match=r"2 of 101 rows.*`max_malformed`.*`great`.*line 101"):
        read(path, max_malformed=0.01)
    assert read(path, max_malformed=0.05)["labels"] == {"5": 49}


def test_classes_by_value(labelled):
    path = labelled(["5.0", "4", "1", "3", ""])
    result = read(path, positive=["4", "5"], negative=["1"])
    assert (result["labels"], result.labels.kind) == ({"0": 1, "1": 2}, "classes")
    assert result["dropped"] == {"unrated": 1, "neither_class": 1}
    assert read(path, positive=["5"])["labels"] == {"0": 3, "1": 1}


@pytest.fixture
def visits(saved):
    rows = [("shop", "stars", "text"), *((shop, 5, f"about {shop}") for shop in "abcdez")]
    return saved(table(rows))


@pytest.mark.parametrize("spell", [list, ", ".join, "; ".join, "|".join, repr])
def test_a_join_supplies_categories(saved, visits, spell):
    shops = {"a": ["Pizza", "Food"], "b": ["Bars"], "c": ["Bars", "Food"], "d": ["Fast Food"]}
    lines = [{"shop": shop, "categories": spell(kinds)} for shop, kinds in shops.items()]
    lines.append({"shop": "e", "categories": None})
    join = {"path": str(saved("\n".join(map(json.dumps, lines)), "shops")), "key": "shop"}
    result = read(visits, join=join, positive=["food"], negative=["Bars"])
    assert result.reviews == [(1, "about a"), (0, "about b")]
    assert result["dropped"] == {
        "both_classes": 1,
        "neither_class": 1,
        "unrated": 1,
        "not_joined": 1,
    }


@pytest.mark.parametrize("label", [None, "stars"])
def test_the_reviews_column_wins_and_a_join_adds_no_rows(saved, visits, label):
    join = {"path": str(saved("shop,stars,city\na,1,X\na,2,Y\nb,1,Z\n", "shops")), "key": "shop"}
    result = read(visits, join=join, label=label, group="city")
    assert result["labels"] == {"5": 6}
    assert result.rows["group"].to_pylist() == ["X", "Z", None, None, None, None]
    assert "repeat a key" in result["notes"][0]


def test_a_column_supplies_the_split(saved):
    rows = [(5, "a", part) for part in ("Train", "val", "test", "later")]
    result = read(saved(table([("rating", "text", "at"), *rows])), column="at")
    assert result.rows["part"].to_pylist() == [0, 1, 2, -1]
    assert result["dropped"] == {"unknown_split": 1}


@pytest.mark.parametrize("named", ["yes", "true"])
@pytest.mark.parametrize("labels", [["Yes", "no"], ["TRUE", "false"]])
def test_yes_and_true_name_one_class(labelled, named, labels):
    assert read(labelled(labels), positive=[named]).labels.y.tolist() == [1, 0]
