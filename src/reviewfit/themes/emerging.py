"""Find the complaints that no theme covers, and that rose in the latest period.

Two kinds of group are tested: the clauses that share a term, and clusters of clauses with a similar
meaning. Both are formed without regard to the period, so that the tests are valid. The groups that
rose are joined into complaints. Each gets a list of words, by which it is counted in all reviews.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import bdtrc

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.corpus.pool import ranks_within
from reviewfit.themes.anchors import embedded, topic_encoder, unit
from reviewfit.themes.clauses import Clauses, find_entries
from reviewfit.themes.divisions import Division
from reviewfit.themes.findings import FINDING_Q, PASSAGES, Emerging
from reviewfit.themes.tagger import Tagger
from reviewfit.themes.tally import Tally, ThemeReviews
from reviewfit.themes.vocabulary import (
    ThemeWords,
    candidate_names,
    indicator_matrix,
    is_word,
    joined,
    words_in,
)

# The most clauses whose terms are tested, and the most that are clustered.
_SEARCHED, _CLUSTERED = 60_000, 10_000
_CLAUSES_OF_A_REVIEW, _CLAUSES_OF_A_GROUP, _MOST_GROUPS = 20, 60, 100
_FEWEST_REVIEWS, _MOST_ENTRIES, _DRAWS = 4, 12, 500
_LONGEST = 200  # clauses. A longer review counts as this long
_CAUTION = 4  # multiplies q: by two for the two kinds of group, and by two against false alarms
_GROWTH = 2  # a share must at least double
_NEIGHBOURS, _SIZES = 30, (8, 11, 14, 18, 24, 32, 45, 64)  # of clusters, in clauses
_COHERENT = 0.5  # a group has one subject if its clauses have this mean cosine to its centre
_SAME = 0.22  # two groups are one complaint if their centres have a higher cosine
_NEAR = 0.5  # a clause joins a complaint if it has a higher cosine to the centre


class _Drawn(NamedTuple):
    """A random sample of the reviews."""

    has_review: Bools
    chance: float  # that a complaint in it is from the latest period, if nothing has changed


def find_emerging(
    reviews: ThemeReviews, tally: Tally, tagger: Tagger, periods: Division, copies_are_one: bool
) -> list[Emerging]:
    """Return the complaints that rose, the largest rise first."""
    (block, names), others = periods.blocks(), tally.others
    if len(names) < 2:
        return []
    is_latest, order = block == len(names) - 1, np.argsort(reviews.lots)
    is_earlier = (block >= 0) & ~is_latest
    sides = [order[is_on_side[order]] for is_on_side in (is_latest, is_earlier)]
    if copies_are_one:  # a review that was pasted many times is no more evidence than a single one
        sides = [rows[ranks_within(reviews.copies[rows]) == 0] for rows in sides]
    searched, clustered = (_draw(sides, tally, most) for most in (_SEARCHED, _CLUSTERED))
    is_used = searched.has_review[others.review]
    is_used &= ranks_within(others.review) < _CLAUSES_OF_A_REVIEW
    if is_latest[others.review[is_used]].sum() < _FEWEST_REVIEWS:
        return []
    clauses = others.take(np.flatnonzero(is_used))
    search = _Search(clauses, is_latest, searched, clustered, tagger)
    covered = np.zeros(block.size, bool)
    rises: dict[str, Emerging] = {}
    for rows, q in search.complaints():
        if not (entries := search.entries(rows)):
            continue
        holds = find_entries(others, {"": entries})[1][:, 0]
        complains = np.bincount(others.review[holds], minlength=block.size) > 0
        share, earlier = (float(complains[side].mean()) for side in (is_latest, is_earlier))
        counted, rows = complains & is_latest, rows[holds[is_used][rows]]
        # The words must confirm the group's rise, because it is their count that is reported.
        count, total = int(counted.sum()), complains[block >= 0].sum()
        p = _p_values(np.array(count), total, is_latest[block >= 0].mean())
        has_risen = _CAUTION * p < FINDING_Q and share >= _GROWTH * earlier
        if rows.size and has_risen and covered[counted].mean() < 0.5:
            covered |= counted
            name = search.name(rows, entries)
            name += " (new)" * (name in tagger.header.lists)
            clause_texts = clauses.texts.take(rows).to_pylist()
            quoted = dict(zip(clause_texts, clauses.review[rows], strict=True))
            quotes = reviews.quotes([*quoted.items()][:PASSAGES])
            latest = np.flatnonzero(holds & is_latest[others.review]).tolist()
            rise = Emerging(name, entries, names[-1], count, share, earlier, q, quotes, latest)
            rises.setdefault(name, rise)
    return sorted(rises.values(), key=lambda rise: rise.earlier_share - rise.share)


def _draw(sides: list[Ints], tally: Tally, most: int) -> _Drawn:
    """Take reviews from the start of both `sides`, up to `most` complaints of no theme in all."""
    counts = np.minimum(tally.negative_of_no_theme, _CLAUSES_OF_A_REVIEW)
    latest = sides[0][np.cumsum(counts[sides[0]]) <= max(most // 4, most - counts[sides[1]].sum())]
    earlier = sides[1][np.cumsum(counts[sides[1]]) <= most - counts[latest].sum()]
    both = np.r_[latest, earlier]
    # If the latest reviews are longer, they hold a larger share of every complaint.
    lengths = np.minimum(tally.clauses, _LONGEST)
    chance = max(latest.size / both.size, lengths[latest].sum() / lengths[both].sum())
    return _Drawn(np.bincount(both, minlength=counts.size) > 0, float(chance))


def _p_values(latest: Ints, sizes: Ints, chance: float) -> Floats:
    """Return the one-sided binomial test's p-values, or 1 if too few reviews are the latest."""
    return np.where(latest >= _FEWEST_REVIEWS, bdtrc(latest - 1, sizes, chance), 1)


def corrected_p_values(groups: csr_array, is_latest: Bools, chance: float) -> Floats:
    """Test whether each group has more than the share `chance` of its reviews in the latest period.

    `groups` has a row for each group and a column for each review. The groups overlap, so a
    simulation finds the correction for their number. It is chosen so that, with random periods,
    the chance of any finding is FINDING_Q.
    """
    draws = np.random.default_rng(0).random((groups.shape[1], _DRAWS), np.float32) < chance
    sizes, smallest, draws = groups.sum(axis=1), np.ones(_DRAWS), draws.astype(np.int32)
    for size in np.unique(sizes):
        most = (groups[sizes == size] @ draws).max(axis=0)
        smallest = np.minimum(smallest, _p_values(most, size, chance))
    factor = max(FINDING_Q / np.quantile(smallest, FINDING_Q), 1)
    return np.asarray(np.minimum(_p_values(groups @ is_latest, sizes, chance) * factor, 1))


def _nearest(queries: Floats, vectors: Floats, count: int) -> Ints:
    """Return the indices of the vectors with the highest products with each query, in order."""
    distances, count = -(queries @ vectors.T), min(count, len(vectors))
    nearest = np.argpartition(distances, count - 1)[:, :count]
    return np.take_along_axis(nearest, np.argsort(np.take_along_axis(distances, nearest, 1)), 1)


class _Search:
    """The search among some complaints of no theme. `rows` are indices into its clauses."""

    def __init__(
        self, clauses: Clauses, latest: Bools, searched: _Drawn, clustered: _Drawn, tagger: Tagger
    ) -> None:
        self.clauses, self.is_latest, self.tagger = clauses, latest, tagger
        self.searched, self.clustered = searched, clustered
        self._encoder = topic_encoder(tagger.header.encoder) if tagger.header.encoder else None
        self._words = ThemeWords.of(clauses, np.ones(len(clauses), bool), None, 1)
        self._sample = np.flatnonzero(clustered.has_review[clauses.review])
        self._in_latest = latest[clauses.review]
        # The latest clauses are left out of the mean, or it could cancel a dominant new complaint.
        is_earlier = ~self._in_latest[self._sample]
        self._mean = is_earlier @ self._embed(self._sample) / (is_earlier.sum() + 10)

    def _embed(self, rows: Ints) -> Floats:
        """Return a vector for each clause. Without an encoder, it marks the words."""
        if self._encoder:
            return embedded(self._encoder, self.clauses.texts.take(rows).to_pylist())
        return unit(self._words.holds[rows].toarray())

    def _vectors(self, rows: Ints) -> Floats:
        return unit(self._embed(rows) - self._mean)

    @cached_property
    def _holders(self) -> dict[str, list[int]]:
        """Return the clauses that hold each informative word, and each pair of such words."""
        holders: dict[str, list[int]] = {}
        ignored = self._words.ignored
        for row, tokens in enumerate(self._words.tokens):
            kept = [word if word not in ignored and is_word(word) else "" for word in tokens]
            pairs = (joined([*pair]) for pair in pairwise(kept) if all(pair))
            for term in {*words_in(kept), *pairs}:
                holders.setdefault(term, []).append(row)
        return holders

    def _clusters(self) -> list[list[int]]:
        """Return overlapping clusters of several sizes, around the middle of each neighbourhood.

        That middle is closer to the wordings of one complaint than they are to each other.
        """
        vectors = self._vectors(self._sample).astype(np.float32)
        clusters: set[tuple[int, ...]] = set()
        for block in np.array_split(vectors, 1 + len(vectors) // 500):
            middles = vectors[_nearest(block, vectors, _NEIGHBOURS)].mean(axis=1)
            nearest = self._sample[_nearest(middles, vectors, _SIZES[-1])]
            for size in _SIZES:
                clusters.update(map(tuple, np.sort(nearest[:, :size]).tolist()))
        return list(map(list, sorted(clusters)))

    def _risen(self, members: list[list[int]], sample: _Drawn) -> Iterator[tuple[float, list[int]]]:
        """Yield the q-value and the latest clauses of each of these groups that rose."""
        drawn, chance = sample
        members = [rows for rows in members if len(rows) >= _FEWEST_REVIEWS]
        owners = indicator_matrix(self.clauses.review[:, None].tolist(), drawn.size)[:, drawn]
        groups = (indicator_matrix(members, len(self.clauses)) @ owners > 0).astype(np.int32)
        q = _CAUTION * corrected_p_values(groups, self.is_latest[drawn], chance)
        latest, earlier = groups @ self.is_latest[drawn], groups @ ~self.is_latest[drawn]
        has_grown = latest * (1 - chance) >= _GROWTH * earlier * chance
        for group in np.flatnonzero((q < FINDING_Q) & has_grown):
            yield float(q[group]), [row for row in members[group] if self._in_latest[row]]

    def complaints(self) -> Iterator[tuple[Ints, float]]:
        """Yield each complaint's latest clauses, the most typical first, and its q-value."""
        risen = [
            *self._risen([*self._holders.values()], self.searched),
            *self._risen(self._clusters(), self.clustered),
        ]
        complaints: list[tuple[set[int], Floats, float]] = []  # with the sum of its groups' centres
        taken, tried = set[int](), 0
        for q, rows in sorted(risen):
            if len(taken.intersection(rows)) > len(rows) / 2 or (tried := tried + 1) > _MOST_GROUPS:
                continue
            centre = self._vectors(np.array(rows[:_CLAUSES_OF_A_GROUP])).mean(axis=0)
            if np.linalg.norm(centre) >= _COHERENT:
                taken.update(rows)
                same = (known for known in complaints if unit(known[1]) @ unit(centre) > _SAME)
                if known := next(same, None):
                    known[0].update(rows[:_CLAUSES_OF_A_GROUP])
                    known[1][:] += centre
                else:
                    complaints.append(({*rows[:_CLAUSES_OF_A_GROUP]}, centre, q))
        free = [row for row in self._sample if self._in_latest[row] and row not in taken]
        for members, centre, q in complaints:
            candidates = np.array([*sorted(members), *free])
            cosines = self._vectors(candidates) @ unit(centre)
            is_member = (cosines > _NEAR) | (np.arange(cosines.size) < len(members))
            yield candidates[is_member][np.argsort(-cosines[is_member], kind="stable")], q

    def _nearness(self, phrases: list[str], rows: Ints) -> Floats:
        """Return each phrase's cosine to the centre of these clauses, or 1 without an encoder."""
        if not self._encoder:
            return np.ones(len(phrases))
        vectors = unit(embedded(self._encoder, phrases) - self._mean)
        return np.asarray(vectors @ unit(self._vectors(rows).mean(axis=0))).clip(0.05)

    def entries(self, rows: Ints) -> list[str]:
        """Return a short list of terms that cover these clauses, and that rose themselves."""
        is_latest, remaining, chance = self._in_latest, set(rows.tolist()), self.searched.chance
        odds, fewest = chance / (1 - chance), max(2, rows.size / 20)
        novelty = {}  # the share of a term's latest uses that the earlier ones do not explain
        for term, held in sorted(self._holders.items()):
            if len(remaining.intersection(held)) >= fewest:
                novelty[term] = 1 - odds * (~is_latest[held]).sum() / is_latest[held].sum()
        terms = [term for term in novelty if novelty[term] >= 1 - 1 / _GROWTH]
        # A single word is preferred, because it also finds other wordings.
        merits = self._nearness(terms, rows) * [novelty[t] / len(t.split()) ** 0.5 for t in terms]
        entries: list[str] = []
        while terms and len(entries) < _MOST_ENTRIES:
            gains = np.array([len(remaining.intersection(self._holders[term])) for term in terms])
            if gains.max() < fewest:
                break
            entries.append(terms[np.argmax(gains * (gains >= fewest) * merits)])
            remaining.difference_update(self._holders[entries[-1]])
        return entries

    def name(self, rows: Ints, entries: list[str]) -> str:
        """Return a frequent phrase of these clauses that is typical of them and states a fault."""
        clauses = [(self.clauses.review[row], self._words.tokens[row]) for row in rows]
        if not (names := candidate_names(clauses, " ".join(entries).split(), self._words)):
            return entries[0]
        phrases = [joined(name.tokens) for name in names]
        merits = 3 * self._nearness(phrases, rows) + self.tagger.negativity_of(phrases).clip(0, 1)
        return phrases[np.argmax(merits + [np.log(name.support) / 2 + name.form for name in names])]
