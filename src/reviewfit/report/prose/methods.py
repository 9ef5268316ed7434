"""The page's Methods section, written from the resolved config."""

from collections.abc import Iterator, Sequence

from reviewfit import __version__
from reviewfit.analysis.comparison import Comparison
from reviewfit.config.encoders import NO_ENCODER
from reviewfit.config.grid import StudyConfig
from reviewfit.config.keys import Dataset
from reviewfit.config.points import ENCODER_KEYS, TERM_KEYS, BlendPoint, GridPoint
from reviewfit.corpus.partition import SplitReport
from reviewfit.report.prose.points import KeyValues, format_setting, join_words
from reviewfit.scoring.names import METRICS
from reviewfit.themes.findings import FINDING_Q, ThemeFindings

_WORDS = {
    "tf": {
        "length": "its count over the review's length",
        "count": "its count",
        "binary": "its presence",
        "log": "one plus the logarithm of its count",
    },
    "scaling": {
        "none": "left unscaled",
        "idf": "scaled by ln(N/df)",
        "idf_raw": "scaled by N/df",
        "l2": "scaled to unit column norm",
        "minmax": "scaled to the range 0 to 1",
        "standard": "standardised",
        "nb": "scaled by its naive Bayes log-count ratio",
    },
    "loss": {
        "squared": "squared error",
        "logistic": "logistic loss",
        "multinomial": "multinomial cross-entropy",
    },
    "penalty": {
        "l2norm": "L2 norm",
        "ridge": "squared L2 norm",
        "l1": "L1 norm",
        "elasticnet": "elastic net penalty",
    },
    "solver": {
        "exact": "Newton's method with conjugate gradients",
        "gd": "accelerated gradient descent",
        "sgd": "variance-reduced stochastic gradient descent",
    },
}
_DESCRIBED = (*_WORDS, "dataset", "lambda", "covariates", "encoder", *ENCODER_KEYS)


def methods(
    config: StudyConfig, comparisons: list[Comparison], splits: dict[str, SplitReport]
) -> Iterator[str]:
    for name, split in splits.items():
        yield " ".join(_describe_dataset(name, config.datasets[name], split, config.seed))
    for comparison in comparisons:
        if isinstance(point := comparison.points[0].settings, BlendPoint):
            yield _describe_blend(comparison, point)
        else:
            yield f"{comparison.experiment}: {' '.join(_describe_fits(comparison))}"
    if any(split.validates and not split.accounting.classes for split in splits.values()):
        yield (
            "Ratings came from a multinomial model's own chances, or else from a monotone map of "
            "the score: an adjacent-category logit with piecewise linear terms, fitted to the "
            "validation rows. The probabilities of logistic and multinomial models were calibrated "
            "on the same rows by Platt scaling."
        )
    if comparisons:
        yield (
            "Text was stripped of HTML, normalised (NFKC) and case-folded. No test rows were used "
            "to learn vocabularies, scalings or weights. Intervals are 95% percentile intervals "
            "from a bootstrap of the test rows, in which copies and groups were drawn together; "
            "where a model made few errors, they were extended to Wilson's interval. The interval "
            "of a mean over several splits has Nadeau and Bengio's correction."
        )
    yield f"The study was run with reviewfit {__version__}."


def _describe_dataset(name: str, dataset: Dataset, split: SplitReport, seed: int) -> Iterator[str]:
    """Describe how a dataset was split and tokenised. The table of its rows has the counts."""
    how = {
        "random": f"at random (seed {seed})",
        "supplied": "as the corpus prescribes",
        "time": f"in the order of `{dataset.split.time}`",
    }[split.kind]
    if folds := split.rules.folds:
        how = f"by `{dataset.split.fold_column}`" if dataset.split.fold_column else how
        how += f" into {folds} folds"
    yield f"The {'synthetic ' * split.accounting.synthetic}reviews of {name} were split {how}."
    if dataset.split.cutoff:
        yield f"The test rows began on {dataset.split.cutoff[:10]}."
    if dataset.split.group and split.kind == "random":
        yield f"Reviews of the same `{dataset.split.group}` stayed together."
    if split.rules.inner_folds:
        yield (
            f"The training rows were cross-validated in {split.rules.inner_folds} inner folds, "
            "with the terms selected and scaled again in each. Below, validation refers to those "
            "out-of-fold scores. The saved models were fitted on all folds together."
        )
    for side, labels in (("positive", dataset.positive), ("negative", dataset.negative)):
        if labels:
            yield f"The {side} class was {join_words(labels, 'or')}."
    if dataset.weight:
        yield f"Fits weighted the rows by `{dataset.weight}`; the metrics count each row once."
    if dataset.mask:
        yield "E-mail addresses and long numbers were replaced with placeholders."
    yield f"Text was cut into tokens by version {dataset.tokenizer} of reviewfit's tokenizer."


def _describe_blend(comparison: Comparison, point: BlendPoint) -> str:
    weights = "equal weights"
    if point.blend_weights == "learned":
        weights = "non-negative weights that were chosen on the validation rows"
    opening = f"{comparison.experiment}: The scores of its members' best points were"
    if comparison.is_multiclass:
        return f"{opening} added, with {weights}."
    return (
        f"{opening} standardised and averaged, with {weights}. A logistic fit on the validation "
        "rows (Platt scaling) turned the average into log odds."
    )


def _describe_fits(comparison: Comparison) -> Iterator[str]:
    """Describe an experiment's features and objective, and list its other settings."""
    points = [point.settings.values() for point in comparison.points if not point.external]
    fits = [point.first.fit for point in comparison.points]
    of_terms = [point for point in points if point["encoder"] == NO_ENCODER]
    if of_terms:
        yield f"A term's value was {_in_words('tf', of_terms)}, {_in_words('scaling', of_terms)}."
    for encoder in dict.fromkeys(encoder for fit in fits for encoder in fit.encoders):
        prefix = f", with the prefix “{encoder.prefix}”" if encoder.prefix else ""
        yield (
            f"With {format_setting('encoder', encoder.name)}, a review was represented by its "
            f"mean-pooled embedding (in {encoder.precision}, of up to {encoder.max_tokens} tokens "
            f"from its beginning and end{prefix}), scaled to unit length and centred."
        )
    if kinds := {name: kind for fit in fits for name, kind in fit.covariates.items()}:
        covariates = join_words(f"`{name}` ({kind})" for name, kind in kinds.items())
        yield f"The covariates were {covariates}. Numbers were standardised."
    loss = _in_words("loss", points)
    if penalised := [point for point in points if point["lambda"] != 0]:
        loss += f" plus lambda ({_in_words('lambda', points)})"
        loss += f" times the weights' {_in_words('penalty', penalised)}"
    yield f"The mean {loss} was minimised by {_in_words('solver', points)}."
    if path := next((fit.path for fit in fits if fit.path), None):  # all share their criterion
        yield f"`tune` chose lambda by validation {METRICS.get(path.criterion, 'loss')}."
    changed = []
    for key, default in GridPoint.model_validate({"dataset": "any"}).values().items():
        among = of_terms if key in TERM_KEYS else points
        if key not in _DESCRIBED and any(point[key] != default for point in among):
            changed.append(f"`{key}` was {_in_words(key, among)}")
    if changed:
        yield f"Among the other keys, {join_words(changed)}."


def _in_words(key: str, points: Sequence[KeyValues]) -> str:
    """Return the key's distinct values in words, joined with "or"."""
    names = [_WORDS.get(key, {}).get(str(p[key])) or format_setting(key, p[key]) for p in points]
    return join_words(dict.fromkeys(filter(None, names)), "or")


def theme_methods(findings: ThemeFindings) -> str:
    tagger, by = findings.tagger, findings.adjusted_for
    judge = f"a logistic regression on words, cross-fitted to the ratings in {tagger.folds} folds"
    if tagger.encoder:
        judge = f"the encoder {tagger.encoder.name}, which compared it with fixed examples"
    meaning = ", or resembles those that do" * bool(tagger.encoder and findings.match == "meaning")
    sentences = [
        f"The themes of {findings.dataset} were counted in {findings.reviews:,} reviews. Each "
        f"clause was judged as a complaint, praise or neutral by {judge}. A clause belongs to a "
        f"theme if it holds a listed word{meaning}."
    ]
    if tagger.encoder and tagger.sampled:
        sentences.append(
            f"To save time, the encoder read only {tagger.sampled:,} reviews, and a model of words "
            "that had learned from its scores tagged all of them."
        )
    if findings.is_rated:
        sentences.append(
            "Costs are least-squares coefficients of the rating on all themes, the other complaints"
            f"{f', `{by}`' if by else ''} and the review's length, with cluster-robust intervals."
        )
    if findings.segments or findings.periods:
        sentences.append(
            "Shares were compared by G-tests, and trends by Cochran-Armitage tests, allowing for "
            f"copies and groups. A finding has a Benjamini-Hochberg q under {FINDING_Q}."
        )
    if findings.periods:
        sentences.append(
            "To find new complaints, those of no theme were clustered, and each cluster's share in "
            "the latest period was compared with all earlier ones by a binomial test."
        )
    return " ".join(sentences)
