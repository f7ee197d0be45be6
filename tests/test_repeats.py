"""The repeats of a cross-validation must not narrow an interval."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import reporter
from helpers import FIXTURES, evaluate

ROWS = pd.read_csv(FIXTURES / "survey.csv")[["actual", "predicted", "score", "old", "site", "sex"]]
REPEATED = pd.concat(
    [ROWS.assign(repeat=repeat, fold=(ROWS.index + repeat) % 5) for repeat in range(4)],
    ignore_index=True,
)


def get_interval_width(result):
    return result.upper - result.lower


@pytest.mark.parametrize("design", [{}, {"strata": "site"}])
@pytest.mark.parametrize("metric", ["accuracy", "sensitivity", "f1", "kappa", "roc_auc", "brier"])
def test_standard_intervals_equal_those_of_one_repeat(metric, design):
    options = {"score": "score", "by": "sex", "interval_method": "standard", **design}
    repeated = evaluate(REPEATED, **options)
    single = evaluate(ROWS, weights=np.ones(len(ROWS)), **options)
    for where in [None, {"sex": "f"}]:
        actual, expected = repeated.get(metric, where=where), single.get(metric, where=where)
        assert (actual.lower, actual.upper) == pytest.approx((expected.lower, expected.upper))


def test_default_intervals_and_tests_are_as_wide_as_those_of_one_repeat():
    repeated, single = (evaluate(rows, score="score", baseline="old") for rows in (REPEATED, ROWS))
    for metric in ["accuracy", "sensitivity", "f1", "kappa", "roc_auc", "brier"]:
        assert get_interval_width(repeated[metric]) == pytest.approx(
            get_interval_width(single[metric]), rel=0.03
        )
    assert get_interval_width(repeated.record.comparison[0]) == pytest.approx(
        get_interval_width(single.record.comparison[0]), rel=0.03
    )


@pytest.mark.parametrize(
    "rows",
    [
        REPEATED.rename(columns={"repeat": "Rep", "fold": "cv_fold"}),
        REPEATED.rename(columns={"repeat": "repeat_id", "fold": "split"}),
        REPEATED.rename(columns={"repeat": "random_seed"}),
        REPEATED.assign(fold=REPEATED.fold + 5 * REPEATED["repeat"]),
        ROWS.loc[list(ROWS.index) * 4].assign(
            Resample=[
                f"Fold{fold}.Rep{repeat}" for fold, repeat in REPEATED[["fold", "repeat"]].values
            ]
        ),
        pl.from_pandas(REPEATED).lazy(),
    ],
)
def test_repeats_are_detected_with_a_warning(rows):
    with pytest.warns(reporter.InputWarning, match="assumed to contain the same observations"):
        report = reporter.evaluate(rows)
    assert report.record.judged.repeats.count == 4
    assert get_interval_width(report["accuracy"]) > 0.1


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (REPEATED, {"cluster": False}),
        (REPEATED, {"where": {"repeat": 1}}),
        (REPEATED.assign(patient_id=list(ROWS.index) * 4), {}),
        (REPEATED.drop(columns="fold"), {}),
        (ROWS.assign(fold=ROWS.index % 5, seed=ROWS.index % 5), {}),
        (ROWS.assign(fold=ROWS.index % 5, run=ROWS.index % 3), {}),
        (ROWS.assign(fold=ROWS.index % 5, seed=[[1, 2]] * len(ROWS)), {}),
    ],
    ids=["independent", "one repeat", "id", "no folds", "seed of a fold", "batches", "lists"],
)
def test_other_rows_are_not_detected_as_repeats(rows, options):
    assert evaluate(rows, **options).record.judged.repeats is None


def test_group_of_one_repeat_counts_all_its_rows():
    result = evaluate(REPEATED, by="repeat").get("accuracy", where={"repeat": 2})
    assert result.lower == pytest.approx(evaluate(ROWS)["accuracy"].lower)


def test_report_verifies_with_and_without_data(tmp_path):
    REPEATED.to_csv(data := tmp_path / "folds.csv", index=False)
    evaluate(data, score="score").save(path := tmp_path / "report.json")
    assert reporter.verify(path).passed
    assert reporter.verify(path, data).passed
