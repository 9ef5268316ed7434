import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewfit.text.masking import EMAIL, NUMBER, mask_text, mask_texts
from reviewfit.text.tokens import words_of

ADDRESSES = [
    *("jo.o'neil+shop@mail.example.co.uk", "JÖRG_99@example.de", "a&#64;example.org"),
    *("jo @gmail.com", "jo@ Yahoo.co.uk", "jo.doe @ example.org", "jo@example,com", "jo@hotmail"),
    "jo%40example.org",
]
NUMBERS = [
    *("+44 20 7946 0958", "(555) 010-4477", "555.010.4477", "+49 (0)30 / 123-45.67", "5550104"),
    *("06 12 34 56 78", "4111 1111 1111 1111", "4111-1111-1111-1111", "112-9384756-1029384"),
    *("AB12345678CD", "０９０－１２３４－５６７８", "٠٥٠١٢٣٤٥٦٧", "555\u00a0010\u00a04477"),
]
HARMLESS = [
    *("on 2024-03-25", "on 25.03.2024", "from 12/03/2024 - 15/03/2024", "in 2019-2023", "10/10"),
    *(
        "$1,299.99",
        "$1200-1500",
        "open 10.00-18.00",
        "room 101",
        "199.99 - 249.99",
        "cheaper @ example.com",
        "100% fine",
        "123456",
        "meet @ 5",
        "@support",
    ),
]


@pytest.mark.parametrize(
    ("detail", "placeholder"),
    [*((address, EMAIL) for address in ADDRESSES), *((number, NUMBER) for number in NUMBERS)],
)
@pytest.mark.parametrize("form", ["{}", "Reach me at {}. Thanks", "请联系{}谢谢", "see:{}, or not"])
def test_a_contact_detail_becomes_one_placeholder(detail, placeholder, form):
    text = pa.array(["before", form.format(detail), "after"], pa.large_string())
    assert mask_texts(text).to_pylist() == ["before", form.format(placeholder), "after"]


@pytest.mark.parametrize("text", HARMLESS)
def test_dates_prices_and_short_numbers_stay(text):
    assert mask_text(f"It was {text} then") == f"It was {text} then"


@pytest.mark.parametrize("tokenizer", [1, 2])
def test_a_placeholder_is_one_token(tokenizer):
    assert words_of([f"{EMAIL}, {NUMBER}"], tokenizer) == [["emailaddress", "longnumber"]]


PIECES = [
    *ADDRESSES,
    *NUMBERS,
    *HARMLESS,
    *"@.-/( )\né7",
    "a",
    " b",
    " some plain words" * 3,
    "12",
    "345",
    ".com",
    "&nbsp;",
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), min_size=1, max_size=6))
@settings(max_examples=400)
def test_the_kernel_changes_nothing_but_the_speed(texts):
    masked = mask_texts(pa.array(["1234567", *texts], pa.large_string())[1:])
    masked.validate(full=True)
    assert masked.to_pylist() == list(map(mask_text, texts))
    assert not any(re.search(r"\d{7}", text) for text in masked.to_pylist())


def test_a_detail_is_found_wherever_it_lies_in_a_text():
    details = [*ADDRESSES, *NUMBERS]
    texts = [("a b" * 50)[:size] + f" {one} {'c ' * 50}" for one in details for size in range(130)]
    masked = mask_texts(pa.array(texts, pa.large_string())).to_pylist()
    assert masked == list(map(mask_text, texts))
    assert all(EMAIL in text or NUMBER in text for text in masked)


def test_counts_of_terms_are_not_taken_for_one_number():
    texts = pa.array(["a:1234 567:2 5550104477:1", "1234 567"], pa.large_string())
    masked = mask_texts(texts, np.array([True, False])).to_pylist()
    assert masked == [f"a:1234 567:2 {NUMBER}:1", NUMBER]
