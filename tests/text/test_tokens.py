import re
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewfit.store import unpack_lists
from reviewfit.text.dictionary import Dictionary
from reviewfit.text.markup import folded
from reviewfit.text.tokens import NUMBER, character_spans, tokenize, words_of


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I can't recommend it", "i can't recommend it"),
        ("I can’t recommend it", "i can't recommend it"),
        ("'quoted' rock'n'roll dogs' a''b", "quoted rock'n'roll dogs a b"),
        ("I can´t", "i can't"),
        ("<a href=x download>link</a><o:p></o:p><!-- note -->", "link"),
        ("👍 A+ 5", "👍 a 5"),
        ("good👍👍🏽👨‍👩‍👧🇩🇪🇫🇷❤️❤", "good 👍 👍🏽 👨‍👩‍👧 🇩🇪 🇫🇷 ❤ ❤"),
        ("बहुत अच्छी किताब", "बहुत अच्छी किताब"),
        ("很好吃ok，おいしい", "很 好 吃 ok お い し い"),
        ("ดีมาก 좋은 책", "ดี ม า ก 좋은 책"),
        ("STRASSE Straße ﬁne Ｆｕｌｌ cafe\u0301 ΣΟΦΟΣ", "strasse strasse fine full café σοφοσ"),
        ("great<br />read &quot;x&quot; Q&A I <3 it", "great read x q a i 3 it"),
        (
            "<p class='a'>so <b>go</b>od</p> <a must read> 3<4 and 5>2",
            "so good a must read 3 4 and 5 2",
        ),
        (
            "this&nothing can&#39;t &amp;quot;x caf&eacute; &bogus;",
            "this nothing can't x café bogus",
        ),
        ("#Great c#sharp #1 # x", "#great c sharp 1 x"),
        ("see HTTPS://a.example/b?c=1&d. Or www.a.example, awww.ok", "see <url> or <url> awww ok"),
        ("snake_case\x00nul\x1aend", "snake case nul end"),
        ("", ""),
    ],
)
def test_tokens(text, tokens):
    assert words_of([text]) == [tokens.split()]
    assert [folded(text)[a:b] for a, b in character_spans(text)] == tokens.split()


@given(st.lists(st.text("abzAZ09/:@[`{' .-\n", max_size=40), max_size=6))
@settings(max_examples=300)
def test_plain_ascii_follows_the_regular_expression(texts):
    expected = [re.findall("[a-z0-9]+(?:'[a-z0-9]+)*", text.lower()) for text in texts]
    assert words_of(texts, tokenizer=1) == expected


def test_every_letter_digit_and_mark_of_unicode_is_in_a_token():
    every = "".join(chr(point) for point in range(0x80, 0x32000) if not 0xD800 <= point < 0xE000)
    text = unicodedata.normalize("NFKC", " ".join(regex.findall(r"[\p{L}\p{N}\p{M}]", every)))
    expected = regex.findall(r"[[\p{L}\p{N}\p{M}]--[\ufe0e\ufe0f]]", text.casefold(), regex.V1)
    assert "".join(words_of([text], tokenizer=1)[0]).replace("'", "") == "".join(expected)


def test_words_never_share_a_number():
    """Enough of them to grow the table, and alike in their first eight bytes."""
    words = [f"{stem}{number}" for stem in ("w", "sameprefix") for number in range(20_000)]
    texts = [" ".join(words[first::50] * 12) for first in range(50)]
    assert words_of(texts) == [text.split() for text in texts]


def test_long_words_with_one_hash_keep_their_own_numbers(monkeypatch):
    monkeypatch.setattr(
        "reviewfit.text.dictionary._word_keys",
        lambda _, starts, stops: np.full(starts.size, 0xFF, "u8"),
    )
    words = ["sameprefix12", "sameprefix1", "sameprefix2", "sameprefix123", "namesprefix"] * 2
    assert words_of([" ".join(words)]) == [words]


def test_keys_are_equal_only_for_the_same_words_in_the_same_order():
    texts = pa.array(["Good book!", "good   BOOK", "book good", "good"], pa.large_string())
    keys = tokenize(texts, Dictionary())["key"].to_pylist()
    assert keys[0] == keys[1] == tokenize(texts[1:2], Dictionary())["key"][0].as_py()
    assert len(set(keys)) == 3


def test_counted_terms_are_not_tokenised_again():
    texts, dictionary = (
        pa.array(["a_b:2 money\xa0i:1 <num>:2 1:2:1"], pa.large_string()),
        Dictionary(),
    )
    batch = tokenize(texts, dictionary, np.array([True]))
    terms = dictionary.words.take(unpack_lists(batch["tokens"])[0] & NUMBER).to_pylist()
    assert terms == ["a_b", "a_b", "money\xa0i", "<num>", "<num>", "1:2"]
    assert batch["length"].to_pylist() == [4]
