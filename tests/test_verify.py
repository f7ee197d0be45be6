"""Verification of stored reports against their checksum, their counts and their input."""

import json
from typing import Annotated

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reporter
from helpers import (
    CREDIT,
    DIGITS,
    FIXTURES,
    LOANS,
    SCREENING,
    TUMOURS,
    evaluate,
    evaluate_to_dict,
    raises_input_error,
    require_pango,
)
from reporter.inference import methods
from reporter.schema.base import Verify
from reporter.schema.record import Record
from reporter.schema.serialization import compute_checksum
from reporter.verification.comparator import Comparator, ValuePair
from reporter.verification.revisions import Revisions


@pytest.mark.parametrize("name", ["r.json", "r.html", "r.pdf"])
def test_new_report_verifies_and_loads_unless_truncated(name, full_credit, tmp_path, run_command):
    if name == "r.pdf":
        require_pango()
    full_credit.save(path := tmp_path / name)
    without_data, with_data = (
        run_command("verify", path),
        run_command("verify", path, "--data", CREDIT),
    )
    assert (without_data.status, with_data.status) == (0, 0)
    assert "not checked: the input and the metrics and curves from scores" in without_data.out
    assert "follows from the input" in with_data.out
    assert reporter.load(path).to_json() == full_credit.to_json()
    path.write_bytes(path.read_bytes()[:-200])
    with raises_input_error("truncated"):
        reporter.verify(path)


@pytest.mark.parametrize("name", ["report.json", "report.html", "report.pdf"])
def test_schema_1_report_verifies_and_loads(name):
    path = FIXTURES / "schema-1" / name
    assert reporter.verify(path, data=CREDIT)
    assert "199 of 300" in reporter.load(path).to_html()


@pytest.mark.parametrize(
    ("name", "data"),
    [("report.json", SCREENING), ("tumours.html", TUMOURS), ("tumours.pdf", TUMOURS)],
)
def test_schema_2_report_verifies_and_loads(name, data):
    path = FIXTURES / "schema-2" / name
    assert reporter.verify(path, data)
    assert "Sensitivity" in reporter.load(path).to_html()


@pytest.mark.parametrize(
    ("name", "data", "expected_text"),
    [
        ("grades.pdf", LOANS, "0.02 to under 0.1"),
        ("threshold.docx", LOANS, "max f1"),
        ("quarter.json", LOANS.with_name("loans-2025Q4.csv"), "2025-11"),
        ("tags.html", FIXTURES / "schema-3/tags.csv", "Hamming loss"),
        ("folds.json", FIXTURES / "schema-3/folds.csv", "Folds and resamples"),
    ],
)
def test_schema_3_report_verifies_and_loads(name, data, expected_text):
    path = FIXTURES / "schema-3" / name
    assert reporter.verify(path, data)
    assert expected_text in reporter.load(path).to_html()


def test_stored_verdict_is_preserved_when_current_methods_differ():
    """The input has clusters and missing predictions, both of which release 1.0.0 ignored."""
    path, data = FIXTURES / "schema-1/gaps.json", FIXTURES / "schema-1/gaps.csv"
    assert reporter.verify(path, data)
    assert reporter.load(path).passed
    assert not evaluate(data, require="accuracy>=0.8").passed


@pytest.mark.parametrize("update_checksum", [False, True])
@pytest.mark.parametrize(
    ("section", "index", "field"),
    [
        ("metrics", 0, "estimate"),
        ("metrics", 2, "lower"),
        ("metrics", 20, "lower"),
        ("counts", 0, "n"),
        ("counts", 6, "n"),
        ("comparison", 0, "p_value"),
        ("requirements", 2, "met"),
    ],
)
def test_edited_value_is_detected_from_counts(
    section, index, field, update_checksum, full_credit, write_temporary_file, run_command
):
    payload = json.loads(full_credit.to_json())
    payload[section][index][field] += 1 if update_checksum else 0.01
    if update_checksum:
        payload["checksum"] = compute_checksum(payload)
    result = run_command("verify", write_temporary_file(json.dumps(payload), "r.json"))
    assert result.status == 1
    assert ("ok      the JSON" in result.out) == update_checksum


def test_edited_score_metric_is_detected_by_checksum_interval_or_data(
    full_credit, write_temporary_file
):
    payload = json.loads(full_credit.to_json().replace("0.77855", "0.87855"))
    path = write_temporary_file(json.dumps(payload), "r.json")
    assert not reporter.verify(path)
    with raises_input_error("does not match its checksum"):
        reporter.load(path)
    write_temporary_file(json.dumps(payload | {"checksum": compute_checksum(payload)}), "r.json")
    assert "roc_auc lies outside its interval" in str(reporter.verify(path))
    payload = json.loads(full_credit.to_json())
    find_metric_row(payload, metric="ks")["estimate"] += 0.001
    write_temporary_file(json.dumps(payload | {"checksum": compute_checksum(payload)}), "r.json")
    assert reporter.verify(path)
    assert "ks) estimate is" in str(reporter.verify(path, CREDIT))


def test_reformatted_report_verifies(full_credit, write_temporary_file):
    text = json.dumps(json.loads(full_credit.to_json()), indent=4, sort_keys=True)
    assert reporter.verify(write_temporary_file(text.replace(" 0.0,", " 0,"), "r.json"))
    assert reporter.verify(
        write_temporary_file(full_credit.to_html().replace("\n", "\r\n"), "r.html")
    )


def test_edited_html_fails_verification(full_credit, write_temporary_file):
    assert not reporter.verify(
        write_temporary_file(full_credit.to_html().replace(">0.741<", ">0.941<"), "r.html")
    )


@pytest.mark.parametrize("update_checksum", [False, True])
def test_malformed_counts_fail_verification(update_checksum, full_credit, write_temporary_file):
    payload = json.loads(full_credit.to_json()) | {"counts": 5}
    if update_checksum:
        payload["checksum"] = compute_checksum(payload)
    assert not reporter.verify(write_temporary_file(json.dumps(payload), "r.json"))


def test_modified_input_fails_digest_check(full_credit, write_temporary_file, run_command):
    modified_input = write_temporary_file(CREDIT.read_text().replace("1169", "1170"))
    result = run_command(
        "verify", write_temporary_file(full_credit.to_json(), "r.json"), "--data", modified_input
    )
    assert result.status == 1
    assert "FAILED  the input has the recorded SHA-256" in result.out


def test_reports_from_tables_frames_and_matrices_verify(write_temporary_file):
    table = write_temporary_file(",no,yes\nno,5,1\nyes,2,7\n")
    frame = pd.read_csv(DIGITS)
    for report, data in [
        (evaluate(reporter.from_table(table, rows="reference")), table),
        (evaluate(frame, score="score_{class}"), DIGITS),
        (evaluate(frame), frame),
        (evaluate(reporter.confusion_matrix(CREDIT, weights="amount", positive="repaid")), CREDIT),
    ]:
        assert reporter.verify(write_temporary_file(report.to_json(), "r.json"), data)


@pytest.mark.parametrize("content", ["", "{}", "[1]", "<html>", "# Notes\n", b"\xff\xfe"])
def test_unrecognized_file_is_an_input_error(content, write_temporary_file, run_command):
    result = run_command("verify", write_temporary_file(content, "notes.md"))
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "neither a report (PDF, Word, HTML or JSON) nor a block of caret output" in result.err


def test_caret_block_rejects_data_argument():
    with raises_input_error("omit `data=`"):
        reporter.verify(FIXTURES / "sample-block.txt", CREDIT)


@pytest.mark.parametrize("content", ['{"schema": 1}', "%PDF-1.7\n%%EOF"])
def test_third_party_json_or_pdf_is_an_input_error(content, write_temporary_file, run_command):
    result = run_command("verify", write_temporary_file(content))
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "not a PDF, Word, HTML or JSON report created by reporter" in result.err


def test_newer_schema_raises_with_upgrade_advice(write_temporary_file):
    with raises_input_error("upgrade"):
        reporter.verify(write_temporary_file('{"schema": 4, "checksum": ""}'))


@pytest.fixture
def write_edited_report(write_temporary_file):
    """A function that writes an edited report with a recomputed checksum."""

    def write_report(payload):
        return write_temporary_file(
            json.dumps(payload | {"checksum": compute_checksum(payload)}), "forged.json"
        )

    return write_report


@pytest.fixture
def stored_report(full_credit):
    return json.loads(full_credit.to_json())


def find_metric_row(payload, **fields):
    return next(row for row in payload["metrics"] if fields.items() <= row.items())


def test_revised_method_is_listed_and_other_results_are_verified(
    stored_report, write_edited_report, monkeypatch
):
    name, release = "influence-beta", stored_report["version"]
    revision = methods.CURRENT_METHODS[name].revision
    monkeypatch.setitem(methods.CURRENT_METHODS, name, methods.Method(revision + 1))
    retired = methods.RetiredMethod(name, revision, (release,))
    monkeypatch.setattr(methods, "RETIRED_METHODS", (*methods.RETIRED_METHODS, retired))
    find_metric_row(stored_report, metric="kappa")["lower"] = (
        0.3  # simulates the retired method's bound
    )

    verification = reporter.verify(write_edited_report(stored_report), CREDIT)
    assert verification
    assert f"the retired method {name}, made by reporter {release}" in str(verification)
    assert reporter.load(write_edited_report(stored_report))["kappa"].lower == 0.3
    find_metric_row(stored_report, metric="accuracy")["lower"] += 0.001
    assert not reporter.verify(write_edited_report(stored_report))


def test_schema_1_verification_lists_retired_methods_and_recomputed_values():
    text = str(reporter.verify(FIXTURES / "schema-1/report.json", CREDIT))
    assert "retired method delong, made by reporter 1.0.0; roc_auc had 0.7478 to 0.8093" in text


def test_unknown_revision_fails_verification(stored_report, write_edited_report):
    stored_report["revisions"]["influence-beta"] = 99
    assert "FAILED  each method's revision" in str(
        reporter.verify(write_edited_report(stored_report))
    )


def test_current_report_cannot_declare_retired_method(stored_report, write_edited_report):
    find_metric_row(stored_report, metric="kappa").update(method="delta-beta", lower=0.41)
    stored_report["revisions"]["delta-beta"] = 1
    assert not reporter.verify(write_edited_report(stored_report))


def test_deleted_finding_is_detected_from_data(full_loans, write_edited_report):
    payload = json.loads(full_loans.to_json())
    assert reporter.verify(write_edited_report(payload), LOANS)
    assert not reporter.verify(
        write_edited_report(payload | {"findings": payload["findings"][1:]}), LOANS
    )


class ExtendedRecord(Record, frozen=True):
    new_statistic: float | None = None
    new_remark: Annotated[str | None, Verify.NEVER] = None


@pytest.mark.parametrize(
    ("stored_fields", "expected"),
    [
        ({"new_statistic": 0.5}, None),
        ({"new_statistic": 0.6}, "new_statistic is 0.6 but should be 0.5"),
        ({"new_statistic": 0.6, "version": "2.1.0"}, "new_statistic is 0.6 but should be 0.5"),
        ({}, "new_statistic differs"),
        ({"version": "2.1.0"}, None),  # that release did not have the field
        ({"new_statistic": 0.5, "new_remark": "edited"}, None),
    ],
)
def test_new_field_is_verified_unless_declared_exempt(stored_fields, expected, stored_report):
    record = msgspec.convert(stored_report | stored_fields, ExtendedRecord)
    recomputed = msgspec.convert(stored_report | {"new_statistic": 0.5}, ExtendedRecord)
    comparator = Comparator.from_revisions(Revisions(record))
    assert comparator.describe_differences([ValuePair("", record, recomputed)]) == expected


def test_field_without_dedicated_check_is_recomputed_from_data(stored_report, write_edited_report):
    verification = reporter.verify(
        write_edited_report(stored_report | {"comparison_confidence": 0.99}), CREDIT
    )
    assert "comparison_confidence is 0.99 but should be 0.95" in str(verification)


def test_ties_between_groups_are_recomputed_in_the_stored_order(write_temporary_file):
    frame = pd.DataFrame({"actual": [0, 1] * 6, "predicted": [0, 1] * 6, "g": list("aabbcc") * 2})
    reordered = frame.assign(g=pd.Categorical(frame.g, ["c", "b", "a"], ordered=True))
    report = evaluate(reordered, by="g", require="accuracy>=0.5 by g")
    assert [group.group for group in report.record.groups] == ["c", "b", "a"]
    assert reporter.verify(write_temporary_file(report.to_json(), "r.json"), frame)
    assert evaluate(frame, by="g").record.groups[0].group == "a"


def test_deleted_group_fails_verification(stored_report, write_edited_report):
    for section in ("counts", "metrics", "further_metrics", "groups"):
        stored_report[section] = [row for row in stored_report[section] if row["group"] != "Rent"]
    assert not reporter.verify(write_edited_report(stored_report))


@pytest.mark.parametrize(
    "edit", [{"read": 2000}, {"read": 2000, "used": 2000}, {"read": 1001, "dropped": 1}]
)
def test_edited_row_counts_fail_verification(edit, stored_report, write_edited_report):
    stored_report["rows"] |= edit
    assert "FAILED  the numbers of rows" in str(reporter.verify(write_edited_report(stored_report)))


def test_edited_skipped_line_count_fails_verification(write_temporary_file, write_edited_report):
    payload = evaluate_to_dict(write_temporary_file("actual,predicted\n1,1\n0,0\n" * 5))
    assert reporter.verify(write_edited_report(payload))
    payload["input"]["skipped_lines"][0]["line_count"] += 1
    assert "FAILED  the numbers of rows" in str(reporter.verify(write_edited_report(payload)))


def test_earlier_report_that_counts_a_footnote_as_excluded_verifies(
    write_temporary_file, write_edited_report
):
    path = write_temporary_file("actual,predicted\n" + "1,1\n0,0\n" * 5 + "Source: CRM\n")
    payload = evaluate_to_dict(path)
    del payload["input"]["skipped_lines"]
    summary = "1 of 11 rows left out: 1 with no actual class."
    finding = {"code": "rows-left-out", "message": summary, "severity": "note", "seen": summary}
    payload["findings"].append(finding)
    assert not reporter.verify(write_edited_report(payload), path)
    assert reporter.verify(write_edited_report(payload | {"version": "2.1.0"}), path)


def test_any_missing_field_is_a_failed_check(stored_report, write_edited_report):
    for field in stored_report.keys() - {"schema", "checksum"}:
        incomplete_report = {key: value for key, value in stored_report.items() if key != field}
        assert f"missing required field `{field}`" in str(
            reporter.verify(write_edited_report(incomplete_report))
        )


def test_clustered_interval_is_verified_against_data(write_edited_report):
    report = evaluate(SCREENING, positive="disease", weights="weight", baseline="reader")
    payload = json.loads(report.to_json())
    assert reporter.verify(write_edited_report(payload), SCREENING)
    find_metric_row(payload, metric="sensitivity")["lower"] += 0.01
    assert "the intervals of weighted or clustered rows" in str(
        reporter.verify(write_edited_report(payload))
    )
    assert not reporter.verify(write_edited_report(payload), SCREENING)


def test_joined_report_requires_both_input_files(write_temporary_file):
    predictions = write_temporary_file("id,pred\n1,1\n2,0\n3,1\n", "predictions.csv")
    truth = write_temporary_file("id,truth\n3,0\n2,0\n1,1\n", "truth.csv")
    path = write_temporary_file(evaluate(predictions, truth=truth, id="id").to_json(), "r.json")
    assert reporter.verify(path, predictions, truth=truth)
    with raises_input_error("truth="):
        reporter.verify(path, predictions)
    truth.write_text("id,truth\n3,1\n2,0\n1,1\n")
    assert not reporter.verify(path, predictions, truth=truth)


@given(st.integers(0, 10**6))
def test_randomly_generated_report_verifies(tmp_path_factory, seed):
    """The inputs are small and degenerate, with missing values, zero weights and empty groups."""
    rng = np.random.default_rng(seed)
    row_count, class_count = rng.choice([8, 40]), rng.choice([2, 3])

    def sample_labels(missing_rate):
        return np.where(
            rng.random(row_count) < missing_rate, np.nan, rng.integers(0, class_count, row_count)
        )

    optional_arguments = {
        "baseline": sample_labels(rng.choice([0, 0.7])),
        "by": {"g": rng.integers(0, 4, row_count)},
        "sample": np.resize(["test", "train", "late"], row_count),
        "weights": rng.choice([0, 1e-3, 1, 50], row_count),
        "cluster": rng.integers(0, 6, row_count),
        "unanswered": rng.choice(["wrong", "drop"]).item(),
    }
    options = {name: value for name, value in optional_arguments.items() if rng.random() < 0.6}
    reference, prediction = sample_labels(0.1), sample_labels(rng.choice([0, 0.7]))
    reference[0] = prediction[0] = optional_arguments["weights"][0] = 1  # ensures one evaluable row
    optional_arguments["baseline"][0] = 1  # a baseline without any prediction is an input error
    report = evaluate(
        reference=reference, prediction=prediction, levels=range(class_count), **options
    )
    report.save(path := tmp_path_factory.mktemp("fresh") / "r.json")
    assert reporter.verify(path)


def test_rule_on_metric_undefined_in_stored_baseline_verifies(write_temporary_file):
    reference = [0, 1] * 10
    baseline_report = evaluate(reference=reference, prediction=[0] * 20)  # it has no MCC
    options = {
        "against": baseline_report,
        "require": "mcc.difference>=0",
        "cluster": np.arange(20) // 2,
    }
    report = evaluate(reference=reference, prediction=reference, **options)
    assert not report.passed
    assert reporter.verify(write_temporary_file(report.to_json(), "r.json"))
