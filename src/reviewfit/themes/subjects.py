"""The subjects of sentences, by the frames of subjects.toml, in the language that fits best."""

import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import regex
import Stemmer

from reviewfit.arrays import Ints
from reviewfit.text.stopwords import STOP_LISTS
from reviewfit.text.tokens import NUMBER, OPENS, OPENS_CLAUSE

LANGUAGES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_LONGEST_ENDING = 2  # letters, by which `prices` and `priced` are forms of `price`


@dataclass(frozen=True)
class Subject:
    """Or a fault, such as `noisy`."""

    forms: list[str]  # as entries of a theme, the usual one first
    uses: int  # in a frame
    is_fault: bool


def subjects_of(tokens: Ints, words: pa.LargeStringArray, common: list[str]) -> list[Subject]:
    """Of whole sentences, the most used first. A subject gains its forms among the `common`."""
    marks = np.select([tokens >= OPENS, tokens >= OPENS_CLAUSE], ["\n , ", ", "], "").tolist()
    text = f" {' '.join(map(str.__add__, marks, words.take(tokens & NUMBER).to_pylist()))} \n"
    framed = {name: regex.findall(own["frame"], text) for name, own in LANGUAGES.items()}
    language = max(framed, key=lambda name: len(framed[name]))
    rules = LANGUAGES[language]
    stem = Stemmer.Stemmer(language).stemWord if language in Stemmer.algorithms() else str
    vague = set(map(stem, [*rules["vague"].split(), *STOP_LISTS.get(language, [])]))
    uses = Counter(sorted(word.replace(" ", "") for word in framed[language]))
    faults = Counter(sorted(regex.findall(rules["fault"], text) if "fault" in rules else []))

    forms = {word: [word] for word, _ in (uses + faults).most_common() if stem(word) not in vague}
    usual: dict[str, list[str]] = {}  # by stem
    for word in dict.fromkeys([*forms, *common]):
        kin = usual.setdefault(stem(word), [])
        if first := next((own for own in kin if _is_form_of(word, own)), None):
            forms[first].append(word)
            forms.pop(word, None)
        elif word in forms:
            kin.append(word)
    subjects = [
        Subject(
            forms=[word + rules.get("ending", "") for word in own],
            uses=sum(uses[word] + faults[word] for word in own),
            is_fault=faults[own[0]] > uses[own[0]],
        )
        for own in forms.values()
    ]
    return sorted(subjects, key=lambda subject: -subject.uses)


def _is_form_of(word: str, usual: str) -> bool:
    """Both have one stem, but so have `conditioning` and `condition`."""
    longer = word.startswith(usual) and len(word) - len(usual) <= _LONGEST_ENDING
    return longer or usual in (f"{word}s", f"{word}n")
