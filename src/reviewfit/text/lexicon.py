"""Map tokens to the words that terms are made of, by removing stop words and stemming."""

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
from reviewfit.text.scan import ELIDED
from reviewfit.text.stopwords import ELIDED_STOP_WORDS, STOP_LISTS
from reviewfit.text.tokens import words_of

ABSENT = -1  # no term here: a stop word, or an n-gram that would cross sentences
UNSEEN = -2  # a term that training did not see


@dataclass(frozen=True)
class Wording:
    """The settings that turn text into terms. They are saved with a model."""

    ngrams: int = 1
    phrases: int = 0
    stopwords: Sequence[str] = ()
    stem: str = "none"
    tokenizer: int = 1  # the version of models that were saved without this field
    subwords: bool = False
    negation: bool = False
    ending: int = 0

    @property
    def order(self) -> int:
        """Return the largest number of words in a term."""
        return max(self.ngrams, 2 if self.phrases else 1)


def wording_of(spec: VocabSpec, tokenizer: int) -> Wording:
    """Return the wording of a vocabulary. `select_terms` sets `ngrams` and `phrases` later."""
    return Wording(
        stopwords=stop_list(spec.stopwords, tokenizer),
        stem=spec.stem,
        tokenizer=tokenizer,
        subwords=spec.subwords,
        negation=spec.negation,
        ending=spec.ending,
    )


def stop_list(name: str, tokenizer: int = NEWEST_TOKENIZER) -> list[str]:
    """Return the sorted tokens of a built-in stop list or of a file."""
    if name == "none":
        return []
    text = " ".join(STOP_LISTS[name]) if name in STOP_LISTS else _read_stop_file(name)
    if tokenizer == 1:
        return sorted(set(words_of([text], tokenizer)[0]))
    words = set(words_of([f"{text}\n{ELIDED_STOP_WORDS.get(name, '')}"], tokenizer)[0])
    # A lone `l'` is tokenised as `l`, and many lists spell it that way, so add the elided form.
    return sorted(words | {f"{word}'" for word in words & ELIDED})


def _read_stop_file(name: str) -> str:
    """Return the file's text without comments, which start with `# `."""
    raw = Path(name).read_bytes()
    try:
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeError:
        raise UserError(f"The stop list {name} is not UTF-8 text. Save it as UTF-8.") from None
    return "\n".join(line.partition("# ")[0] for line in text.splitlines())


def reduce_words(tokens: pa.LargeStringArray, wording: Wording) -> pa.LargeStringArray:
    """Return each token's stem, or null for a stop word."""
    words = tokens
    if wording.stem != "none":
        spelled = tokens.to_pylist()
        stems = Stemmer.Stemmer(wording.stem, 0).stemWords(spelled)
        pairs = zip(stems, spelled, strict=True)
        words = pa.array([stem or token for stem, token in pairs], tokens.type)
    if wording.stopwords:
        is_stop_word = pc.is_in(tokens, pa.array(wording.stopwords, tokens.type))
        words = pc.if_else(is_stop_word, None, words)
    return words


def prefixed(words: pa.LargeStringArray, prefix: str) -> pa.LargeStringArray:
    return pc.binary_replace_slice(words, 0, 0, prefix)


def distinct(strings: pa.LargeStringArray) -> tuple[pa.LargeStringArray, Ints]:
    """Return the distinct strings, and each string's index among them (ABSENT for a null)."""
    encoded = pc.dictionary_encode(strings)
    return encoded.dictionary, encoded.indices.fill_null(ABSENT).to_numpy()


def sorted_distinct(strings: pa.LargeStringArray) -> tuple[pa.LargeStringArray, Ints]:
    """Return the distinct strings in code-point order, and each string's index among them.

    The first eight bytes are sorted as numbers, which is much faster and orders most strings.
    Only longer strings, and those with the same prefix as one, are then sorted as strings.
    """
    data, offsets = string_bytes(strings)
    sizes = np.diff(offsets)
    windows = np.ndarray(data.size + 1, ">u8", np.pad(data, (0, 8)), strides=(1,))
    spare_bits = (64 - 8 * np.minimum(sizes, 8)).astype(np.uint64)
    prefixes = windows[offsets[:-1]] >> spare_bits << spare_bits
    order = np.argsort(prefixes)
    is_new = np.ones(order.size, bool)
    is_new[1:] = np.diff(prefixes[order]) != 0
    run = np.cumsum(is_new)
    tied = np.flatnonzero(np.bincount(run, sizes[order] > 8)[run])
    order[tied] = order[tied][pc.sort_indices(strings.take(order[tied])).to_numpy()]
    tied_strings = strings.take(order[tied])
    is_new[tied[1:]] = pc.not_equal(tied_strings[1:], tied_strings[:-1]).to_numpy(
        zero_copy_only=False
    )
    indices = np.empty(order.size, np.int32)
    indices[order] = np.cumsum(is_new) - 1
    return strings.take(order[is_new]), indices


def merge_dictionaries(
    dictionaries: Sequence[pa.LargeStringArray], wording: Wording
) -> tuple[pa.LargeStringArray, list[Ints]]:
    """Return all words in code-point order, and for each dictionary its tokens' word numbers.

    With words numbered in that order, sorting n-grams by their numbers sorts them by spelling.
    """
    words, indices = sorted_distinct(pa.concat_arrays(dictionaries))
    if wording.stem != "none" or wording.stopwords:
        reduced = reduce_words(words, wording)
        numbers = np.full(len(words), ABSENT, np.int32)
        words, numbers[np.asarray(reduced.is_valid())] = sorted_distinct(reduced.drop_null())
        indices = numbers[indices]
    return words, np.split(indices, np.cumsum([*map(len, dictionaries)])[:-1])


def top_spellings(
    words: pa.LargeStringArray, tokens: pa.LargeStringArray, word_of: Ints, uses: Ints
) -> pa.LargeStringArray:
    """Return the most used token of each word, or the word itself if it has no token.

    `word_of` and `uses` have an entry for each of `tokens`, which may contain duplicates.
    """
    tokens, indices = sorted_distinct(tokens)
    totals = np.bincount(indices, uses, len(tokens))
    token_word = np.empty(len(tokens), np.int32)
    token_word[indices] = word_of
    order = np.lexsort((-totals, token_word))
    numbers = np.arange(len(words))
    top_token = order.take(np.searchsorted(token_word[order], numbers), mode="clip")
    return pc.if_else(token_word[top_token] == numbers, tokens.take(top_token), words)


def spell(words: pa.LargeStringArray, terms: Ints) -> pa.LargeStringArray:
    """Return terms (rows of word numbers, padded with ABSENT) as words joined by spaces."""
    columns = [words.take(pa.array(numbers, mask=numbers < 0)) for numbers in terms.T.copy()]
    return pc.binary_join_element_wise(*columns, pa.scalar(" ", words.type), null_handling="skip")


def parse(spelled: pa.LargeStringArray, order: int) -> tuple[pa.LargeStringArray, Ints]:
    """Return the distinct words, and the terms as rows of word numbers. This inverts `spell`."""
    word_lists = pc.split_pattern(spelled, " ")
    words, numbers = distinct(word_lists.flatten())
    terms = np.full((len(spelled), order), ABSENT, np.int32)
    terms[np.arange(order) < pc.list_value_length(word_lists).to_numpy()[:, None]] = numbers
    return words, terms
