"""`sections=`, the default glossary, the printed summary, and consistent displayed values."""

import math
import re

import numpy as np
import pytest

import reporter
from helpers import (
    CREDIT,
    CREDIT_OPTIONS,
    DIGITS,
    LOANS,
    LOANS_OPTIONS,
    SMALL_MATRIX,
    evaluate,
    expand_table,
    extract_page_texts,
    raises_input_error,
    require_pango,
)
from reporter.formatting import format_decimal, format_percent

UNMET_RULES = [f"accuracy>=0.9{k}" for k in range(10, 55)]


def list_section_ids(report):
    return re.findall(r'<section id="(\w+)"', report.to_html())


def evaluate_credit(**options):
    return evaluate(CREDIT, **CREDIT_OPTIONS | {"notes": None, "signers": None} | options)


def count_screen_lines(text):
    return sum(math.ceil(len(line) / 100) or 1 for line in text.splitlines())


@pytest.mark.parametrize(
    ("options", "expected_ids"),
    [
        ({"sections": ["groups", "metrics"]}, ["metrics", "groups"]),
        ({"sections": iter(["Models", "calibration"])}, ["comparison", "scores"]),
        ({"sections": "periods"}, []),
        ({"sections": []}, []),
        ({"sections": [], "signers": "Validator"}, ["provenance"]),
        ({"sections": [], "notes": "# Groups\nA caveat."}, ["notes"]),
    ],
)
def test_selected_sections_follow_page_one(options, expected_ids):
    assert list_section_ids(evaluate_credit(**options)) == ["summary", *expected_ids]


def test_unknown_section_is_rejected_with_the_valid_names():
    with raises_input_error("unknown section ‘metrix’.* ‘metrics’, .*‘provenance’ and ‘all’"):
        evaluate(SMALL_MATRIX, sections=["metrix"])


def test_selection_is_stored_and_verified(run_command, tmp_path):
    path = tmp_path / "review.json"
    run_command(
        "report", CREDIT, "--positive", "default", "--sections", "caret,metrics", "-o", path
    )
    assert list_section_ids(reporter.load(path)) == ["summary", "metrics", "caret"]
    assert reporter.verify(path, CREDIT)


def test_selection_keeps_the_overflow_of_page_one():
    require_pango()
    report = evaluate(CREDIT, positive="repaid", score="score", require=UNMET_RULES, sections=[])
    text = " ".join(extract_page_texts(report.to_pdf()))
    assert text.count("Not met") == len(UNMET_RULES)
    assert "SERIOUS" in text and "Provenance" not in text


def test_content_of_an_omitted_section_moves_or_is_not_referenced(full_credit):
    metrics_html = evaluate_credit(sections="metrics").to_html()
    assert "Calibration slope" in metrics_html and "under Methods" not in metrics_html
    report = evaluate_credit(sections="scores")
    assert "<b>ROC curve</b>" in report.to_html()
    assert report.charts == full_credit.charts


def test_glossary_is_complete_only_if_it_is_named(full_credit):
    def extract_glossary(report):
        return report.to_html().partition('id="glossary"')[2].partition("</section>")[0]

    assert "Specificity" in extract_glossary(full_credit)
    assert "kappa" not in extract_glossary(full_credit)
    assert "kappa" in extract_glossary(evaluate_credit(sections="all"))
    assert "kappa" in extract_glossary(evaluate_credit(require="kappa>=0"))


def test_printed_summary_fits_one_screen(full_credit, full_loans, full_screening):
    digits = evaluate(DIGITS, score="score_{class}")
    many_rules = evaluate_credit(require=[f"accuracy>=0.{k}" for k in range(30, 76)])
    many_classes = evaluate(**expand_table(np.eye(20, dtype=int) * 9 + 1))
    for report in (full_credit, full_loans, full_screening, digits, many_rules, many_classes):
        text = report.to_text()
        assert count_screen_lines(text) <= 40
        assert "Gains" not in text and "Calibration metrics" not in text
        assert "95% CI" in text
    assert "NOT MET  accuracy>=0.75" in many_rules.to_text()


def test_printed_summary_keeps_every_unmet_rule_and_serious_finding():
    rules = ["accuracy>=0.1", *UNMET_RULES]
    report = evaluate(CREDIT, positive="repaid", score="score", require=rules)
    text = report.to_text()
    assert text.count("NOT MET") == len(UNMET_RULES)
    assert report.findings[0].severity == "serious" and report.findings[0].message in text


def test_text_file_and_named_sections_are_not_shortened(full_credit, tmp_path):
    full_credit.save(tmp_path / "review.txt")
    assert "Gains and lift" in (tmp_path / "review.txt").read_text("utf-8")
    assert "Gains and lift" in evaluate_credit(sections="scores").to_text()
    assert "Scores." in full_credit.to_text().splitlines()[-1]


def test_decimal_and_percentage_are_rounded_alike():
    for count in range(1, 1600):
        expected_thousandths = (2000 * count + 1600) // 3200
        if 0 < expected_thousandths < 1000:
            assert format_decimal(count / 1600) == f"{expected_thousandths / 1000:.3f}"
            assert format_percent(count / 1600) == f"{expected_thousandths / 10:.1f}%"
    html = evaluate(**expand_table([[638, 162], [162, 638]])).to_html()
    assert ">0.798<" in html and "79.8%" in html and ">0.797<" not in html


def test_selection_disparity_quotes_the_ratio_of_the_group_table(full_credit):
    (finding,) = (row for row in full_credit.findings if row.code == "selection-disparity")
    assert f"{(209 / 713) / (57 / 108):.3f}" in finding.message  # Own and ForFree


def test_emphasized_selection_ratio_is_that_of_the_rule():
    report = evaluate(
        LOANS, **LOANS_OPTIONS | {"require": "selection_rate[repaid].ratio>=0.8 by sex"}
    )
    ratio = f"{report.record.requirements[0].worst.value:.3f}"
    row = re.search(r'class="sum"><th scope="row">Min/max ratio for ‘repaid’.*', report.to_html())
    assert f'class="n">{ratio}<' in row[0]


def test_model_name_in_a_heading_is_not_truncated():
    baselines = {"Three-factor logistic model": "old_predicted"}
    html = evaluate(CREDIT, positive="default", baselines=baselines).to_html()
    assert "Against Three-factor logistic model" in html and "…" not in html.partition("<script")[0]


def test_wide_caret_output_has_the_normal_font_size():
    require_pango()
    report = evaluate(**expand_table(np.eye(26, dtype=int) * 9 + 1), sections="caret")
    text = report.to_html().partition("<pre")[2].partition("</pre>")[0]
    assert "Class: 25" in text and max(map(len, text.splitlines())) <= 96
