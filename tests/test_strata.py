"""`strata=`: its input on every engine, and the default intervals of a stratified sample."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import reporter
from helpers import FIXTURES, evaluate, raises_input_error

SURVEY = FIXTURES / "survey.csv"
ROWS = pd.read_csv(SURVEY)
R_ANSWERS = [json.loads(line) for line in (FIXTURES / "survey.jsonl").read_text().splitlines()]
DESIGNS = [
    {"strata": "site"},
    {"strata": "actual", "weights": "weight"},
    {"strata": "site", "weights": "weight", "cluster": "ward"},
]


def list_intervals(report):
    """Return every bound and standard error, in an order that does not depend on the input."""
    rows = sorted(report.record.metrics, key=lambda row: (row.metric, row.group or ""))
    return [value for row in rows for value in (row.lower, row.upper, row.standard_error)]


def assert_same_intervals(actual, expected):
    assert list_intervals(actual) == pytest.approx(list_intervals(expected), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("interval_method", ["default", "standard"])
@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: "-".join(design.values()))
def test_every_input_gives_the_same_intervals(design, interval_method):
    shared = {"by": "sex", "interval_method": interval_method}
    options = {"score": "score", **shared, **design}
    expected = evaluate(ROWS, **options)
    frame = pl.read_csv(SURVEY)
    for data in [SURVEY, frame.lazy(), duckdb.from_arrow(frame.to_arrow())]:
        assert_same_intervals(evaluate(data, **options), expected)

    columns = {"reference": "actual", "prediction": "predicted", "score": "score", **design}
    arrays = {option: ROWS[name].to_numpy() for option, name in columns.items()}
    assert_same_intervals(evaluate(**arrays, **shared | {"by": {"sex": ROWS.sex}}), expected)

    keyed = ROWS.assign(key=range(len(ROWS)))
    predictions, truth = keyed[["key", "predicted", "score"]], keyed.drop(columns="predicted")
    assert_same_intervals(evaluate(predictions[::-1], truth=truth, id="key", **options), expected)

    keys = list({"actual", "predicted", "sex", *design.values()})
    counts = ROWS.value_counts(keys).reset_index()
    expected = evaluate(ROWS, **shared, **design)
    for data in [counts, duckdb.from_df(counts)]:
        assert_same_intervals(evaluate(data, counts="count", **shared, **design), expected)


@pytest.mark.parametrize("interval_method", ["default", "standard"])
def test_counted_rows_without_an_id_are_separate_clusters(interval_method):
    rows = ROWS.assign(ward=ROWS.ward.where(ROWS.ward % 3 > 0))
    counts = rows.value_counts(["actual", "predicted", "site", "ward"], dropna=False).reset_index()
    options = {"strata": "site", "cluster": "ward", "interval_method": interval_method}
    assert_same_intervals(evaluate(counts, counts="count", **options), evaluate(rows, **options))


@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: "-".join(design.values()))
def test_report_verifies_with_and_without_data(design, tmp_path):
    report = evaluate(SURVEY, score="score", by="sex", require="f1.lower>=0.5", **design)
    report.save(path := tmp_path / "report.json")
    assert reporter.verify(path).passed
    assert reporter.verify(path, SURVEY).passed


def test_missing_stratum_is_rejected_unless_the_row_has_no_reference():
    rows = ROWS.assign(site=ROWS.site.where(ROWS.index > 0))
    with raises_input_error("column ‘site’ contains a missing stratum"):
        evaluate(rows, strata="site")
    report = evaluate(rows.assign(actual=rows.actual.where(rows.index > 0)), strata="site")
    assert report.record.judged.strata.count == 4
    assert_same_intervals(report, evaluate(ROWS[1:], strata="site"))


def test_cluster_in_two_strata_is_rejected():
    with raises_input_error("a cluster of ‘ward’ has rows in the strata ‘0’ and ‘1’ of ‘actual’"):
        evaluate(ROWS, strata="actual", cluster="ward")


def test_strata_that_are_the_clusters_are_rejected():
    with raises_input_error("each stratum of ‘ward’ has only one cluster"):
        evaluate(ROWS, strata="ward", cluster="ward")


def test_stratum_with_one_cluster_is_reported():
    with pytest.warns(reporter.InputWarning, match="‘district’ has only one cluster in ‘z’"):
        report = reporter.evaluate(ROWS, strata="district", cluster="ward")
    assert report.record.judged.strata.single_cluster_count == 1


def test_strata_column_is_not_detected_as_clusters():
    report = evaluate(ROWS.rename(columns={"ward": "id"}), strata="id")
    assert (report.record.judged.units, report.record.judged.strata.count) == (None, 70)


def test_prevalence_determined_by_the_strata_has_no_standard_error():
    report = evaluate(ROWS, strata="actual", interval_method="standard")
    assert report["prevalence"].standard_error == 0
    assert np.isfinite([report["prevalence"].lower, report["prevalence"].upper]).all()
