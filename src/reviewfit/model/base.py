"""The base class of fitted models, which predict, rate, explain, list their terms and save."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.choices import LossName
from reviewfit.corpus.scales import LabelKind
from reviewfit.encoder.embedding import EncoderInfo
from reviewfit.errors import UserError
from reviewfit.io.in_memory import check_column, text_column
from reviewfit.model import file
from reviewfit.model.calibration import Calibration
from reviewfit.scoring.metrics import Ratings
from reviewfit.solvers.losses import LOSSES, sigmoid
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.lexicon import Wording
from reviewfit.text.masking import mask_texts
from reviewfit.text.tokens import tokenize
from reviewfit.text.word_table import Uses

if TYPE_CHECKING:
    import pandas as pd

_TEXTS_AT_ONCE = 20_000
KINDS = {
    "squared": "linear regression",
    "logistic": "logistic regression",
    "multinomial": "multinomial regression",
}


class Contribution(NamedTuple):
    term: str  # or, for an encoder, a whole sentence
    spelling: str  # the most frequent spelling, if the term is made of stems
    uses: int
    contribution: float


@dataclass(frozen=True)
class Explanation:
    """The parts of a score: intercept + shift + the sum of the terms' contributions."""

    score: float
    intercept: float
    shift: float  # 0, unless `row_norm` follows `standard` or `minmax`, or an encoder gets no text
    terms: list[Contribution]  # the largest first

    @classmethod
    def of(
        cls, score: float, intercept: float, shift: float, parts: Iterable[Contribution]
    ) -> Self:
        return cls(score, intercept, shift, sorted(parts, key=lambda part: -abs(part.contribution)))


class Assessment(NamedTuple):
    scores: Floats
    ratings: Ratings | None
    known_uses: Floats  # how often each text uses a feature, not counting the bin of rare terms
    lengths: Ints
    is_known: Bools  # the text has a known term, or for an encoder any word


class Tokenised(NamedTuple):
    batch: pa.RecordBatch
    words: pa.LargeStringArray


class TermModel(Protocol):
    """A single model with its terms, as `Model.members` returns it. `LinearModel` implements it."""

    @property
    def wording(self) -> Wording: ...

    @property
    def terms(self) -> pa.LargeStringArray: ...

    @property
    def weights(self) -> Floats: ...

    def tokenise(self, texts: pa.LargeStringArray, counted: Bools | None = None) -> Tokenised: ...

    def uses(self, tokens: Tokenised) -> list[Uses]: ...


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(ABC):
    """A fitted model. See `predict`, `ratings`, `explain`, `table` and `save`."""

    loss: LossName  # a blend's is logistic
    rating_scale: tuple[float, float]
    label_kind: LabelKind
    coverage: float  # uses of its features per token, in its study's held-out reviews
    calibration: Calibration | None = None  # a model of format version 1 has none
    mask: bool = False  # it replaces contact details with placeholders, as in training
    text_columns: Sequence[str] = ()  # the columns that the user named for training

    @property
    def log_odds(self) -> bool:
        """Return True if a score is the log odds of a positive review, and not a label."""
        return LOSSES[self.loss].binary

    @property
    def members(self) -> Sequence[TermModel]:
        """Return the models that have terms: a blend's members, or else the model itself."""
        return []

    @property
    def encoders(self) -> list[EncoderInfo]:
        """Return the pretrained encoders that the model needs."""
        return []

    @abstractmethod
    def assess(self, texts: pa.LargeStringArray, counted: Bools | None = None) -> Assessment:
        """Score the texts. `counted` marks those of the form `term:count term:count`."""

    @abstractmethod
    def explain(self, text: str) -> Explanation:
        """Return what each term adds to the text's score. An encoder's parts are sentences."""

    @abstractmethod
    def token_shares(self, text: str) -> Floats:
        """Return each token's contribution. An n-gram's is divided among its words."""

    @abstractmethod
    def features(self) -> pa.Table:
        """Return `table` in Arrow, plus `families`: the reviews, with copies counted once."""

    @abstractmethod
    def serialise(self) -> tuple[pa.Table, file.AnyHeader]:
        """Return the table and the header of the model's file."""

    @abstractmethod
    def _describe(self) -> str: ...

    def __repr__(self) -> str:
        low, high = self.rating_scale
        return f"<Model: {self._describe()}, labels {low:g} to {high:g}>"

    @property
    def tokenizer(self) -> int:
        return self.members[0].wording.tokenizer

    @property
    def has_ratings(self) -> bool:
        return self.loss == "multinomial" or bool(self.calibration and self.calibration.rating_map)

    @property
    def has_diverged(self) -> bool:
        return not all(np.isfinite(member.weights).all() for member in self.members)

    def tokenise(self, texts: pa.LargeStringArray, counted: Bools | None = None) -> Tokenised:
        dictionary = Dictionary()
        texts = mask_texts(texts, counted) if self.mask else texts
        return Tokenised(tokenize(texts, dictionary, counted, self.tokenizer), dictionary.words)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `reviewfit.load` and `reviewfit predict` open."""
        file.write_model(Path(path).expanduser(), *self.serialise())

    def predict(self, texts: Iterable[str | None]) -> Floats:
        """Return each text's score: log odds for the logistic loss and a blend, or else stars."""
        scores = [batch.scores for batch in self._assess_batches(texts)]
        return np.concatenate([np.zeros(0), *scores])

    def prediction(self, scores: Floats) -> Floats:
        """Return scores clipped to the scale or, from log odds, the probability of positive.

        The probability is calibrated on the validation rows, if the model had any.
        """
        if not self.log_odds:
            return np.clip(scores, *self.rating_scale)
        return sigmoid(self.calibration.corrected(scores) if self.calibration else scores)

    def ratings(self, texts: Iterable[str | None]) -> "pd.DataFrame":
        """Return expected_rating, likely_rating and p_negative. A Series keeps its index."""
        import pandas as pd

        if not self.has_ratings:
            raise UserError(f"This model has no rating map, as {self.why_uncalibrated()}")
        parts = [np.array(batch.ratings).T for batch in self._assess_batches(texts)]
        return pd.DataFrame(
            np.concatenate([np.zeros((0, len(Ratings._fields))), *parts]),
            index=texts.index if isinstance(texts, pd.Series) else None,
            columns=Ratings._fields,
        )

    def threshold(self, catch: float) -> float:
        """Return the score that the share `catch` of negative validation rows are at or under."""
        if not 0 < catch <= 1:
            raise UserError(
                f"The share to catch must be above 0 and at most 1, such as 0.8. It is {catch:g}."
            )
        if not (self.calibration and self.calibration.negative_scores):
            raise UserError(
                f"This model cannot tell which score catches {100 * catch:g}% of the negative "
                f"reviews, as {self.why_uncalibrated()}"
            )
        return self.calibration.threshold(catch)

    def why_uncalibrated(self) -> str:
        """Return why the model has no calibration, worded to follow "as" in a message."""
        if self.calibration is None:
            return "an earlier version of reviewfit fitted it. Fit it again, with validation rows."
        if self.has_diverged:
            return "its fit diverged. Fit it again with a penalty, or with another solver."
        return (
            "it was fitted without validation rows, from which that is learned. Fit it again with "
            "`split.validation` above 0 or `split.inner_folds`, or in Python with `validation=0.1`."
        )

    def table(self) -> "pd.DataFrame":
        """Return each feature's term, spelling, weight (times its scaling factor) and reviews."""
        frame: pd.DataFrame = self.features().drop_columns(file.FAMILIES).to_pandas()
        return frame

    def _assess_batches(self, texts: Iterable[str | None]) -> Iterator[Assessment]:
        check_column(texts, "texts")
        remaining = iter(texts)
        while batch := list(islice(remaining, _TEXTS_AT_ONCE)):
            yield self.assess(text_column(batch))
