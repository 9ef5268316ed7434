"""The themes that new reviews complain of, with a saved model as the judge of their sentences."""

import numpy as np
import pyarrow as pa

from reviewfit.analysis.reasons import ScoredSentences
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.model.base import Model
from reviewfit.store import unragged
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import tokenize
from reviewfit.themes.matching import ThemeMatcher


def complaints_in(model: Model, lists: ThemeLists, scored: ScoredSentences) -> pa.StringArray:
    """For each text, the names of its themes in the order of the lists, with `; ` between them."""
    negative = scored.scores < (0 if model.log_odds else sum(model.rating_scale) / 2)
    dictionary = Dictionary()
    batch = tokenize(scored.sentences.filter(negative), dictionary, tokenizer=model.tokenizer)
    tokens, offsets = unragged(batch["tokens"])
    found = ThemeMatcher(lists, dictionary.words, model.tokenizer).find(tokens)
    complains = np.zeros((scored.texts, len(lists)), bool)
    sentence = np.searchsorted(offsets, found.token, "right") - 1
    complains[scored.owner[negative][sentence], found.theme] = True
    names = np.array(list(lists), object)
    return pa.array(["; ".join(names[own]) for own in complains], pa.string())
