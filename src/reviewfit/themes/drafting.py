"""`themes: auto`: cluster the complaints and the praise, and give each cluster a name and a list.

A clause is clustered by its informative words alone. Whole clauses would be grouped by words such
as "but" and "not", and by the name of the product.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.theme_lists import PRAISE_SUFFIX, ThemeLists
from reviewfit.encoder.embedding import Encoder, open_encoder
from reviewfit.themes.anchors import NEUTRAL, PAIRS, VAGUE, VERDICTS, embedded, topic_encoder, unit
from reviewfit.themes.clauses import ClauseSample
from reviewfit.themes.tagger import COMPLAINT, PRAISE, Tagger
from reviewfit.themes.vocabulary import ThemeWords, candidate_names, joined, words_in

_MOST_THEMES = {COMPLAINT: 10, PRAISE: 3}
_FEWEST_THEMES = 6  # a draft keeps this many themes of complaint, even if they are weak
_MOST_CLAUSES, _MOST_ENTRIES, _FEWEST_REVIEWS = 2500, 12, 3
_DISTANCE = 0.8  # the largest mean cosine distance at which two clusters are joined
_SYNONYMS = 0.45  # two clusters become one if their centres have a higher cosine
# A word is listed if the cluster has this share of its uses, and its centre has this cosine to it.
_OWNED, _NEAR = 0.45, 0.33
_VAGUE = 0.48  # a cluster is dropped if its centre has a higher cosine to a general verdict
_VAGUE_CLAUSE = 0.5  # the same for a single clause
_SAME_NAME = 0.65  # two themes become one if their names have a higher cosine
_NEGLIGIBLE, _WEAK = 0.05, 0.4  # weights of a theme, relative to the third weightiest
_LEAN = 0.3  # a theme has its full weight if its scaled ratings are this far from the mean
_CLEAR = 0.7  # a phrase of this negativity clearly states a fault


class _Theme(NamedTuple):
    weight: float
    name: str
    entries: list[str]
    name_recurs: bool


def draft_themes(sample: ClauseSample, judge: Tagger, threads: int = 1) -> ThemeLists:
    """Return theme lists, with the weightiest complaint first."""
    topical = topic_encoder(judge.header.encoder) if judge.header.encoder else None
    tags, review = judge.tag(sample.clauses, sample.vectors), sample.clauses.review
    vocabulary = ThemeWords.of(sample.clauses, tags.sentiment != 0, topical, threads)
    mean_sentiment = np.bincount(review, tags.sentiment)[review] / np.bincount(review)[review]
    mood = (mean_sentiment + sample.leaning) / 2
    is_vague = _is_vague(sample, judge)
    draft: ThemeLists = {}
    for sign, most in _MOST_THEMES.items():
        # A complaint counts for more in an unhappy review. In a happy one, it may retell a story.
        weights = (1 + sign * mood) ** 1.5 * np.clip(-sign * tags.score, 0.1, 1)
        selected = tags.sentiment == sign
        drafter = _Drafter(
            sample, judge, vocabulary, topical, threads, sign, selected, weights, is_vague
        )
        themes = drafter.themes()[:most]
        third = min((theme.weight for theme in themes[:3]), default=0)
        first = [t for t in themes[:_FEWEST_THEMES] if t.weight >= _NEGLIGIBLE * third]
        later = [t for t in themes[_FEWEST_THEMES:] if t.weight >= _WEAK * third and t.name_recurs]
        for _, name, entries, _ in first + later:
            name += PRAISE_SUFFIX * (sign == PRAISE)
            draft[name] = list(dict.fromkeys(draft.get(name, []) + entries))
    return draft


def _is_vague(sample: ClauseSample, judge: Tagger) -> Bools:
    """Mark the clauses that resemble a general verdict, such as "never again"."""
    if not judge.header.encoder:
        return np.zeros(len(sample.clauses), bool)
    anchors = embedded(open_encoder(judge.header.encoder, None), VAGUE + PAIRS + NEUTRAL)
    centre = anchors.mean(axis=0)
    cosines = unit(sample.vectors - centre) @ unit(anchors[: len(VAGUE)] - centre).T
    return np.asarray(cosines.max(axis=1) > _VAGUE_CLAUSE)


@dataclass(frozen=True)
class _Drafter:
    """Finds the themes of the `selected` clauses, which all have the sentiment `sign`."""

    sample: ClauseSample
    judge: Tagger
    vocabulary: ThemeWords
    topical: Encoder | None  # it groups words by their subject
    threads: int
    sign: int
    selected: Bools
    weights: Floats
    is_vague: Bools  # these clauses form no cluster, but count for a theme whose words they hold

    def themes(self) -> list[_Theme]:
        """Return the themes, the weightiest first."""
        holds = self.vocabulary.holds
        has_subject = holds @ (self.selected @ holds > 1) > 0
        rows = np.flatnonzero(self.selected & has_subject & ~self.is_vague)
        rows = rows[np.argsort(-self.weights[rows], kind="stable")[:_MOST_CLAUSES]]
        if rows.size < _FEWEST_REVIEWS:
            return []
        vectors = self._embed([self.vocabulary.tokens[row] for row in rows])
        # The mean is shrunk, so that it does not cancel the only subject of a few clauses.
        mean = vectors.sum(axis=0) / (rows.size + 10) * bool(self.topical)
        vectors, uses = unit(vectors - mean), holds[rows].sum(axis=0)
        vague = np.zeros((1, mean.size))
        if self.topical:
            vague = unit(embedded(self.topical, VERDICTS + VAGUE) - mean)
        whole = self.sample.vectors[rows] - self.sample.vectors[rows].mean(axis=0)
        themes, leaning = [], self.sample.leaning
        for members in _cluster(vectors, unit(whole)):
            centre, counts = unit(members @ vectors), members @ holds[rows]
            nearness = self.vocabulary.vectors @ centre
            words = np.flatnonzero((counts >= _OWNED * uses) & (uses > 1) & (nearness > _NEAR))
            words = words[np.argsort(-(counts * nearness)[words], kind="stable")][:_MOST_ENTRIES]
            holders = np.r_[rows[members], np.flatnonzero(self.selected & self.is_vague)]
            holders = holders[holds[holders][:, words].sum(axis=1) > 0]
            first = np.unique(self.sample.clauses.review[holders], return_index=True)[1]
            if first.size >= _FEWEST_REVIEWS and (vague @ centre).max() < _VAGUE:
                entries = [self.vocabulary.words[word] for word in words]
                focus = np.average([self._typicality[e] for e in entries], weights=counts[words])
                coherence = np.sqrt(focus * min(holders.size / members.sum(), 1))
                # A real problem goes with ratings below the usual ones.
                lean = self.sign * (leaning[rows[members]].mean() - leaning.mean()) / _LEAN
                weight = self.weights[holders[first]].sum() * coherence * np.clip(lean, 0.4, 1)
                themes.append((weight, entries, rows[members], centre))
        themes.sort(key=lambda theme: -theme[0])
        named = [self._named(*theme, mean) for theme in themes[: 2 * _MOST_THEMES[self.sign]]]
        return self._without_synonyms(sorted((t for t in named if t.weight), reverse=True))

    def _without_synonyms(self, themes: list[_Theme]) -> list[_Theme]:
        """Join each theme to the first one whose name means the same."""
        if not (self.topical and themes):
            return themes
        names = unit(embedded(self.topical, [theme.name for theme in themes]))
        are_same = names @ names.T > _SAME_NAME
        kept: dict[int, _Theme] = {}
        for number, theme in enumerate(themes):
            if (same := next((n for n in kept if are_same[n, number]), None)) is None:
                kept[number] = theme
            else:
                kept[same].entries.extend(theme.entries)
        return list(kept.values())

    def _embed(self, texts: list[list[str]]) -> Floats:
        """Return a vector for the subject of each text. Without an encoder, it marks the words."""
        if self.topical:
            return embedded(self.topical, map(self.vocabulary.informative, texts), self.threads)
        return unit(self.vocabulary.incidence(texts).toarray())

    @cached_property
    def _typicality(self) -> dict[str, float]:
        """Return the share of each word's uses that are in selected clauses. It is low if rare."""
        inside, overall = Counter[str](), Counter[str]()
        for tokens, is_selected in zip(self.vocabulary.tokens, self.selected, strict=True):
            overall.update(words := {*tokens, *words_in(tokens)})
            inside.update(words if is_selected else ())
        return {word: inside[word] / (count + 3) for word, count in overall.items()}

    def _named(
        self, weight: float, entries: list[str], rows: Ints, centre: Floats, mean: Floats
    ) -> _Theme:
        """Name a cluster by the phrase that is near its centre, states a fault, and recurs."""
        clauses = [(self.sample.clauses.review[row], self.vocabulary.tokens[row]) for row in rows]
        candidates = candidate_names(clauses, entries, self.vocabulary)
        tokens, words, counts, form = zip(*candidates, strict=True)
        phrases = list(map(joined, tokens))
        strength = np.clip(-self.sign * self.judge.negativity_of(phrases) / _CLEAR, 0, 1)
        typical = np.array([max(self._typicality[word] for word in held) for held in words])
        recurrence = np.log(np.minimum(counts, 8)) * (0.2 + 0.5 * strength)
        nearness = unit(self._embed(list(tokens)) - mean) @ centre
        scores = 3 * nearness + 1.2 * strength + 2 * typical + recurrence + form
        best = int(scores.argmax())
        # A cluster with no recurring fault is more often a subject of conversation than a problem.
        evidence = (0.5 + strength[best]) * np.sqrt(min(counts[best], 3) * typical[best])
        if strength[best] < 0.5 and phrases[best] in self.vocabulary.common | self.vocabulary.items:
            evidence = 0  # a name such as "flight", in reviews of an airline, says nothing
        return _Theme(weight * evidence, phrases[best], entries, counts[best] > 1)


def _cluster(vectors: Floats, whole: Floats) -> list[Bools]:
    """Cluster by average linkage, and then merge the clusters whose centres are close.

    `whole` are the embeddings of the whole clauses, which also count in the merging.
    """
    distances = squareform(np.maximum(1 - vectors @ vectors.T, 0), checks=False)
    label = fcluster(linkage(distances, "average"), _DISTANCE, "distance")
    clusters = [label == n for n in np.flatnonzero(np.bincount(label) >= _FEWEST_REVIEWS)]
    while len(clusters) > 1:
        centres = [unit(np.array(clusters) @ view) for view in (vectors, whole)]
        cosines = np.triu(np.mean([view @ view.T for view in centres], axis=0), 1)
        if cosines.max() < _SYNONYMS:
            break
        kept, merged = divmod(int(cosines.argmax()), len(clusters))
        clusters[kept] |= clusters.pop(merged)
    return clusters
