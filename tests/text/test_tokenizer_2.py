"""What version 2 of the token rules adds."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewfit.store import string_bytes
from reviewfit.text.lexicon import STOP_LISTS, stop_list
from reviewfit.text.markup import folded, plain
from reviewfit.text.scan import ELIDED, needs_folding
from reviewfit.text.tokens import character_spans, words_of


def through_python(texts):
    return needs_folding(*string_bytes(pa.array(texts, pa.large_string()))).tolist()


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("L'accueil n'est", "l'accueil n'est", "l' accueil n' est"),
        ("un’ottima dell'hotel", "un'ottima dell'hotel", "un' ottima dell' hotel"),
        ("Jusqu'à l'Œuf, ç'a", "jusqu'à l'œuf ç'a", "jusqu' à l' œuf ç' a"),
        ("'qu'aujourd'hui' l'8", "qu'aujourd'hui l'8", "qu' aujourd'hui l' 8"),
        ("İyi i\u0307yi ılık", "i\u0307yi i\u0307yi ılık", "iyi iyi ılık"),
        ("جمـــيل جَمِيلٌ", "جمـــيل جَمِيلٌ", "جميل جميل"),
        ("نمی\u200cخواهم", "نمی خواهم", "نمیخواهم"),
        ("ශ්\u200dරී", "ශ් රී", "ශ්රී"),
        ("[b]fun[/b] [I]so[/I]", "b fun b i so i", "fun so"),
        ("end[spoiler]he dies", "end spoiler he dies", "end he dies"),
        ("[url=http://a.example]see[/url]", "url <url>", "see"),
        ("[img]http://a.example/b[/img]", "img <url>", "<url>"),
        ('[quote="x y"]so[/quote]', "quote x y so quote", "so"),
        ("[color=red]a[list][*]b[/list]", "color red a list b list", "a b"),
        ("great:)but:-(", "great but", "great :) but :("),
    ],
)
def test_what_differs_between_the_versions(text, first, second):
    assert words_of([text], 1) == [first.split()]
    assert words_of([text], 2) == [second.split()]


@pytest.mark.parametrize(
    "text",
    [
        "can't it's I'm o'clock ma'am y'all c'mon O'Hare rock'n'roll 'that's all' aujourd'hui",
        "Ankara'ya м'ясо बहुत अच्छी ดีมาก 👨‍👩‍👧 q\u0307",
        "[sic] [great read] [left] [spoiler alert] [1] [x=2]",
        "(at 10:30) (note:) (see below:) (eggs, etc;) pros:(1) cons:(a)",
        "note:Dull Grade:D to:D.C. we;d a:pool x=D [note:] 3^2",
        "C:\\ and/or:/x http://a.example/b:D?c=p ftp:// file:///a",
    ],
)
def test_what_only_looks_alike_is_read_as_before(text):
    assert words_of([text], 2) == words_of([text], 1)


@pytest.mark.parametrize(
    ("token", "spellings"),
    {
        ":)": ":) :-) ;) ;-) :D :-D =D =) :)) :-))) :o) :') :] :P :p ^^ ^_^ ：） :&#41;",
        ":(": ":( :-( :(( :'( =( ;( :[",
        ":/": ":/ :-/ =/ :\\ :|",
    }.items(),
)
def test_each_mood_has_one_token_which_spans_the_whole_emoticon(token, spellings):
    for face in spellings.split():
        texts = [face, f"so {face} ok", f"(so {face} ok)", f"ß {face}."]
        around = [token], ["so", token, "ok"], ["so", token, "ok"], ["ss", token]
        assert words_of(texts, 2) == list(around), face
        assert character_spans(texts[1], 2)[1] == (3, 3 + len(plain(face, 2))), face


def test_every_elided_word_is_cut_off_and_only_within_its_text():
    assert words_of([f"{word}'a" for word in ELIDED], 2) == [[f"{word}'", "a"] for word in ELIDED]
    assert words_of(["l'", "a l", "'a", "b:", ")"], 2) == [["l"], ["a", "l"], ["a"], ["b"], []]


def test_plain_ascii_stays_in_compiled_code():
    texts = ["I can't (at 10:30); pros: none - 2 = 2.", "l'accueil qu'il", "fun :)", "[b]fun"]
    assert through_python(texts) == [False, False, True, True]


@given(st.text(":;=^-'o)(][/\\|DdPp_ a", max_size=6))
@settings(max_examples=500)
def test_a_text_that_skips_python_would_not_be_changed_by_it(text):
    assert through_python([text]) == [True] or folded(text, 2) == text.lower()


def test_built_in_stop_lists_hold_the_elided_words_but_no_negation():
    (tokens,) = words_of(["L'hôtel n'est pas ce qu'il m'a dit, c'est d'un triste"], 2)
    kept = [token for token in tokens if token not in stop_list("french", 2)]
    assert kept == ["hôtel", "n'", "pas", "a", "dit", "triste"]
    assert {"dell'", "un'", "l'"} <= set(stop_list("italian", 2))
    for language, words in STOP_LISTS.items():
        assert stop_list(language, 1) == sorted(words)


def test_a_stop_file_is_read_by_the_same_rules(tmp_path):
    (tmp_path / "stop").write_text("İle\nl’\nqu\nc'est\n:-)\n", encoding="utf-8")
    expected = [":)", "c'", "est", "ile", "l", "l'", "qu", "qu'"]
    assert stop_list(str(tmp_path / "stop"), 2) == expected
