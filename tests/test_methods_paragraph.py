"""The methods paragraph names the design, and the method behind each metric."""

import html
import re

import pytest

import reporter
from helpers import FIXTURES, evaluate
from reporter.document.methods_paragraph import METHOD_PHRASES, REFERENCES
from reporter.inference.methods import CURRENT_METHODS

SURVEY = FIXTURES / "survey.csv"
DESIGN = {"weights": "weight", "cluster": "ward", "strata": "site"}


def get_provenance_item(report, name):
    match = re.search(rf'<th scope="row">{name}</th><td>(.*?)</td>', report.to_html())
    return match and html.unescape(match[1])


def test_every_interval_method_has_a_phrase():
    assert set(METHOD_PHRASES) == set(CURRENT_METHODS) - {"curves", "findings", "rules"}


def test_standard_methods_of_independent_rows():
    report = evaluate(SURVEY, score="score", interval_method="standard", confidence=0.9)
    paragraph = get_provenance_item(report, "Methods")
    assert paragraph.startswith("Two-sided 90% CIs")
    assert "(Clopper and Pearson 1934) for accuracy," in paragraph
    assert "(DeLong et al. 1988) for ROC AUC and Gini;" in paragraph
    assert "Wald t intervals for F1," in paragraph
    assert "small-sample correction" not in paragraph


@pytest.mark.parametrize("interval_method", ["default", "standard"])
def test_design_is_named_in_the_paragraph_and_on_page_one(interval_method):
    report = evaluate(SURVEY, interval_method=interval_method, **DESIGN)
    assert (
        "sampling weights, clustering by ‘ward’ (70 clusters) and stratification by ‘site’ "
        "(4 strata)"
    ) in get_provenance_item(report, "Methods")
    assert "stratified by site" in " ".join(str(report).split())


def test_replacement_of_a_degenerate_interval_is_disclosed():
    report = evaluate(
        reference=[1, 0, 0] * 8, prediction=[1, 0, 0, 1, 1, 0] * 4, weights=[1, 2, 3] * 8,
        interval_method="standard",
    )  # fmt: skip
    _, replacement = get_provenance_item(report, "Methods").split("a standard error of 0")
    assert "(Korn and Graubard 1998) for sensitivity," in replacement


@pytest.mark.parametrize("interval_method", ["default", "standard"])
@pytest.mark.parametrize("design", [{}, DESIGN])
def test_references_are_those_cited(design, interval_method):
    baselines = {name: {"prediction": "old", "score": "old_score"} for name in "ab"}
    report = evaluate(
        SURVEY, score="score", by="sex", baselines=baselines, require="f1.difference>=0",
        interval_method=interval_method, **design,
    )  # fmt: skip
    paragraph, references = (get_provenance_item(report, key) for key in ("Methods", "References"))
    citations = set(re.findall(r"[A-Z]\w+(?: and [A-Z]\w+| et al\.)? \d{4}", paragraph))
    assert "Berger 1982" in citations
    assert citations == {citation for citation in REFERENCES if citation in references}


def test_report_with_retired_methods_has_no_paragraph():
    report = reporter.load(FIXTURES / "schema-2" / "report.json")
    assert "Two-sided" not in get_provenance_item(report, "Methods")
    assert get_provenance_item(report, "References") is None
