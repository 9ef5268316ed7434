"""`reviewfit explain`: what each term, or for an encoder each sentence, adds to a score."""

import argparse
import json
import sys
from dataclasses import asdict

from reviewfit.analysis.terms import merge_subwords
from reviewfit.cli.dataset_options import add_model_arguments
from reviewfit.io.in_memory import text_column
from reviewfit.model.loading import load
from reviewfit.report.prose.reading import printable
from reviewfit.text.masking import mask_text
from reviewfit.text.sentences import sentences_of
from reviewfit.text.tokens import words_of

_WIDEST = 200  # characters of a sentence


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("text", metavar="TEXT", help="a review, or - for standard input")
    parser.add_argument("--json", action="store_true", help="print JSON, at full precision")


def main(arguments: argparse.Namespace) -> None:
    model = load(arguments.model, arguments.encoder)
    text = sys.stdin.read() if arguments.text == "-" else arguments.text
    explanation, (scores, ratings, *_) = model.explain(text), model.assess(text_column([text]))
    rating = {name: float(one[0]) for name, one in ratings._asdict().items()} if ratings else {}
    unit, predicted = ", in log odds" * model.log_odds, {}
    if model.classes:
        predicted = {"class": model.classes[scores.argmax()]}
        unit = f" of the class {printable(predicted['class'], _WIDEST)}"
        rating = {"probability": float(model.prediction(scores)[0, scores.argmax()])}
    if arguments.json:
        terms = [term._asdict() for term in explanation.terms]
        document = {**asdict(explanation), "terms": terms, **predicted, **rating}
        print(json.dumps(document, indent=2, ensure_ascii=False))
        return
    masked = mask_text(text) if model.mask else text
    sentences = set(sentences_of(masked)) if model.encoders else set()
    for term in merge_subwords(explanation.terms, words_of([text], model.tokenizer)[0]):
        spelling = f" ({term.spelling})" if term.spelling != term.term else ""
        uses = f" x{term.uses}" if term.uses > 1 else ""
        kind = "(sentence) " if term.term in sentences else ""
        print(f"{term.contribution:+11.6f}  {kind}{printable(term.term, _WIDEST)}{spelling}{uses}")
    if explanation.shift:
        print(f"{explanation.shift:+11.6f}  (shift)")
    print(f"{explanation.intercept:+11.6f}  (intercept)")
    meaning = "".join(f"; {name} {value:.3g}" for name, value in rating.items())
    print(f"{explanation.score:11.6f}  = score{unit}{meaning}")
    if not explanation.terms:
        print("Warning: the model knows no term of this text.", file=sys.stderr)
