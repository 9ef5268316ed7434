"""How well `reviewfit run FILE` predicts reviews that it has never seen, by the size of the file.

python benchmarks/accuracy/small_files.py RESULTS.csv CORPUS SIZE...  # adds rows to RESULTS.csv
python benchmarks/accuracy/small_files.py RESULTS.csv --plot FIGURE.png

Each file is a random draw from the corpus, and is run with and without the encoder. The recommended
models and a scikit-learn script are then tested on other reviews. The corpora are in ../shared.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import reviewfit

DATA = Path(__file__).resolve().parents[3] / "shared/data"
CORPORA = {  # the file, its columns of ratings and texts, and the midpoint of its scale
    "hotels": ("other/hotels.csv.xz", "rating", "text", 3),
    "yelp": ("yelp/yelp.csv.zip", "stars", "text", 3),
    "bank": ("other/bank_apps.csv.gz", "Rating", "Comment", 3),
    "korean": ("other/korean_films.csv.gz", "rating", "review", 5.5),
    "chinese": ("other/waimai_10k.csv", "label", "review", 0.5),
}
RUNS = {"default": [], "words": ["--encoder", "none"]}
DRAWS, UNSEEN, LARGEST_FOR_SCRIPT = 3, 2500, 3000


def unseen_and_pool(corpus):
    """Return the test reviews and the others. The odd rows served to choose the defaults."""
    file, rating, text, _ = CORPORA[corpus]
    reviews = pd.read_csv(DATA / file)[[rating, text]].set_axis(["rating", "text"], axis=1)
    reviews = reviews.dropna().drop_duplicates("text")
    unseen = reviews[::2].sample(UNSEEN, random_state=0)
    return unseen, reviews.drop(unseen.index)


def script_scores(train, texts, midpoint):
    """Yield the scores of scikit-learn's tuned models, on the tf-idf of words and word pairs."""
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    x, new = vectorizer.fit_transform(train.text), vectorizer.transform(texts)
    yield "RidgeCV", RidgeCV(np.logspace(-3, 3, 13)).fit(x, train.rating).predict(new)
    sided = (train.rating != midpoint).to_numpy()
    logistic = LogisticRegressionCV(scoring="roc_auc", max_iter=1000)
    logistic.fit(x[sided], train.rating[sided] > midpoint)
    yield "LogisticRegressionCV", logistic.decision_function(new)


def measure(corpus, size):
    (unseen, pool), midpoint = unseen_and_pool(corpus), CORPORA[corpus][3]
    sided = (unseen.rating != midpoint).to_numpy()

    def auc(scores):
        return roc_auc_score(unseen.rating[sided] > midpoint, scores[sided])

    for draw in range(DRAWS):
        train, row = pool.sample(size, random_state=draw), {"corpus": corpus, "size": size}
        for name, options in RUNS.items():
            with tempfile.TemporaryDirectory() as folder:
                train.to_csv(Path(folder, "reviews.csv"), index=False)
                command = [sys.executable, "-m", "reviewfit", "run", "reviews.csv", *options]
                started = time.perf_counter()
                subprocess.run(command, cwd=folder, check=True, capture_output=True)
                seconds = time.perf_counter() - started
                model = reviewfit.results(Path(folder, "results")).best
            rmse = root_mean_squared_error(
                unseen.rating, model.ratings(unseen.text).expected_rating
            )
            scores = {"auc": auc(model.predict(unseen.text)), "rating_rmse": rmse}
            yield row | {"run": name, **scores, "seconds": seconds, "encoder": bool(model.encoders)}
        if size <= LARGEST_FOR_SCRIPT:
            for name, scores in script_scores(train, unseen.text, midpoint):
                yield row | {"run": name, "auc": auc(scores)}


def plot(results, path):
    labels = {
        "default": "by default",
        "words": "--encoder none",
        "RidgeCV": "scikit-learn's RidgeCV",
    }
    hotels, (figure, axes) = results.query("corpus == 'hotels'"), plt.subplots(figsize=(6, 3.4))
    for name, label in labels.items():
        auc = hotels[hotels.run == name].groupby("size").auc
        axes.plot(auc.mean(), marker="o", label=label)
        axes.fill_between(auc.mean().index, auc.min(), auc.max(), alpha=0.15)
    axes.set(xscale="log", xlabel="hotel reviews in the file", ylabel="AUC on unseen reviews")
    sizes = sorted(set(hotels["size"]))
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120, bbox_inches="tight")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("corpus", nargs="?", choices=CORPORA)
    parser.add_argument("sizes", nargs="*", type=int)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    results = pd.read_csv(arguments.results) if arguments.results.exists() else pd.DataFrame()
    for size in arguments.sizes:
        results = pd.concat([results, pd.DataFrame(measure(arguments.corpus, size))])
        results.to_csv(arguments.results, index=False)
    means = {"auc": "mean", "rating_rmse": "mean", "seconds": "max", "encoder": "mean"}
    print(results.groupby(["corpus", "size", "run"]).agg(means).astype(float).round(3).to_string())
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
