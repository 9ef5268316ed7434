"""Measure the themes on real reviews. The corpora are in ../shared.

python benchmarks/accuracy/theme_quality.py labels   # F1 and shares, against people's labels
python benchmarks/accuracy/theme_quality.py drafts [CORPUS...]  # drafts, and their stability
python benchmarks/accuracy/theme_quality.py speed    # 121,570 hotel reviews, and very long reviews

The labels are CEBaB's (Abraham et al. 2022, CC BY 4.0). The odd rows, counting from 0, served to
choose the thresholds, so the even rows are also scored alone.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.metrics import f1_score

from reviewfit.config.theme_lists import is_praise, read_themes

DATA = Path(__file__).resolve().parents[3] / "shared/data"
LISTS = DATA / "aspects/restaurant_themes.yaml"
ASPECTS, SCORED = ["food", "service", "noise"], ["Negative", "Positive", "unknown"]
DRAFT_SIZE = 500
SAME_THEME = 0.5  # two themes are the same if they share this much of the larger one's reviews


def run(reviews, folder, *options):
    """Run `reviewfit run` on a table of reviews, and return the seconds that it took."""
    reviews.to_csv(Path(folder, "reviews.csv"), index=False)
    command, started = [sys.executable, "-m", "reviewfit", "run", "reviews.csv"], time.time()
    subprocess.run([*command, *map(str, options)], cwd=folder, check=True, capture_output=True)
    return time.time() - started


def complainers(reviews, *options):
    """Return the lists, and for each theme the positions of the reviews that complain of it."""
    with tempfile.TemporaryDirectory() as folder:
        run(reviews, folder, *options, "--until", "themes")
        tags = pd.read_parquet(Path(folder, "results/themes/reviews-reviews.parquet"))
        draft = Path(folder, "results/themes/reviews.yaml")
        lists = read_themes(draft if draft.exists() else LISTS)
    complaints = tags[tags.sentiment == "complaint"]
    return lists, {name: set(complaints.id[complaints.theme == name] - 1) for name in lists}


def agreement(labelled, columns, *options):
    _, by_theme = complainers(labelled[columns], "--themes", LISTS, *options)
    cells = labelled.reset_index().melt("index", ASPECTS, "aspect", "label", ignore_index=False)
    cells["tagged"] = [row in by_theme[aspect] for row, aspect in cells.aspect.items()]
    cells = cells[cells.label.isin(SCORED)].assign(true=lambda kept: kept.label == "Negative")
    even, shares = (
        cells[cells["index"] % 2 == 0],
        cells.groupby("aspect")[["tagged", "true"]].mean(),
    )
    return {
        "F1": f1_score(cells.true, cells.tagged),
        "F1, even rows": f1_score(even.true, even.tagged),
        **{f"{aspect} share": shares.tagged[aspect] / shares.true[aspect] for aspect in ASPECTS},
    }


def labels():
    everyone, rated = pd.read_csv(DATA / "aspects/restaurants.csv"), ["rating", "text"]
    happy = everyone[everyone.mostly_happy == 1]
    cases = {
        "all 1,755": (everyone, rated),
        "400 mostly happy": (happy, rated),
        "the first 100 of those": (happy[:100], rated),
        "all, --unrated": (everyone, ["text"], "--unrated"),
        "all, --match words": (everyone, rated, "--match", "words"),
        "all, --encoder none": (everyone, rated, "--encoder", "none"),
        "mostly happy, --encoder none": (happy, rated, "--encoder", "none"),
    }
    table = pd.DataFrame({name: agreement(*case) for name, case in cases.items()}).T
    print(table.round(3).to_string(), "\nA share is relative to the share in people's labels.")


def corpus(name):
    def table(file, rating, text, query="index >= 0"):
        return pd.read_csv(DATA / file).query(query)[[rating, text]]

    def rows_of(file):
        command = [sys.executable, "-m", "reviewfit", "inspect", str(DATA / file), "--rows"]
        lines = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
        return pd.DataFrame(map(json.loads, lines))

    reviews = {
        "bank": lambda: table("other/bank_apps.csv.gz", "Rating", "Comment", "App == 'monzo-bank'"),
        "hotels": lambda: table("other/hotels.csv.xz", "rating", "text"),
        "yelp": lambda: table("yelp/yelp.csv.zip", "stars", "text"),
        "books": lambda: rows_of("amazon/Books_small.json"),
        "german": lambda: rows_of("webis-cls-10/de/books/train.review"),
        "chinese": lambda: table("other/waimai_10k.csv", "label", "review"),
    }[name]()
    return reviews.set_axis(["label", "text"], axis=1).dropna()


def drafts(*names):
    for name in names or ("bank", "hotels", "yelp", "books", "german", "chinese"):
        reviews = corpus(name)
        size = len(reviews) if name == "books" else DRAFT_SIZE * 11 // 10
        larger = reviews.sample(size, random_state=0)
        smaller = larger[: size * 10 // 11]
        (before, earlier), (after, later) = (complainers(r, "--themes") for r in (smaller, larger))
        lists, by_theme = (after, later) if name == "books" else (before, earlier)
        print(f"\n== {name} ==")
        for theme, entries in lists.items():
            print(f"{theme} ({len(by_theme[theme])} complaints): {', '.join(entries)}")
        old = [earlier[theme] for theme in before if not is_praise(theme)]
        new = [rows & set(range(len(smaller))) for rows in later.values() if rows]
        kept = sum(any(len(a & b) > SAME_THEME * max(len(a), len(b)) for b in new) for a in old)
        same_name = sum(theme in after for theme in before if not is_praise(theme))
        print(f"With 10% more reviews, {kept} of {len(old)} themes of complaint stay,", end=" ")
        print(f"and {same_name} names.", flush=True)


def speed():
    hotels = pd.read_csv(DATA / "other/hotels.csv.xz")
    with tempfile.TemporaryDirectory() as folder:
        seconds = run(hotels, folder, "--themes", "--by", "hotel", "--date", "date")
        jobs = pd.read_csv(Path(folder, "results/timings.csv")).set_index("rule")
    print(f"{len(hotels):,} reviews: {seconds:.0f} s, at most {jobs.peak_memory_mb.max():.0f} MB")
    print(jobs.loc[["sentences", "draft", "themes"], ["seconds", "peak_memory_mb"]], flush=True)
    for megabytes in (3, 9):
        reviews = hotels[["rating", "text"]][:100].copy()
        reviews.loc[0, "rating"] = 1
        reviews.loc[0, "text"] = " ".join(hotels.text[100:20_000])[: megabytes * 10**6]
        with tempfile.TemporaryDirectory() as folder:
            run(reviews, folder, "--themes")
            jobs = pd.read_csv(Path(folder, "results/timings.csv")).set_index("rule").seconds
        print(
            f"One review of {megabytes} MB: {jobs.sum():.0f} s, of which tagging {jobs.themes:.1f}"
        )


if __name__ == "__main__":
    {"labels": labels, "drafts": drafts, "speed": speed}[sys.argv[1]](*sys.argv[2:])
