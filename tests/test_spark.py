import pandas as pd
import pytest

import reporter
from engine_cases import OPTIONS_BY_CASE, build_frame, record_collected_sizes
from helpers import (
    CREDIT,
    CREDIT_OPTIONS,
    LOANS,
    LOANS_OPTIONS,
    ROOT,
    drop_provenance,
    evaluate,
    evaluate_to_dict,
    get_estimate,
    get_finding_codes,
    get_metric_row,
)
from label_counts import aggregate_source, count_label_pairs
from reporter import caret
from reporter.data import lazy_aggregation

pytestmark = [pytest.mark.spark, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module")
def credit():
    sql = pytest.importorskip("pyspark.sql", reason="needs the spark extra and Java")
    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
    }
    session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session.read.csv(str(CREDIT), header=True, inferSchema=True).repartition(3)
    session.stop()


@pytest.mark.parametrize(
    "options", [CREDIT_OPTIONS, {"positive": "default", "score": "score", "weights": "amount"}]
)
def test_same_json_as_from_pandas(credit, options):
    assert evaluate_to_dict(credit, **options) == evaluate_to_dict(pd.read_csv(CREDIT), **options)


def test_only_aggregated_counts_are_collected(credit, monkeypatch):
    sizes = record_collected_sizes(monkeypatch)
    report = evaluate_to_dict(
        credit.withColumnRenamed("actual", "a.b c"), reference="a.b c", positive="default"
    )
    assert drop_provenance(report) == drop_provenance(evaluate_to_dict(CREDIT, positive="default"))
    assert set(sizes) == {4}


def test_spark_bins_too_many_scores(credit, monkeypatch):
    monkeypatch.setattr(lazy_aggregation, "MAX_EXACT_SCORES", 100)
    report = evaluate_to_dict(credit, positive="default", score="score", threshold=0.35)
    assert "binned-scores" in get_finding_codes(report)
    assert (
        abs(get_estimate(report, "roc_auc") - 0.77855)
        <= get_metric_row(report, "roc_auc")["error_bound"]
        < 1e-3
    )


def add_derived_columns(credit):
    columns = ["amount % 300 AS customer", "date_add(DATE '2024-01-01', amount % 400) AS day"]
    return credit.selectExpr("*", *columns, "if(amount % 3 = 0, 'test', 'train') AS split")


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "amount", "time": "day", "sample": "split", "names": {"repaid": "good"}},
        {"cluster": False, "weights": "amount", "strata": "housing", "interval_method": "standard"},
        {"cluster": False, "counts": "customer", "where": {"housing": ["own", "Rent"]}},
    ],
)
def test_clusters_periods_and_filters(credit, options):
    frame = add_derived_columns(credit)
    options = {"positive": "default", "score": "score", **options}
    assert evaluate_to_dict(frame, **options) == evaluate_to_dict(frame.toPandas(), **options)


def test_truth_from_a_second_frame(credit):
    frame = credit.sparkSession.createDataFrame(pd.read_csv(CREDIT).reset_index())
    truth, predictions = frame.select("index", "actual"), frame.select("index", "predicted")
    report = evaluate_to_dict(predictions, truth=truth, id="index", positive="default")
    assert drop_provenance(report) == drop_provenance(evaluate_to_dict(CREDIT, positive="default"))


def test_a_vector_of_probabilities(credit):
    from pyspark.ml.functions import array_to_vector

    frame = credit.selectExpr(
        "int(actual = 'default') AS label",
        "double(predicted = 'default') AS prediction",
        "array(1 - score, score) AS scores",
    )
    report = evaluate_to_dict(
        frame.withColumn("probability", array_to_vector("scores")), score="probability"
    )
    assert get_estimate(report, "roc_auc") == pytest.approx(0.77855, abs=1e-5)


def test_nested_fields_and_zoned_timestamps(credit):
    frame = credit.selectExpr(
        "named_struct('gold', actual) AS doc",
        "array(predicted) AS predicted",
        "TIMESTAMP '2024-01-31 23:30:00Z' AS scored_at",
    )
    settings = credit.sparkSession.conf
    settings.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        assert count_label_pairs(frame, reference="doc.gold") == count_label_pairs(CREDIT)
        periods = aggregate_source(frame, reference="doc.gold", time="scored_at").period
    finally:
        settings.unset("spark.sql.session.timeZone")
    assert periods.names == ("2024-01-31",)


def test_report_with_several_models(credit):
    loans = pd.read_csv(LOANS)
    report = evaluate_to_dict(
        credit.sparkSession.createDataFrame(loans).repartition(3), **LOANS_OPTIONS
    )
    assert report == evaluate_to_dict(loans, **LOANS_OPTIONS)


@pytest.fixture(scope="module")
def spark_frame(credit, tmp_path_factory):
    path = tmp_path_factory.mktemp("spark") / "data.parquet"
    build_frame().to_parquet(path)
    return credit.sparkSession.read.parquet(str(path)).repartition(3).cache()


@pytest.mark.parametrize("case", OPTIONS_BY_CASE)
def test_options_match_pandas(spark_frame, case):
    options = OPTIONS_BY_CASE[case]
    assert evaluate_to_dict(spark_frame, **options) == evaluate_to_dict(build_frame(), **options)


def test_monitoring_without_outcomes_matches_pandas(spark_frame):
    frame = build_frame()
    options = {"score": "p", "against": [evaluate(frame[:300], score="p")]}
    report = evaluate_to_dict(spark_frame.select("p"), **options)
    assert report == evaluate_to_dict(frame[["p"]], **options)


def test_find_errors_matches_pandas(spark_frame):
    errors = reporter.find_errors(spark_frame, prediction="decision")
    expected = build_frame().query("actual != decision")
    assert sorted(errors["age"]) == sorted(expected["age"])


def test_train_summary_of_a_regression_matches_pandas(credit):
    path = ROOT / "examples/caret/tree.csv"
    frame = credit.sparkSession.read.csv(str(path), header=True, inferSchema=True).drop("_c0")
    assert str(caret.train_summary(frame)) == str(
        caret.train_summary(pd.read_csv(path, index_col=0))
    )
