"""`themes: auto`: find the subjects of negative sentences, and cluster them by their contexts."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import regex
import Stemmer

from reviewfit.arrays import Bools, Floats, Ints
from reviewfit.config.theme_lists import ThemeLists
from reviewfit.corpus.pool import mix
from reviewfit.text.lexicon import STOP_LISTS
from reviewfit.text.tokens import NEW_CLAUSE, NEW_SENTENCE, NUMBER
from reviewfit.themes.matching import ThemeMatcher
from reviewfit.themes.reviews import RatedReviews, Sentences
from reviewfit.themes.sentiment import SentenceScores

if TYPE_CHECKING:
    from scipy.sparse import csc_array

LANGUAGES = tomllib.loads(Path(__file__).with_name("subjects.toml").read_text(encoding="utf-8"))
FEWEST_THEMES, MOST_THEMES = 10, 20
_MOST_TOKENS, _MOST_KEYWORDS, _MOST_CONTEXTS = 4e6, 140, 2000
_FEWEST_USES = 2
_LONGEST_SUFFIX = 2  # in letters, so that `prices` and `priced` are forms of `price`
_NEGATIVE_SHARE = 0.4  # an adjective is listed only if this share of its sentences is negative
_SIMILAR = 0.4  # the least cosine at which words join one theme
_CLEAR_LEAD = 1.25  # an adjective's best theme must be this many times as similar as the next
_MOST_SHARED = 0.2  # at most this share of an adjective's sentences may mention one other theme


@dataclass(frozen=True)
class _Keyword:
    """A subject such as `bed`, or an adjective such as `noisy`."""

    forms: list[str]  # as entries of a theme's list, with the most common first
    uses: int  # matches of a pattern in subjects.toml
    is_adjective: bool


def draft_themes(reviews: RatedReviews, verdicts: SentenceScores, tokenizer: int) -> ThemeLists:
    """Return theme lists, the most complained of first. There are none if no subject recurs."""
    sample, negative = _sample_sentences(reviews, verdicts)
    sentence = np.repeat(np.arange(negative.size), np.diff(sample.offsets))
    contains = _incidence(sentence, sample.tokens & NUMBER, (negative.size, len(reviews.words)))
    frequent = np.argsort(-contains.sum(axis=0), kind="stable")[:_MOST_CONTEXTS]
    frequent_words = reviews.words.take(frequent).to_pylist()
    keywords = _find_keywords(sample.tokens[negative[sentence]], reviews.words, frequent_words)
    keywords = [keyword for keyword in keywords[:_MOST_KEYWORDS] if keyword.uses >= _FEWEST_USES]
    is_adjective = np.array([keyword.is_adjective for keyword in keywords], bool)
    if is_adjective.all():
        return {}

    lists = {keyword.forms[0]: keyword.forms for keyword in keywords}
    matches = ThemeMatcher(lists, reviews.words, tokenizer).find(sample.tokens, sample.offsets)
    mentions = _incidence(matches.sentence, matches.theme, (negative.size, len(keywords)))
    profiles, complaints = _context_profiles(mentions, contains[:, frequent]), negative @ mentions
    subjects = np.flatnonzero(~is_adjective)
    items = subjects[_is_reviewed_item(mentions[:, subjects], sample.review)]
    subjects = np.setdiff1d(subjects, items)
    # Uses alone would favour what is often described, and complaints alone what is often named.
    weights = np.cbrt(np.square([keyword.uses for keyword in keywords]) * complaints)
    themes = [subjects[members] for members in _cluster(profiles[subjects], weights[subjects])]

    often_negative = complaints >= _NEGATIVE_SHARE * mentions.sum(axis=0)
    adjectives = np.flatnonzero(is_adjective & often_negative)
    centres = [weights[members] @ profiles[members] for members in themes]
    theme_of = _nearest_centre(profiles[adjectives], [*centres, *profiles[items]])
    theme_of[_describes_other_theme(mentions, adjectives, themes, theme_of)] = -1
    draft = {}
    for number, members in enumerate(themes[:MOST_THEMES]):
        name = _theme_name([keywords[member] for member in members], weights[members])
        listed = (*members, *adjectives[theme_of == number])
        draft[name] = [form for member in listed for form in keywords[member].forms]
    return draft


def _sample_sentences(reviews: RatedReviews, verdicts: SentenceScores) -> tuple[Sentences, Bools]:
    """Return the sentences of reviews sampled by a hash of their text, and which are negative."""
    share = min(1.0, _MOST_TOKENS / reviews.length.sum())
    sampled = mix(reviews.key, 2) / 2.0**64 <= share
    parts = []
    for batch in reviews.sentences():
        kept, sizes = sampled[batch.review], np.diff(batch.offsets)
        tokens, negative = batch.tokens[np.repeat(kept, sizes)], verdicts.log_odds[batch.span] < 0
        parts.append((tokens, sizes[kept], batch.review[kept], negative[kept]))
    tokens, sizes, review, negative = map(np.concatenate, zip(*parts, strict=True))
    return Sentences(tokens, np.r_[0, np.cumsum(sizes)], review, 0), negative


def _find_keywords(tokens: Ints, words: pa.LargeStringArray, frequent: list[str]) -> list[_Keyword]:
    """Return the keywords of whole sentences, the most used first, in the best-matching language.

    A keyword also gets those of its forms that are among the `frequent` words.
    """
    marks = np.select([tokens >= NEW_SENTENCE, tokens >= NEW_CLAUSE], ["\n , ", ", "], "").tolist()
    text = f" {' '.join(map(str.__add__, marks, words.take(tokens & NUMBER).to_pylist()))} \n"
    by_language = {name: regex.findall(rules["frame"], text) for name, rules in LANGUAGES.items()}
    language = max(by_language, key=lambda name: len(by_language[name]))
    rules = LANGUAGES[language]
    stem = Stemmer.Stemmer(language).stemWord if language in Stemmer.algorithms() else str
    vague = set(map(stem, [*rules["vague"].split(), *STOP_LISTS.get(language, [])]))
    subjects = Counter(sorted(word.replace(" ", "") for word in by_language[language]))
    described = regex.findall(rules["adjective"], text) if "adjective" in rules else []
    adjectives = Counter(sorted(described))
    uses = subjects + adjectives

    forms_of = {word: [word] for word, _ in uses.most_common() if stem(word) not in vague}
    main_forms_by_stem: dict[str, list[str]] = {}
    for word in dict.fromkeys([*forms_of, *frequent]):
        main_forms = main_forms_by_stem.setdefault(stem(word), [])
        if main := next((form for form in main_forms if _is_form_of(word, form)), None):
            forms_of[main].append(word)
            forms_of.pop(word, None)
        elif word in forms_of:
            main_forms.append(word)
    keywords = [
        _Keyword(
            forms=[form + rules.get("ending", "") for form in forms],
            uses=sum(uses[form] for form in forms),
            is_adjective=adjectives[main] > subjects[main],
        )
        for main, forms in forms_of.items()
    ]
    return sorted(keywords, key=lambda keyword: -keyword.uses)


def _is_form_of(word: str, main: str) -> bool:
    """Return True for an inflection. A shared stem is not enough: `conditioning`, `condition`."""
    has_suffix = word.startswith(main) and len(word) - len(main) <= _LONGEST_SUFFIX
    return has_suffix or main in (f"{word}s", f"{word}n")


def _incidence(rows: Ints, columns: Ints, shape: tuple[int, int]) -> "csc_array":
    from scipy.sparse import csc_array

    return csc_array((np.ones(rows.size, bool), (rows, columns)), shape=shape).astype(float)


def _is_reviewed_item(mentions: "csc_array", review: Ints) -> Bools:
    """Mark subjects such as `hotel`, which most reviews name, and far more often than the rest."""
    sentences, subjects = mentions.nonzero()
    named = _incidence(review[sentences], subjects, (int(review.max()) + 1, mentions.shape[1]))
    shares = named.sum(axis=0) / np.count_nonzero(named.sum(axis=1))
    return np.asarray(shares > max(0.6, 1.5 * np.sort(shares)[-5:][0]))


def _context_profiles(mentions: "csc_array", contexts: "csc_array") -> Floats:
    """Return each keyword's positive pointwise mutual information with each context word."""
    together = (mentions.T @ contexts).toarray()
    expected = np.outer(together.sum(axis=1), together.sum(axis=0)) / together.sum()
    information = np.maximum(np.log((together + 2) / (expected + 2)), 1e-9)
    # Cap each row at its third largest value, or the keyword's forms would dominate its profile.
    ceiling = np.sort(information, axis=1)[:, -3:][:, :1]
    return np.asarray(np.minimum(information, ceiling) ** 1.5)


def _cluster(profiles: Floats, weights: Floats) -> list[Ints]:
    """Cluster by average linkage. The clusters, and the members of each, are sorted by weight."""
    from scipy.cluster.hierarchy import cut_tree, linkage

    cluster = np.arange(len(profiles))
    if len(profiles) > FEWEST_THEMES:
        tree = linkage(profiles, "average", "cosine")
        count = 1 + int((tree[:, 2] > 1 - _SIMILAR).sum())
        cluster = cut_tree(tree, max(count, FEWEST_THEMES)).ravel()
    order = np.argsort(-weights, kind="stable")
    heaviest = np.argsort(-np.bincount(cluster, weights), kind="stable")
    return [order[cluster[order] == number] for number in heaviest]


def _nearest_centre(profiles: Floats, centres: list[Floats]) -> Ints:
    """Return the centre that is clearly nearest to each profile, or -1, as for a mere feeling."""
    rows, columns = (p / np.linalg.norm(p, axis=1)[:, None] for p in (profiles, np.array(centres)))
    cosines = rows @ columns.T
    second, best = np.sort(np.pad(cosines, ((0, 0), (1, 0))), axis=1)[:, -2:].T
    return np.where((best >= _SIMILAR) & (best >= _CLEAR_LEAD * second), cosines.argmax(axis=1), -1)


def _describes_other_theme(
    mentions: "csc_array", adjectives: Ints, themes: Sequence[Ints], theme_of: Ints
) -> Bools:
    """Mark adjectives such as `slow`, which is nearest to `elevator` but also describes service."""
    used = mentions[:, adjectives]
    shared = np.array([(mentions[:, members].sum(axis=1) > 0) @ used for members in themes])
    shared[np.arange(len(themes))[:, None] == theme_of] = 0
    return np.asarray(shared.max(axis=0) > _MOST_SHARED * used.sum(axis=0))


def _theme_name(subjects: list[_Keyword], weights: Floats) -> str:
    """Name a theme after its main subject, and after the second if that has a third the weight."""
    named = subjects[: 2 if weights.size > 1 and 3 * weights[1] > weights[0] else 1]
    return " / ".join(subject.forms[0].strip("*") for subject in named)
