"""A model's strongest terms."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Floats, Strings
from reviewfit.model.base import Contribution, Model
from reviewfit.model.blend import term_models
from reviewfit.model.file import FAMILIES
from reviewfit.model.linear import RARE
from reviewfit.store import column
from reviewfit.text.word_table import is_derived, subwords_of

SHOWN = 30
SIGNS = {"positive": 1, "negative": -1}


@dataclass(frozen=True)
class Term:
    term: str
    spelling: str
    weight: float  # fitted weight x scaling factor, plus the same for each of a word's subwords
    reviews: int
    class_name: str | None = None  # the unordered class that the weight belongs to


def strongest_terms(model: Model, min_reviews: int) -> dict[str, list[Term]]:
    """Return the lists by sign, strongest first. `min_reviews` counts a family of copies once.

    For unordered classes, each list has the terms of one class after those of another.
    """
    if model.classes:
        by_sign: dict[str, list[Term]] = {sign: [] for sign in SIGNS}
        for number, name in enumerate(model.classes):
            for side, of_class in strongest_terms(model.for_class(number), min_reviews).items():
                by_sign[side] += [replace(term, class_name=name) for term in of_class]
        return by_sign
    features = model.features()
    terms, weights = features["term"].combine_chunks(), column(features, "weight")
    listed = (column(features, FAMILIES) >= min_reviews) & np.asarray(pc.not_equal(terms, RARE))
    if any(member.wording.subwords for member in term_models(model)):
        weights, listed = _with_subwords(terms, weights, listed)
    lists = {}
    for name, sign in SIGNS.items():
        signed = np.flatnonzero(listed & (sign * weights > 0))
        best = signed[np.argsort(-sign * weights[signed], kind="stable")[:SHOWN]]
        taken = features.drop_columns(FAMILIES).take(best)
        rows = zip(taken.to_pylist(), weights[best].tolist(), strict=True)
        lists[name] = [Term(**row | {"weight": weight}) for row, weight in rows]
    return lists


def _with_subwords(terms: Strings, weights: Floats, listed: Bools) -> tuple[Floats, Bools]:
    """Add the weights of each listed word's subwords to the word, and unlist those subwords.

    Otherwise the pieces of a single word could fill a whole list.
    """
    is_phrase = np.asarray(pc.match_substring(terms, " "))
    words = np.flatnonzero(listed & ~is_derived(terms) & ~is_phrase)
    pieces, numbers, offsets = subwords_of(terms.take(words))
    rows = pc.index_in(pieces, terms).fill_null(-1).to_numpy()[numbers]
    owners, is_feature = np.repeat(words, np.diff(offsets)), rows >= 0
    added = np.bincount(owners[is_feature], weights[rows[is_feature]], weights.size)
    return weights + added, listed & ~np.isin(np.arange(listed.size), rows)


def merge_subwords(parts: list[Contribution], words: list[str]) -> list[Contribution]:
    """Add each subword's contribution to the words that contain it. `words` are a text's tokens."""
    pieces, numbers, offsets = subwords_of(pa.array(words, pa.large_string()))
    owners = defaultdict[str, list[str]](list)
    word_of_piece = np.repeat(words, np.diff(offsets)).tolist()
    for piece, word in zip(pieces.take(numbers).to_pylist(), word_of_piece, strict=True):
        owners[piece].append(word)
    merged = {part.term: part for part in parts if part.term not in owners}
    for part in parts:
        for word in owners.get(part.term, ()):
            total = merged.get(word) or Contribution(word, word, words.count(word), 0.0)
            share = part.contribution / len(owners[part.term])
            merged[word] = total._replace(contribution=total.contribution + share)
    return sorted(merged.values(), key=lambda part: -abs(part.contribution))
