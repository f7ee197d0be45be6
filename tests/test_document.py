"""Tests of the rendered content of a report in each format."""

import json
import re
from html import unescape
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import reporter
from helpers import (
    CREDIT,
    DIGITS,
    FIXTURES,
    LOANS,
    LOANS_OPTIONS,
    SCREENING,
    SCREENING_OPTIONS,
    SMALL_MATRIX,
    TUMOURS,
    evaluate,
    expand_table,
    raises_input_error,
)
from reporter.document.blocks import PreformattedText
from reporter.document.sections import Section, load_sections
from reporter.document.value_formatter import ValueFormatter
from reporter.metrics.catalog import METRICS
from reporter.schema.index import ResultIndex
from reporter.tasks import TASKS


def extract_text(html, section=None):
    """Return the whitespace-normalized text of `html`, or of the section with id `section`."""
    pattern = f'<section id="{section}".*?</section>' if section else "<main>.*</main>"
    markup = re.search(pattern, html, re.DOTALL)[0]
    return " ".join(unescape(re.sub("<[^>]*>", " ", markup)).split())


def render_all_formats(report):
    """Return the plain text of the HTML, Markdown and text formats of `report`."""
    texts = [report.to_markdown().replace("\\", ""), report.to_text()]
    return [extract_text(report.to_html()), *(" ".join(text.split()) for text in texts)]


def contains_in_order(text, *substrings):
    return re.search(".*".join(map(re.escape, substrings)), text) is not None


def test_summary_precedes_detail_sections_in_every_format():
    for text in render_all_formats(evaluate(LOANS, **LOANS_OPTIONS, sections="all")):
        assert contains_in_order(
            text,
            *("forest", "test", "2,400 rows", "1 of 2 requirements not met", "overfitting"),
            *("Findings", "overfitted", "Keep the scorecard.", "Predicted", "Against logistic"),
            *("All models, ranked by", "logistic", "forest", "tree"),
            *("Samples", "PSI", "Periods", "2024-01", "2024-12"),
            *("Groups", "No model sees the sex.", "Selection", "Min/max ratio"),
            *("0.08, in use", "Cumulative lift", "Calibration slope", "Notes", "the policy"),
        )


def test_selection_rate_ratio_is_reported_for_both_classes(full_loans):
    test_rows = pd.read_csv(LOANS).query("split == 'test'")
    rates = (test_rows.forest >= 0.08).groupby(test_rows.sex).mean()
    groups = extract_text(full_loans.to_html(), "groups")
    assert f"{rates.min() / rates.max():.3f}" in groups
    assert f"for ‘repaid’ {(1 - rates.max()) / (1 - rates.min()):.3f}" in groups


def test_unanswered_rows_are_excluded_from_both_selection_rate_numerators():
    rows = pd.read_csv(CREDIT)
    rows.loc[(rows.housing == "Rent") & (rows.index % 3 == 0), "predicted"] = None
    rates = (rows.predicted == "repaid").groupby(rows.housing).mean()
    report = evaluate(rows, positive="default", by="housing", unanswered="wrong")
    assert f"min/max ratio is {rates.min() / rates.max():.3f}." in report.to_text()


def test_summary_shows_where_filter():
    report = evaluate(CREDIT, positive="default", where={"housing": "Own"})
    assert all("housing = Own" in text for text in render_all_formats(report))


def test_summary_shows_cluster_column_and_both_prevalences(full_screening):
    for text in render_all_formats(full_screening):
        assert contains_in_order(
            text,
            "1,316 rows",
            "300",
            "(patient_id)",
            "8.22% here, 5% stated",
            "Precision at 5%",
        )


def test_headline_difference_counts_unanswered_rows_as_errors():
    truth = [0, 1] * 100
    baseline = [*truth[:160], *(1 - label for label in truth[160:])]  # accuracy is 0.8
    report = evaluate(reference=truth, prediction=truth[:120] + [None] * 80, baseline=baseline)
    for text in render_all_formats(report):
        assert re.search(r"Accuracy\D.{0,20}1\.000.{0,30}0\.600.{0,30}−0\.200(\W+worse|\*)", text)
    assert "classifies 60.0% of observations correctly" in extract_text(report.to_html(), "summary")


def test_significant_difference_has_asterisk_in_text_format():
    text = evaluate(LOANS, **LOANS_OPTIONS, sections="comparison").to_text()
    models = text.partition("All models")[2]
    assert re.search(r"Difference \(97\.5% CI\) +−0\.013 +\+0\.011 +−0\.033\*", models)


def test_glossary_includes_every_metric_formula():
    reports = [
        evaluate(LOANS, **LOANS_OPTIONS, sections="all"),
        evaluate(SCREENING, **SCREENING_OPTIONS, sections="all"),
        evaluate(DIGITS, score="score_{class}", beta=2, sections="all"),
        evaluate(reference=[0, 1, 2, 2], prediction=[0, 1, 2, None], ordinal=True, sections="all"),
        evaluate(TUMOURS, score="y_score", beta=2, max_fpr=0.1, sections="all"),
        evaluate(
            reference=[["a"], ["a", "b"]],
            prediction=[["a"], ["b"]],
            multilabel=True,
            sections="all",
        ),
    ]
    glossaries = " ".join(extract_text(report.to_html(), "glossary") for report in reports)
    assert [metric.key for metric in METRICS if metric.formula not in glossaries] == []
    assert "Lift" in glossaries and "population stability index" in glossaries


def test_glossary_includes_observed_predictive_value(full_credit):
    # 199 of the 357 predicted positives are true positives.
    glossary = extract_text(full_credit.to_html(), "glossary")
    assert "prevalence of 30%, 55.7% of positive results are correct" in glossary


def test_optional_metrics_are_hidden_unless_required():
    names = ["Answer rate", "Selection rate", "Positive likelihood ratio"]
    assert not any(name in extract_text(evaluate(TUMOURS).to_html()) for name in names)
    with_requirements = evaluate(
        TUMOURS, require=["answer_rate>0", "selection_rate>0", "lr_positive>1"]
    )
    assert all(name in extract_text(with_requirements.to_html(), "metrics") for name in names)


def test_metrics_legend_includes_delong_interval(full_credit):
    assert "as in pROC, is 0.748–0.809" in extract_text(full_credit.to_html(), "metrics")


def test_resamples_section_shows_mean_and_dispersion():
    pred = pd.DataFrame({"obs": [0, 1] * 4, "pred": [0, 1, 0, 1, 0, 1, 1, 0], "rowIndex": range(8)})
    report = evaluate(pred.assign(Resample=["Fold1"] * 4 + ["Fold2"] * 4))
    for text in render_all_formats(report):
        assert contains_in_order(text, "over 2 resamples", "Accuracy", "0.750", "0.354", "0.500")


def test_notes_are_escaped_and_load_no_external_resources():
    notes = (
        "# Conclusion\n<script>a()</script> ![chart](https://example.org/a.png) "
        "[run](javascript:a()) {{ 7 * 7 }}"
    )
    report = evaluate(SMALL_MATRIX, notes=notes)
    page = report.to_html().partition('<script type="application/json"')[0]
    assert not re.search("<script|<img|href=.java|example.org", page)
    assert "<script>a()</script> [image: chart]" in extract_text(page, "summary")
    assert "{{ 7 * 7 }}" in extract_text(page, "summary")
    assert "<script" not in report.to_markdown()


def test_tables_and_figures_are_numbered_consecutively(full_loans):
    for prefix in ("Table", "Figure"):
        numbers = re.findall(rf"<span>{prefix} (\d+)</span>", full_loans.to_html())
        assert len(numbers) > 5
        assert list(map(int, numbers)) == list(range(1, len(numbers) + 1))


def test_heatmap_of_26_classes_has_labels_on_both_axes():
    class_names = np.array(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    rows = {role: class_names[k] for role, k in expand_table(np.eye(26, dtype=int) * 9 + 1).items()}
    labels = re.findall(r">(\w)</text>", evaluate(**rows).chart("matrix").to_svg())
    assert all(labels.count(name) == 2 for name in class_names)


def test_sensitivity_histogram_is_added_above_50_classes():
    table = np.eye(60, dtype=int) * 4
    table[:3, 59] = 12  # three classes have a sensitivity of 0.25
    chart = evaluate(**expand_table(table)).chart("classes")
    assert chart.description == "Sensitivity is below 0.5 in 3 of 60 classes."
    assert chart.data.set_index("from").classes[[0.25, 0.95]].tolist() == [3, 57]


def test_baseline_without_scores_appears_in_roc_chart(full_screening):
    assert ">reader</text>" in full_screening.chart("roc").to_svg()


def test_arabic_label_is_isolated_from_adjacent_numbers():
    labels = ["تم السداد", "متعثر"]
    page = evaluate(reference=labels, prediction=labels, positive=labels[0]).to_html()
    assert '<span style="width:9ch">تم السداد</span>' in page
    assert "‘تم السداد\u200e’" in page


def test_each_chart_exports_svg_and_data(full_loans, tmp_path):
    assert {"matrix", "roc", "periods", "groups:sex", "gains"} <= set(full_loans.charts)
    for name in full_loans.charts:
        chart = full_loans.chart(name)
        chart.save(tmp_path / "chart.svg")
        title = ElementTree.parse(tmp_path / "chart.svg").find("{*}title").text
        assert title == f"{chart.title}. {chart.description}"
        assert len(chart.data) > 1
    assert full_loans.chart("matrix").data.n.sum() == 2400
    with raises_input_error("no chart ‘rock’; the available charts are .*‘roc’"):
        full_loans.chart("rock")


def test_large_embedded_json_is_compressed(tmp_path):
    report = evaluate(**expand_table(np.eye(70, dtype=int) * 9 + 1))  # 4,900 matrix cells
    report.save(tmp_path / "r.html")
    assert '{"gzip_base64"' in (tmp_path / "r.html").read_text("utf-8")
    assert reporter.load(tmp_path / "r.html").to_json() == report.to_json()
    assert "gzip_base64" not in evaluate(SMALL_MATRIX).to_html()


@pytest.mark.parametrize("extension", ["json", "html", "pdf"])
def test_schema_1_report_renders_all_stored_values(extension):
    report = reporter.load(FIXTURES / f"schema-1/report.{extension}")
    stored, page = json.loads(report.to_json()), extract_text(report.to_html())
    expected = [finding["message"] for finding in stored["findings"]]
    expected += [rule["rule"] for rule in stored["requirements"]]
    expected += [group["group"] for group in stored["groups"]]
    for row in stored["metrics"]:
        if row["model"] == "candidate" and row["group"] is None:
            expected += [f"{row['estimate']:.3f}", f"{row['lower']:.3f}–{row['upper']:.3f}"]
    expected += [f"{abs(row['difference']):.3f}" for row in stored["comparison"]]
    assert [text for text in expected if text not in page] == []


def test_template_helpers_format_schema_1_rows(tmp_path):
    (tmp_path / "metrics.html").write_text(
        "{% for row in page.metrics().values() %}{{ show.sentence(row) }}{% endfor %}"
        "{{ show.notes(report.comparison) }}{{ show.outcome(report.requirements[0]) }}"
    )
    page = reporter.load(FIXTURES / "schema-1/report.json", templates=tmp_path).to_html()
    assert page.count("It detects 66.3% of those") == 2  # the summary has the second occurrence


@pytest.mark.parametrize("name", ["summary", "metrics", "groups", "comparison", "provenance"])
def test_section_template_overrides_builtin_section(name, full_credit, tmp_path):
    full_credit.save(tmp_path / "r.json")
    (tmp_path / f"{name}.html").write_text(
        "<p>Ours: {{ report.rows.used }}, {{ show.interval(page.metrics().accuracy) }}</p>"
    )
    page = reporter.load(tmp_path / "r.json", templates=tmp_path).to_html()
    assert "Ours: 1000, 0.713–0.768" in page
    assert f'<section id="{name}"' not in page


def test_model_table_includes_each_difference_cited_by_finding(full_loans):
    (finding,) = (f for f in full_loans.findings if f.code == "worse-than-baseline")
    models = extract_text(full_loans.to_html(), "comparison")
    cited_values = re.findall(r"\d\.\d{3}", finding.message)
    assert cited_values
    assert all(value in models for value in cited_values)


def test_interval_excluding_zero_is_not_rounded_to_zero():
    interval = SimpleNamespace(lower=-0.08, upper=-0.00002)
    record = SimpleNamespace(is_multilabel=False, judged=SimpleNamespace(rows=20))
    formatter = ValueFormatter(ResultIndex(record))
    assert formatter.format_interval(interval, "+") == "−0.080 to −0.00002"


def test_caret_column_headers_are_grouped_with_their_rows():
    text = str(reporter.confusion_matrix(DIGITS))
    line_groups = PreformattedText(text.splitlines()).stanzas
    by_class = [lines for lines in line_groups if "Class: " in "".join(lines)]
    assert [lines[0].split()[:2] for lines in by_class] == [["Class:", "0"], ["Class:", "6"]]
    assert all(lines[8].startswith("Balanced Accuracy") for lines in by_class)
    assert [line for lines in line_groups for line in lines] == text.splitlines()


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_section_keys_are_unique_within_a_task(task):
    keys = [section.key for section in task.select_applicable(load_sections())]
    assert len(keys) == len(set(keys))
    assert (keys[0], keys[-1]) == ("summary", "provenance")
    assert "scores" in keys


def test_section_applies_to_all_tasks_unless_it_declares_them():
    section = Section("names", "Names", 75, lambda context: [])
    assert section.tasks == ("binary", "multiclass", "multilabel")
    (classes,) = (section for section in load_sections() if section.title == "Classes")
    assert [task.name for task in TASKS if task.select_applicable([classes])] == ["multiclass"]


@pytest.mark.parametrize(
    ("unanswered", "expected"), [(None, "50.0%"), ("wrong", "50.0%"), ("drop", "83.3%")]
)
def test_matrix_summary_shows_weighted_accuracy(unanswered, expected):
    # The weights are 5 for correct, 1 for incorrect and 4 for unanswered rows.
    report = evaluate(
        reference=[0, 1, 1, 0],
        prediction=[0, 1, 0, None],
        weights=[2.5, 2.5, 1, 4],
        unanswered=unanswered,
    )
    assert f"By weight, the model classifies {expected} correctly." in extract_text(
        report.to_html()
    )


def test_skipped_lines_are_not_counted_as_excluded_rows(write_temporary_file):
    rows = "1,1\n0,0\n" * 5 + ",1\n"
    report = evaluate(write_temporary_file(f"actual,predicted\n{rows}Source: CRM\n"))
    page = extract_text(report.to_html())
    assert "Evaluated 10 rows Excluded 1 Skipped lines 13" in page
    assert "12 rows read, 10 evaluated, 1 excluded, 1 skipped as not data" in page


def format_group_table(group_name):
    """Return the lines of the text table for `group_name` and one other group."""
    reference = [0, 0, 1, 1] * 100
    groups = {"housing": [group_name, "other"] * 200}
    report = evaluate(reference=reference, score=reference, threshold=0.5, by=groups)
    table = report.to_text().partition("Groups by housing\n")[2].partition("For the proportion")[0]
    return table.splitlines()


def test_wide_text_table_wraps_its_column_titles():
    lines = format_group_table("with a mortgage")
    assert lines[0].split() == ["ROC", "Observed", "/", "Selection"]
    assert lines[1].split()[-3:] == ["AUC", "expected", "rate"]
    assert max(map(len, lines)) <= 100


def test_text_table_that_is_too_wide_for_wrapped_titles_is_split_into_panels():
    name = "applicants with a mortgage"
    lines = format_group_table(name)
    panels = [line.removeprefix(name).split() for line in lines if line.startswith(name)]
    assert panels == [["200", "1.000", "1.000", "1.000"], ["1.000", "1.000", "1.000", "0.500"]]
    assert max(map(len, lines)) <= 100
