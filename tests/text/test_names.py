import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewfit.text.names import NameMask

OTHER_REVIEWS = [
    "We stayed at the Carlton in Florence.",
    "The breakfast was cold, and the bill was wrong.",
]


def masked(text):
    return NameMask.of([*OTHER_REVIEWS, text]).pieces([text])[0]


@pytest.mark.parametrize(
    "written",
    [
        "<Maria> at the front desk was rude.",
        "<Priya> could not care less.",
        "It took <Oluwaseun> an hour.",
        "I emailed <Thandiwe J. Dlamini> twice.",
        "Mr <Brown> never called back, and nor did Dr. <Okonkwo>.",
        "Our waiter <Bill> forgot the bill.",
        "We loved <Siobhán>'s advice.",
        "Ask for <Sean O'Brien> or <Anna van der Berg>.",
        "many thanks to <jessica> and the team",
        "Frau <Müller> war sehr unfreundlich, und das Frühstück ist kalt.",
        "Нам нагрубила <Ольга>.",
        "<Nguyen Van Thanh> blocked my account.",
        "Signed J. <Featherstonehaugh>, or <@harriet_quill99>",
    ],
)
def test_a_name_is_masked_whole(written):
    pieces = written.replace(">", "<").split("<")
    assert masked("".join(pieces)) == "{name}".join(pieces[::2])


@pytest.mark.parametrize(
    "text",
    [
        "Breakfast was cold. Staff was rude. Will never return. Don't go.",
        "Disappointing Tivoli. London Bridge is near.",
        "Great Hotel With Lovely Views",
        "We went to London in May, and left on Sunday.",
        "The manager said that the porter was rude.",
        "I prefer Carlton, as Florence is near.",
        "It rejects PayPal and most ATMs, and I AM ANGRY.",
        "Ich warte seit Wochen auf Antwort und Geld.",
    ],
)
def test_other_words_stay(text):
    assert masked(text) == text


def test_a_brand_that_many_reviews_name_stays():
    texts = ["I think Zorblo is slow."] * 9 + ["Then Zorblo told me to wait."]
    assert NameMask.of(texts).pieces(texts[-1:]) == texts[-1:]


@given(st.lists(st.integers(0, 45), max_size=5))
def test_pieces_are_masked_as_their_whole_text_is(cuts):
    text, cuts = "I spoke to Maria Garcia, and Mr Lee was rude.", sorted(cuts)
    pieces = [text[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    shown = NameMask.of([text]).pieces(pieces)
    assert len(shown) == len(pieces)
    assert "".join(shown) == "I spoke to {name}, and Mr {name} was rude."
