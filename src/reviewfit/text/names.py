"""Replace people's names with a placeholder, in the reviews that a report quotes.

A name is recognised by its capital letter, by the words around it, by lists of names in many
languages, and by how the dataset's other reviews use the same word.
"""

import functools
import importlib
import pkgutil
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple, Self

import regex

from reviewfit.config.choices import Quotes
from reviewfit.store import Batches
from reviewfit.text.lexicon import STOP_LISTS
from reviewfit.text.markup import plain

NAME = "{name}"
_SAMPLED_REVIEWS, _SAMPLED_CHARACTERS = 3000, 2000
# These are shares of a word's uses.
_PERSON_SHARE, _THING_SHARE = 0.3, 0.2

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_ANY = {key: rf"\b(?i:{'|'.join(_LISTS[key].split())})\b".replace("_", " ") for key in _LISTS}
_WORD = regex.compile(
    r"(?<!\w)@\p{L}\w{2,}|(?:\p{Lu}['’](?=\p{Lu}))?\p{L}[\p{L}\p{M}]+(?:-\p{Lu}\p{Ll}+)*(?!['’]t)\b"
)
_CAPITALISED_WORD = regex.compile(rf"(?=[@\p{{Lu}}])(?<!\p{{L}})(?:{_WORD.pattern})")
# Each of these is matched at the start of a word.
_after_title = regex.compile(rf"(?<={_ANY['titles']}\.? (?:\p{{Lu}}\.? )?)").match
_CUE = rf"(?:{_ANY['roles']}|{_ANY['before']})[,:]? \(?"
_after_cue = regex.compile(rf"(?<={_CUE}| \p{{Lu}}\. )").match
_before_cue = regex.compile(rf"\S+ (?:{_ANY['after']}|\(?(?:the|our|my) {_ANY['roles']})").match
_is_thing = regex.compile(rf"(?<={_ANY['not_before']} )").match
_may_be_thing = regex.compile(rf"(?<={_ANY['seldom_before']} )").match
_is_inside_sentence = regex.compile(r"(?<=[\p{Ll},] \(?)").match
_is_in_heading = regex.compile(r"(?<=[^.!?] \p{Lu}\p{Ll}+ )|\S+ (\p{Lu}\p{Ll}+)").match
_is_listed = regex.compile(f"{_ANY['ordinary']}|{_ANY['roles']}s?|{_ANY['titles']}").fullmatch
_is_german = regex.compile(r"\b(?:und|ich|nicht|ist|sehr|mit|für)\b").search
_is_gap_in_name = regex.compile(r" (?:\p{Lu}\.? |(?i:van|von|de|der|da|di|al) ){0,2}").fullmatch


class _Lexicon(NamedTuple):
    first_names: set[str]
    surnames: set[str]
    stop_words: set[str]
    common: set[str]  # English words, and the places
    places: set[str]  # countries and their capitals


@functools.cache
def _lexicon() -> _Lexicon:
    from faker.providers import date_time, person  # imported late, because most jobs quote nothing
    from faker.providers.lorem.en_US import Provider as English

    modules = (f"{person.__name__}.{info.name}" for info in pkgutil.iter_modules(person.__path__))
    locales = [importlib.import_module(module).Provider for module in modules]
    locales = [locale for locale in locales if not isinstance(locale.first_names, property)]
    places = [name for land in date_time.Provider.countries for name in (land.name, land.capital)]
    groups = (
        (name for locale in locales for name in locale.first_names),
        (name for locale in locales for name in locale.last_names),
        set[str]().union(*STOP_LISTS.values()),
        set(English.word_list).union(*English.parts_of_speech.values(), places),
        places,
    )
    return _Lexicon(*({word.casefold() for word in group} for group in groups))


def _is_cued(text: str, start: int) -> bool:
    """Return True if the words around the word at `start` suggest a person."""
    has_cue = _after_title(text, start) or _after_cue(text, start) or _before_cue(text, start)
    return bool(has_cue) and not _is_thing(text, start)


def _is_capitalised(word: str) -> bool:
    return word[0].isupper() and not word.isupper()


@dataclass(frozen=True)
class NameMask:
    """What a dataset's reviews show about their words. All words are case-folded."""

    people: frozenset[str]  # these are masked however they are written
    ordinary: frozenset[str]
    things: frozenset[str]  # places and brands

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        lexicon = _lexicon()
        common, first_names = lexicon.common | lexicon.stop_words, lexicon.first_names
        spellings = Counter(_WORD.findall("\n".join(texts)))
        uses, lower, capital, cued, as_thing = (Counter[str]() for _ in range(5))
        candidates = set()  # the spellings that may be names
        for spelling, count in spellings.items():
            uses[word := spelling.casefold()] += count
            lower[word] += count * spelling.islower()
            if word not in common and (_is_capitalised(spelling) or word in first_names):
                candidates.add(spelling)
        for text in texts:
            name_end = -1  # of the last capitalised word that was cued. A surname may follow it
            for match in _WORD.finditer(text):
                if (spelling := match[0]) in candidates:
                    word, start = spelling.casefold(), match.start()
                    is_inside = bool(_is_inside_sentence(text, start))
                    capital[word] += _is_capitalised(spelling) and is_inside
                    if _is_cued(text, start) or start == name_end + 1 > 0:
                        cued[word] += 1
                        name_end = match.end() if _is_capitalised(spelling) else -1
                    as_thing[word] += bool(_is_thing(text, start))
        common |= set(filter(_is_listed, uses))
        common |= {word for word in uses if word.removesuffix("s") in lexicon.common} - first_names
        ordinary = common | {word for word, count in lower.items() if count > capital[word] / 2}
        people = {
            word
            for word, count in cued.items()
            if count >= _PERSON_SHARE * uses[word] and word not in common
            if word in first_names or word not in ordinary
        }
        frequent = max(5, len(texts) / 100)  # so frequent a word is a brand, unless it is a name
        things = {
            word
            for word, count in as_thing.items()
            if count >= _THING_SHARE * uses[word]
            or (uses[word] >= frequent and word not in first_names)
        }
        people |= (first_names & set(+capital)) - ordinary - things
        return cls(frozenset(people), frozenset(ordinary - people), frozenset(things))

    def pieces(self, pieces: Sequence[str]) -> list[str]:
        """Mask the text that consists of these pieces, and return it in as many pieces."""
        text = "".join(pieces)
        spans, masked = self._spans(text), []
        for first, last in pairwise([0, *accumulate(map(len, pieces))]):
            parts = []
            for start, stop in spans:
                if start < last and first < stop:
                    parts += [text[first:start], NAME * (first <= start)]
                    first = stop
            masked.append("".join([*parts, text[first:last]]))
        return masked

    def _spans(self, text: str) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        is_german = bool(_is_german(text))
        has_lower_case_name = not self.people.isdisjoint(re.findall(r"\w+", text))
        for match in (_WORD if has_lower_case_name else _CAPITALISED_WORD).finditer(text):
            if (spelling := match[0])[0].islower() and spelling not in self.people:
                continue
            start, stop = match.span()
            if spans and _is_gap_in_name(text, spans[-1][1], start) and self._is_surname(spelling):
                spans[-1] = spans[-1][0], stop
            elif self._is_name(spelling, text, start, is_german):
                spans.append((start, stop))
        return spans

    def _is_surname(self, spelling: str) -> bool:
        word, lexicon = spelling.casefold(), _lexicon()
        is_known = word in lexicon.surnames and word not in lexicon.stop_words
        return _is_capitalised(spelling) and (is_known or word not in self.ordinary)

    def _is_name(self, spelling: str, text: str, start: int, is_german: bool) -> bool:
        word, lexicon = spelling.casefold(), _lexicon()
        if word in self.people or spelling.startswith("@"):
            return True
        if not _is_capitalised(spelling) or word in lexicon.stop_words:
            return False
        if _after_title(text, start):
            return True
        if _is_thing(text, start):
            return False
        is_first_name, heading = word in lexicon.first_names, _is_in_heading(text, start)
        following = heading[1].casefold() if heading and heading[1] else ""
        is_unknown = following and following not in self.ordinary and following not in self.things
        has_surname = is_unknown and word not in lexicon.places
        if word in self.ordinary or word in self.things or _is_listed(word):
            return is_first_name and bool(has_surname or _is_cued(text, start))
        # A capital says nothing about a German noun, or about a brand such as "PayPal".
        if is_first_name or is_german or not (spelling.istitle() or _is_cued(text, start)):
            return is_first_name
        is_marked = has_surname or (_is_inside_sentence(text, start) and not heading)
        is_marked = is_marked or (word in lexicon.surnames and following in lexicon.first_names)
        return _is_cued(text, start) or bool(is_marked and not _may_be_thing(text, start))


@dataclass(frozen=True)
class Quoter:
    """Prepares a dataset's text for a report, as the config's key `quotes` asks."""

    shows_text: bool
    mask: NameMask | None = None

    @classmethod
    def of(cls, quotes: Quotes, rows: Batches) -> Self:
        if quotes == "full":
            return cls(shows_text=True)
        sample = rows.sample("text", _SAMPLED_REVIEWS)
        texts = [plain(text[:_SAMPLED_CHARACTERS]) for text in sample.drop_null().to_pylist()]
        return cls(quotes == "masked", NameMask.of(texts))

    def pieces(self, pieces: Sequence[str]) -> list[str]:
        """Return the pieces of a text as they may be shown. That may be none at all."""
        if not self.shows_text:
            return []
        return self.mask.pieces(pieces) if self.mask else list(pieces)
