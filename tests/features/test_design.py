import numpy as np
import pytest
from matrices import dense, design_of, random_counts

from reviewfit.features.design import DenseDesign


@pytest.mark.parametrize("is_dense", [False, True])
@pytest.mark.parametrize("weighting", [("length", "idf", "none"), ("log", "standard", "l2")])
def test_every_product_is_that_of_the_dense_matrix(weighting, is_dense):
    design = design_of(*random_counts(), *weighting)
    x, random = dense(design), np.random.default_rng(1)
    design = DenseDesign(x) if is_dense else design
    w, h, some = (
        random.normal(size=design.n_features),
        random.random(design.n_samples),
        np.array([0, 3, 17]),
    )
    h[::3] = 0
    class_weights = random.normal(size=(design.n_features, 3))
    assert design.matvec(class_weights) == pytest.approx(x @ class_weights)
    assert design.rmatvec(x[:, :3]) == pytest.approx(x.T @ x[:, :3])
    assert design.rmatvec(h) == pytest.approx(x.T @ h)
    assert design.gram_matvec(w, h) == pytest.approx(x.T @ (h * (x @ w)))
    assert design.column_squares(h) == pytest.approx(h @ x**2)
    assert design.gram(some, h) == pytest.approx((x.T * h @ x)[np.ix_(some, some)])


def test_threads_do_not_change_a_bit():
    one, three = (design_of(*random_counts(), "length", block=7, threads=n) for n in (1, 3))
    w, h = np.linspace(-1, 1, one.n_features), np.linspace(0.1, 1, one.n_samples)
    assert np.array_equal(one.gram_matvec(w, h), three.gram_matvec(w, h))
    assert np.array_equal(one.rmatvec(h), three.rmatvec(h))
