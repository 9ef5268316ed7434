"""Record what the installed reviewfit writes: python tools/pin_release.py tests/released/VERSION

It runs a small study of synthetic reviews in several scripts, and keeps the models, their scores
and the outputs that programs read. tests/test_released.py holds later code to them.
"""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

import reviewfit

# For each language: what joins two words, then words of praise, of blame, and of neither.
LANGUAGES = [
    (" ", "wonderful charming loved 👍🏽", "boring can't disappointed 👎", "the story was reading"),
    (" ", "großartig schöne spannend", "langweilige enttäuscht öde", "das Buch war Größe"),
    (" ", "génial l'émotion réussi", "ennuyeux déçue raté", "le livre était l'histoire"),
    (" ", "отличная прекрасные советую", "скучная ужасные жаль", "эта книга была читать"),
    (" ", "رائع ممتاز جميل", "ممل سيئ ضعيف", "هذا الكتاب كان قصة"),
    (" ", "अच्छी शानदार सुंदर", "बेकार खराब उबाऊ", "यह किताब बहुत कहानी"),
    (" ", "재미있다 최고 감동", "지루하다 최악 별로", "이 영화는 정말 배우"),
    ("", "好看 精彩 面白い", "无聊 失望 つまらない", "这本书 故事 很 物語"),
]
TEXTS = [
    "The story was WONDERFUL, and I loved reading it 👍🏽",
    "Boring.<br />I can’t &amp; won't: disappointing! www.example.org #dull",
    "Das Buch war großartig, GRÖSSE und schöne Bücher",
    "L'histoire était ennuyeuse ; déçue, le livre est raté.",
    "Эта книга была скучная. Отличная обложка, жаль",
    "هذا الكتاب كان رائع",
    "यह किताब बहुत अच्छी है",
    "이 영화는 정말 최악",
    "这本书很精彩。物語はつまらない",
    "หนังสือดีมาก",
    "ｗｏｎｄｅｒｆｕｌ wonderful wonderful 5",
    "",
]
CONFIG = """\
# The reviews are synthetic: tools/pin_release.py wrote them, and all else in this folder.
title: Synthetic reviews
figures: {formats: svg}
datasets:
  stars:
    path: reviews.csv
    label: rating
    neutral: keep
    tokenizer: 2
    split: {test: 0.2, validation: 0.2}
    themes: {story: [stor*, l'histoire, قصة, 故事], book: [buch, livre, книга, किताब]}
    by: shop
    date: date
  classes: {path: reviews.csv, label: liked, split: {test: 0.2, validation: 0.2}}
experiments:
  models:
    dataset: stars
    loss: [squared, logistic]
    features: 90
    penalty: ridge
    lambda: 1e-3
    points:
      - {scaling: none}
      - {scaling: idf, tf: log, row_norm: l2, ngrams: 2, stem: english}
      - {scaling: idf_raw, stem: german, stopwords: german}
      - {scaling: l2, tf: count, ngrams: 3, selection: chi2}
      - {scaling: minmax, tf: count, stem: russian, min_df: 8, rare: bin}
      - {scaling: standard, tf: log, row_norm: l2, stem: porter, phrases: 20}
      - {scaling: nb, tf: binary, row_norm: l2, ngrams: 2, stem: french, penalty: l1}
  tuned:
    features: 60
    tf: binary
    loss: [squared, logistic]
    penalty: ridge
    lambda: tune
    test_on: [stars, classes]
  resampled:
    dataset: classes
    features: [10, 30]
    lambda: 1e-3
    resamples: 2
    condition: true
  further:
    dataset: stars
    features: 90
    tf: log
    penalty: ridge
    lambda: 1e-2
    points:
      - {name: multinomial, loss: multinomial}
      - {name: derived, subwords: true, negation: true, ending: 2, refit: true}
    baseline: multinomial
  blend:
    blend: [models, further]
"""
KEPT = (
    *("*.csv", "provenance.json", "*/*.csv", "profiles/*.json"),
    *("models/*", "logs/summary.log"),
)


def synthetic_reviews(size=480):
    random = Random(1)
    for number in range(size):
        gap, praise, blame, plain = LANGUAGES[number % len(LANGUAGES)]
        stars = random.randint(1, 5)
        words = []
        for _ in range(random.randint(2, 4)):
            opinions = praise if random.random() < stars / 6 else blame
            words += [random.choice(plain.split()), random.choice(opinions.split())]
        yield (
            stars,
            "yes" if stars > 3 else "no",
            gap.join(words),
            f"shop {number % 3}",
            2020 + number % 7 // 3,
        )


def printed(folder, *command):
    command = [sys.executable, "-m", *map(str, command)]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def pin(study):
    study.mkdir(parents=True)
    with (study / "reviews.csv").open("w", encoding="utf-8", newline="") as file:
        faulty = [("?", "", "x", "", ""), (5, "yes", "", "", "")]
        rows = [("rating", "liked", "text", "shop", "date"), *synthetic_reviews(), *faulty]
        csv.writer(file, lineterminator="\n").writerows(rows)
    (study / "config.yaml").write_text(CONFIG)
    with tempfile.TemporaryDirectory() as scratch:
        results = shutil.copytree(study, Path(scratch, "study")) / "results"
        printed(results.parent, "reviewfit", "run")
        for path in (path for pattern in KEPT for path in results.glob(pattern)):
            copy = study / path.relative_to(results.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
        files = [path.relative_to(results) for path in results.rglob("[!.]*.*")]
        named = [str(file) for file in files if file.parts[0] not in ("nodes", "logs", "models")]
        rules = printed(results.parent, "reviewfit", "run", "--configfile", "config.yaml", "-l")

    models = sorted((study / "results/models").iterdir())
    scores = {path.name: reviewfit.load(path).predict(TEXTS).tolist() for path in models}
    ratings = {path.name: reviewfit.load(path).ratings(TEXTS).to_dict("list") for path in models}
    commands = [["inspect", "reviews.csv", "--json"], ["inspect", "builtin:sample", "--json"]]
    kinds = {
        (type(own), own.log_odds, own.label_kind): p for p in models for own in [reviewfit.load(p)]
    }
    headers = {
        path.name: printed(study, "reviewfit", "predict", path, "reviews.csv", "--id", "liked")
        .splitlines()[0]
        .split(",")
        for path in kinds.values()
    }
    documents = {
        "files": sorted(named),
        "rules": sorted(line.split()[0] for line in rules.splitlines() if line[:1].isalpha()),
        "scores": {"texts": TEXTS, "models": scores, "ratings": ratings},
        "inspect": {
            words[1]: json.loads(printed(study, "reviewfit", *words)) for words in commands
        },
        "predict": headers,
    }
    for name, document in documents.items():
        text = json.dumps(document, indent=1, ensure_ascii=False)
        (study / f"{name}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    pin(Path(sys.argv[1], "study").resolve())
