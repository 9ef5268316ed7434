from dataclasses import fields, replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewfit.config.specs import SplitSpec
from reviewfit.corpus.partition import giveaway_share
from reviewfit.corpus.pool import Reviews, choose_reviews
from reviewfit.corpus.splits import split_reviews
from reviewfit.errors import UserError
from reviewfit.io.rows import NO_PART, TEST, TRAIN, VALIDATION


def reviews_of(size=1000, texts=None, **columns):
    random = np.random.default_rng(0)
    key = np.arange(size) % (texts or size)
    y = columns.pop("y", np.where(key % 5, 5.0, 1.0))
    none, length = np.full(size, -1), random.integers(1, 20, size)
    made = Reviews(
        y, np.sign(y - 3), key.astype("u8"), length, none, none * np.nan, none.astype("i1"), none
    )
    return replace(made, **columns)


def split(reviews, kept=None, **rules):
    def copies_of(rows):
        return np.unique(reviews.key[rows], return_inverse=True)[1]

    kept, spec = np.ones(reviews.y.size, bool) if kept is None else kept, SplitSpec(**rules)
    return split_reviews(
        reviews, kept, choose_reviews(reviews, kept, spec.pool, copies_of, True), spec
    )


def stay_together(names, part):
    return len(set(zip(names, part, strict=True))) == len(set(names))


def test_each_class_gets_the_shares():
    reviews = reviews_of()
    part = split(reviews, test=0.2).part
    assert np.bincount(part[reviews.y == 1]).tolist() == [140, 20, 40]
    assert np.bincount(part[reviews.y == 5]).tolist() == [560, 80, 160]


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"duplicates": "ignore"},
        {"duplicates": "drop"},
        {"by_group": True},
        {"balance": True, "sample": 300},
        {"folds": 4, "by_group": True},
    ],
)
def test_a_split_follows_the_seed_and_not_the_order_of_rows(rules):
    reviews = reviews_of(
        texts=800, group=np.arange(1000) // 2 if "by_group" in rules else np.full(1000, -1)
    )
    order = np.random.default_rng(1).permutation(1000)
    shuffled = Reviews(*(getattr(reviews, field.name)[order] for field in fields(Reviews)[:-1]))

    def assigned(rows, **more):
        return sorted(
            zip(rows.key.tolist(), split(rows, **rules, **more).part.tolist(), strict=True)
        )

    assert assigned(shuffled) == assigned(reviews)
    assert assigned(reviews, seed=1) != assigned(reviews) != assigned(reviews, resample=1)


def test_copies_and_groups_stay_on_one_side():
    reviews = reviews_of(texts=700, group=np.arange(1000) // 2)
    made = split(reviews, by_group=True)
    assert stay_together(reviews.key, made.part)
    assert stay_together(reviews.group, made.part)
    assert (made.findings.copies, made.findings.test_rows_with_copy_in_training) == (300, 0)


def test_a_blind_split_reports_the_overlap_and_still_resamples_copies_together():
    reviews = reviews_of(texts=500)
    made = split(reviews, duplicates="ignore")
    leaked = np.isin(reviews.key[made.part == TEST], reviews.key[made.part == TRAIN]).sum()
    assert made.findings.test_rows_with_copy_in_training == leaked > 50
    assert np.unique(made.group).size == 500


def test_a_supplied_split_wins_over_copies_and_lends_validation_rows():
    reviews = reviews_of(texts=950, supplied=np.repeat([TRAIN, TEST], 500).astype("i1"))
    made = split(reviews)
    assert (made.part[500:] == TEST).all()
    assert np.bincount(made.part[:500]).tolist() == [450, 50]
    assert made.findings.test_rows_with_copy_in_training == (made.part[:50] == TRAIN).sum()
    with pytest.raises(UserError, match="`resamples` cannot redraw"):
        split(reviews, resample=1)


def test_a_supplied_split_that_divides_a_group_is_refused():
    supplied = np.repeat([TRAIN, TEST], 500).astype("i1")
    whole = split(reviews_of(supplied=supplied, group=np.arange(1000) // 10), by_group=True)
    assert (whole.part[500:] == TEST).all()
    with pytest.raises(UserError, match="divides the groups of 7 reviews"):
        split(reviews_of(supplied=supplied, group=np.arange(1000) // 7), by_group=True)


@pytest.mark.parametrize("middle", [VALIDATION, TRAIN])
def test_a_test_part_without_labels_is_replaced(middle):
    supplied = np.repeat([TRAIN, middle, TEST], [500, 300, 200]).astype("i1")
    made = split(reviews_of(supplied=supplied), supplied != TEST)
    assert (made.part[800:] == NO_PART).all()
    sizes = [450, 50, 300] if middle == VALIDATION else [640, 80, 80]
    assert np.bincount(made.part[:800]).tolist() == sizes
    assert (made.part[500:800] == TEST).all() == (middle == VALIDATION)


def test_a_time_split_tests_on_the_latest():
    reviews = reviews_of(time=np.random.default_rng(0).integers(0, 300, 1000) * 1.0)
    part = split(reviews, by_time=True).part
    train, validation, test = (reviews.time[part == code] for code in (TRAIN, VALIDATION, TEST))
    assert train.max() < validation.min() <= validation.max() < test.min()
    assert test.size == pytest.approx(100, abs=5)


def test_every_row_left_out_is_counted():
    reviews = reviews_of(texts=900)
    made = split(reviews, duplicates="drop", balance=True, sample=300, min_tokens=5)
    short = made.dropped.pop("too_short")
    assert made.dropped == {"copy": 100, "balance": 540, "sample": 60}
    assert (made.part == NO_PART).sum() == 700 + short
    assert reviews.length[made.part == TRAIN].min() == 5 > reviews.length[made.part == TEST].min()
    assert reviews.stratum[made.part == TEST].sum() == 0


def test_a_giant_group_trains_and_is_reported():
    made = split(reviews_of(group=np.maximum(np.arange(1000), 400)), by_group=True)
    assert made.findings.giant_group
    assert (made.part[:400] == TRAIN).all()


def over_folds(reviews, folds, **rules):
    return [split(reviews, folds=folds, resample=fold, **rules) for fold in range(folds)]


@given(st.integers(2, 10), st.integers(0, 99), st.sampled_from([0, 30, 400]))
def test_each_review_is_tested_once_with_no_group_on_two_sides(folds, seed, largest):
    group = np.random.default_rng(seed).integers(1, 4000, 1000)
    group[:largest] = 0
    reviews = reviews_of(texts=950, group=group)
    made = over_folds(reviews, folds, by_group=True, seed=seed)
    assert (sum(fold.part == TEST for fold in made) == 1).all()
    for fold in made:
        assert set(fold.part) == {TRAIN, VALIDATION, TEST}
        assert stay_together(reviews.group, fold.part) and stay_together(reviews.key, fold.part)
        assert fold.findings.giant_group or largest < 400


def test_each_fold_has_the_same_share_of_each_rating():
    y = np.repeat([1.0, 2, 3, 4, 5], [15, 35, 100, 250, 600])
    for fold in over_folds(reviews_of(y=y), 5):
        assert np.unique(y[fold.part == TEST], return_counts=True)[1].tolist() == [
            3,
            7,
            20,
            50,
            120,
        ]
        assert (fold.part == VALIDATION).sum() == pytest.approx(80, abs=1)


def test_given_folds_are_obeyed_and_what_they_divide_is_counted():
    reviews = reviews_of(texts=999, group=np.arange(1000) // 4, fold=np.arange(1000) // 334)
    made = over_folds(reviews, 3, fold_names=("a", "b", "c"), by_group=True)
    assert all(((fold.part == TEST) == (reviews.fold == n)).all() for n, fold in enumerate(made))
    assert (made[0].findings.copies_across_folds, made[0].findings.groups_across_folds) == (2, 4)


def test_too_few_groups_or_reviews_for_the_folds_are_named():
    with pytest.raises(UserError, match=r"`split.folds` is 5, but .* only 4 group"):
        over_folds(reviews_of(group=np.arange(1000) // 250), 5, by_group=True)
    with pytest.raises(UserError, match=r"test rows of fold \d need both classes"):
        over_folds(reviews_of(y=np.repeat([1.0, 5], [4, 996])), 5, validation=0)


def test_a_few_large_groups_still_fill_every_part():
    assert set(split(reviews_of(group=np.arange(1000) // 250), by_group=True).part) == {0, 1, 2}


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([5] * 10, "keeps 10 positive and 0 negative"),
        ([1] + [5] * 9, r"test rows need both.*`split.test`"),
    ],
)
def test_one_class_gets_a_message_that_says_what_to_change(y, message):
    with pytest.raises(UserError, match=message):
        split(reviews_of(10, y=np.array(y, float)))


def test_one_group_for_all_is_named_as_the_cause():
    with pytest.raises(UserError, match=r"only 1 group.*`split.group` with more values"):
        split(reviews_of(group=np.zeros(1000, int)), by_group=True, duplicates="ignore")


def test_only_a_text_that_states_its_own_rating_gives_it_away():
    texts = ["Five Stars!", "a solid 4/5", "not five stars", "3.5 stars", "it stars Bob"]
    assert giveaway_share(pa.array(texts, pa.large_string()), np.array([5, 4, 1, 5, 5.0])) == 0.4
