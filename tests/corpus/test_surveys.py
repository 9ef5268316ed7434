"""Exports of survey tools and scrapers give the same reviews as a clean file."""

import json

import pytest
from corpus.saved_reviews import read, table, workbook

from reviewfit.errors import UserError

PRAISE = ["The kettle boils fast and looks great.", "We love the lamp, it is excellent."]
BLAME = ["The lid broke at once, terrible plastic.", "An awful smell came from the heater."]
TEXTS = [f"{(BLAME if n % 2 else PRAISE)[n // 2 % 2]} Order {n}." for n in range(12)]
STARS = [5, 1, 4, 2] * 3
CLEAN = list(zip(STARS, TEXTS, strict=True))
DAYS = [f"2024-05-{13 + number} 09:30:00" for number in range(len(TEXTS))]
QUESTIONS = ("How would you rate your order?", "Why did you give that score?")


def rows_with(*columns):
    return list(zip(*columns, strict=True))


@pytest.mark.parametrize(
    "header",
    [
        [("Started", *QUESTIONS), ("", "Response", "Open-Ended Response")],
        [("StartDate", "Q1", "Q2"), ("Start Date", *QUESTIONS)],
        [("StartDate", "Q1", "Q2"), ("Start Date", *QUESTIONS), ['{"ImportId":"x"}'] * 3],
    ],
)
@pytest.mark.parametrize("write", [table, lambda rows: workbook(Answers=rows)], ids=["csv", "xlsx"])
def test_further_rows_of_a_header_are_no_reviews(saved, header, write):
    result = read(saved(write([*header, *rows_with(DAYS, STARS, TEXTS)])), max_malformed=0)
    assert (result.reviews, result["read"]) == (CLEAN, len(CLEAN))
    assert any(f"has {len(header)} rows" in note for note in result["notes"])


def test_a_second_header_row_is_found_above_a_single_column_of_numbers(saved):
    rows = [QUESTIONS, ("Star Rating", "Open-Ended Response"), *CLEAN]
    assert read(saved(table(rows)), max_malformed=0).reviews == CLEAN


@pytest.mark.parametrize(
    "header",
    [[("I enjoyed my stay", "Comments")], [QUESTIONS, ("Response", "Open-Ended Response")]],
)
def test_the_header_is_found_above_answers_in_unknown_words(saved, header):
    rows = [("Superb" if stars > 3 else "Dire", text) for stars, text in CLEAN]
    result = read(saved(table([*header, *rows])), positive=["Superb"])
    assert result.reviews == [(stars > 3, text) for stars, text in CLEAN]


def test_a_first_review_with_an_unreadable_label_is_counted_and_no_header(saved):
    rows = [("rating", "text"), ("so-so", "How could they sell this?"), *CLEAN]
    assert read(saved(table(rows)))["dropped"] == {"unreadable_label": 1}


@pytest.mark.parametrize(
    ("question", "spell", "expected"),
    [
        ("How happy are you?", ["Very unhappy", "Unhappy", "Happy", "Very happy"], [1, 2, 4, 5]),
        ("Did this help?", ["👎", "Thumbs down", "ThumbsUp", "👍"], [0, 0, 1, 1]),
        ("Your rating", ["1 (Very poor)", "Poor (2)", "4: Good", "5 – Great"], [1, 2, 4, 5]),
        ("Would you recommend us?", ["0 - Not at all", "3", "9", "10 - Surely"], [0, 3, 9, 10]),
        (
            "I like it here",
            ["Strongly disagree", "Disagree", "Agree", "Strongly agree"],
            [1, 2, 4, 5],
        ),
        ("NPS", [0, 2, 8, 10], [0, 2, 8, 10]),
        ("Score", [0, 2, 8, 10], [0, 2, 8, 10]),
        ("rating", ["[1]", "[2]", "[4]", "[5]"], [1, 2, 4, 5]),
        ("rating", ["Score 1", "Score 2", "Score 4", "Score 5"], [1, 2, 4, 5]),
        ("rating", [f"['{stars}.0']" for stars in (1, 2, 4, 5)], [1, 2, 4, 5]),
    ],
)
def test_answers_are_ratings(saved, question, spell, expected):
    place = [(1, 2, 4, 5).index(stars) for stars in STARS]
    rows = rows_with(DAYS, [spell[n] for n in place], TEXTS)
    result = read(saved(table([("Timestamp", question, "Please explain your answer"), *rows])))
    assert result.reviews == rows_with([expected[n] for n in place], TEXTS)


def test_an_answer_that_declines_to_rate_is_unrated(saved):
    rows = [("rating", "text"), *CLEAN, ("6 - Not applicable", "I never used it.")]
    assert read(saved(table(rows)))["dropped"] == {"unrated": 1}


def test_a_question_that_asks_for_a_count_is_no_label(saved):
    header = ("How many people are in your home?", *QUESTIONS)
    assert read(saved(table([header, *rows_with([1, 2, 3] * 4, STARS, TEXTS)]))).reviews == CLEAN


def test_stars_take_precedence_over_a_class_that_was_made_from_them(saved):
    rows = rows_with(TEXTS, STARS, [int(stars > 3) for stars in STARS])
    assert read(saved(table([("Review", "Grade", "Sentiment"), *rows]))).reviews == CLEAN


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: repr([text]),
        lambda text: json.dumps([text]),
        "(Translated by Google) {}\n\n(Original)\nDer Text im Original.".format,
        "Le texte original.\n\n(Translated by Google)\n{}".format,
        "(Von Google übersetzt) {} (Original) 原文".format,
    ],
)
def test_what_a_scraper_leaves_around_a_text_is_removed(saved, spell):
    rows = [(stars, spell(text)) for stars, text in CLEAN]
    assert read(saved(table([("rating", "text"), *rows]))).reviews == CLEAN


def test_brackets_and_google_in_ordinary_reviews_stay(saved):
    reviews = [*CLEAN, (1, "['sic'] is all I say"), (5, "Found it (thanks, Google) at last")]
    assert read(saved(table([("rating", "text"), *reviews]))).reviews == reviews


def test_a_text_that_a_record_holds_twice_is_read_once(saved):
    records = [{"rating": s, "snippet": t, "extract": {"original": t}} for s, t in CLEAN]
    assert read(saved(json.dumps({"reviews": records}))).reviews == CLEAN


def test_a_question_with_quotes_can_name_a_json_field(saved):
    lines = [json.dumps({"rating": s, 'Why "so"?\n': text}) + "\n" for s, text in CLEAN]
    assert read(saved("".join(lines))).reviews == CLEAN


def shops():
    reviews = [{"stars": stars, "text": text} for stars, text in CLEAN]
    about = "A family shop that sells things for the home."
    return [
        {"rating": 4.5, "description": about, "reviews": reviews[first : first + 4]}
        for first in (0, 4, 8)
    ]


def test_of_a_line_for_each_shop_the_reviews_are_read(saved):
    assert read(saved("".join(json.dumps(shop) + "\n" for shop in shops()))).reviews == CLEAN


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_all_of_a_shops_reviews_in_one_cell_are_refused(saved, spell):
    rows = [(shop["rating"], spell(shop["reviews"])) for shop in shops()]
    with pytest.raises(UserError, match=r"`reviews`.*holds JSON records"):
        read(saved(table([("rating", "reviews"), *rows])))


@pytest.mark.parametrize(("old", "new"), [("text", "review_text"), ("rating", "stars")])
@pytest.mark.parametrize("shards", [1, 3])
def test_a_field_that_changes_its_name_stops_the_run(saved, old, new, shards):
    records = [{"rating": stars, "text": text} for stars, text in CLEAN * 800]
    for record in records[6000:]:
        record[new] = record.pop(old)
    path = saved("".join(json.dumps(record) + "\n" for record in records))
    with pytest.raises(UserError, match=f"under another name.*{new}"):
        read(path, shards=shards, max_malformed=0.01)


def test_a_field_that_changes_its_name_within_the_preview_stops_it_too(saved):
    records = [{"rating": s, "text" if n < 7 else "body": t} for n, (s, t) in enumerate(CLEAN)]
    with pytest.raises(UserError, match="body"):
        read(saved("".join(json.dumps(record) + "\n" for record in records)), max_malformed=0.01)


def test_records_that_only_lack_their_text_do_not(saved):
    records = [{"rating": stars, "text": text} for stars, text in CLEAN]
    records += [{"rating": 5, "title": "We were very glad of it.", "reply": PRAISE[0]}] * 9
    result = read(saved("".join(json.dumps(record) + "\n" for record in records)), max_malformed=0)
    assert result["dropped"] == {"no_text": 9}
