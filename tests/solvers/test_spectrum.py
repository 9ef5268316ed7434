from dataclasses import astuple

import numpy as np
import pytest
from matrices import design_of, random_counts

from reviewfit.features.design import DenseDesign
from reviewfit.solvers import spectrum
from reviewfit.solvers.objective import Data


@pytest.fixture(params=["dense", "matrix-free"])
def either_way(request, monkeypatch):
    if request.param == "matrix-free":
        monkeypatch.setattr(spectrum, "_DENSE_FEATURES", 1)
    return request.param


@pytest.fixture(params=["sparse", "dense"])
def data_of(request):
    def build(counts, y):
        design = design_of(counts, y) if request.param == "sparse" else DenseDesign(counts)
        return Data(design, y, "squared")

    return build


@pytest.mark.parametrize("shape", [(300, 40), (30, 200)])
def test_the_condition_number_is_that_of_the_svd(data_of, either_way, shape):
    counts, y = random_counts(*shape)
    values = np.linalg.svd(counts - counts.mean(axis=0), compute_uv=False)
    expected = values[0] / values[values > 1e-9][-1]
    number, exact = astuple(spectrum.condition_number(data_of(counts, y)))
    assert number == pytest.approx(expected, rel=1e-9 if exact else 1e-4)
    assert exact == (either_way == "dense")


@pytest.mark.parametrize("seed", range(4))
def test_rounding_does_not_lift_the_lower_bound_above_the_condition_number(
    data_of, monkeypatch, seed
):
    monkeypatch.setattr(spectrum, "_DENSE_FEATURES", 1)
    random = np.random.default_rng(seed)
    rates = np.outer(random.lognormal(0, 0.7, 150), 8 / np.arange(5, 905))
    counts, y = random.poisson(rates), random.random(150)
    counts[1] = counts[0]  # a copy widens the null space
    values = np.linalg.svd(counts - counts.mean(axis=0), compute_uv=False)
    expected = values[0] / values[values > 1e-9][-1]
    number = spectrum.condition_number(data_of(counts, y)).number
    assert 0.95 * expected < number < 1.000001 * expected


def test_dependent_columns_are_noticed(data_of, either_way):
    counts, y = random_counts()
    assert not spectrum.has_many_solutions(data_of(counts, y))
    assert spectrum.has_many_solutions(data_of(counts[:20], y[:20]))
    counts[:, 9] = 2 * counts[:, 30]
    assert spectrum.has_many_solutions(data_of(counts, y))
