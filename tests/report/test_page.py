import numpy as np
import pytest
from studies import compute, write_reviews

ATTACK = (
    "</script x><script x>document.title='taken'</script x><svg onload=alert(1)> {{ 7*7 }} "
    + "x" * 200
)
NAME = "a$_b$ & 5%"
HOTEL, THEME, TITLE = (f"<i>`{name}`</i> {{{{ 7*7 }}}}" for name in ("hotel", "theme", "title"))


@pytest.fixture(scope="module")
def page(open_report, tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("page"), np.random.default_rng(0)
    rows = [
        (
            5 if (n % 2) ^ (n % 7 == 0) else 1,
            f"{'好 good' if n % 2 else 'bad 坏'} {ATTACK} w{random.integers(30)}",
            HOTEL if n % 4 == 0 else "small" if n < 9 else "plain",
            2020 + n // 200,
        )
        for n in range(400)
    ]
    path = write_reviews(folder / "<b>.csv", rows, ("rating", "text", "hotel", "year"))
    themes = {"themes": {THEME: ["bad"], "none": ["absent"]}, "by": "hotel", "date": "year"}
    datasets = {NAME: {"path": path, "duplicates": "ignore", **themes}}
    experiments = {NAME: {"features": [4, 30, 10]}}
    summary = compute(folder / "out", experiments, datasets, rules=["report"], title=TITLE)
    page = open_report(folder / "out")
    page.auc = summary.auc[summary.best].item()
    return page


def show(page, tab):
    page.get_by_role("link", name=tab, exact=True).click()
    page.locator(f"nav a[aria-current]:text('{tab}')").wait_for()


def test_it_opens_offline_with_the_answer_and_the_models_in_a_tab(page):
    opening = page.locator("body").inner_text()
    assert "400 reviews, rated 3.0 out of 5 on average" in opening
    assert f"What to fix first\n{THEME}" in opening
    assert "lambda" not in opening and "accuracy" not in opening
    show(page, "Models")
    assert not page.locator(".answer").is_visible()
    assert "Baseline 0.500" in page.locator("#models").inner_text()
    assert page.locator(".score b").first.inner_text() == f"{page.auc:.3f}"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
    assert "by version 2 of reviewfit's tokenizer" in page.locator("body").text_content()
    assert page.problems == []


def test_a_study_without_themes_opens_on_its_tables_and_figures(open_report, no_figures, tmp_path):
    compute(tmp_path, {"e": {"features": [5, 10]}}, rules=["report"])
    page = open_report(tmp_path)
    assert page.locator("h2:visible").all_inner_texts()[:2] == ["Experiments", "Figures"]
    assert page.locator("table").first.bounding_box()["y"] < 300 and page.problems == []


def test_reviews_and_names_stay_text(page):
    assert page.title() == page.locator("h1").inner_text() == TITLE
    assert f"The best model for {NAME}" in page.locator("h2").all_inner_texts()
    assert (
        page.locator("script:not([type])").count(),
        page.locator("svg:not(.plot *), i").count(),
    ) == (1, 0)
    assert ATTACK in page.locator(".error .text").first.inner_text()
    assert "bad" in page.locator("#terms .negative blockquote mark").all_text_contents()
    show(page, "Findings")
    page.locator(".heat td.negative button").click()
    assert page.locator("[name=segment] option:checked").inner_text() == HOTEL
    assert page.locator("#reviews-count").inner_text() == "100 reviews"
    assert ATTACK in page.locator("#reviews li").first.inner_text()
    assert page.locator("#reviews :is(script, svg, i)").count() == 0 and page.problems == []
    page.keyboard.press("Escape")


def test_the_findings_have_segments_costs_periods_and_notes(page):
    show(page, "Findings")
    headings = ["By hotel", "All complaints", "Over time", "What each theme covers"]
    assert page.locator("h2:visible").all_inner_texts()[3:] == headings
    assert page.locator(".segments b").all_inner_texts() == [HOTEL, "plain", "small"]
    rows = ["all", HOTEL, "plain", "small", "2021", "2020"]
    assert page.locator(".heat tbody th").all_inner_texts() == rows
    assert page.locator(".heat td.negative").all_inner_texts() == ["100"]
    assert page.locator(".heat tr").nth(4).inner_text().endswith("too few reviews to judge")
    assert page.locator(".plot circle").count() == 2
    assert "</script x>" in page.locator(".quotes blockquote").first.inner_text()
    assert "matches nothing" in page.locator("#findings .warnings").last.inner_text()


def test_a_column_sorts_as_numbers(page):
    show(page, "Models")
    table = page.locator("#experiments table").first
    for order in (["30", "10", "4"], ["4", "10", "30"]):
        table.get_by_role("button", name="features").click()
        assert table.locator("tbody td:first-child").all_inner_texts() == [*order, "constant"]


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_does_not_scroll_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    for tab in "Findings", "Models", "Data and methods":
        show(page, tab)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
