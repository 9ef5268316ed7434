import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from studies import compute, write_reviews

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
ATTACK = (
    "</script x><script x>document.title='taken'</script x><svg onload=alert(1)> {{ 7*7 }} "
    + "x" * 200
)
NAME = "a$_b$ & 5%"
HOTEL, THEME, TITLE = (f"<i>`{name}`</i> {{{{ 7*7 }}}}" for name in ("hotel", "theme", "title"))

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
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
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=BROWSER, args=["--disable-background-networking"]
        )
        page = browser.new_context(offline=True).new_page()
        page.complaints, page.auc = [], summary.auc[summary.best].item()
        page.on("console", lambda message: page.complaints.append(message.text))
        page.on("pageerror", page.complaints.append)
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "data:")) or page.complaints.append(request.url)
            ),
        )
        page.goto((folder / "out/report.html").as_uri())
        yield page
        browser.close()


def test_it_opens_offline_with_the_answer(page):
    opening = page.locator("section").first.inner_text()
    assert opening.startswith("The analysis covers 400 reviews, rated from 1 to 5")
    assert f"The one costly complaint is about “{THEME}”" in opening and "lambda" not in opening
    assert "Baseline 0.500" in page.locator("#models").inner_text()
    assert page.locator(".score b").first.inner_text() == f"{page.auc:.3f}"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
    assert "by version 2 of reviewfit's tokenizer" in page.locator("body").text_content()
    assert page.complaints == []


def test_reviews_and_names_stay_text(page):
    assert page.title() == page.locator("h1").inner_text() == TITLE
    assert f"The best model for {NAME}" in page.locator("h2").all_inner_texts()
    assert (page.locator("script").count(), page.locator("svg:not(.plot *), i").count()) == (1, 0)
    assert ATTACK in page.locator(".error .text").first.inner_text()
    assert "bad" in page.locator("#terms .negative blockquote mark").all_text_contents()
    assert page.locator(".error mark.positive").count() > 0


def test_themes_come_before_the_studys_tables(page):
    headings = ["What complaints cost", "Where", "Over time", "In their words"]
    assert page.locator("h2").all_inner_texts()[:4] == headings
    assert page.locator(".heat tbody th").all_inner_texts() == ["all", HOTEL, "plain", "small"]
    assert page.locator(".heat td.negative").all_inner_texts() == ["100"]
    assert page.locator(".heat tr").last.inner_text().endswith("too few reviews to judge")
    assert page.locator(".plot circle").count() == 2
    assert "</script x>" in page.locator(".quotes blockquote").first.inner_text()
    assert "matches nothing" in page.locator("#themes .warnings").inner_text()


def test_a_column_sorts_as_numbers(page):
    table = page.locator("#experiments table").first
    for order in (["30", "10", "4"], ["4", "10", "30"]):
        table.get_by_role("button", name="features").click()
        assert table.locator("tbody td:first-child").all_inner_texts() == [*order, "constant"]


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_does_not_scroll_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
