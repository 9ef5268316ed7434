"""Synthetic hotel reviews with planted themes, and their analysis without a workflow."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from reviewfit.config.keys import Dataset
from reviewfit.config.specs import LabelSpec, PoolSpec, Source, ThemeSpec
from reviewfit.corpus.partition import pool_rows
from reviewfit.io.in_memory import read_columns
from reviewfit.io.records import strings
from reviewfit.progress import silent
from reviewfit.store import Batches
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.tokens import TokenShard, tokenize_rows
from reviewfit.themes.analysis import analyse_themes
from reviewfit.themes.divisions import Division
from reviewfit.themes.emerging import find_emerging
from reviewfit.themes.learning import learn_judge, with_themes
from reviewfit.themes.tally import ThemeReviews, tag_reviews

SUBJECTS = {
    "noise": ["noise", "traffic"],
    "cleanliness": ["carpet", "towels"],
    "staff": ["receptionist", "porter"],
    "breakfast": ["breakfast", "coffee"],
}
COSTS = {"noise": -0.8, "cleanliness": -1.1, "staff": -0.9, "breakfast": -0.7}
YEARS = ["2021", "2022", "2023", "2024"]
BAD_HOTEL, BAD_THEME, CHANGED_THEME, CHANGE_YEAR = "h3", "cleanliness", "noise", "2023"
_OTHERS = ["lobby", "garden", "terrace"]
_BLAME, _PRAISE = ["awful", "dreadful", "appalling"], ["lovely", "superb", "splendid"]
_NEW_COMPLAINT = [
    "The lift was awful.",
    "The slow lift was dreadful.",
    "Waiting for the lift was appalling.",
    "The broken lift was awful.",
    "Our ride in the lift was dreadful.",
]
_CHANCE = 0.02  # that a sentence complains of one theme


def planted(seed, size=4000, effects=True, hotels=8, chains=0):
    """Return reviews that get shorter each year. Hotels differ in their lengths and years.

    With `effects`, one hotel gets more complaints of one theme, and another theme rises once.
    With `chains`, the reviews form that many groups, each with one hotel, year, mood and set of
    probabilities. A theme's column says whether the review complains of it, and its `chance_`
    column is the probability that a sentence does.
    """
    random = np.random.default_rng(seed)
    chain = random.integers(chains, size=size) if chains else np.arange(size)
    hotel = random.integers(hotels, size=size)
    hotel, year = hotel[chain], random.binomial(3, 0.35 + 0.3 * hotel / hotels)[chain]
    sentences = 2 + random.poisson((7 - 1.5 * year) * (0.8 + 0.1 * (hotel % 5)))
    frame = pd.DataFrame({"hotel": [f"h{n}" for n in hotel], "year": np.take(YEARS, year)})
    chances = pd.DataFrame(_CHANCE, frame.index, [*SUBJECTS, "other"])
    if effects:
        chances.loc[frame.hotel == BAD_HOTEL, BAD_THEME] *= 3
        chances.loc[frame.year >= CHANGE_YEAR, CHANGED_THEME] *= 2.5
    if chains:
        chances *= random.uniform(0.2, 1.8, (chains, chances.shape[1]))[chain]
    counts = random.multinomial(sentences, np.c_[chances, 1 - chances.sum(axis=1)])

    def text(count_by_kind):
        kinds = random.permutation(np.repeat(np.arange(count_by_kind.size), count_by_kind))
        return " ".join(_sentence(random, kind) for kind in kinds)

    complains = counts[:, : len(SUBJECTS)] > 0
    mood = random.uniform(-0.25, 0.25, size)[chain]
    mean = 4.2 + complains @ list(COSTS.values()) - 1.1 * np.log1p(counts[:, -2]) + mood
    frame["rating"] = np.clip(np.floor(mean + random.random(size)), 1, 5).astype(int)
    frame["text"], frame["chain"] = list(map(text, counts)), chain
    frame["date"] = [f"{year}-{1 + number % 12:02}-15" for number, year in enumerate(frame.year)]
    frame["sentences"] = sentences
    for number, theme in enumerate(SUBJECTS):
        frame[theme], frame[f"chance_{theme}"] = complains[:, number], chances[theme]
    return frame


def _sentence(random, kind):
    def pick(words):
        return words[int(random.random() * len(words))]

    subjects = [*SUBJECTS.values(), _OTHERS]
    if kind < len(subjects):
        return f"The {pick(subjects[kind])} was {pick(_BLAME)}."
    if random.random() < 0.5:
        return f"The {pick(pick(subjects))} was {pick(_PRAISE)}."
    return f"We saw p{random.integers(50_000)} p{random.integers(50_000)}."


def with_new_complaint(frame, share):
    """Add a complaint about the lift, in five wordings, to a share of the last year's reviews."""
    frame, latest = frame.copy(), frame.index[frame.year == YEARS[-1]]
    for number, row in enumerate(latest[: round(share * latest.size)]):
        frame.loc[row, "text"] += f" {_NEW_COMPLAINT[number % 5]}"
        frame.loc[row, "rating"] = max(frame.rating[row] - 2, 1)
    return frame


def true_share(frame, theme, chance=None):
    """Return the expected share of reviews that complain, given their lengths."""
    chance = frame[f"chance_{theme}"] if chance is None else chance
    return float(np.mean(1 - (1 - chance) ** frame.sentences))


def true_change(frame):
    """Return the planted change in the share, if both years had the lengths of all reviews."""
    before, after = (true_share(frame, CHANGED_THEME, _CHANCE * times) for times in (1, 2.5))
    return after - before


def theme_reviews(texts, ratings, groups=None):
    """Return reviews as a study would read them. Without `ratings`, they are unrated."""
    dataset = Dataset(path="reviews", split={"group": "group"} if groups is not None else {})
    stars = [3] * len(texts) if ratings is None else ratings
    roles = {"label": stars, "group": groups}
    columns = {role: strings(list(cells)) for role, cells in roles.items() if cells is not None}
    shard, dictionary = (
        read_columns(strings(list(texts)), columns, Source.of(dataset)),
        Dictionary(),
    )
    batches = tokenize_rows(shard.stored.table().to_batches(1500), dictionary, 2, silent)
    table = pa.Table.from_batches(batches)
    tokens = TokenShard(Batches.of(table), dictionary.words, dictionary.keys)
    labels = LabelSpec([1, 5], unrated=ratings is None)
    pool = pool_rows([shard], [tokens], labels, PoolSpec())
    return replace(ThemeReviews.of([shard], [tokens], pool, labels, 2), quoting="full")


def tagged(reviews, lists, encoder=None, match="meaning"):
    """Return the tally of the reviews, and the table of their tags."""
    judge, sample = learn_judge(reviews, encoder)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tags.parquet")
        tally = tag_reviews(reviews, with_themes(judge, sample, lists, match), sample, path, silent)
        return tally, pd.read_parquet(path)


def emerging_finder(texts, ratings, lists, encoder=None):
    """Tag the reviews. Return a function from the latest reviews' marks to the new complaints."""
    reviews = theme_reviews(texts, ratings)
    judge, sample = learn_judge(reviews, encoder, threads=2)
    tagger = with_themes(judge, sample, lists, "meaning")
    with tempfile.TemporaryDirectory() as folder:
        tally = tag_reviews(reviews, tagger, sample, Path(folder, "tags.parquet"), silent)

    def find(is_latest):
        number = is_latest[reviews.rows].astype(int)
        periods = Division("date", ["earlier", "latest"], np.arange(2), number, [])
        return find_emerging(reviews, tally, tagger, periods, True)

    return find


def analysed(frame, lists=SUBJECTS, by="hotel", date="year", group=None):
    """Return the findings of the method without an encoder."""

    def division(column):
        names, number = np.unique(frame[column].to_numpy(str), return_inverse=True)
        return Division(column, names.tolist(), np.arange(names.size), number, [], "year")

    reviews = theme_reviews(frame.text, frame.rating, frame[group] if group else None)
    spec = ThemeSpec("hotels", lists, None, "words", True, by, date, "year")
    divisions = (column and division(column) for column in (by, date))
    return analyse_themes(spec, reviews, tagged(reviews, lists)[0], *divisions)
