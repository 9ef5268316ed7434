import numpy as np
import pytest
from matrices import dense, design_of, random_counts


@pytest.mark.parametrize("weighting", [("length", "idf", "none"), ("log", "standard", "l2")])
def test_every_product_is_that_of_the_dense_matrix(weighting):
    design = design_of(*random_counts(), *weighting)
    x, random = dense(design), np.random.default_rng(1)
    w, h, some = (
        random.normal(size=design.width),
        random.random(design.height),
        np.array([0, 3, 17]),
    )
    assert design.transpose_dot(h) == pytest.approx(x.T @ h)
    assert np.concatenate(design.gram_dot(w, h)) == pytest.approx(np.r_[x @ w, x.T @ (h * (x @ w))])
    assert design.column_squares(h) == pytest.approx(h @ x**2)
    assert design.gram(some, h) == pytest.approx((x.T * h @ x)[np.ix_(some, some)])


def test_threads_do_not_change_a_bit():
    one, three = (design_of(*random_counts(), "length", block=7, threads=n) for n in (1, 3))
    w, h = np.linspace(-1, 1, one.width), np.linspace(0.1, 1, one.height)
    assert np.array_equal(one.gram_dot(w, h)[1], three.gram_dot(w, h)[1])
    assert np.array_equal(one.transpose_dot(h), three.transpose_dot(h))
