"""Layout, accessibility and network requests of the HTML and SVG output in Chromium."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from helpers import DIGITS, evaluate

CHROMIUM_PATH = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None
)
FIND_OVERFLOWING_ELEMENTS_SCRIPT = """[document.documentElement,
    ...document.querySelectorAll('td, th, #summary .scroll:has(.headline)')]
    .filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent.slice(0, 40))"""

pytestmark = [
    pytest.mark.chromium,
    pytest.mark.skipif(not CHROMIUM_PATH, reason="Chromium is not on the PATH"),
]


def find_accessibility_violations(page):
    """Return the rule id and the first element of each violation that axe reports for `page`."""
    violations = Axe().run(page).response["violations"]
    return [(violation["id"], violation["nodes"][0]["html"]) for violation in violations]


def test_html_has_no_external_request_overflow_or_accessibility_violation(
    full_credit, full_loans, tmp_path
):
    long_labels = ["x" * 60, "y" * 60]
    reports = [
        full_credit,
        full_loans,
        evaluate(DIGITS, score="score_{class}"),
        evaluate(
            reference=long_labels,
            prediction=long_labels,
            positive=long_labels[0],
            title=long_labels[0],
            by={long_labels[1]: long_labels},
        ),
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH)
        for report_index, report in enumerate(reports):
            report.save(path := tmp_path / f"{report_index}.html")
            for width, color_scheme in [(360, "light"), (700, "light"), (1200, "dark")]:
                page = browser.new_page(
                    viewport={"width": width, "height": 800}, color_scheme=color_scheme
                )
                events = []
                page.on("request", lambda request, events=events: events.append(request.url))
                page.on("console", lambda message, events=events: events.append(message.text))
                page.goto(path.as_uri())
                assert events == [path.as_uri()]
                assert page.evaluate(FIND_OVERFLOWING_ELEMENTS_SCRIPT) == [], (report_index, width)
                background_color = page.evaluate(
                    "getComputedStyle(document.documentElement).backgroundColor"
                )
                assert (background_color == "rgb(255, 255, 255)") == (color_scheme == "light")
                if width != 700:
                    assert find_accessibility_violations(page) == [], (report_index, width)
        browser.close()


def test_svg_chart_uses_a_sans_serif_font(full_credit, tmp_path):
    full_credit.chart("roc").save(path := tmp_path / "roc.svg")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH)
        page = browser.new_page()
        page.goto(path.as_uri())
        font_families = page.evaluate(
            "[...document.querySelectorAll('text')].map(text => getComputedStyle(text).fontFamily)"
        )
        browser.close()
    assert {family.rpartition(", ")[2] for family in font_families} == {"sans-serif"}
