"""Opening a report in Chromium, without a network."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)


@pytest.fixture(scope="module", name="open_report")
def chromium():
    """Yield a function that opens a folder's report. A page's `problems` lists what went wrong."""

    def open_report(folder, **options):
        page = browser.new_context(offline=True, **options).new_page()
        page.problems = []
        page.on("console", lambda message: page.problems.append(message.text))
        page.on("pageerror", page.problems.append)
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("file:", "data:")) or page.problems.append(request.url)
            ),
        )
        page.goto((folder / "report.html").as_uri())
        return page

    if not BROWSER:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        options = {"executable_path": BROWSER, "args": ["--disable-background-networking"]}
        browser = playwright.chromium.launch(**options)
        yield open_report
        browser.close()
