"""Example data, option sets and helper functions that several test modules use."""

import json
import warnings
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from pypdf import PdfReader

import reporter
from reporter.renderers.pdf.system_libraries import load_weasyprint

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
CREDIT, DIGITS, TUMOURS = (ROOT / f"examples/data/{n}.csv" for n in ("credit", "digits", "tumours"))
CREDIT_OPTIONS = {
    "positive": "default",
    "score": "score",
    "by": ["age_band", "housing"],
    "baseline": "old_predicted",
    "baseline_score": "old_score",
    "require": ["sensitivity>=0.65", "roc_auc.lower>=0.7", "sensitivity>=0.55 by age_band"],
    "title": "Credit model 2.3",
    "about": {"Owner": "Risk"},
    "date": "2027-01-02",
}
SMALL_MATRIX = reporter.from_table(
    [[6, 4], [2, 8]], rows="reference", levels=["Positive", "Negative"]
)
INJECTION_STRINGS = [
    "</script><img src=x onerror=a()>",
    "{{ 7*7 }}{% raw %}",
    "a|b *c* [d](e) `f` \\",
    "\"q\" 'r' &amp;",
    "\x1b[31mred\x9b\u202e",
]
LOANS, SCREENING = (ROOT / f"examples/data/{n}.csv" for n in ("loans", "screening"))
LOANS_OPTIONS = {
    "names": {0: "repaid", 1: "default"},
    "score": "forest",
    "baselines": {"logistic": {"score": "logistic"}, "tree": {"score": "tree"}},
    "threshold": 0.08,
    "sample": "split",
    "time": "month",
    "by": "sex",
    "costs": {"false_negative": 5, "false_positive": 1},
    "require": ["roc_auc.difference.lower>=-0.02", "selection_rate[repaid].ratio>=0.8 by sex"],
    "notes": "# Conclusion\nKeep the scorecard.\n# Groups\nNo model sees the sex.\n# Data\n"
    "1. See [the policy](https://example.org/policy).\n   - Two years\n\n> Simulated\n\n"
    "| Year | Loans |\n|---|--:|\n| 2024 | 5,400 |",
    "signers": ["Validator", "Model owner"],
}
SCREENING_OPTIONS = {
    "positive": "disease",
    "score": "score",
    "weights": "weight",
    "baseline": "reader",
    "by": "site",
    "prevalence": 0.05,
}


def require_pango():
    """Skip the calling test if WeasyPrint cannot load its system libraries."""
    try:
        load_weasyprint()
    except reporter.InputError as error:
        pytest.skip(str(error))


def evaluate(*data, **options):
    """Call `reporter.evaluate` with InputWarning suppressed, as separate tests cover it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", reporter.InputWarning)
        return reporter.evaluate(*data, **options)


def evaluate_to_dict(*data, **options):
    return json.loads(evaluate(*data, **options).to_json())


def drop_provenance(report):
    """Return the JSON `report` without the keys that depend on its input source."""
    return {
        key: value for key, value in report.items() if key not in ("input", "options", "checksum")
    }


def get_metric_row(report, metric, of_class=None, group=None, model="candidate"):
    expected_key = metric, of_class, group, model
    (match,) = (
        row
        for row in report["metrics"]
        if (row["metric"], row["class"], row["group"], row["model"]) == expected_key
    )
    return match


def get_estimate(*arguments, **options):
    return get_metric_row(*arguments, **options)["estimate"]


def get_finding_codes(report):
    return [finding["code"] for finding in report["findings"]]


def list_finding_codes(report):
    return [finding.code for finding in report.findings]


def expand_table(table):
    """Return one label pair per observation in `table`, whose rows are the reference."""
    reference, prediction = (
        np.repeat(i.ravel(), np.ravel(table)) for i in np.indices(np.shape(table))
    )
    return {"reference": reference, "prediction": prediction}


def extract_page_texts(pdf):
    return [page.extract_text() for page in PdfReader(BytesIO(pdf)).pages]


def raises_input_error(match):
    return pytest.raises(reporter.InputError, match=match)
