"""Measure how many planted names are masked in real reviews, and how many other words are lost.

python benchmarks/accuracy/name_masking.py   # the corpora are in ../shared

A name counts as caught if no part of it remains. The lost words are counted before any name is
planted. They include the names that the reviews really contain, so their share is an upper bound.
"""

import re
from collections import Counter
from pathlib import Path
from random import Random

import pandas as pd

from reviewfit.text.names import NameMask

DATA = Path(__file__).resolve().parents[3] / "shared/data"
CORPORA = {
    "hotels": ("other/hotels.csv.xz", "text"),
    "bank apps": ("other/bank_apps.csv.gz", "Comment"),
    "Yelp": ("yelp/yelp.csv.zip", "text"),
}
FIRST_NAMES = """Sarah Michael Jessica Kevin Maria Ahmed Priya Wei Olga Giovanni Fatima Dmitri Yuki
Kwame Siobhan Thandiwe DeShawn Oluwaseun Brunhilde Xochitl Tiago Mark Grace Bill Ngozi Rajesh
Mohammed Chloé Björn Anneliese Tyrone Mei Ifeoma Kayleigh Zoltán Hamish"""
SURNAMES = """Smith Garcia Patel Nguyen Okonkwo Kowalski O'Brien McAllister Brown Raghunathan
Dlamini Müller Tanaka Featherstonehaugh Haddad Baker"""
SENTENCES = [
    "{first} at the front desk was rude.",
    "Our waiter {first} forgot us.",
    "I spoke to {first} {last} about it.",
    "Mr {last} never called back.",
    "Many thanks to {first}!",
    "It took {first} an hour to sort it out.",
    "{first} could not care less.",
    "{first} {last} should be ashamed.",
    "We complained, and {first} just laughed.",
    "I emailed {first} {last} twice.",
    "The manager, {first}, was no use.",
    "Nobody but {first} seemed to care.",
    "We loved {first}'s advice.",
    "Signed, {first} {last}",
]
WORD = re.compile(r"\w+")


def measure(texts, random, write=str):
    """Return the shares of planted names that are caught, and of other words that are lost."""
    planted, names = list(texts), {}
    for number in random.sample(range(len(texts)), len(texts) // 5):
        parts = {
            "first": random.choice(FIRST_NAMES.split()),
            "last": random.choice(SURNAMES.split()),
        }
        sentence = random.choice(SENTENCES)
        names[number] = [write(part) for key, part in parts.items() if key in sentence]
        planted[number] += "\n" + write(sentence.format(**parts))
    mask = NameMask.of(planted)
    endings = {number: mask.pieces([planted[number]])[0].rpartition("\n")[2] for number in names}
    caught = [not any(part in endings[number] for part in names[number]) for number in names]
    mask, lost = NameMask.of(texts), Counter()
    for text in texts:
        lost += Counter(WORD.findall(text)) - Counter(WORD.findall(mask.pieces([text])[0]))
    return sum(caught) / len(caught), lost.total() / len(WORD.findall(" ".join(texts))), lost


def main():
    print("| reviews | names caught | in lower case | other words lost |\n|---|--:|--:|--:|")
    for corpus, (file, column) in CORPORA.items():
        texts = pd.read_csv(DATA / file)[column].dropna().sample(frac=1, random_state=0).tolist()
        for size, draws in (100, 20), (3000, 1):
            samples = [texts[draw * size : (draw + 1) * size] for draw in range(draws)]
            caught, lost, words = zip(
                *(measure(s, Random(n)) for n, s in enumerate(samples)), strict=True
            )
            lower = [measure(s, Random(n), str.lower)[0] for n, s in enumerate(samples)]
            shares = [f"{sum(shares) / draws:.1%}" for shares in (caught, lower)]
            print(f"| {corpus}, {size:,} | {' | '.join(shares)} | {sum(lost) / draws:.2%} |")
            print("   most often lost:", *dict(sum(words, Counter()).most_common(45)))


if __name__ == "__main__":
    main()
