"""Learn a tagger from a sample of clauses.

With an encoder, the anchors decide what a complaint is, and no rating is used. If the dataset is
too large to encode, a model of words then learns to imitate the encoder's scores. Without an
encoder, a model of words learns from the ratings.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr

from reviewfit.arrays import Bools, Floats, Hashes, Ints
from reviewfit.config.choices import Match
from reviewfit.config.theme_lists import PRAISE_SUFFIX, ThemeLists, entries_of, is_example
from reviewfit.corpus.pool import mix
from reviewfit.encoder import embedding
from reviewfit.errors import UserError
from reviewfit.progress import Progress, silent
from reviewfit.scoring.metrics import Scored
from reviewfit.solvers.losses import sigmoid
from reviewfit.themes import anchors
from reviewfit.themes.anchors import embedded, topic_encoder, unit
from reviewfit.themes.clauses import Clauses, ClauseSample, draw_sample, find_entries
from reviewfit.themes.findings import TaggerHeader
from reviewfit.themes.tagger import Tagger
from reviewfit.themes.tally import ThemeReviews

FOLDS = 5
_LANGUAGE_SAMPLE = 500
# Each penalty multiplies half the squared norm of the weights, and is added to the summed loss.
_RATINGS_PENALTY, _IMITATION_PENALTY, _THEME_PENALTY = 0.2, 0.5, 1.5
_RARE_ENTRY = 3  # an entry that fewer clauses hold is also looked up by its meaning
_SHORTLIST = 100  # the clauses nearest to such an entry are checked
_SIMILAR = 0.4  # the least cosine between the entry and a clause of its theme
_MOST_WEIGHT = 50  # of one clause of a rare theme, relative to a clause outside it


def learn_judge(
    reviews: ThemeReviews,
    encoder: embedding.EncoderInfo | str | None,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = silent,
) -> tuple[Tagger, ClauseSample]:
    """Return a tagger without themes, and its sample. `encoder` may be `auto`."""
    is_chosen, rows = isinstance(encoder, str), reviews.rows
    if isinstance(encoder, str):
        texts = reviews.texts.take("text", rows[:: 1 + rows.size // _LANGUAGE_SAMPLE])
        encoder = embedding.identify_if_reachable(embedding.encoder_for(texts), reviews.tokenizer)
    if not encoder and reviews.account.kind == "unrated":
        cause = "`theme_encoder` or `--encoder` is `none`. Remove that setting"
        if is_chosen:
            cause = "the Hugging Face hub cannot be reached. Connect and run again"
        raise UserError(
            f"Reviews without ratings can be judged only by an encoder, but {cause}, or name an "
            "encoder's folder with `--encoder` or `theme_encoder`."
        )
    opened = embedding.open_encoder(encoder, None) if encoder else None
    lots = mix(reviews.key, seed) / 2.0**64
    stored, tokenizer = reviews.texts, reviews.tokenizer
    sample = draw_sample(stored, rows, reviews.leaning, lots, tokenizer, opened, threads, progress)
    if opened:
        judge = judge_by_encoder(sample, opened)
    else:
        judge = _judge_by_ratings(sample.clauses, reviews)
    sampled = None if sample.is_complete else np.unique(sample.clauses.review).size
    header = replace(judge.header, sampled=sampled, hub_unreachable=is_chosen and not encoder)
    return replace(judge, header=header), sample


def judge_by_encoder(sample: ClauseSample, encoder: embedding.Encoder) -> Tagger:
    """Return a tagger without themes."""
    weights, intercepts = anchors.sentiment_axes(encoder)
    header = TaggerHeader({}, sample.clauses.tokenizer, encoder.info, False, list(intercepts))
    judge = Tagger(header, weights, np.zeros(len(weights), np.uint64), np.ones(len(weights)))
    if sample.is_complete:
        return judge
    terms, scale = _recurring_terms(sample.clauses, 2)
    matrix = sample.clauses.term_matrix(terms, scale)
    scores = judge.scores(sample.clauses, sample.vectors)
    weights, intercepts = _imitate(matrix, scores, 1 / sample.chance)
    header = replace(header, reads_words=True, intercepts=list(intercepts))
    return Tagger(header, weights, terms, scale)


def _judge_by_ratings(clauses: Clauses, reviews: ThemeReviews) -> Tagger:
    """Return a tagger without themes.

    There is a model for each fold, which has seen neither the fold's reviews nor their copies.
    """
    rows, first = np.unique(clauses.review, return_index=True)
    negative, family = reviews.leaning[rows] <= 0, reviews.copies[rows]
    fold = clauses.folds(FOLDS)[first]
    terms, scale = _recurring_terms(clauses, min(5, 1 + rows.size // 100))
    matrix = clauses.term_matrix(terms, scale, by_review=True)[rows]
    models, scores = np.zeros((FOLDS + 1, terms.size + 1)), np.zeros(rows.size)
    for number, model in enumerate(models[:FOLDS]):
        trains = ~np.isin(family, family[fold == number])
        model[:] = _fit_balanced(matrix[trains], negative[trains], _RATINGS_PENALTY)
        scores[fold == number] = matrix[fold == number] @ model[:-1] + model[-1]
    models[FOLDS, -1] = 1  # every clause has the same neutrality
    auc = Scored(negative * 1.0, scores, 0.5, True, None).metrics().get("auc")
    header = TaggerHeader({}, clauses.tokenizer, None, True, list(models[:, -1]), FOLDS, auc)
    return Tagger(header, models[:, :-1].T, terms, scale)


def with_themes(judge: Tagger, sample: ClauseSample, lists: ThemeLists, match: Match) -> Tagger:
    header = replace(judge.header, lists=lists)
    if not (match == "meaning" and lists and header.encoder):
        return replace(judge, header=header)
    weights, intercepts = _theme_scores(sample, lists, embedding.open_encoder(header.encoder, None))
    if header.reads_words:
        matrix = sample.clauses.term_matrix(judge.terms, judge.scale)
        scores = sample.vectors @ weights + intercepts
        weights, intercepts = _imitate(matrix, scores, 1 / sample.chance)
    header = replace(header, intercepts=[*header.intercepts, *intercepts])
    return replace(judge, header=header, weights=np.c_[judge.weights, weights])


def _theme_scores(
    sample: ClauseSample, lists: ThemeLists, encoder: embedding.Encoder
) -> tuple[Floats, Floats]:
    """Return weights and intercepts that give each theme's log odds from an embedding.

    A theme's examples are the clauses that hold an entry, or that resemble a rare entry. If
    the list has no words, the clauses that resemble the theme's name are examples too.
    """
    _, distinct = np.unique(sample.clauses.texts.to_numpy(False), return_index=True)
    entries, examples = (held[distinct] for held in find_entries(sample.clauses, lists))
    # The anchors belong to no theme. They give even a few reviews something to be contrasted with.
    background = embedded(encoder, anchors.NEUTRAL + anchors.VAGUE)
    vectors = np.r_[sample.vectors[distinct], background]
    # Neither a clause's sentiment nor its being a single word should decide its theme.
    typical = embedded(encoder, anchors.PAIRS + anchors.NEUTRAL).mean(axis=0)
    single_word = embedded(encoder, anchors.FILLER[::4]).mean(axis=0) - typical
    ignored = np.linalg.qr(np.c_[anchors.sentiment_axes(encoder)[0][:, 0], single_word])[0]
    projection, centre = np.eye(len(typical)) - ignored @ ignored.T, vectors.mean(axis=0)
    features = (vectors - centre) @ projection
    spread = np.sqrt(np.square(features).sum(axis=1).mean())
    directions = unit(features[: distinct.size])
    texts = sample.clauses.texts.take(distinct)
    for theme, query in set(_queries(lists, entries.sum(axis=0))):
        # The main encoder finds the nearest clauses, but cannot tell whether they are near enough.
        cosines = directions @ unit((embedded(encoder, [query])[0] - typical) @ projection)
        nearest = np.argsort(-cosines)[:_SHORTLIST]
        examples[nearest, theme] |= _are_similar(query, texts.take(nearest).to_pylist(), encoder)
        pattern = rf"\b{re.escape(query)}\b"
        examples[:, theme] |= np.asarray(pc.match_substring_regex(texts, pattern, ignore_case=True))
    labels = np.pad(examples, ((0, len(background)), (0, 0))).T
    models = np.array([_fit_balanced(features / spread, y, _THEME_PENALTY) for y in labels])
    weights = projection @ models[:, :-1].T / spread
    return weights, models[:, -1] - centre @ weights


def _are_similar(query: str, texts: list[str], main: embedding.Encoder) -> Bools:
    encoder = topic_encoder(main.info)
    typical = embedded(encoder, anchors.PAIRS + anchors.NEUTRAL).mean(axis=0)
    vectors = unit(embedded(encoder, [query, *texts]) - typical)
    return np.asarray(vectors[1:] @ vectors[0] > _SIMILAR)


def _queries(lists: ThemeLists, holders: Ints) -> Iterator[tuple[int, str]]:
    """Yield the texts to look up by meaning, with their themes. `holders` counts each entry."""
    for (theme, entry), count in zip(entries_of(lists), holders, strict=True):
        if count < _RARE_ENTRY and "*" not in entry:
            yield theme, entry
    for theme, (name, entries) in enumerate(lists.items()):
        if all(map(is_example, entries)):
            yield theme, name.removesuffix(PRAISE_SUFFIX)


def _recurring_terms(clauses: Clauses, least: int) -> tuple[Hashes, Floats]:
    """Return the terms that occur at least `least` times, and their inverse frequencies."""
    terms, counts = np.unique(clauses.terms[0], return_counts=True)
    if not (recurs := counts >= least).any():
        raise UserError("`themes` needs words that recur, and these reviews share none.")
    return terms[recurs], 1 + np.log1p(len(clauses) / counts[recurs])


def _fit_balanced(matrix: Floats | csr_array, y: Bools, penalty: float) -> Floats:
    """Return the weights and then the intercept of a logistic regression with balanced classes."""
    start = np.zeros(matrix.shape[1] + 1)
    if y.all() or not y.any():  # one class alone says nothing about the features
        return np.append(start[:-1], 1.0 if y.any() else -1.0)
    shares = np.where(y, y.mean(), 1 - y.mean())
    row_weights = np.minimum(0.5 / shares, _MOST_WEIGHT / 2)

    def objective(model: Floats) -> tuple[float, Floats]:
        weights, scores = model[:-1], matrix @ model[:-1] + model[-1]
        loss = row_weights @ (np.logaddexp(0, scores) - y * scores)
        residuals = row_weights * (sigmoid(scores) - y)
        gradient = np.r_[matrix.T @ residuals + penalty * weights, residuals.sum()]
        return float(loss + penalty * (weights @ weights) / 2), gradient

    return np.asarray(minimize(objective, start, jac=True, method="L-BFGS-B").x)


def _imitate(matrix: csr_array, scores: Floats, row_weights: Floats) -> tuple[Floats, Floats]:
    """Return the weights and intercepts of a ridge regression for each column of `scores`.

    A regression's predictions vary less than its targets, and so too few would pass a threshold.
    They are therefore stretched until, on held-out rows, they have the targets' mean and spread.
    """

    def mean(values: Floats) -> Floats:
        return np.asarray(np.average(values, axis=0, weights=row_weights))

    def fit(rows: Bools) -> Floats:
        features, damping = matrix[rows], np.sqrt(_IMITATION_PENALTY)
        return np.transpose([lsqr(features, y, damping, 1e-4, 1e-4)[0] for y in targets[rows].T])

    targets, predictions = scores - mean(scores), np.zeros(scores.shape)
    fold = np.arange(len(scores)) * FOLDS // len(scores)  # in runs, so that reviews stay together
    for number in range(FOLDS):
        predictions[fold == number] = matrix[fold == number] @ fit(fold != number)
    variance = mean(np.square(predictions - mean(predictions)))
    stretch = np.sqrt(mean(np.square(targets)) / np.maximum(variance, 1e-12))
    return fit(fold >= 0) * stretch, mean(scores) - mean(predictions) * stretch
