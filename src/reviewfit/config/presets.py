"""The experiments of `reviewfit run FILE`, which are also the presets of `reviewfit.fit`."""

from dataclasses import dataclass

_LARGE_MEGABYTES = 200
BLENDED = ("tfidf", "nb-logistic")


@dataclass(frozen=True)
class Preset:
    description: str
    keys: dict[str, str | int]


def presets(megabytes: float, subwords: bool = False) -> dict[str, Preset]:
    """For a corpus with so much text. A large one gets single words, and only the best of them."""
    large = megabytes > _LARGE_MEGABYTES
    words: dict[str, str | int] = {"features": 200_000 if large else "all", "min_df": 2}
    ngrams = {"ngrams": 1 if large else 2, **({"subwords": True} if subwords else {}), **words}
    tuned = {"penalty": "ridge", "lambda": "tune"}
    return {
        "regression": Preset(
            "The label, regressed on each word's share of the review.", {**words, **tuned}
        ),
        "tfidf": Preset(
            "The same on tf-idf.",
            {**ngrams, "tf": "log", "scaling": "idf", "row_norm": "l2", **tuned},
        ),
        "nb-logistic": Preset(
            "Positive against negative, with each term scaled by its naive Bayes log-count ratio.",
            {
                **ngrams,
                "tf": "binary",
                "scaling": "nb",
                "row_norm": "l2",
                "loss": "logistic",
                **tuned,
            },
        ),
    }
