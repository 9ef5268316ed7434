"""The first screen, and the reviews behind each number, checked against the file of tags."""

import json
import re
from unittest import mock

import pandas as pd
import pytest
from planted_reviews import BAD_HOTEL, BAD_THEME, SUBJECTS, planted, with_new_complaint
from studies import compute

pytestmark = pytest.mark.usefixtures("no_figures")

PHONE = {"viewport": {"width": 390, "height": 844}}
# Selects each number on the page in turn, and returns its text and what the list then shows.
SELECT_ALL = """() => [...document.querySelectorAll("button[data-selection]")].map((button) => {
  button.click();
  const count = document.getElementById("reviews-count").textContent;
  const listed = document.querySelectorAll("#reviews li").length;
  document.getElementById("reviews").close();
  return [JSON.parse(button.dataset.selection), button.textContent, count, listed];
})"""


@pytest.fixture(scope="module")
def frame():
    frame = with_new_complaint(planted(1, size=1200, hotels=4), 0.2)
    frame.loc[5, "text"] += " Our waiter Thaddeus Okonkwo made the coffee awful."
    return frame.set_axis(frame.index + 1)


def report(frame, folder, **top):
    frame[["hotel", "date", "rating", "text"]].to_csv(folder / "r.csv", index=False)
    keys = {"themes": SUBJECTS, "by": "hotel", "date": "date", "period": "year"}
    compute(
        folder, {}, {"d": {"path": str(folder / "r.csv"), **keys}}, ["report", "theme_table"], **top
    )
    return folder


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    return report(frame, tmp_path_factory.mktemp("drill"))


@pytest.fixture(scope="module")
def behind(frame, folder):
    """Return a function from a selection to its reviews, by the Parquet file."""
    tags = pd.read_parquet(folder / "themes/d-reviews.parquet")
    complaints = tags[tags.sentiment == "complaint"]
    other = complaints[complaints.theme == "(other)"]

    def reviews(tag, segment=None, period=None):
        kind, _, theme = tag.partition(": ")
        ids = {
            "All reviews": frame.index,
            "Complaint": complaints.id[complaints.theme == theme],
            "Praise": tags.id[(tags.theme == theme) & (tags.sentiment == "praise")],
            "Complaint of no theme": other.id,
            "New complaint": other.id[other.clause.str.contains("lift")],
            "Unhappy, and in no theme": frame.index[frame.rating < 3].difference(
                complaints.id[complaints.theme != "(other)"]
            ),
        }[kind]
        rows = frame[frame.index.isin(ids)]
        rows = rows[rows.hotel == segment] if segment else rows
        return rows[rows.year == period] if period else rows

    return reviews


def shown_count(page):
    return int(re.sub(r"\D", "", page.locator("#reviews-count").inner_text()))


def listed_ids(page):
    while page.locator("#reviews-more").is_visible():
        page.locator("#reviews-more").click()
    return {
        int(line.split("id ")[1]) for line in page.locator("#reviews li .soft").all_inner_texts()
    }


def assert_every_number_is_a_count_of_the_tags(page, behind):
    numbers = page.evaluate(SELECT_ALL)
    assert len(numbers) > 60 and page.problems == []
    for selection, text, count, listed in numbers:
        expected = len(behind(*selection))
        assert count.startswith(f"{expected:,} review") and bool(listed) == bool(expected)
        percent = 100 * expected / len(behind("All reviews", *selection[1:]))
        assert re.search(rf"\b({expected:,}|{percent:.0f}|{percent:.1f})\b", text), selection


def test_every_number_is_a_count_of_the_tags(open_report, folder, behind):
    assert_every_number_is_a_count_of_the_tags(open_report(folder), behind)


def test_a_cell_lists_its_reviews_with_their_clauses_and_can_be_filtered(
    open_report, folder, behind
):
    page, selection = open_report(folder), [f"Complaint: {BAD_THEME}", BAD_HOTEL, None]
    page.locator(f".heat [data-selection='{json.dumps(selection)}']").click()
    rows = behind(*selection)
    assert listed_ids(page) == set(rows.index) and shown_count(page) == len(rows)
    marks = page.locator("#reviews mark").all_inner_texts()
    assert len(marks) >= len(rows)
    assert all(
        re.fullmatch(r"The (carpet|towels) was (awful|dreadful|appalling)\.", m) for m in marks
    )
    page.get_by_label("Rating").select_option(label="2")
    page.locator("[name=period]").select_option(label="2023")
    page.locator("[name=segment]").select_option(label="All")
    rows = behind(selection[0], period="2023").query("rating == 2")
    assert listed_ids(page) == set(rows.index) and shown_count(page) == len(rows) > 0
    page.get_by_label("Search the text").fill("CARPET was")
    matching = rows[rows.text.str.contains("carpet was")]
    assert listed_ids(page) == set(matching.index) and shown_count(page) == len(matching) < len(
        rows
    )


def test_a_dot_of_a_chart_lists_its_period(open_report, folder, behind):
    dot = (page := open_report(folder)).locator(".plot circle").nth(1)
    dot.click()
    assert listed_ids(page) == set(behind(*json.loads(dot.get_attribute("data-selection"))).index)


def test_a_large_file_states_its_sample_and_keeps_exact_counts(
    open_report, frame, behind, tmp_path
):
    with mock.patch("reviewfit.workflow.stages.themes.PAGE_BYTES", 50_000):
        page = open_report(report(frame, tmp_path))
    assert len(page.locator("[data-dataset] script").text_content().encode()) <= 50_000
    assert_every_number_is_a_count_of_the_tags(page, behind)
    page.locator(".lead button").click()
    assert (
        f"a sample: {len(listed_ids(page))} of these 1,200"
        in page.locator("#reviews-note").inner_text()
    )


def test_the_first_screen_of_a_phone_has_the_answer(open_report, frame, folder):
    page = open_report(folder, **PHONE)
    assert page.locator(".lead button").inner_text() == (
        f"1,200 reviews, rated {frame.rating.mean():.1f} out of 5 on average"
    )
    first, worse = (page.locator(f"{part} li").first for part in (".answer", ".worse"))
    costliest = pd.read_csv(folder / "themes/d.csv").iloc[0]
    assert first.locator("b").inner_text() == costliest.theme
    cost = -costliest.stars * costliest.complaint_share
    assert (
        f"{cost:.2f} stars off the average" in first.inner_text()
        and first.locator("blockquote").count()
    )
    assert (
        "lift" in worse.locator("b").inner_text() and "[lift" in worse.locator(".yaml").inner_text()
    )
    for part in ".worse li", ".praise li":
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] < PHONE["viewport"]["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_the_keyboard_opens_searches_and_closes_a_list(open_report, folder):
    page = open_report(folder)
    for key in ("Tab", "Tab", "Tab", "Enter", *["Tab"] * 5):
        page.keyboard.press(key)
    page.keyboard.type("waiter\n")
    assert shown_count(page) == 1
    assert "Our waiter {name} made the coffee awful." in page.locator("#reviews li").inner_text()
    page.get_by_label("Search the text").clear()
    page.keyboard.press("Escape")
    assert not page.locator("#reviews").is_visible()
    assert page.evaluate("document.activeElement.textContent").startswith("1,200 reviews")


def test_without_javascript_and_in_print_every_tab_is_shown(open_report, folder):
    page = open_report(folder)
    assert not page.locator("#methods").is_visible()
    page.emulate_media(media="print")
    for shown in page, open_report(folder, java_script_enabled=False):
        assert all(
            shown.locator(part).first.is_visible() for part in (".answer", ".heat", "#methods")
        )
        assert (
            not shown.locator("#reviews").is_visible()
            and not shown.locator(".scripted").is_visible()
        )


def test_quotes_none_keeps_the_counts_and_drops_the_text(open_report, frame, behind, tmp_path):
    page = open_report(report(frame, tmp_path, quotes="none"))
    assert not re.search("was (awful|lovely)|We saw", (tmp_path / "report.html").read_text())
    assert_every_number_is_a_count_of_the_tags(page, behind)


def test_two_classes_are_shown_as_words_and_not_as_stars(open_report, frame, tmp_path):
    classes = frame.rating.gt(3).map({True: "positive", False: "negative"})
    page = open_report(report(frame.assign(rating=classes), tmp_path))
    assert f"{(classes == 'positive').mean():.0%} positive" in page.locator(".lead").inner_text()
    assert "stars" not in page.locator("#findings").inner_text()
    page.locator(".lead button").click()
    page.get_by_label("Rating").select_option(label="negative")
    assert listed_ids(page) == set(frame.index[classes == "negative"])
    assert page.locator("#reviews li").first.inner_text().startswith("Rated negative")
    sheet = pd.read_excel(tmp_path / "themes/d.xlsx", "Reviews", engine="openpyxl")
    assert sheet.rating.tolist() == classes.tolist()


def test_a_very_long_review_is_shortened_in_the_page_and_the_workbook(frame, tmp_path):
    frame = frame[:200].copy()
    frame.loc[1, "text"] = "The noise was awful. " + "😡" * 40_000
    page = (report(frame, tmp_path) / "report.html").read_text()
    text = pd.read_excel(tmp_path / "themes/d.xlsx", "Reviews", engine="openpyxl").text[0]
    assert text == frame.text[1][:14_000] + "\n\n… (shortened)"
    assert '["The noise was awful.",' in page and "… (shortened)" in page
