import numpy as np
import pytest
from matrices import dense, design_of, lengths_of, random_counts
from sklearn.preprocessing import minmax_scale, normalize, scale

from reviewfit.features.weighting import SCALINGS, TERM_FREQUENCIES


def by_definition(counts, y, tf, scaling):
    held = counts > 0
    x = {
        "length": counts / lengths_of(counts)[:, None],
        "count": counts * 1.0,
        "binary": held * 1.0,
        "log": held * (1 + np.log(np.maximum(counts, 1))),
    }[tf]
    p, q = 1 + held[y > 3].sum(axis=0), 1 + held[y < 3].sum(axis=0)
    return {
        "none": x,
        "idf": x * np.log(len(x) / held.sum(axis=0)),
        "idf_raw": x * len(x) / held.sum(axis=0),
        "l2": normalize(x, axis=0),
        "minmax": minmax_scale(x),
        "standard": scale(x),
        "nb": x * np.log((p / p.sum()) / (q / q.sum())),
    }[scaling]


@pytest.mark.parametrize("tf", TERM_FREQUENCIES)
@pytest.mark.parametrize("scaling", SCALINGS)
def test_values_are_those_of_the_dense_definition(tf, scaling):
    counts, y = random_counts(120, 15)
    counts[:, 0] += 1  # in every review, so that its minimum is not 0
    counts[:, 1] = 2  # constant, unless divided by length
    expected = by_definition(counts, y, tf, scaling)
    assert dense(design_of(counts, y, tf, scaling, "l2")) == pytest.approx(
        normalize(expected), abs=1e-9
    )
    x = dense(design_of(counts, y, tf, scaling))  # equal but for a shift, which the intercept takes
    assert x - x[0] == pytest.approx(expected - expected[0], abs=1e-9)


def test_a_review_without_features_is_a_row_of_zeros():
    counts, y = random_counts(30, 5)
    counts[3] = 0
    assert not dense(design_of(counts, y, "length", "idf", "l2"))[3].any()
