"""The HTML, Markdown, JSON and text output: snapshots, schema validity, escaping and templates."""

import json
import re
import sys
from dataclasses import FrozenInstanceError
from html import unescape
from html.parser import HTMLParser

import jsonschema
import numpy as np
import pytest
from markdown_it import MarkdownIt
lazy import comrak

import reporter
from helpers import (
    CREDIT,
    CREDIT_OPTIONS,
    DIGITS,
    INJECTION_STRINGS,
    ROOT,
    SMALL_MATRIX,
    evaluate,
    expand_table,
    raises_input_error,
)
from reporter.formatting import escape_unprintable
from reporter.output import REPORT_EXTENSIONS
from reporter.renderers.formats import RENDERERS_BY_EXTENSION

SECTION_IDS = "summary metrics proportions scores groups comparison caret glossary provenance"
SCHEMA = json.loads((ROOT / "reporter/schema/schema.json").read_text())
VALIDATOR = jsonschema.validators.validator_for(SCHEMA)(SCHEMA)
REPORT_FACTORIES = {
    "table of counts": lambda: evaluate(SMALL_MATRIX),
    "table of proportions": lambda: evaluate(
        reporter.from_table(np.eye(3) / 4 + 0.02, rows="reference")
    ),
    "one class": lambda: evaluate(reference=[1, 1], prediction=[0, 1], score=[0.5, 0.5]),
    "one row": lambda: evaluate(reference=[1], score=[7], threshold=7, levels=[0, 1]),
    "no scores": lambda: evaluate(
        **expand_table([[1, 0], [0, 1]]), score=[None] * 2, baseline_score=[0, 1]
    ),
    "empty group": lambda: evaluate(
        reference=[0, 1, 1], prediction=[0, 1, None], by={"g": list("aab")}, require="f1>0 by g"
    ),
    "weights": lambda: evaluate(CREDIT, **CREDIT_OPTIONS, weights="amount"),
    "many classes": lambda: evaluate(
        DIGITS, score="score_{class}", baseline="truth", baseline_score="score_{class}"
    ),
    "many groups": lambda: evaluate(
        CREDIT, positive="default", by=["purpose", "age_band"], cross=True
    ),
    "26 classes": lambda: evaluate(**expand_table(np.eye(26, dtype=int) * 9 + 1)),
}


def extract_section(html, section_id):
    """Return the section `section_id` of `html`, without SVG shapes or digests."""
    section_html = re.search(f'<section id="{section_id}".*?</section>', html, re.DOTALL)[0]
    section_html = re.sub(
        r"(<svg[^>]*>\s*<title>.*?</title>).*?</svg>", r"\1</svg>", section_html, flags=re.S
    )
    # The checksum depends on floating-point rounding, which varies between platforms.
    return re.sub(r"\b[0-9a-f]{64}\b", "HASH", section_html)


@pytest.mark.parametrize("section_id", SECTION_IDS.split())
def test_html_section_matches_snapshot(section_id, full_credit, snapshot):
    assert extract_section(full_credit.to_html(), section_id) == snapshot


@pytest.mark.parametrize("section_id", ["summary", "classes"])
def test_html_section_with_findings_matches_snapshot(section_id, snapshot):
    rules = [f"accuracy>={limit}" for limit in (0.1, 0.3, 0.5, 0.7, 0.9)]
    report = evaluate(
        **expand_table([[90, 0, 10], [30, 0, 0], [0, 0, 0]]), require=rules, date="2027-01-02"
    )
    assert extract_section(report.to_html(), section_id) == snapshot


def test_markdown_and_text_match_snapshots(full_credit, snapshot):
    assert full_credit.to_markdown() == snapshot
    assert full_credit.to_text() == snapshot


def test_json_matches_snapshot(snapshot):
    text = re.sub(r"\b[0-9a-f]{64}\b", "HASH", evaluate(SMALL_MATRIX, date="2027-01-02").to_json())
    assert re.sub(r"\d\.\d{9,}", lambda match: f"{float(match[0]):.8g}", text) == snapshot


def test_schema_is_a_valid_json_schema():
    VALIDATOR.check_schema(SCHEMA)


@pytest.mark.parametrize("report_name", REPORT_FACTORIES)
def test_report_matches_schema_and_renders_in_each_text_format(report_name, tmp_path):
    report = REPORT_FACTORIES[report_name]()
    VALIDATOR.validate(json.loads(report.to_json()))
    for text in (report.to_html().partition("<script")[0], report.to_markdown(), report.to_text()):
        assert not re.search(r"\b(nan|None|inf)\b", text)
    report.save(tmp_path / "r.html", tmp_path / "r.txt")
    assert reporter.verify(tmp_path / "r.html")
    assert "Confusion Matrix and Statistics" in (tmp_path / "r.txt").read_text("utf-8")


def test_report_is_immutable(full_credit):
    with pytest.raises(FrozenInstanceError):
        full_credit.passed = True
    frame = full_credit.metrics
    frame["estimate"] = 0.0
    assert full_credit.metrics.estimate[0] == 0.741
    assert str(full_credit.matrix) == str(reporter.confusion_matrix(CREDIT))


def test_html_contains_no_input_directory_or_row_level_scores():
    rng, html_sizes = np.random.default_rng(0), []
    for row_count in (2_000, 200_000):
        score = rng.random(row_count)
        html = evaluate(
            reference=1 * (rng.random(row_count) < score), score=score, threshold=0.5
        ).to_html()
        assert not set(re.findall(r"0\.\d{12,}", html)) & set(map(repr, score.tolist()))
        html_sizes.append(len(html))
    assert max(html_sizes) < min(150_000, 1.1 * min(html_sizes))
    assert str(CREDIT.parent) not in evaluate(CREDIT, positive="default").to_html()


def test_value_that_fails_a_requirement_is_not_rounded_to_the_limit():
    table = reporter.from_table([[10**4, 0], [4, 9996]], rows="reference", levels=[0, 1])
    text = evaluate(table, require="recall>=1").to_text()
    assert re.search("NOT MET .*1: 0.9996", text)


class ParsedHtml(HTMLParser):
    """The text of an HTML document, and the set of its tag and attribute names."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("label", INJECTION_STRINGS)
def test_user_text_is_escaped_in_each_text_format(label, tmp_path):
    labels = [label, "plain"] * 2
    report = evaluate(
        {label: labels, "pred": labels, f"{label}g": labels},
        reference=label,
        positive=label,
        score=[0.9, 0.1, 0.8, 0.3],
        by=f"{label}g",
        title=label,
        about={label: label},
        require=f"recall[{label}]>0",
    )
    markdown = MarkdownIt().enable("table").render(report.to_markdown())
    html = re.sub("<nav.*</nav>", "", report.to_html(), flags=re.DOTALL)
    for page in (ParsedHtml(html), ParsedHtml(markdown)):
        assert page.text.count(escape_unprintable(label)) >= 6
        assert not page.tags & {"img", "onerror", "a", "code"}
    for text in (
        report.to_html(),
        markdown,
        report.to_text(),
        report.to_json(),
        str(report.matrix),
    ):
        assert not set(text) & set("\x1b\x9b\u202e")
    report.save(tmp_path / "r.html")
    assert label in json.loads(reporter.load(tmp_path / "r.html").to_json())["classes"]


def render_github_markdown(markdown):
    """Render with comrak, a port of GitHub's cmark-gfm, and the extensions that GitHub enables."""
    extensions, options = comrak.ExtensionOptions(), comrak.RenderOptions()
    extensions.autolink = extensions.table = extensions.strikethrough = True
    options.unsafe_ = True
    return comrak.render_markdown(markdown, extension_options=extensions, render_options=options)


@pytest.mark.parametrize(
    "label", ["a@b.com", "mailto:a@b.co", "www.1.org", "https://b.org/x", "<http://b.org>", "- #12"]
)
def test_labels_are_not_autolinked_on_github(label):
    labels = [label, "plain"]
    markdown = evaluate(reference=labels, prediction=labels, positive=label).to_markdown()
    html = render_github_markdown(markdown)
    # GitHub also links addresses and issue numbers in the rendered text, which comrak does not.
    assert not re.search(r"@\w|(?<!&)#\d", html)
    page = ParsedHtml(html)
    assert label in page.text
    assert "a" not in page.tags


def test_notebook_representation_is_a_sandboxed_iframe(full_credit):
    iframe = full_credit._repr_html_()
    assert ParsedHtml(iframe).tags == {"iframe", "title", "sandbox", "srcdoc", "style"}
    assert ">Credit model 2.3</h1>" in unescape(iframe)


def test_each_accepted_extension_has_a_renderer():
    assert set(REPORT_EXTENSIONS) == set(RENDERERS_BY_EXTENSION)


def test_custom_templates_override_defaults_and_report_syntax_errors(tmp_path):
    (tmp_path / "html").mkdir()
    (tmp_path / "style.css").write_text("h1 { color: teal }")
    (tmp_path / "html/glossary.html").write_text("<p>Ask {{ report.about.Owner }}</p>")
    html = evaluate(SMALL_MATRIX, templates=tmp_path, about={"Owner": "<Risk>"}).to_html()
    assert "color: teal" in html
    assert "Ask &lt;Risk&gt;" in html
    assert "How to read it" not in html
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/metrics.html").write_text("{% if %}")
    with raises_input_error("line 1 of .*metrics.html"):
        evaluate(SMALL_MATRIX, templates=tmp_path / "broken").to_html()


@pytest.mark.parametrize(
    "options",
    [
        {"date": "yesterday"},
        {"paper": "a9"},
        {"logo": CREDIT},
        {"templates": "nowhere"},
        {"confidence": 95},
    ],
)
def test_invalid_option_is_named_in_the_error(options):
    with raises_input_error(next(iter(options))):
        evaluate(SMALL_MATRIX, **options)


def test_date_defaults_to_source_date_epoch(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    assert "2 January 1970" in evaluate(SMALL_MATRIX).to_text()


def test_missing_pango_error_includes_installation_instructions(monkeypatch, tmp_path):
    (tmp_path / "weasyprint.py").write_text("raise OSError('cannot load library')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    with raises_input_error("install Pango with .*pango"):
        evaluate(SMALL_MATRIX).save(tmp_path / "r.html", tmp_path / "r.pdf")
    assert not (tmp_path / "r.html").exists()
    assert "0.700" in evaluate(SMALL_MATRIX).to_html()
