"""The experiments of `reviewfit run FILE`, which `preset` names in a config and in `fit`."""

import math
from dataclasses import dataclass

_MEGABYTES_FOR_MIN_DF_1 = 35
BLENDED = ("tfidf", "nb-logistic")


@dataclass(frozen=True)
class Preset:
    description: str
    keys: dict[str, str | int]


def presets(megabytes: float = 0, subwords: bool = False, ngrams: int = 2) -> dict[str, Preset]:
    """Return the presets for a corpus with this much text. A larger one gets a higher `min_df`."""
    min_df = max(2, round(math.sqrt(megabytes / _MEGABYTES_FOR_MIN_DF_1)))
    words: dict[str, str | int] = {"features": "all", "min_df": min_df}
    terms = {"ngrams": ngrams, **({"subwords": True} if subwords else {}), **words}
    tuned = {"penalty": "ridge", "lambda": "tune"}
    nb_scaled = {"tf": "binary", "scaling": "nb", "row_norm": "l2"}
    return {
        "regression": Preset(
            "The label, regressed on each word's share of the review.", {**words, **tuned}
        ),
        "tfidf": Preset(
            "The same on tf-idf.",
            {**terms, "tf": "log", "scaling": "idf", "row_norm": "l2", **tuned},
        ),
        "nb-logistic": Preset(
            "Positive against negative, with each term scaled by its naive Bayes log-count ratio.",
            {**terms, **nb_scaled, "loss": "logistic", **tuned},
        ),
    }
