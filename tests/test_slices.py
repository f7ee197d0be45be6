"""The search for weak slices, and the finding `weak-slice`."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit

import reporter
from helpers import INJECTION_STRINGS, evaluate, raises_input_error
from reporter.cli import main

ROW_COUNT = 6_000
FEATURES = ["age", "usage", "region", "device"]


def generate_features(seed=0, row_count=ROW_COUNT):
    rng = np.random.default_rng([seed, 1])
    return pd.DataFrame({
        "age": rng.integers(18, 90, row_count),
        "usage": rng.random(row_count),
        "region": rng.choice(["north", "south", "east", "west"], row_count),
        "device": rng.choice(["phone", "tablet", "laptop", "desktop"], row_count),
    })  # fmt: skip


def add_predictions(data, error_rates, seed=0):
    """Add classes, and a score whose confidence says nothing about the errors."""
    rng = np.random.default_rng([seed, 2])
    actual = rng.integers(0, 2, len(data))
    predicted = actual ^ (rng.random(len(data)) < error_rates)
    score = (predicted + rng.random(len(data))) / 2
    return data.assign(actual=actual, predicted=predicted, p=score)


def get_planted_mask(data):
    return (data.region == "north") & (data.device == "tablet")


def generate_planted_data(seed=0, row_count=ROW_COUNT):
    data = generate_features(seed, row_count)
    return add_predictions(data, np.where(get_planted_mask(data), 0.4, 0.1), seed)


def generate_calibrated_data():
    data = generate_features()
    risk = expit((data.age - 60) / 8)
    actual = np.random.default_rng(3).binomial(1, risk)
    return data.assign(actual=actual, p=risk, predicted=(risk >= 0.5).astype(int))


def get_finding(report):
    return next((finding for finding in report.findings if finding.code == "weak-slice"), None)


def list_conditions(data, features=FEATURES, **options):
    return evaluate(data, slice_features=features, **options).slices.condition.tolist()


@pytest.mark.parametrize("options", [{}, {"score": "p"}, {"interval_method": "standard"}])
def test_planted_slice_is_the_only_one_and_is_serious(options):
    data = generate_planted_data()
    report = evaluate(data, slice_features=FEATURES, **options)
    (row,) = report.slices.itertuples()
    assert row.condition == "device = tablet and region = north"
    assert report.slices["count"][0] == get_planted_mask(data).sum()
    assert row.lower < 0.4 < row.upper
    assert row.rest == pytest.approx(0.1, abs=0.02)
    assert get_finding(report).severity == "serious"
    assert row.condition in get_finding(report).message


def test_interval_is_the_exact_interval_of_the_confirmation_rows():
    (row,) = evaluate(generate_planted_data(), slice_features=FEATURES).slices.itertuples()
    error_count = round(row.estimate * row.confirmation_count)
    expected = stats.binomtest(error_count, row.confirmation_count).proportion_ci()
    assert (row.lower, row.upper) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("age >= 60 and usage < 0.2", "age ≥ 60 and usage < 0.2"),
        ("0.3 <= usage < 0.5", "0.3 ≤ usage < 0.5"),
        ("region == 'east'", "region = east"),
    ],
)
def test_condition_has_the_planted_edges(query, expected):
    data = generate_features(row_count=40_000)
    assert list_conditions(add_predictions(data, np.where(data.eval(query), 0.5, 0.05))) == [
        expected
    ]


@pytest.mark.parametrize("row_count", [20_000, 200_000])
def test_overlapping_slices_are_listed_once_and_weakest_first(row_count):
    data = generate_features(row_count=row_count)
    error_rates = np.select([get_planted_mask(data), data.age < 30], [0.6, 0.25], 0.05)
    conditions = list_conditions(add_predictions(data, error_rates))
    assert conditions == ["device = tablet and region = north", "age < 30"]


def test_proxy_columns_and_margins_of_a_slice_are_not_listed():
    data = generate_features(row_count=60_000)
    data["area"], data["load"] = data.region.str.upper(), data.usage * 7
    error_rates = np.where((data.region == "west") & (data.usage > 0.627), 0.5, 0.05)
    conditions = list_conditions(add_predictions(data, error_rates), [*FEATURES, "area", "load"])
    assert len(conditions) == 1


@pytest.mark.parametrize(("error_rate", "severity"), [(0.135, "note"), (0.175, "caution")])
def test_severity_follows_the_size_of_the_gap(error_rate, severity):
    data = generate_features(row_count=60_000)
    data = add_predictions(data, np.where(data.region == "east", error_rate, 0.1))
    assert get_finding(evaluate(data, slice_features=FEATURES)).severity == severity


@pytest.mark.parametrize("cluster_count", [None, 30, 300])
def test_no_slice_is_confirmed_if_errors_are_unrelated_to_the_features(cluster_count):
    for seed in range(8):
        data, error_rates, rng = generate_features(seed), 0.1, np.random.default_rng(seed)
        if cluster_count:
            clusters = rng.integers(0, cluster_count, ROW_COUNT)
            data = data.iloc[clusters].assign(patient_id=clusters)
            error_rates = rng.beta(0.5, 4, cluster_count)[clusters]
        report = evaluate(add_predictions(data, error_rates, seed), slice_features=FEATURES)
        assert report.slices.empty
        assert get_finding(report) is None


@pytest.mark.parametrize(
    ("options", "dropped", "severity"),
    [({"score": "p"}, [], "note"), ({"score": "p"}, ["predicted"], "note"), ({}, [], "caution")],
)
def test_calibrated_model_is_not_condemned_near_its_threshold(options, dropped, severity):
    data = generate_calibrated_data().drop(columns=dropped)
    report = evaluate(data, slice_features=FEATURES, **options)
    assert "age" in report.slices.condition[0]
    assert get_finding(report).severity == severity


def test_explained_slices_do_not_mask_a_defect():
    data = generate_calibrated_data()
    is_flipped = get_planted_mask(data) & (np.random.default_rng(4).random(ROW_COUNT) < 0.5)
    report = evaluate(
        data.assign(actual=data.actual ^ is_flipped), score="p", slice_features=FEATURES
    )
    assert report.slices.condition[0] == "device = tablet and region = north"
    assert report.slices.is_explained.tolist() == [False, True]
    assert get_finding(report).severity == "serious"


def test_scores_alone_use_the_brier_score():
    data = generate_planted_data().drop(columns="predicted")
    (row,) = evaluate(data, score="p", slice_features=FEATURES).slices.itertuples()
    assert (row.condition, row.metric) == ("device = tablet and region = north", "brier")
    assert row.lower < ((data.p - data.actual) ** 2)[get_planted_mask(data)].mean() < row.upper
    with raises_input_error("requires predictions or probabilities"):
        evaluate(data.assign(p=data.p * 900), score="p", slice_features=FEATURES)


def test_multiclass_scores_are_supported():
    data, rng = generate_features(), np.random.default_rng(5)
    scores = rng.dirichlet([1, 1, 1], ROW_COUNT)
    is_error = rng.random(ROW_COUNT) < np.where(get_planted_mask(data), 0.5, 0.1)
    data["actual"] = (scores.argmax(axis=1) + is_error) % 3
    assert list_conditions(data, score=scores) == ["device = tablet and region = north"]


@pytest.mark.parametrize(
    "options",
    [{}, {"score": "p"}, {"cluster": "household"}, {"weights": "w", "strata": "region"}],
    ids=str,
)
@pytest.mark.parametrize("features", [FEATURES, ["region", "device"]], ids=len)
def test_slices_depend_on_neither_the_row_order_nor_the_engine(options, features, tmp_path):
    data, rng = generate_planted_data(), np.random.default_rng(6)
    data["household"] = [f"h{index}" for index in rng.integers(0, 900, ROW_COUNT)]
    data["w"] = rng.choice([0.5, 1.0, 3.0], ROW_COUNT)
    expected = evaluate(data, slice_features=features, **options).slices
    assert len(expected) == 1
    shuffled = data.sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "data.csv", index=False)
    frame = pl.from_pandas(shuffled)
    for source in (shuffled, tmp_path / "data.csv", frame.lazy(), duckdb.from_df(shuffled)):
        actual = evaluate(source, slice_features=features[::-1], **options).slices
        pd.testing.assert_frame_equal(actual, expected, rtol=1e-6)


def test_counts_give_the_slices_of_the_expanded_rows():
    data = generate_planted_data()[["region", "device", "actual", "predicted"]]
    expected = evaluate(data, slice_features=["region", "device"]).slices
    counted = data.value_counts().reset_index(name="n")
    actual = evaluate(counted, counts="n", slice_features=["region", "device"]).slices
    pd.testing.assert_frame_equal(actual, expected)


def test_weights_decide_the_error_rate():
    data = add_predictions(generate_features(), 0.1)
    data["w"] = np.where((data.region == "east") & (data.actual != data.predicted), 6, 1)
    assert list_conditions(data) == []
    (row,) = evaluate(data, weights="w", slice_features=FEATURES).slices.itertuples()
    assert row.condition == "region = east"
    assert row.lower < 0.6 / (0.6 + 0.9) < row.upper


@pytest.mark.parametrize("column", ["usage", "region"])
def test_missing_value_is_a_condition(column):
    data = generate_features()
    data.loc[:499, column] = None
    data = add_predictions(data, np.where(data.index < 500, 0.5, 0.1))
    assert list_conditions(data) == [f"{column} is missing"]


@pytest.mark.parametrize(("name", "format_code"), [("store", int), ("x", "{:04}".format)])
def test_one_of_many_categories_is_found(name, format_code):
    data = generate_features(row_count=30_000)
    codes = np.random.default_rng(7).integers(0, 300, len(data))
    data[name] = list(map(format_code, codes))
    data = add_predictions(data, np.where(codes == 123, 0.7, 0.1))
    assert list_conditions(data, [*FEATURES, name]) == [f"{name} = {format_code(123)}"]


@pytest.mark.parametrize("dtype", ["datetime64[ns]", str])
def test_dates_are_ordered(dtype):
    data = generate_features()
    days = pd.Timestamp("2026-03-01") + pd.to_timedelta(data.index % 10, "D")
    data = add_predictions(data.assign(day=days.astype(dtype)), np.where(days.day > 7, 0.4, 0.1))
    assert list_conditions(data, ["day"]) == ["day ≥ 2026-03-08"]


def test_intervals_and_booleans_are_categories():
    data = generate_features()
    data = data.assign(band=pd.cut(data.age, [17, 50, 90]), is_new=data.usage < 0.3)
    data = add_predictions(data, np.where((data.age > 50) & data.is_new, 0.4, 0.1))
    assert list_conditions(data, ["band", "is_new"]) == ["band = (50, 90] and is_new = true"]


def test_repeats_without_an_id_are_rejected():
    data = generate_planted_data(row_count=200).assign(fold=np.arange(200) % 5)
    repeated = pd.concat([data.assign(repeat=1), data.assign(repeat=2)])
    with raises_input_error("set `cluster=`"):
        evaluate(repeated, folds=["repeat", "fold"], slice_features=FEATURES)


def test_no_condition_exposes_a_row_or_a_cluster():
    data = generate_features()
    data["email"] = [f"user{index}@example.org" for index in data.index]
    data["patient"] = [f"P{index // 100:03}" for index in data.index]
    data["surname"] = np.where(data.index < 29, "Rare", "Common")
    data = add_predictions(data, np.where((data.index < 29) | (data.patient == "P007"), 1, 0.02))
    report = evaluate(data, cluster="patient", slice_features=["email", "patient", "surname"])
    assert not any(text in report.to_json() for text in ("example.org", "P007", "Rare"))
    assert "No condition could use ‘email’" in report.to_markdown()


def test_only_the_evaluated_sample_is_searched():
    data = generate_planted_data().assign(split="train")
    data = pd.concat([data, add_predictions(generate_features(1), 0.1).assign(split="test")])
    assert list_conditions(data, sample="split") == []
    assert len(list_conditions(data, sample="split", judge="train")) == 1


def test_features_come_from_either_table_or_from_arrays():
    data = generate_planted_data().rename_axis("id").reset_index()
    truth = data[["id", "actual", "region"]][::-1]
    expected = ["device = tablet and region = north"]
    predictions = data.drop(columns=["actual", "region"])
    assert list_conditions(predictions, truth=truth, id="id") == expected
    arrays = {"reference": data.actual, "prediction": data.predicted}
    assert list_conditions(None, data[FEATURES], **arrays) == expected


def test_search_changes_no_other_result():
    data = generate_planted_data().assign(patient_id=np.arange(ROW_COUNT) // 3)
    with_search = evaluate(data, slice_features=[*FEATURES, "patient_id", "p"], score="p")
    pd.testing.assert_frame_equal(with_search.metrics, evaluate(data, score="p").metrics)


@pytest.mark.parametrize("row_count", [2, 3, 40])
@pytest.mark.parametrize("error_rate", [0, 0.5, 1])
def test_tiny_and_degenerate_inputs_have_no_slices(row_count, error_rate):
    data = add_predictions(generate_features(row_count=row_count), error_rate).assign(empty=np.nan)
    report = evaluate(data, levels=[0, 1], score="p", slice_features=[*FEATURES, "empty"])
    assert report.slices.empty
    assert {"condition", "count"} <= set(report.slices.columns)


def test_command_stores_slices_that_verify(tmp_path, capsys):
    data_path, report_path = str(tmp_path / "data.csv"), tmp_path / "report.json"
    generate_planted_data().to_csv(data_path, index=False)
    options = [f"--slice-features={name}" for name in FEATURES]
    assert main(["report", data_path, *options, "-o", str(report_path)]) == 0
    assert main(["verify", str(report_path), "--data", data_path]) == 0
    assert len(reporter.load(report_path).slices) == 1
    assert json.loads(report_path.read_text("utf-8"))["slice_search"]["metric"] == "error_rate"
    assert main(["report", data_path, *options, "--require", "serious_findings<=0"]) == 1
    assert "device = tablet and region = north" in capsys.readouterr().out


def test_category_names_stay_text():
    data = generate_planted_data().replace({"north": INJECTION_STRINGS[0]})
    html = evaluate(data, slice_features=FEATURES).to_html()
    assert "region = &lt;/script&gt;&lt;img" in html
    assert "<img src=x" not in html


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (["age", "actual"], "the actual class"),
        (["agee"], "no column ‘agee’"),
        ([f"x{index}" for index in range(51)], "exceeds the limit of 50"),
        ({"x": [1, 2]}, "same length"),
    ],
)
def test_invalid_features_are_rejected(features, message):
    with raises_input_error(message):
        evaluate(generate_planted_data(), slice_features=features)


def test_confusion_matrix_is_rejected():
    with raises_input_error("slice_features"):
        evaluate(reporter.from_table([[6, 4], [2, 8]], rows="reference"), slice_features=["age"])
