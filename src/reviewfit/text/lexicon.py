"""From a dictionary's tokens to the words that terms are made of: stop words out, stems in."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from reviewfit.arrays import Ints
from reviewfit.config.choices import NEWEST_TOKENIZER
from reviewfit.config.specs import VocabSpec
from reviewfit.errors import UserError
from reviewfit.store import string_bytes
from reviewfit.text.elision import ELIDED
from reviewfit.text.stopwords import ELIDED_STOP_WORDS, STOP_LISTS
from reviewfit.text.tokens import words_of

ABSENT = -1  # no term here: a stop word, or an n-gram that would cross a break
UNSEEN = -2  # a term that training did not see


@dataclass(frozen=True)
class Wording:
    """What turns text into terms. A saved model carries it."""

    ngrams: int = 1
    phrases: int = 0
    stopwords: Sequence[str] = ()
    stem: str = "none"
    tokenizer: int = 1  # what a stored model without this field was fitted with
    subwords: bool = False
    negation: bool = False
    ending: int = 0

    @property
    def order(self) -> int:
        """The most words that a term can have."""
        return max(self.ngrams, 2 if self.phrases else 1)


def wording_of(spec: VocabSpec, tokenizer: int) -> Wording:
    """All but the n-grams and phrases, which selection settles."""
    return Wording(
        stopwords=stop_list(spec.stopwords, tokenizer),
        stem=spec.stem,
        tokenizer=tokenizer,
        subwords=spec.subwords,
        negation=spec.negation,
        ending=spec.ending,
    )


def stop_list(name: str, tokenizer: int = NEWEST_TOKENIZER) -> list[str]:
    """The tokens of a built-in list or of a file."""
    if name == "none":
        return []
    text = " ".join(STOP_LISTS[name]) if name in STOP_LISTS else _stop_file(name)
    if tokenizer == 1:
        return sorted(set(words_of([text], tokenizer)[0]))
    words = set(words_of([f"{text}\n{ELIDED_STOP_WORDS.get(name, '')}"], tokenizer)[0])
    # With no word after it, `l'` is read as `l`, which is also how many lists spell it.
    return sorted(words | {f"{word}'" for word in words & ELIDED})


def _stop_file(name: str) -> str:
    """Its text without comments, which `# ` starts."""
    raw = Path(name).read_bytes()
    try:
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeError:
        raise UserError(f"The stop list {name} is not UTF-8 text. Save it as UTF-8.") from None
    return "\n".join(line.partition("# ")[0] for line in text.splitlines())


def reduce_words(tokens: pa.LargeStringArray, wording: Wording) -> pa.LargeStringArray:
    """Each distinct token's stem, or null for a stop word."""
    words = tokens
    if wording.stem != "none":
        spelled = tokens.to_pylist()
        stems = Stemmer.Stemmer(wording.stem, 0).stemWords(spelled)
        words = pa.array([a or b for a, b in zip(stems, spelled, strict=True)], tokens.type)
    if wording.stopwords:
        stopped = pc.is_in(tokens, pa.array(wording.stopwords, tokens.type))
        words = pc.if_else(stopped, None, words)
    return words


def prefixed(words: pa.LargeStringArray, prefix: str) -> pa.LargeStringArray:
    return pc.binary_replace_slice(words, 0, 0, prefix)


def distinct(strings: pa.LargeStringArray) -> tuple[pa.LargeStringArray, Ints]:
    """The distinct strings, and each string's index among them (ABSENT for a null)."""
    encoded = pc.dictionary_encode(strings)
    return encoded.dictionary, encoded.indices.fill_null(ABSENT).to_numpy()


def sorted_distinct(strings: pa.LargeStringArray) -> tuple[pa.LargeStringArray, Ints]:
    """The distinct strings in code-point order, and each string's index among them.

    Most are settled by their first eight bytes, which numpy sorts far faster as numbers.
    """
    data, offsets = string_bytes(strings)
    sizes = np.diff(offsets)
    windows = np.ndarray(data.size + 1, ">u8", np.pad(data, (0, 8)), strides=(1,))
    spare = (64 - 8 * np.minimum(sizes, 8)).astype(np.uint64)
    prefixes = windows[offsets[:-1]] >> spare << spare
    order = np.argsort(prefixes)
    fresh = np.ones(order.size, bool)
    fresh[1:] = np.diff(prefixes[order]) != 0
    run = np.cumsum(fresh)
    unsettled = np.flatnonzero(np.bincount(run, sizes[order] > 8)[run])
    order[unsettled] = order[unsettled][pc.sort_indices(strings.take(order[unsettled])).to_numpy()]
    longer = strings.take(order[unsettled])
    fresh[unsettled[1:]] = pc.not_equal(longer[1:], longer[:-1]).to_numpy(zero_copy_only=False)
    indices = np.empty(order.size, np.int32)
    indices[order] = np.cumsum(fresh) - 1
    return strings.take(order[fresh]), indices


def merge_dictionaries(
    dictionaries: Sequence[pa.LargeStringArray], wording: Wording
) -> tuple[pa.LargeStringArray, list[Ints]]:
    """All words in code-point order, and for each dictionary the word that each token stands for.

    With words numbered in that order, sorting n-grams by their numbers sorts them by spelling.
    """
    words, indices = sorted_distinct(pa.concat_arrays(dictionaries))
    if wording.stem != "none" or wording.stopwords:
        reduced = reduce_words(words, wording)
        numbers = np.full(len(words), ABSENT, np.int32)
        words, numbers[np.asarray(reduced.is_valid())] = sorted_distinct(reduced.drop_null())
        indices = numbers[indices]
    return words, np.split(indices, np.cumsum([*map(len, dictionaries)])[:-1])


def usual_spellings(
    words: pa.LargeStringArray, tokens: pa.LargeStringArray, word_of: Ints, uses: Ints
) -> pa.LargeStringArray:
    """For each word, the most used of the tokens that stand for it. A token may be listed twice.

    A word that no token stands for is spelled as it is.
    """
    tokens, indices = sorted_distinct(tokens)
    totals = np.bincount(indices, uses, len(tokens))
    word = np.empty(len(tokens), np.int32)
    word[indices] = word_of
    order = np.lexsort((-totals, word))
    numbers = np.arange(len(words))
    usual = order.take(np.searchsorted(word[order], numbers), mode="clip")
    return pc.if_else(word[usual] == numbers, tokens.take(usual), words)


def spell(words: pa.LargeStringArray, terms: Ints) -> pa.LargeStringArray:
    """Terms (rows of word numbers, padded with ABSENT) as words with one space between them."""
    parts = [words.take(pa.array(part, mask=part < 0)) for part in terms.T.copy()]
    return pc.binary_join_element_wise(*parts, pa.scalar(" ", words.type), null_handling="skip")


def parse(spelled: pa.LargeStringArray, order: int) -> tuple[pa.LargeStringArray, Ints]:
    """The inverse of `spell`."""
    parts = pc.split_pattern(spelled, " ")
    words, numbers = distinct(parts.flatten())
    terms = np.full((len(spelled), order), ABSENT, np.int32)
    terms[np.arange(order) < pc.list_value_length(parts).to_numpy()[:, None]] = numbers
    return words, terms
