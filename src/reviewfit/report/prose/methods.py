"""The page's Methods section, written from the resolved config."""

import os
from collections.abc import Iterator, Sequence

from reviewfit import __version__
from reviewfit.analysis.comparison import Comparison
from reviewfit.config.encoders import NO_ENCODER, short_encoder_name
from reviewfit.config.grid import StudyConfig
from reviewfit.config.keys import Dataset
from reviewfit.config.points import ENCODER_KEYS, BlendPoint, GridPoint
from reviewfit.corpus.partition import SplitReport
from reviewfit.encoder.embedding import EncoderInfo
from reviewfit.report.prose.cautions import copies_sentence
from reviewfit.report.prose.points import KeyValues, format_setting, join_words
from reviewfit.report.tables.notes import paired_test_name, splits_phrase
from reviewfit.scoring.names import METRICS
from reviewfit.themes.findings import FINDING_Q, ThemeFindings

# Keys that get no sentence, or only in some cases.
_UNDESCRIBED = (
    *("dataset", "phrases", "penalty", "tolerance", "max_iterations", "precondition", "encoder"),
    *ENCODER_KEYS,
)
_WORDS = {
    "selection": {
        "mi": "mutual information with the label",
        "chi2": "the chi-squared statistic",
        "frequency": "document frequency",
    },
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
        "exact": "Newton's method, after dual coordinate descent where that applies",
        "gd": "accelerated gradient descent",
        "sgd": "variance-reduced stochastic gradient descent",
    },
}


def methods(
    config: StudyConfig, comparisons: list[Comparison], splits: dict[str, SplitReport]
) -> Iterator[str]:
    for name, split in splits.items():
        yield _describe_dataset(name, config.datasets[name], split, config.seed)
    if not comparisons:
        yield f"The study was run with reviewfit {__version__}."
        return
    for comparison in comparisons:
        point = comparison.points[0].settings
        if isinstance(point, BlendPoint):
            fits = _describe_blend(comparison, point)
        else:
            fits = _describe_fits(comparison)
        yield " ".join([fits, *_describe_comparisons(comparison)])
    if any(split.validates and not split.accounting.classes for split in splits.values()):
        yield (
            "Ratings came from a multinomial model's own chances, or else from a monotone map of "
            "the score: an adjacent-category logit with piecewise linear terms, fitted to the "
            "validation rows. The probabilities of logistic and multinomial models were calibrated "
            "on the same rows by Platt scaling."
        )
    refitted = any(point.first.fit.refitted for c in comparisons for point in c.points)
    yield (
        "Text was stripped of HTML, normalised (NFKC) and case-folded. Vocabularies, scalings and "
        f"weights were learned from the training rows alone{', but for refits' * refitted}. "
        "Intervals are 95% percentile intervals "
        "from a bootstrap of the test rows, in which copies and groups were drawn together; where "
        "a model made few errors, they were extended to Wilson's interval. The "
        f"study was run with reviewfit {__version__}."
    )


def _describe_dataset(name: str, dataset: Dataset, split: SplitReport, seed: int) -> str:
    account, sizes, (low, high) = split.accounting, split.sizes, split.scale
    how = {
        "random": f"at random (seed {seed})",
        "supplied": "as the corpus prescribes",
        "time": f"in the order of `{dataset.split.time}`"
        + (f", testing from {cutoff[:10]} on," if (cutoff := dataset.split.cutoff) else ""),
    }[split.kind]
    if folds := split.rules.folds:
        column = dataset.split.fold_column
        made = f"by `{column}` into {folds}" if column else f"{how} into {folds} stratified"
        how = f"{made} folds, each of which was tested once. The first divided them"
    group = dataset.split.group if split.kind == "random" else None
    grouped = f", with reviews of the same `{group}` together" if group else ""
    midpoint = (low + high) / 2
    labels = f"Labels run from {low:g} to {high:g}, and those above {midpoint:g} are positive."
    if dataset.positive or dataset.negative:
        positive = " or ".join(dataset.positive or ["all others"])
        negative = " or ".join(dataset.negative or ["all others"])
        labels = f"The positive class is {positive}, and the negative class {negative}."
    if account.classes:
        labels = f"The classes are {join_words(f'“{name}”' for name in account.classes)}."
    if dataset.weight:
        labels += f" Fits weighted the rows by `{dataset.weight}`; the metrics count each row once."
    validation, inner = f", {sizes.validation:,} validation", ""
    if split.rules.inner_folds:
        validation = ""
        inner = (
            f"The training rows were cross-validated in {split.rules.inner_folds} inner folds, "
            "with the terms selected and scaled again in each. Below, validation refers to those "
            "out-of-fold scores. The saved models were fitted on all folds together. "
        )
    return (
        f"Of the {account.read:,} {'synthetic ' if account.synthetic else ''}rows of {name}, "
        f"{account.kept:,} were kept. {labels} They were split {how} into {sizes.train:,} "
        f"training{validation} and {sizes.test:,} test rows{grouped}. {inner}"
        f"Their text was cut into tokens by version {dataset.tokenizer} of reviewfit's tokenizer. "
        + "E-mail addresses and long numbers were first replaced with placeholders. " * dataset.mask
        + copies_sentence(split)
    )


def _describe_blend(comparison: Comparison, point: BlendPoint) -> str:
    fits = [run.fit for point in comparison.points if not point.external for run in point.runs]
    if comparison.is_multiclass:
        factors = "equal weights" if point.blend_weights == "equal" else "non-negative weights"
        return (
            f"In {comparison.experiment}, the class scores of the best points of "
            f"{join_words(point.blend)} were added, with {factors}"
            f"{' that were fitted to the validation rows' * (point.blend_weights == 'learned')}."
        )
    weights = "with equal weights"
    if any(len(set(fit.blend_weights.values())) > 1 for fit in fits):
        weights = "with weights from a logistic regression with non-negative coefficients"
        weights += ", wherever those fitted clearly better than equal ones" * (len(fits) > 1)
    return (
        f"In {comparison.experiment}, the scores of the best points of {join_words(point.blend)} "
        f"were standardised on the validation rows and averaged, {weights}. A logistic fit on "
        "those rows (Platt scaling) turned the average into log odds."
    )


def _describe_fits(comparison: Comparison) -> str:
    points = [point.settings.values() for point in comparison.points if not point.external]

    described = set(_UNDESCRIBED)

    def words(key: str, among: Sequence[KeyValues] = points) -> str:
        """Return the key's distinct values in words, joined with "or"."""
        described.add(key)
        names = [_WORDS.get(key, {}).get(str(p[key])) or format_setting(key, p[key]) for p in among]
        return join_words(dict.fromkeys(names), "or")

    def if_set(key: str, sentence: str, off: object = False) -> str:
        """Return the sentence with the key's values, unless the key is `off` in every point."""
        values, is_set = words(key), any(point[key] != off for point in points)
        return sentence.format(values) if is_set else ""

    paths = [point.first.fit.path for point in comparison.points if point.first.fit.path]
    tuned_on = paths and METRICS.get(paths[0].criterion, "loss")  # all paths share it
    phrases = any(point["phrases"] and point["ngrams"] == 1 for point in points)
    loss, lambdas = words("loss"), words("lambda")
    if penalised := [point for point in points if point["lambda"] != 0]:
        loss += f" plus lambda ({lambdas}) times the weights' {words('penalty', penalised)}"
    elastic = [point for point in points if point["l1_ratio"] is not None]
    encoded = [point for point in points if point["encoder"] != NO_ENCODER]
    used = dict.fromkeys(e for point in comparison.points for e in point.first.fit.encoders)
    some = " in the points with an encoder" * (len(encoded) < len(points))
    kinds = {name: kind for p in comparison.points for name, kind in p.first.fit.covariates.items()}
    covariates = [
        f"`{name}` ({kind})".replace("{", "{{").replace("}", "}}") for name, kind in kinds.items()
    ]
    on_encoders = (
        f"In {comparison.experiment}, a review was represented{some} by its mean-pooled embedding "
        f"from {join_words(map(_describe_encoder, used), 'or')}, scaled to unit length and "
        "centred. Longer reviews kept their beginning and their end."
    )
    on_terms = [
        "Without an encoder, terms were" if encoded else f"In {comparison.experiment}, terms were",
        if_set("ngrams", "n-grams with n up to {}.", off=1) or "single words.",
        if_set("phrases", "Collocations ({}) were added by Dunning's likelihood ratio.") * phrases,
        if_set("stopwords", "Stop words ({}) were removed.", off="none"),
        if_set("stem", "Words were stemmed ({}).", off="none"),
        if_set("subwords", "With `subwords`, each word's character n-grams of 2 to 4 were added."),
        if_set(
            "negation",
            "With `negation`, each word between a negation and the end of its clause added a term.",
        ),
        if_set("ending", "With `ending`, each of a review's last words ({}) added a term."),
        if_set("min_df", "A term had to be in at least {} training reviews.", off=1),
        if_set("max_df", "A term could be in at most {} training reviews.", off="100%"),
        if_set(
            "rare", "With `rare: bin`, rarer terms counted toward one extra feature.", off="drop"
        ),
        if_set(
            "features",
            f"Terms were ranked by {words('selection')}, and the number kept was {{}}.",
            off="all",
        ),
        f"A term's value was {words('tf')}, {words('scaling')}.",
        if_set("row_norm", "Each review's vector was then normalised ({}).", off="none"),
    ]
    sentences = [
        on_encoders if encoded else "",
        *(on_terms if len(encoded) < len(points) else []),
        if_set(
            "covariates",
            f"The covariates were {join_words(covariates)}. Numbers were standardised, and "
            "each category had an indicator.",
            off="none",
        ),
        if_set(
            "class_weight",
            "With `class_weight: balanced`, all classes had the same total weight.",
            off="none",
        ),
        f"The mean {loss} was minimised by {words('solver')}.",
        f"`l1_ratio` was {words('l1_ratio', elastic)}." if elastic else "",
        f"`tune` chose lambda by validation {tuned_on}." if tuned_on else "",
        if_set("early_stopping", "Early stopping kept the iteration of least validation loss."),
        if_set(
            "train_size", "Training used {} of the training rows, in nested samples.", off="all"
        ),
        if_set(
            "refit",
            "With `refit`, all was then learned again from the training and validation rows, with "
            "the lambda and the rating map of the first fit.",
        )
        * any(point.first.fit.refitted for point in comparison.points),
    ]
    for key, default in GridPoint.model_validate({"dataset": "any"}).values().items():
        if key not in described:  # a new key, for which no sentence has been written yet
            sentences.append(if_set(key, f"`{key}` was {{}}.", off=default))
    return " ".join(filter(None, sentences))


def _describe_encoder(encoder: EncoderInfo) -> str:
    name = short_encoder_name(encoder.name) if os.path.isabs(encoder.name) else encoder.name
    prefix = f", with the prefix “{encoder.prefix}”" if encoder.prefix else ""
    return f"{name} (in {encoder.precision}, on up to {encoder.max_tokens} tokens{prefix})"


def _describe_comparisons(comparison: Comparison) -> Iterator[str]:
    if over := splits_phrase(comparison):
        yield (
            f"Everything was run on {over}. The intervals of the means allow for the overlap "
            "between training sets, by Nadeau and Bengio's correction."
        )
    if external := dict.fromkeys(str(point.name) for point in comparison.points if point.external):
        names = join_words(external)
        yield f"The scores of {names} were made elsewhere, and judged on the same rows."
    if comparison.baseline:
        yield (
            f"Each point's {METRICS[comparison.ranked_by]} was compared with that of "
            f"{comparison.baseline} by {paired_test_name(comparison)}, with Holm's correction."
        )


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
