import numpy as np
import pytest
from matrices import dense, design_of, random_counts


@pytest.mark.parametrize("weighting", [("length", "idf", "none"), ("log", "standard", "l2")])
def test_every_product_is_that_of_the_dense_matrix(weighting):
    design = design_of(*random_counts(), *weighting)
    x, random = dense(design), np.random.default_rng(1)
    w, h, some = (
        random.normal(size=design.n_features),
        random.random(design.n_samples),
        np.array([0, 3, 17]),
    )
    assert design.rmatvec(h) == pytest.approx(x.T @ h)
    assert np.concatenate(design.gram_matvec(w, h)) == pytest.approx(
        np.r_[x @ w, x.T @ (h * (x @ w))]
    )
    assert design.column_squares(h) == pytest.approx(h @ x**2)
    assert design.gram(some, h) == pytest.approx((x.T * h @ x)[np.ix_(some, some)])


def test_threads_do_not_change_a_bit():
    one, three = (design_of(*random_counts(), "length", block=7, threads=n) for n in (1, 3))
    w, h = np.linspace(-1, 1, one.n_features), np.linspace(0.1, 1, one.n_samples)
    assert np.array_equal(one.gram_matvec(w, h)[1], three.gram_matvec(w, h)[1])
    assert np.array_equal(one.rmatvec(h), three.rmatvec(h))
