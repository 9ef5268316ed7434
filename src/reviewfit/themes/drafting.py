"""`themes: auto`: the subjects of negative sentences, joined where they are spoken of alike."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.corpus.reviews import mix
from reviewfit.themes.judging import Verdicts
from reviewfit.themes.matching import ThemeMatcher
from reviewfit.themes.reviews import RatedReviews, Sentences
from reviewfit.themes.subjects import Subject, subjects_of

if TYPE_CHECKING:
    from scipy.sparse import csc_array

FEWEST_THEMES, MOST_THEMES = 10, 20
_MOST_TOKENS, _MOST_SUBJECTS, _MOST_CONTEXTS = 4e6, 140, 2000
_FEWEST_USES = 2
_BLAMING = 0.4  # the share of its sentences that are negative, from which a word is a fault
_ALIKE = 0.4  # the cosine from which words are joined
_CLEARLY = 1.25  # times as near as to any other theme
_STRAYING = 0.2  # of a fault's sentences, the most that may be about one other theme


def draft_themes(reviews: RatedReviews, verdicts: Verdicts, tokenizer: int) -> ThemeLists:
    """The most complained of first. There are none if no subject recurs."""
    sample, negative = _sample(reviews, verdicts)
    sentence = np.repeat(np.arange(negative.size), np.diff(sample.offsets))
    holding = _incidence(sentence, sample.words, (negative.size, len(reviews.words)))
    frequent = np.argsort(-holding.sum(axis=0), kind="stable")[:_MOST_CONTEXTS]
    common = reviews.words.take(frequent).to_pylist()
    found = subjects_of(sample.tokens[negative[sentence]], reviews.words, common)
    found = [own for own in found[:_MOST_SUBJECTS] if own.uses >= _FEWEST_USES]
    is_fault = np.array([own.is_fault for own in found], bool)
    if is_fault.all():
        return {}
    about = _sentences_about(found, sample, sentence, reviews.words, tokenizer)
    profiles, complaints = _profiles(about, holding[:, frequent]), negative @ about
    subjects = np.flatnonzero(~is_fault)
    items = subjects[_is_the_item(about[:, subjects], sample.review)]
    subjects = np.setdiff1d(subjects, items)
    # Frames alone favour what is described, and complaints alone what is merely often named.
    weights = np.cbrt(np.square([own.uses for own in found]) * complaints)
    themes = [subjects[own] for own in _clusters(profiles[subjects], weights[subjects])]
    faults = np.flatnonzero(is_fault & (complaints >= _BLAMING * about.sum(axis=0)))
    centres = [weights[members] @ profiles[members] for members in themes]
    home = _nearest(profiles[faults], [*centres, *profiles[items]])
    home[_said_of_others(about, faults, themes, home)] = -1
    return {
        _name([found[member] for member in members], weights[members]): [
            form for member in (*members, *faults[home == number]) for form in found[member].forms
        ]
        for number, members in enumerate(themes[:MOST_THEMES])
    }


def _sample(reviews: RatedReviews, verdicts: Verdicts) -> tuple[Sentences, Bools]:
    """The sentences of enough reviews, chosen by their texts; and which of them are negative."""
    share = min(1.0, _MOST_TOKENS / reviews.length.sum())
    chosen = mix(reviews.key, 2) / 2.0**64 <= share
    parts = []
    for some in reviews.sentences():
        kept, sizes = chosen[some.review], np.diff(some.offsets)
        negative = verdicts.log_odds[some.numbers][kept] < 0
        parts.append(
            (some.tokens[np.repeat(kept, sizes)], sizes[kept], some.review[kept], negative)
        )
    tokens, sizes, review, negative = map(np.concatenate, zip(*parts, strict=True))
    return Sentences(tokens, np.r_[0, np.cumsum(sizes)], review, 0), negative


def _incidence(rows: Ints, columns: Ints, shape: tuple[int, int]) -> "csc_array":
    from scipy.sparse import csc_array

    return csc_array((np.ones(rows.size, bool), (rows, columns)), shape=shape).astype(float)


def _sentences_about(
    subjects: list[Subject],
    sample: Sentences,
    sentence: Ints,
    words: pa.LargeStringArray,
    tokenizer: int,
) -> "csc_array":
    lists = {subject.forms[0]: subject.forms for subject in subjects}
    found = ThemeMatcher(lists, words, tokenizer).find(sample.tokens)
    return _incidence(sentence[found.token], found.theme, (sample.review.size, len(subjects)))


def _is_the_item(about: "csc_array", review: Ints) -> Bools:
    """Such as `hotel` or `book`: most reviews name it, and far more than name other subjects."""
    sentences, subjects = about.nonzero()
    named = _incidence(review[sentences], subjects, (int(review.max()) + 1, about.shape[1]))
    shares = named.sum(axis=0) / np.count_nonzero(named.sum(axis=1))
    return np.asarray(shares > max(0.6, 1.5 * np.sort(shares)[-5:][0]))


def _profiles(about: "csc_array", contexts: "csc_array") -> Floats:
    """Each subject's positive pointwise mutual information with the words of its sentences."""
    together = (about.T @ contexts).toarray()
    expected = np.outer(together.sum(axis=1), together.sum(axis=0)) / together.sum()
    information = np.maximum(np.log((together + 2) / (expected + 2)), 1e-9)
    # A subject's own forms would dwarf all else.
    ceiling = np.sort(information, axis=1)[:, -3:][:, :1]
    return np.asarray(np.minimum(information, ceiling) ** 1.5)


def _clusters(profiles: Floats, weights: Floats) -> list[Ints]:
    """By average linkage. The heaviest come first, both of the clusters and within each."""
    from scipy.cluster.hierarchy import cut_tree, linkage

    cluster = np.arange(len(profiles))
    if len(profiles) > FEWEST_THEMES:
        tree = linkage(profiles, "average", "cosine")
        apart = 1 + int((tree[:, 2] > 1 - _ALIKE).sum())
        cluster = cut_tree(tree, max(apart, FEWEST_THEMES)).ravel()
    order = np.argsort(-weights, kind="stable")
    heaviest = np.argsort(-np.bincount(cluster, weights), kind="stable")
    return [order[cluster[order] == number] for number in heaviest]


def _nearest(faults: Floats, subjects: list[Floats]) -> Ints:
    """The profile that each fault is clearly most like, or -1. A feeling is like many."""
    rows, columns = (p / np.linalg.norm(p, axis=1)[:, None] for p in (faults, np.array(subjects)))
    cosines = rows @ columns.T
    second, best = np.sort(np.pad(cosines, ((0, 0), (1, 0))), axis=1)[:, -2:].T
    return np.where((best >= _ALIKE) & (best >= _CLEARLY * second), cosines.argmax(axis=1), -1)


def _said_of_others(about: "csc_array", faults: Ints, themes: Sequence[Ints], home: Ints) -> Bools:
    """`slow` is most like `elevator`, but slow service is no fault of the elevators."""
    said = about[:, faults]
    shared = np.array([(about[:, members].sum(axis=1) > 0) @ said for members in themes])
    shared[np.arange(len(themes))[:, None] == home] = 0
    return np.asarray(shared.max(axis=0) > _STRAYING * said.sum(axis=0))


def _name(subjects: list[Subject], weights: Floats) -> str:
    """Its main subject, and the second unless that is slight."""
    named = subjects[: 2 if weights.size > 1 and 3 * weights[1] > weights[0] else 1]
    return " / ".join(subject.forms[0].strip("*") for subject in named)
