"""Labels whose scale is in doubt stop the run."""

import numpy as np
import pandas as pd
import pytest
from corpus.saved_reviews import read, table

import reviewfit
from reviewfit.errors import UserError

SHARES = [0.07, 0.06, 0.1, 0.27, 0.5]


def stars(size, seed=0):
    return np.random.default_rng(seed).choice([1, 2, 3, 4, 5], size, p=SHARES)


@pytest.fixture
def folder(saved, tmp_path):
    def save(column="rating", **files):
        for name, labels in files.items():
            rows = [(label, f"review {number}") for number, label in enumerate(labels)]
            saved(table([(column, "text"), *rows]), f"{name}.csv")
        return tmp_path

    return save


@pytest.mark.parametrize(
    "other",
    [
        2 * stars(300, 1),
        2 * stars(20, 1),
        20 * stars(300, 1),
        1 * (stars(300, 1) > 3),
        stars(300) - 1,
    ],
    ids=["to 10", "a small file", "to 100", "0 and 1", "0 to 4"],
)
@pytest.mark.parametrize("shards", [1, 3])
def test_files_on_different_scales_are_named(folder, other, shards):
    with pytest.raises(UserError, match="different scales") as stop:
        read(folder(north=stars(300), south=other), shards=shards)
    assert "north.csv" in str(stop.value) and "south.csv" in str(stop.value)


def test_a_stated_scale_settles_it(folder):
    result = read(folder(north=stars(300), south=2 * stars(300)), rating_scale=[1, 10])
    assert (result.labels.scale, result["kept"]) == ((1, 10), 600)


@pytest.mark.parametrize(
    ("files", "top"),
    [
        ({"north": stars(300), "south": stars(300, 1)}, 5),
        ({"north": [1, 2] * 100, "south": [4, 5] * 100}, 5),
        ({"north": [1, 2, 3, 4] * 50, "south": [7, 8, 9, 10] * 50}, 10),
        ({"north": [*range(1, 11)] * 30, "south": [2, 5, 4]}, 10),
        ({"north": stars(300), "south": [*stars(300), 44]}, 5),
    ],
    ids=["alike", "by sentiment", "by sentiment to 10", "low by chance", "a typing error"],
)
def test_files_of_one_scale_are_read(folder, files, top):
    assert read(folder(**files)).labels.scale == (1, top)


@pytest.mark.parametrize("column", ["rating", "Stars", "review_score", "overall"])
def test_only_one_and_two_stars_are_not_two_classes(folder, column):
    path = folder(column, worst=[1, 2, 2] * 10)
    with pytest.raises(UserError, match=r"holds only 1 and 2.*--positive 2 --negative 1"):
        read(path)
    assert read(path, positive=["2"], negative=["1"]).labels.y.tolist() == [0, 1, 1] * 10


@pytest.mark.parametrize("column", ["label", "polarity", "sentiment"])
def test_one_and_two_under_the_name_of_a_class_are_two_classes(folder, column):
    labels = read(folder(column, both=[1, 2, 2])).labels
    assert (labels.scale, labels.kind) == ((1, 2), "polarity")


def test_fit_asks_about_a_series_of_one_and_two_stars_too():
    with pytest.raises(UserError, match="holds only 1 and 2"):
        reviewfit.fit(["awful", "poor"] * 20, pd.Series([1, 2] * 20, name="rating"))


@pytest.mark.parametrize(("low", "high"), [(1, 7), (1, 6), (0, 4)])
def test_many_ratings_that_never_reach_a_usual_top_need_their_scale(folder, low, high):
    labels = [*range(low, high + 1)] * 10
    with pytest.raises(UserError, match=f"--rating-scale {low} {high}"):
        read(folder(answers=labels))
    assert read(folder(f"Your rating ({low}-{high})", answers=labels)).labels.scale == (low, high)
