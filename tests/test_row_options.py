"""Row selection, label options, clusters and periods, on each engine."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from helpers import CREDIT, drop_provenance, evaluate_to_dict, get_estimate, raises_input_error
from label_counts import aggregate_source, count_label_pairs, parse_label_pairs, to_multiline_text
from reporter.api.evaluate import REPORT_POLICY
from reporter.data import lazy_aggregation
from reporter.data.columns import ids as id_encoding

FRAME = pd.read_csv(CREDIT).head(200)


@pytest.fixture(params=["pandas", "CSV", "polars", "DuckDB"])
def to_source(request, tmp_path):
    def convert_frame(frame):
        if request.param == "CSV":
            frame.to_csv(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.csv", index=False)
            return path
        if request.param == "polars":
            return pl.from_pandas(frame).lazy()
        return frame if request.param == "pandas" else duckdb.from_arrow(pa.table(frame))

    return convert_frame


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"k": 5}, "a>a b>a"),
        ({"k": "5.0"}, "a>a b>a"),
        ({"k": [5, 7], "site": "North"}, "a>a b>b"),
        ({"site": "south"}, "b>a a>b"),
        ({"site": None, "k": 9}, "a>a b>b"),
        ({"rate": 0.3333333}, "a>a b>a"),
    ],
)
def test_where_selects_matching_rows(where, expected, to_source):
    frame = pd.DataFrame({"truth": [*"abbaab"], "pred": [*"aabbab"], "k": [5, 5, 7, 7, 9, 9]})
    frame["site"] = ["North", "South", "North", "South", None, None]
    frame["rate"] = [1 / 3, 1 / 3, 0.1, 0.1, 1, 1]
    assert count_label_pairs(to_source(frame), where=where) == parse_label_pairs(expected)
    assert aggregate_source(to_source(frame), where=where).unselected_row_count == 4


def test_unmatched_where_lists_available_values(to_source):
    with raises_input_error(
        "‘Owned’ matches no row; column ‘housing’ contains ‘ForFree’, ‘Own’ and ‘Rent’"
    ):
        count_label_pairs(to_source(FRAME), where={"housing": "Owned"})


def test_unselected_rows_are_not_validated(to_source):
    frame = pd.DataFrame({"truth": [0, 1, 7], "pred": [0, 1, 8], "w": [1, 1, -1], "k": [1, 1, 2]})
    assert count_label_pairs(to_source(frame), where={"k": 1}, weights="w") == parse_label_pairs(
        "0>0 1>1"
    )


def test_truth_is_joined_by_id(to_source):
    truth = pd.DataFrame({"id": [1, 2, 3, 4], "label": [*"abab"], "site": [*"nnss"]})
    predictions = pd.DataFrame({"id": ["3", " 1", "2.0", "9"], "pred": [*"baba"]})
    options = {"truth": to_source(truth), "id": "id"}
    assert count_label_pairs(to_source(predictions), **options) == parse_label_pairs(
        "a>b a>a b>b >a b>"
    )
    assert count_label_pairs(
        to_source(predictions), **options, where={"site": "n"}
    ) == parse_label_pairs("a>a b>b >a")


def test_joined_tables_equal_a_single_table(to_source):
    frame_with_ids = FRAME.assign(case=[f"c{i}" for i in range(len(FRAME))])
    truth = frame_with_ids[["case", "actual", "housing", "amount"]]
    predictions = frame_with_ids[["case", "predicted", "score", "age_band"]][::-1].reset_index(
        drop=True
    )
    options = {"positive": "default", "score": "score", "by": ["age_band", "housing"]}
    joined = evaluate_to_dict(to_source(predictions), truth=to_source(truth), id="case", **options)
    assert drop_provenance(joined) == drop_provenance(evaluate_to_dict(FRAME, **options))


@pytest.mark.parametrize(
    ("ids", "match"), [([1, 1], "id ‘1’ occurs in multiple rows"), (["001", "002"], "share no id")]
)
def test_duplicate_or_disjoint_ids_are_rejected(ids, match, to_source):
    truth = to_source(pd.DataFrame({"id": ids, "label": [0, 1]}))
    with raises_input_error(match):
        count_label_pairs(
            to_source(pd.DataFrame({"id": [1, 2], "pred": [0, 1]})), truth=truth, id="id"
        )


def test_label_column_is_inferred_in_two_column_tables():
    truth, predictions = {"id": [1, 2], "Survived": [0, 1]}, {"Survived": [0, 0], "id": [2, 1]}
    assert count_label_pairs(predictions, truth=truth, id="id") == parse_label_pairs("0>0 1>0")


def test_missing_prediction_without_a_sample_is_rejected():
    truth, predictions = {"id": [1, 2, 3], "label": [0, 1, 1]}, {"id": [1, 2], "pred": [0, 1]}
    with raises_input_error("1 row with no prediction.*no sample"):
        count_label_pairs(predictions | {"part": ["test"] * 2}, truth=truth, id="id", sample="part")


def test_missing_option_marks_labels_as_missing(to_source):
    frame = pd.DataFrame({"truth": [0, 1, -100, 1], "pred": ["0", "1", "1", "Indeterminate"]})
    actual = count_label_pairs(to_source(frame), missing=["indeterminate", -100])
    assert actual == parse_label_pairs("0>0 1>1 >1 1>")


def test_names_map_references_to_predicted_labels(to_source):
    frame = pd.DataFrame({"truth": [0, 1, 1], "pred": ["repaid", "default", "repaid"]})
    aggregated = aggregate_source(
        to_source(frame), names={0: "repaid", 1: "default"}, positive="default"
    )
    assert (aggregated.classes, aggregated.labels, aggregated.positive) == (
        ("repaid", "default"),
        ("0", "1"),
        1,
    )
    with raises_input_error("‘2’, which is not a class"):
        count_label_pairs(to_source(frame.assign(pred=1)), names={0: "repaid", 2: "default"})


@pytest.mark.parametrize("weights", [None, "w"])
def test_counts_equal_the_expanded_rows(weights, to_source):
    rows = FRAME[["actual", "predicted", "housing"]].assign(
        score=FRAME.score.round(1), w=1 + FRAME.amount % 2
    )
    count_frame = rows.value_counts().reset_index(name="n")
    options = {"positive": "default", "score": "score", "by": "housing", "weights": weights}
    report = evaluate_to_dict(to_source(count_frame), counts="n", **options)
    assert drop_provenance(report) == drop_provenance(evaluate_to_dict(rows, **options))


@pytest.mark.parametrize(
    ("count", "match"), [(1.5, "must be integers; got 1.5"), (-1, "negative"), (None, "missing")]
)
def test_invalid_counts_are_rejected(count, match, to_source):
    with raises_input_error(match):
        count_label_pairs(
            to_source(pd.DataFrame({"truth": [0, 1], "pred": [0, 1], "n": [2, count]})), counts="n"
        )


def test_score_of_negative_class_reverses_the_ranking(to_source):
    frame = FRAME[["actual"]].assign(points=(800 - 500 * FRAME.score).round())
    options = {"positive": "default", "score": "points", "score_of": "repaid", "threshold": 625}
    report, is_default = evaluate_to_dict(to_source(frame), **options), frame.actual == "default"
    assert get_estimate(report, "roc_auc") == pytest.approx(
        roc_auc_score(is_default, -frame.points)
    )
    assert get_estimate(report, "sensitivity") == pytest.approx(
        (frame.points[is_default] < 625).mean()
    )


def test_threshold_outside_baseline_score_range_is_rejected(to_source):
    frame = FRAME[["actual", "score"]].assign(points=(800 - 500 * FRAME.score).round())
    with raises_input_error("`threshold=` is 0.35, but `baseline_score=` ranges from"):
        evaluate_to_dict(
            to_source(frame),
            positive="default",
            score="score",
            threshold=0.35,
            baseline_score="points",
        )


def test_predictions_outside_the_levels_are_missing(to_source):
    free_text_predictions = [f"I think {i} is " for i in range(200)]
    free_text_predictions[0] += "long " * 200
    frame = pd.DataFrame(
        {"truth": ["yes", "no"] * 101, "pred": ["Yes", "No", *free_text_predictions]}
    )
    actual = count_label_pairs(to_source(frame), levels=["no", "yes"], unanswered="wrong")
    assert actual == parse_label_pairs("yes>yes no>no" + " yes> no>" * 100)
    with raises_input_error("`levels=` with `unanswered=`"):
        evaluate_to_dict(to_source(frame))


def test_command_accepts_row_options(run_command, write_temporary_file, tmp_path):
    truth = write_temporary_file(
        to_multiline_text("id,label / 1,0 / 2,1 / 3,1 / 4,-100 / 5,0"), "truth.csv"
    )
    data = write_temporary_file(
        to_multiline_text("id,pred,k,n / 1,0,5,2 / 2,1,5,3 / 3,0,6,4 / 4,1,5,1 / 5,1,7,9")
    )
    options = (
        "--id id --where k=5 --where k=6 --missing -100 --names 0=good --names 1=bad --counts n"
    )
    output = tmp_path / "r.json"
    assert run_command("report", data, "--truth", truth, *options.split(), "-o", output).status == 0
    counts = json.loads(output.read_text("utf-8"))["counts"]
    actual = {(x["reference"], x["prediction"]): x["n"] for x in counts if x["n"]}
    assert actual == {("good", "good"): 2, ("bad", "bad"): 3, ("bad", "good"): 4}
    assert run_command("verify", output, "--data", data, "--truth", truth).status == 0


@pytest.mark.parametrize(
    ("column", "names"),
    [
        (["Train", "train", "test"] * 10, ("test", "train")),
        ([f"tube {i}" for i in range(30)], None),
        (["x" * 600] * 30, None),
    ],
)
def test_split_column_is_detected(column, names, to_source):
    frame = pd.DataFrame({"truth": [0, 1] * 15, "pred": 1, "sample": column})
    split = aggregate_source(to_source(frame), policy=REPORT_POLICY).split
    assert (split and split.names) == names


class TestClusters:
    @staticmethod
    def build_frame(**ids):
        return pd.DataFrame({"truth": [0, 0, 1, 1, 1], "pred": [0, 1, 1, 1, 0], **ids})

    @staticmethod
    def get_cluster_sizes(aggregated):
        return sorted(np.bincount(aggregated.entries.cluster_codes, aggregated.entries.row_counts))

    @pytest.mark.parametrize(
        "name", ["id", "Patient ID", "subject", "customer_id", "rowIndex", ".row"]
    )
    def test_column_is_detected_by_conventional_name(self, name, to_source):
        aggregated = aggregate_source(
            to_source(self.build_frame(**{name: [7, 7, 8, 8, 9]})), cluster=None
        )
        assert (aggregated.cluster_column, self.get_cluster_sizes(aggregated)) == (name, [1, 2, 2])

    @pytest.mark.parametrize(
        "ids",
        [{"id": [*"abcde"]}, {"user": "me"}, {"site": [*"aabbb"]}, {"id": [1, 2, 3, None, None]}],
    )
    def test_column_without_repeated_ids_is_not_detected(self, ids, to_source):
        assert (
            aggregate_source(to_source(self.build_frame(**ids)), cluster=None).cluster_column
            is None
        )

    @pytest.mark.parametrize("ids", [[1, 2, 3, 4, 1], [-(2**62), 2, 3, 2**62, 2], [*"abcda"]])
    def test_repeated_id_after_probe_rows_is_detected(self, ids, to_source, monkeypatch):
        monkeypatch.setattr(lazy_aggregation, "PROBE_ROW_COUNT", 3)
        aggregated = aggregate_source(to_source(self.build_frame(id=ids)), cluster=None)
        assert self.get_cluster_sizes(aggregated) == [1, 1, 1, 2]

    @pytest.mark.parametrize("format_id", ["P{}".format, " {}.0".format, lambda k: k * 10**12])
    @pytest.mark.parametrize("has_missing_ids", [False, True])
    def test_hash_encoding_preserves_clusters(self, format_id, has_missing_ids, monkeypatch):
        monkeypatch.setattr(id_encoding, "_MIN_ROWS_FOR_HASHING", 100)
        patient = np.random.default_rng(0).integers(1, 300, 1000)
        ids = [None if has_missing_ids and k == 7 else format_id(k) for k in patient.tolist()]
        frame = pd.DataFrame({"truth": patient % 2, "pred": 1, "id": ids})
        cluster_codes = aggregate_source(frame, cluster=None).entries.cluster_codes
        has_id = frame.id.notna().to_numpy()
        assert np.array_equal(
            pd.factorize(cluster_codes[has_id])[0], pd.factorize(patient[has_id])[0]
        )
        assert cluster_codes.max() + 1 == frame.id.nunique() + frame.id.isna().sum()

    def test_struct_column_is_not_an_id(self):
        frame = self.build_frame(user=[{"age": 30}] * 5)
        for data in (frame, pl.from_pandas(frame).lazy()):
            assert aggregate_source(data, cluster=None).cluster_column is None

    def test_two_candidate_columns_require_cluster(self, to_source):
        data = to_source(self.build_frame(id=[*"abcde"], user=[1, 1, 2, 2, 2], case_id=[*"abbcc"]))
        with raises_input_error("‘user’ and ‘case_id’ each contain repeated values"):
            aggregate_source(data, cluster=None)
        assert self.get_cluster_sizes(aggregate_source(data, cluster="user")) == [2, 3]
        assert aggregate_source(data, cluster=False).entries is None

    def test_row_without_id_is_a_singleton_cluster(self, to_source):
        data = to_source(self.build_frame(eye=["a", "a", None, None, "b"], w=[1, 2, 3, 4, 5]))
        entries = aggregate_source(data, cluster="eye", weights="w").entries
        assert sorted(np.bincount(entries.cluster_codes, entries.weight_sums)) == [3, 3, 4, 5]
        assert entries.squared_weight_sums.sum() == 55

    def test_the_report_depends_on_neither_engine_nor_order(self, to_source):
        frame = FRAME.assign(customer=FRAME.amount % 70, w=FRAME.amount / 1024)
        options = {"positive": "default", "score": "score", "weights": "w", "by": "housing"}
        shuffled = to_source(frame.sample(frac=1, random_state=1, ignore_index=True))
        assert drop_provenance(evaluate_to_dict(shuffled, **options)) == drop_provenance(
            evaluate_to_dict(frame, **options)
        )


class TestPeriods:
    @staticmethod
    def get_period_names(times, to_source=lambda frame: frame):
        frame = pd.DataFrame({"truth": np.arange(len(times)) % 2, "pred": 1, "t": times})
        return aggregate_source(to_source(frame), time="t").period.names

    @pytest.mark.parametrize(
        ("days", "count", "first", "last"),
        [
            (36, 36, "2024-01-01", "2024-02-05"),
            (37, 6, "2024-W01", "2024-W06"),
            (366, 12, "2024-01", "2024-12"),
            (1461, 16, "2024-Q1", "2027-Q4"),
            (3653, 10, "2024", "2033"),
        ],
    )
    def test_dates_are_binned_by_their_range(self, days, count, first, last, to_source):
        names = self.get_period_names(
            pd.date_range("2024-01-01 23:30", periods=days)[::-1], to_source
        )
        assert (len(names), names[0], names[-1]) == (count, first, last)

    @pytest.mark.parametrize(
        "times",
        [
            ["2023-12", "2024-02", "2024-10"],
            ["Nov 2023", "Feb 2024", "Mar 2024"],
            ["Q4 2023", "Q1 2024", "Q2 2024"],
            ["week 2", "week 10", "week 11"],
            ["Jan", "Feb", "Apr"],
            ["2", "10", "11"],
        ],
    )
    def test_named_periods_are_in_order(self, times):
        assert self.get_period_names(times[::-1]) == tuple(times)

    def test_day_month_order_is_inferred_or_rejected(self):
        assert self.get_period_names(["31/01/2024", "01/02/2024"]) == ("2024-01-31", "2024-02-01")
        with raises_input_error("day-first or month-first"):
            self.get_period_names(["03/01/2024", "01/02/2024"])

    def test_spreadsheet_serial_dates_are_rejected(self):
        with raises_input_error("‘45301’.*format the column as dates"):
            self.get_period_names([45301, 45302])

    def test_months_over_the_period_limit_are_binned_into_quarters(self):
        names = self.get_period_names(pd.period_range("2020-01", periods=48, freq="M").astype(str))
        assert (len(names), names[0], names[-1]) == (16, "2020-Q1", "2023-Q4")

    def test_unordered_period_names_require_a_categorical(self):
        with raises_input_error("chronological order"):
            self.get_period_names(["before", "after"])
        order = ["before", "after"]
        assert self.get_period_names(pd.Categorical(order[::-1], order)) == tuple(order)
