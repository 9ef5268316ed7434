import numpy as np
import pytest
from scipy.stats import chi2_contingency

from reviewfit.features.selection import bigram_margins, likelihood_ratio
from reviewfit.features.vocabulary import Vocabulary


def test_the_ratio_is_the_g_statistic_of_pairs_seen_more_often_than_chance():
    table = np.random.default_rng(0).poisson(np.random.default_rng(1).gamma(1, 6, (7, 7)))
    pairs, expected = np.argwhere(table), []
    for a, b in pairs:
        both, first, second = table[a, b], table[a].sum(), table[:, b].sum()
        cells = [[both, first - both], [second - both, table.sum() - first - second + both]]
        test = chi2_contingency(cells, correction=False, lambda_="log-likelihood")
        expected.append(test.statistic * (both > test.expected_freq[0, 0]))
    uses = table[table > 0]
    ratios = likelihood_ratio(pairs, uses, bigram_margins(pairs, uses, max(table.shape)))
    assert ratios == pytest.approx(expected)
    top_indices = Vocabulary(pairs, None, None, uses).top_indices
    assert top_indices(ratios, 5).tolist() == np.argsort(expected)[:-6:-1].tolist()
    assert top_indices(ratios, 99).size == np.count_nonzero(expected)
