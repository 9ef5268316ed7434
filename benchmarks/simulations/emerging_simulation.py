"""Measure how often a planted complaint is found as new, and how often nothing is.

python benchmarks/simulations/emerging_simulation.py [CORPUS...]   # the corpora are in ../shared

The reviews are real, and a random share of them is called the latest period. A synthetic complaint
in five wordings is added to 4% of those. The encoder's output is cached between the draws.
"""

import functools
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from planted_reviews import emerging_finder

from reviewfit.encoder.embedding import Encoder

DATA = Path(__file__).resolve().parents[3] / "shared/data"
HOTEL_THEMES = {
    "noise": ["nois*", "loud*", "thin walls"],
    "cleanliness": ["dirty", "filthy", "stain*"],
    "staff": ["staff", "rude", "reception*"],
    "food": ["food", "breakfast"],
}
BANK_THEMES = {
    "support": ["support", "customer service", "chat"],
    "closed account": ["closed", "blocked", "locked", "frozen"],
    "login": ["login", "log in", "password"],
}
HOTEL_COMPLAINTS = [
    """The lift was broken all week. | The elevator was out of order. | We had to carry our bags up
    the stairs because the elevator did not work. | Neither of the lifts was working. | I got stuck
    in the elevator for twenty minutes.""",
    """We were bitten by bed bugs. | There were bedbugs in the mattress. | I woke up covered in
    insect bites. | We found bugs crawling on the sheets. | The bed was infested with bugs.""",
    """The key card kept failing. | Our keycard stopped working twice. | The electronic lock would
    not open our door. | We were locked out because the card was demagnetised. | The door did not
    recognise my room key.""",
    """The charger for electric cars was broken. | I could not charge my car overnight. | The EV
    charging point was out of service. | None of the charging stations worked. | We left with a flat
    battery because the car charger failed.""",
]
BANK_COMPLAINTS = [
    """The cheque scanner never works. | I cannot deposit a check with the camera. | Scanning a
    cheque fails every time. | Mobile check deposit is broken. | It rejects every photo of my
    cheque.""",
    """The new dark mode is unreadable. | I can't read the grey text on the black background. | The
    dark theme hurts my eyes. | Night mode has terrible contrast. | The text is invisible in dark
    mode.""",
    """The app drains my battery. | My battery dies within hours now. | It uses far too much power
    in the background. | My phone overheats and the battery runs flat. | Battery usage is awful
    since the update.""",
    """There are too many adverts now. | I hate the pop-up ads. | It keeps showing me annoying
    advertisements. | Stop pushing promotional banners at me. | The ads cover half of the
    screen.""",
]
HOTELS = "other/hotels.csv.xz", "text", "rating", HOTEL_THEMES, HOTEL_COMPLAINTS
BANK = "other/bank_apps.csv.gz", "Comment", "Rating", BANK_THEMES, BANK_COMPLAINTS
# Each has a corpus, its number of reviews, and how many of them are the latest.
CASES = {
    "hotels-small": (HOTELS, 1200, 300),
    "hotels-medium": (HOTELS, 3000, 500),
    "hotels-large": (HOTELS, 12_000, 2000),
    "bank-small": (BANK, 3000, 500),
    "bank-large": (BANK, 9000, 2000),
}
PLANTED_SHARE, DRAWS_WITHOUT = 0.04, 40


def measure(case):
    (file, text, rating, lists, complaints), size, latest = CASES[case]
    frame = pd.read_csv(DATA / file).dropna(subset=text).sample(size, random_state=0)
    random = np.random.default_rng(0)
    for complaint in complaints:
        wordings, texts = " ".join(complaint.split()).split(" | "), frame[text].tolist()
        order = random.permutation(size)
        planted = np.flatnonzero(order < PLANTED_SHARE * latest)
        for number, row in enumerate(planted):
            texts[row] += f"\n{wordings[number % 5]}"
        print(f"{case}: “{wordings[0]}” in {planted.size} reviews", flush=True)
        for rise in emerging_finder(texts, frame[rating], lists, "auto")(order < latest):
            print(f"    {rise.name}: {rise.reviews} reviews, q {rise.q:.1g}, {rise.words}")
    find = emerging_finder(frame[text], frame[rating], lists, "auto")
    alarms = sum(bool(find(random.permutation(size) < latest)) for _ in range(DRAWS_WITHOUT))
    print(f"{case}: with nothing planted, {alarms} of {DRAWS_WITHOUT} draws report something")


def main(cases):
    embed = Encoder.embed
    embed_once = functools.cache(lambda encoder, text: next(iter(embed(encoder, [text]))))

    def cached(encoder, texts, threads=1):
        return (embed_once(encoder, text) for text in texts)

    with mock.patch.object(Encoder, "embed", cached):
        for case in cases or CASES:
            measure(case)


if __name__ == "__main__":
    main(sys.argv[1:])
