"""Detection of the cluster column, from every kind of source."""

import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.stats import binomtest

import reporter
from helpers import drop_provenance, evaluate, evaluate_to_dict, raises_input_error
from label_counts import aggregate_source
from reporter.data.columns import parsing
from reporter.data.columns.id_names import is_id_name

OBSERVATION_IDS = np.repeat(np.arange(60), 10)
REPEATED = pd.DataFrame(
    {"actual": OBSERVATION_IDS % 2, "predicted": (OBSERVATION_IDS + (OBSERVATION_IDS < 6)) % 2}
)
RANDOM_IDS = np.random.default_rng(0).permutation(OBSERVATION_IDS)
COUNTS = pd.DataFrame(
    {"actual": [0, 0, 1, 1], "predicted": [0, 1, 0, 1], "n": [1800, 200, 200, 1800]}
)


@pytest.fixture(params=["pandas", "CSV", "Parquet", "polars", "DuckDB"])
def to_source(request, tmp_path):
    def convert_frame(frame):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        match request.param:
            case "CSV":
                frame.to_csv(path, index=False)
            case "Parquet":
                frame.to_parquet(path, index=False)
            case "polars":
                return pl.from_pandas(frame).lazy()
            case "DuckDB":
                return duckdb.from_arrow(pa.table(frame))
            case _:
                return frame
        return path

    return convert_frame


def detect_cluster_column(data, **options):
    return aggregate_source(data, cluster=None, **options).cluster_column


def test_id_names_are_matched_by_whole_words():
    assert all(map(is_id_name, ["row_ids", "imageID", "docid", "Doc Id", "index", "id_scan"]))
    assert not any(map(is_id_name, ["valid", "PAID", "grid", "idea", "price_index", ""]))


@pytest.mark.parametrize("name", ["row_ids", "doc_id", "imageId", "index", "Unnamed: 0"])
def test_repeated_observations_are_clusters(name, to_source):
    data = to_source(REPEATED.assign(**{name: OBSERVATION_IDS}))
    assert detect_cluster_column(data) == name


def test_a_saved_index_is_detected_and_verified(tmp_path):
    REPEATED.set_index(OBSERVATION_IDS).to_csv(path := tmp_path / "data.csv")
    report = evaluate(path)
    report.save(tmp_path / "report.json")
    assert report.record.judged.units == 60
    assert reporter.verify(tmp_path / "report.json", path)


@pytest.mark.parametrize(
    "columns",
    [
        {"subject": np.array(["math", "law", "art", "history"])[RANDOM_IDS % 4]},
        {"user": np.array(["annotator_1", "annotator_2"])[RANDOM_IDS % 2]},
        {"case": RANDOM_IDS % 2, "customer": RANDOM_IDS < 9},
        {"site_id": RANDOM_IDS},
        {"group_id": OBSERVATION_IDS % 10},
        {"class_id": OBSERVATION_IDS, "fold_id": OBSERVATION_IDS, "model_id": OBSERVATION_IDS},
        {"valid": OBSERVATION_IDS, "grid": OBSERVATION_IDS},
        {"index": np.arange(600) % 195},
        {"subject": None, "doc_id": None},
    ],
    ids=lambda columns: "-".join(columns),
)
def test_other_columns_are_not_clusters(columns, to_source):
    assert detect_cluster_column(to_source(REPEATED.assign(**columns))) is None


def test_an_index_that_restarts_in_files_sorted_by_class_is_not_a_cluster():
    parts = [pd.DataFrame({"actual": np.arange(500) > n, "predicted": True}) for n in (200, 203)]
    assert detect_cluster_column(pd.concat(parts).reset_index()) is None


def test_cluster_detection_requires_a_minimum_id_count_per_class():
    frame = pd.DataFrame({"actual": OBSERVATION_IDS, "predicted": 1, "species_id": OBSERVATION_IDS})
    assert detect_cluster_column(frame) is None


def test_cluster_detection_tolerates_a_mislabelled_row():
    frame = REPEATED.assign(doc_id=OBSERVATION_IDS)
    frame.loc[0, "actual"] = 1
    assert detect_cluster_column(frame) == "doc_id"


@pytest.mark.parametrize(
    ("name", "template"), [("patient_id", "{}"), ("subject", "S0{}"), ("patient", "patient {}")]
)
def test_conventional_names_need_no_further_evidence(name, template, to_source):
    frame = REPEATED.assign(**{name: [template.format(i) for i in RANDOM_IDS % 8]})
    assert detect_cluster_column(to_source(frame)) == name


@pytest.mark.parametrize("option", ["by", "sample", "time"])
def test_a_partition_is_a_cluster_only_if_named(option, to_source):
    data = to_source(REPEATED.assign(user=RANDOM_IDS % 5))
    assert detect_cluster_column(data, **{option: "user"}) is None
    assert aggregate_source(data, cluster="user", **{option: "user"}).cluster_column == "user"


def test_a_partition_given_as_values_is_not_a_cluster():
    frame = REPEATED.assign(user=RANDOM_IDS % 5)
    assert detect_cluster_column(frame, by=frame.user) is None
    assert detect_cluster_column(frame, sample=frame.user) is None


def test_an_id_that_numbers_rows_of_counts_is_not_a_cluster(to_source):
    assert detect_cluster_column(to_source(COUNTS.assign(id=range(4))), counts="n") is None
    assert detect_cluster_column(to_source(COUNTS.assign(id=[1, 1, 2, 2])), counts="n") == "id"
    patients = to_source(COUNTS.assign(patient_id=range(4)))
    assert detect_cluster_column(patients, counts="n") == "patient_id"


def test_numbered_rows_of_counts_have_the_binomial_interval():
    report = evaluate(COUNTS.assign(id=range(4)), counts="n")
    expected = binomtest(3600, 4000).proportion_ci()
    assert report["accuracy"].lower == pytest.approx(expected.low)


def test_repeated_observations_do_not_narrow_the_interval():
    # The Clopper–Pearson lower bound is 0.873 for 540 of 600, and 0.795 for 54 of 60.
    frame, rule = REPEATED.assign(image_id=OBSERVATION_IDS), "accuracy.lower>=0.85"
    assert not evaluate(frame, require=rule).passed
    assert evaluate(frame, require=rule, cluster=False).passed


def test_the_coarsest_of_nested_candidates_is_used(to_source):
    frame = REPEATED.assign(image_id=OBSERVATION_IDS, id=OBSERVATION_IDS + 100)
    assert detect_cluster_column(to_source(frame)) == "id"
    assert detect_cluster_column(to_source(frame.assign(patient=OBSERVATION_IDS // 3))) == "patient"
    with raises_input_error("each contain repeated values"):
        detect_cluster_column(to_source(frame.assign(user_id=RANDOM_IDS)))


def test_uuids_in_parquet_are_ids(tmp_path):
    ids = pa.array([uuid.UUID(int=int(i)).bytes for i in OBSERVATION_IDS], pa.uuid())
    pq.write_table(pa.table(REPEATED).append_column("patient_id", ids), path := tmp_path / "data")
    assert evaluate(path).record.judged.units == 60
    assert evaluate(path, cluster="patient_id").record.judged.units == 60


def test_token_lists_are_not_candidates():
    frame = REPEATED.assign(input_ids=[[1, 2]] * 600)
    arrays = {**REPEATED, "input_ids": np.ones((600, 2))}
    for data in (frame, arrays, pa.table(frame), pl.from_pandas(frame).lazy()):
        assert detect_cluster_column(data) is None


def test_an_error_in_a_candidate_is_raised():
    with raises_input_error("patient_id.*`cluster=False`"):
        detect_cluster_column(REPEATED.assign(patient_id=[[1, 2]] * 600))


def test_a_class_named_like_an_id_keeps_its_scores():
    is_index = REPEATED.actual == 1
    scores = 0.2 + 0.5 * is_index + OBSERVATION_IDS / 1000
    frame = pd.DataFrame({"actual": np.where(is_index, "index", "page"), "index": scores})
    report = evaluate(
        frame.assign(page=1 - scores), score="{class}", positive="index", threshold=0.5
    )
    assert (report["roc_auc"].estimate, report.record.judged.units) == (1, None)


def test_row_sample_rejects_only_non_cluster_candidates(monkeypatch):
    monkeypatch.setattr(parsing, "PROBE_ROW_COUNT", 500)
    frame = REPEATED.assign(site_id=RANDOM_IDS, doc_id=OBSERVATION_IDS)
    assert detect_cluster_column(frame) == "doc_id"


def test_detection_is_reported(run_command, tmp_path):
    REPEATED.assign(doc_id=OBSERVATION_IDS).to_csv(path := tmp_path / "data.csv", index=False)
    with pytest.warns(reporter.InputWarning, match="‘doc_id’ was detected.*`cluster=False`"):
        detected = reporter.evaluate(path)
    named = reporter.evaluate(path, cluster="doc_id")
    assert "cluster=False" in detected.to_markdown()
    assert "cluster=False" not in named.to_markdown()
    assert detected.record.metrics == named.record.metrics
    assert "--no-cluster" in run_command("report", path, "-o", tmp_path / "report.json").err


@pytest.mark.parametrize("options", [{}, {"weights": "w", "score": "p", "by": "site"}])
@pytest.mark.parametrize("class_count", [2, 6])
def test_counts_without_ids_equal_the_expanded_rows(options, class_count, to_source):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.integers(0, class_count, (80, 2)), columns=["actual", "predicted"])
    frame["patient_id"] = np.where(np.arange(80) % 3, np.arange(80) % 25, np.nan)
    frame = frame.assign(w=random.integers(1, 4, 80), site=random.integers(0, 2, 80))
    frame = frame.assign(p=random.random(80).round(2), n=random.integers(1, 9, 80))
    options = options | {"score_of": "prediction"} if options else {}
    expanded = frame.loc[frame.index.repeat(frame.n)].reset_index(drop=True)
    actual = evaluate_to_dict(to_source(frame), counts="n", **options)
    assert (
        actual["judged"]["units"] == frame.patient_id.nunique() + expanded.patient_id.isna().sum()
    )
    assert drop_provenance(actual) == drop_provenance(evaluate_to_dict(expanded, **options))


def test_counts_without_ids_are_not_expanded():
    frame = COUNTS.assign(n=10**12, patient_id=[1, 2, None, None])
    assert evaluate(frame, counts="n").record.judged.units == 2 + 2 * 10**12
