"""Find the themes that new reviews complain of, with a saved model scoring their sentences."""

import numpy as np
import pyarrow as pa

from reviewfit.analysis.scored_rows import ScoredSentences
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.model.base import Model
from reviewfit.store import unragged
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import tokenize
from reviewfit.themes.matching import ThemeMatcher


def complaints_in(model: Model, lists: ThemeLists, scored: ScoredSentences) -> pa.StringArray:
    """Return the themes that each text complains of, in the order of `lists`, joined by `; `."""
    negative = scored.scores < (0 if model.log_odds else sum(model.rating_scale) / 2)
    dictionary = Dictionary()
    batch = tokenize(scored.sentences.filter(negative), dictionary, tokenizer=model.tokenizer)
    matcher = ThemeMatcher(lists, dictionary.words, model.tokenizer)
    matches = matcher.find(*unragged(batch["tokens"]))
    complains = np.zeros((scored.n_texts, len(lists)), bool)
    complains[scored.text[negative][matches.sentence], matches.theme] = True
    names = np.array(list(lists), object)
    return pa.array(["; ".join(names[row]) for row in complains], pa.string())
