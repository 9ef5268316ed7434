"""Map tokens to the words that terms are made of, by removing stop words and stemming.

The stop lists have function words only: none of negation, degree, contrast or sentiment.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer

from reviewfit.arrays import Ints, Strings
from reviewfit.config.choices import NEWEST_TOKENIZER
from reviewfit.errors import UserError
from reviewfit.store import string_bytes
from reviewfit.text.scan import ELIDED
from reviewfit.text.tokens import words_of

_LISTS = {
    "english": """a about am an and are as at be been being by did do does doing during each for
        from had has have having he he'd he'll he's her here hers herself him himself his how i i'd
        i'll i'm i've in into is it it's its itself me my myself of on onto or our ours ourselves
        she she'd she'll she's that that's the their theirs them themselves then there there's these
        they they'd they'll they're they've this those through to upon us was we we'd we'll we're
        we've were what when where which while who whom whose will with you you'd you'll you're
        you've your yours yourself yourselves""",
    "german": """als am an auf aus bei beim bin bis bist da das dass dein deine dem den denen der
        deren des dessen dich die dies diese diesem diesen dieser dieses dir du durch ein eine einem
        einen einer eines er es euch euer für habe haben hat hatte hatten ich ihm ihn ihnen ihr ihre
        ihrem ihren ihrer im in ins ist man mein meine meinem meinen meiner mich mir mit nach oder
        sein seine seinem seinen seiner sich sie sind um und uns unser unsere vom von vor war waren
        was welche wenn wer werden wie wir wird wo wurde wurden zu zum zur über""",
    "french": """à au aux avait avec avez avoir avons c'est ce ces cet cette d'un d'une dans de des
        du elle elles en est et été être eux il ils j'ai je la le les leur leurs lui ma me mes moi
        mon nos notre nous on ont ou où par pour qu'il que qui sa se ses son sont suis sur ta te tes
        toi ton tu un une vos votre vous y était""",
    "spanish": """a al con cual cuando de del donde el él ella ellas ellos en era eran es esa ese
        eso esta está están este esto estos fue ha han he la las le les lo los me mi mis nos
        nosotros o para por que quien se ser son su sus te tu tus un una unas unos y yo""",
    "italian": """a agli ai al alla alle che ci con cui da dal dalla degli dei del della delle di e
        ed è era gli ha hanno ho i il in io la le lei lo loro lui mi mia mio nei nel nella noi o per
        quella quello questa questo si sono su sua sul sulla suo ti tu un una uno voi""",
    "portuguese": """a à ao aos as com da das de do dos e é ela elas ele eles em era essa esse esta
        está este eu foi isso isto lhe me meu minha na nas no nos nós o os ou para pela pelo por que
        quem se ser seu sua são te tem um uma você""",
    "dutch": """aan als ben bij daar dat de deze die dit door een en er haar had heb hebben heeft
        hem het hij hun ik in is je jij me met mij mijn naar of om ons onze op te tot u uit van voor
        waren was wat we werd wie wij wordt ze zich zij zijn""",
    "chinese": "的 了 是 我 你 他 她 它 们 在 和 与 这 那 个 之 于 把 被 吗 呢 吧 啊",
}
STOP_LISTS = {language: words.split() for language, words in _LISTS.items()}
# These are separate tokens from tokenizer 2 on. The French negation `n'` is deliberately left out.
ELIDED_STOP_WORDS = {
    "french": "c' ç' d' j' l' m' qu' s' t'",
    "italian": "all' c' ch' d' dall' dell' l' m' nell' quell' quest' s' sull' t' un'",
}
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


def reduce_words(tokens: Strings, wording: Wording) -> Strings:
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


def prefixed(words: Strings, prefix: str) -> Strings:
    return pc.binary_replace_slice(words, 0, 0, prefix)


def distinct(strings: Strings) -> tuple[Strings, Ints]:
    """Return the distinct strings, and each string's index among them (ABSENT for a null)."""
    encoded = pc.dictionary_encode(strings)
    return encoded.dictionary, encoded.indices.fill_null(ABSENT).to_numpy()


def sorted_distinct(strings: Strings) -> tuple[Strings, Ints]:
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
    is_new[tied[1:]] = np.asarray(pc.not_equal(tied_strings[1:], tied_strings[:-1]))
    indices = np.empty(order.size, np.int32)
    indices[order] = np.cumsum(is_new) - 1
    return strings.take(order[is_new]), indices


def merge_sorted(lists: Sequence[Strings]) -> tuple[Strings, list[Ints]]:
    """Return the distinct strings in code-point order, and each list's indices among them."""
    strings, indices = sorted_distinct(pa.concat_arrays(lists))
    return strings, np.split(indices, np.cumsum([*map(len, lists)])[:-1])


def merge_dictionaries(
    dictionaries: Sequence[Strings], wording: Wording
) -> tuple[Strings, list[Ints]]:
    """Return all words in code-point order, and for each dictionary its tokens' word numbers.

    With words numbered in that order, sorting n-grams by their numbers sorts them by spelling.
    """
    tokens, token_of = merge_sorted(dictionaries)
    if wording.stem == "none" and not wording.stopwords:
        return tokens, token_of
    reduced, word_of = reduce_words(tokens, wording), np.full(len(tokens), ABSENT, np.int32)
    words, word_of[np.asarray(reduced.is_valid())] = sorted_distinct(reduced.drop_null())
    return words, [word_of[numbers] for numbers in token_of]


def spell(words: Strings, terms: Ints) -> Strings:
    """Return terms (rows of word numbers, padded with ABSENT) as words joined by spaces."""
    columns = [words.take(pa.array(numbers, mask=numbers < 0)) for numbers in terms.T.copy()]
    return pc.binary_join_element_wise(*columns, pa.scalar(" ", words.type), null_handling="skip")


def parse(spelled: Strings, order: int) -> tuple[Strings, Ints]:
    """Return the distinct words, and the terms as rows of word numbers. This inverts `spell`."""
    word_lists = pc.split_pattern(spelled, " ")
    words, numbers = distinct(word_lists.flatten())
    terms = np.full((len(spelled), order), ABSENT, np.int32)
    terms[np.arange(order) < pc.list_value_length(word_lists).to_numpy()[:, None]] = numbers
    return words, terms
