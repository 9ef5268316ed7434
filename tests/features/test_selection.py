import numpy as np
import pytest
from scipy.stats import chi2_contingency, entropy
from sklearn.metrics import mutual_info_score

from reviewfit.config.specs import SelectionSpec
from reviewfit.errors import UserError
from reviewfit.features.selection import SCORES, score_terms, select_terms
from reviewfit.features.vocabulary import TermsHeader, TrainingTerms, Vocabulary, label_classes
from reviewfit.text.lexicon import Wording

INDEPENDENT = {
    "mi": lambda table: mutual_info_score(None, None, contingency=table),
    "chi2": lambda table: chi2_contingency(table, correction=False).statistic,
    "frequency": lambda table: table[0].sum(),
}


def vocabulary(by_class, sizes):
    by_class = np.array(by_class, np.uint32)
    terms = np.arange(len(by_class), dtype=np.int32)[:, None]
    reviews = by_class.sum(axis=1)
    return Vocabulary(terms, by_class, reviews, reviews), np.array(sizes)


def ranked_terms(counted, selection="mi", least=1, most="100%"):
    """From two chunks, whose terms alternate."""
    whole, class_sizes = counted
    chunks = [whole.take(np.arange(first, len(whole.terms), 2)) for first in (1, 0)]
    terms = TrainingTerms(lambda: chunks, TermsHeader(class_sizes, len(whole.terms), Wording()))
    spec = SelectionSpec(ngrams=1, phrases=0, selection=selection, min_df=least, max_df=most)
    ranking = select_terms(terms, spec)
    return ranking.terms[: ranking.header.n_ranked, 0]


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("size", [1, 100_000], ids=["small", "past int32"])
def test_a_score_is_the_largest_over_the_labels_tables(name, size):
    sizes = size * np.array([30, 20, 70, 200])
    by_class = np.random.default_rng(0).integers(0, sizes // 2, (25, 4), dtype=np.uint32)
    expected = [
        max(
            INDEPENDENT[name](
                np.array([[n, row.sum() - n], [label - n, sizes.sum() - row.sum() - label + n]])
            )
            for n, label in zip(row, sizes, strict=True)
        )
        for row in by_class.astype(int)
    ]
    assert score_terms(by_class, sizes, SCORES[name]) == pytest.approx(expected)


def test_information_is_zero_for_a_word_in_every_review_and_never_above_the_entropy():
    scores = score_terms(np.array([[30, 70], [30, 0]]), np.array([30, 70]), SCORES["mi"])
    assert scores[0] == 0
    assert scores[1] == pytest.approx(entropy([30, 70]))


@pytest.mark.parametrize("name", SCORES)
def test_equal_scores_stay_in_the_order_of_their_terms(name):
    """Of two levels, since even an unstable sort leaves scores alone that are all equal."""
    mirrored = vocabulary([[7, 2], [9, 1], [2, 7], [1, 9]] * 20, [53, 53])
    ranked = ranked_terms(mirrored, name)
    assert ranked.tolist() == [*range(1, 80, 2), *range(0, 80, 2)]


@pytest.mark.parametrize(
    ("least", "most", "kept"), [(2, 29, [1, 2]), ("2%", "29%", [1, 2]), ("1.5%", 28, [1])]
)
def test_both_bounds_are_inclusive(least, most, kept):
    terms = vocabulary([[1, 0], [2, 0], [29, 0], [30, 0]], [50, 50])
    assert sorted(ranked_terms(terms, "mi", least, most)) == kept


def test_an_empty_vocabulary_names_the_filter():
    with pytest.raises(
        UserError, match="No term passes `min_df: 9`: terms are in 1 to 3 of the 10"
    ):
        ranked_terms(vocabulary([[1, 0], [1, 2]], [5, 5]), least=9)


def test_a_label_of_many_values_is_cut_into_deciles():
    assert np.bincount(label_classes(np.arange(200.0))).tolist() == [20] * 10
    assert np.bincount(label_classes(np.minimum(np.arange(200.0), 15))).tolist() == [15, 185]
    assert label_classes(np.array([5.0, 1, 4, 5])).tolist() == [2, 0, 1, 2]
