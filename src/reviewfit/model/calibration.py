"""Turn a model's scores into ratings, probabilities and thresholds. training/ learns how."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from reviewfit.arrays import Floats, Ints
from reviewfit.scoring.metrics import Rated, Ratings, logit
from reviewfit.solvers.losses import sigmoid, softmax

Platt = tuple[float, float]  # the intercept and the slope that correct a model's log odds


@dataclass(frozen=True)
class RatingClasses:
    """The ratings that a model distinguishes, ascending: the label's values, or its deciles."""

    values: list[float]  # a decile's value is its mean label
    shares: list[float]  # of the training rows
    n_negative: int  # the number of classes under the midpoint
    edges: list[float]  # between each class and the next
    deciles: bool
    names: Sequence[str] = ()  # only of unordered classes, whose values are 0, 1, ...

    def __len__(self) -> int:
        return len(self.values)

    def encode(self, y: Floats) -> Ints:
        """Return the index of each label's class, or of the nearest class for an unseen label."""
        return np.searchsorted(self.edges, y)

    def ratings(self, probabilities: Floats) -> Ratings:
        """Summarise class probabilities of the shape (reviews, classes)."""
        # Not a matrix product, whose rounding for one review can depend on the other rows.
        expected = sum(p * value for p, value in zip(probabilities.T, self.values, strict=True))
        negative = sum(p * (k < self.n_negative) for k, p in enumerate(probabilities.T))
        return Ratings(
            expected_rating=np.clip(expected, self.values[0], self.values[-1]),
            likely_rating=np.take(self.values, probabilities.argmax(axis=1)),
            p_negative=np.clip(negative, 0, 1),
        )

    def rated(self, y: Floats, ratings: Ratings) -> Rated:
        """Pair predicted ratings with the true labels and their classes' values."""
        return Rated(y, np.take(self.values, self.encode(y)) if self.deciles else y, ratings)


@dataclass(frozen=True)
class RatingMap:
    """A piecewise linear map from a score to the log odds of each class against the one below."""

    knots: list[float]  # ascending scores. The map is constant beyond the ends
    log_odds: list[list[float]]  # for each class except the lowest, at each knot

    def probabilities(self, scores: Floats) -> Floats:
        """Return class probabilities of the shape (reviews, classes)."""
        steps = [np.interp(scores, self.knots, at_knots) for at_knots in self.log_odds]
        return softmax(np.cumsum([np.zeros(scores.size), *steps], axis=0).T)


@dataclass(frozen=True)
class Calibration:
    """What the validation rows showed about the scores. Without them, it has only `classes`."""

    classes: RatingClasses
    rating_map: RatingMap | None = None  # a multinomial model needs none
    # The negative validation rows' scores, ascending. Above 200 rows, one for each half percent.
    negative_scores: list[float] = field(default_factory=list)
    negatives: int = 0  # the number of negative validation rows
    independent_negatives: float = 0.0  # their effective number, as a group's rows may be copies
    platt: Platt | None = None  # of a logistic or multinomial model, from format version 3
    offsets: list[float] | None = None  # for each class's logit. Only a weighted fit has them

    def interpret(self, outputs: Floats) -> tuple[Floats, Ratings | None]:
        """Return the scores and ratings. A multinomial model's `outputs` are its logits.

        The logits of unordered classes are their scores. The likely rating comes from the logits
        without `offsets`, as the purpose of class weights is to change that decision.
        """
        if self.rating_map:
            return outputs, self.classes.ratings(self.rating_map.probabilities(outputs))
        if outputs.ndim == 1 or self.classes.names:
            return outputs, None
        expected, _, negative = self.classes.ratings(self.probabilities(outputs))
        likely = np.take(self.classes.values, outputs.argmax(axis=1))
        if self.platt:
            negative = sigmoid(self.corrected(logit(negative)))
        return expected, Ratings(expected, likely, negative)

    def unbiased(self, scores: Floats) -> Floats:
        """Return log odds or logits without the bias that class or sample weights gave them."""
        if not self.offsets:
            return scores
        return np.asarray(scores + (self.offsets if scores.ndim > 1 else np.diff(self.offsets)[0]))

    def probabilities(self, logits: Floats) -> Floats:
        return softmax(self.unbiased(logits))

    def corrected(self, log_odds: Floats) -> Floats:
        """Apply Platt scaling to a model's log odds, if it was learned."""
        return self.platt[0] + self.platt[1] * log_odds if self.platt else log_odds

    def threshold(self, share: float) -> float:
        """Return the lowest score that `share` of the negative validation rows are at or under."""
        rank = max(math.ceil(round(share * len(self.negative_scores), 9)), 1)
        return self.negative_scores[rank - 1]

    def caught(self, share: float) -> tuple[float, float, float]:
        """Return the recall of `threshold(share)` on the validation rows, and its 95% interval.

        Rows that tie with the threshold count as caught. The true recall has a beta distribution,
        whatever the distribution of the scores.
        """
        from scipy.special import betaincinv

        scores, size = self.negative_scores, self.independent_negatives
        recall = bisect_right(scores, self.threshold(share)) / len(scores)
        low, high = betaincinv(recall * size, (1 - recall) * size + 1, [0.025, 0.975]).tolist()
        return recall, low, high
