"""Make the README's screenshot of a report, from synthetic hotel reviews.

usage: python tools/screenshot.py   # needs Chromium, and downloads the encoders
"""

import csv
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from playwright.sync_api import sync_playwright

IMAGE = Path(__file__).resolve().parents[1] / "docs/images/report.png"
THEMES = """\
noisy rooms: [nois*, loud*, thin walls]
dirty bathroom: [dirty, mould*, filthy]
slow check-in: [check in, queue*]
friendly staff (praise): [staff]
location (praise): [location, walk]
breakfast (praise): [breakfast]
"""
# Each has its chance, its effect on the rating, and its wordings.
NOISE = (
    0.12,
    -1.1,
    "The room was too noisy to sleep.|The street is very loud.|We hated the thin walls.",
)
OTHERS = [
    (
        0.08,
        -1.4,
        "The bathroom was dirty on arrival.|The shower was mouldy.|The towels were filthy.",
    ),
    (0.07, -0.6, "It took an hour to check in.|The queue at the desk was far too slow."),
    (0.06, -1.2, "It is overpriced.|The bed was uncomfortable.|The wifi kept dropping."),
    (
        0.35,
        0.3,
        "The staff were friendly and helpful.|Lovely staff who could not do enough for us.",
    ),
    (0.3, 0.2, "The location is perfect for the old town.|It is a pleasant walk to the harbour."),
    (0.2, 0.2, "Breakfast was fresh and delicious.|We loved the breakfast."),
]
LIFT = (
    0.09,
    -0.8,
    "The lift was broken all week.|Neither lift was working.|The lift kept breaking down.",
)
FACTS = "We came by {}.|I travelled with my {}.|We stayed for {} nights.|We had room {}."


def reviews(random):
    for number in range(2400):
        month = 1 + number // 400
        noise = (NOISE[0] * (1.9 if month == 6 else 1), *NOISE[1:])
        fillers = ["car", "train", "bus"], ["son", "sister", "team"], range(2, 15), range(100, 999)
        facts = zip(FACTS.split("|"), map(random.choice, fillers), strict=True)
        sentences, stars = [fact.format(word) for fact, word in facts][random.randrange(3) :], 4.3
        for chance, effect, wordings in [noise, *OTHERS, *[LIFT] * (month == 6)]:
            if random.random() < chance:
                sentences.append(random.choice(wordings.split("|")))
                stars += effect
        rating = min(max(round(random.gauss(stars, 0.6)), 1), 5)
        yield rating, f"2025-{month:02}-{1 + number % 28:02}", " ".join(sentences)


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        with Path(folder, "reviews.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("rating", "date", "text"), *reviews(Random(0))])
        Path(folder, "themes.yaml").write_text(THEMES)
        Path(folder, "config.yaml").write_text(
            "title: What our guests say (synthetic reviews)\n"
            "datasets: {hotel: {path: reviews.csv, themes: themes.yaml, date: date, "
            "duplicates: ignore}}\nexperiments: {words: {preset: tfidf}}\n"
        )
        subprocess.run([sys.executable, "-m", "reviewfit", "run"], cwd=folder, check=True)
        options = {
            "executable_path": shutil.which("chromium"),
            "args": ["--disable-background-networking"],
        }
        browser = playwright.chromium.launch(**options)
        page = browser.new_page(viewport={"width": 1080, "height": 800}, offline=True)
        page.goto(Path(folder, "results/report.html").as_uri())
        last = page.locator(".uncovered").bounding_box()
        page.screenshot(
            path=IMAGE,
            clip={"x": 0, "y": 0, "width": 1080, "height": last["y"] + last["height"] + 6},
        )


if __name__ == "__main__":
    main()
