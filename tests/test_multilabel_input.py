import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics

import reporter
from helpers import evaluate, raises_input_error
from multilabel_data import LABELS, assert_matches_scikit_learn, generate_labels
from reporter.errors import InputWarning

DATA = generate_labels(1)
INDEX_NAMES = list(map(str, range(len(LABELS))))


def evaluate_labels(*data, **options):
    return evaluate(*data, multilabel=True, **options)


def write_text(directory, text, name="labels.csv"):
    (directory / name).write_text(text, "utf-8")
    return directory / name


def get_totals(report):
    (totals,) = report.record.label_totals
    return totals


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        np.asfortranarray,
        np.ndarray.tolist,
        lambda matrix: matrix.astype(bool),
        lambda matrix: matrix.astype(np.float32),
        lambda matrix: matrix.astype(object),
        lambda matrix: pd.Series(list(matrix)),
        lambda matrix: pl.Series(matrix),
        lambda matrix: pa.array(matrix.tolist()),
        lambda matrix: list(map(str, matrix)),
        lambda matrix: [str(row.astype(float)) for row in matrix],
        lambda matrix: [",".join(map(str, row)) for row in matrix],
        sparse.csr_matrix,
        sparse.coo_array,
        sparse.dok_array,
        pd.DataFrame,
    ],
)
def test_unnamed_indicators_match_scikit_learn(convert, seed):
    data = generate_labels(seed, 120)
    report = evaluate_labels(reference=convert(data.actual), prediction=convert(data.predicted))
    assert_matches_scikit_learn(report, data, names=INDEX_NAMES)


@pytest.mark.parametrize("convert", [list, tuple, set, frozenset, np.array, "|".join, repr])
@pytest.mark.parametrize("container", [list, pd.Series])
def test_python_collections_match_scikit_learn(convert, container):
    reference, prediction = (
        container([convert(labels) for labels in DATA.to_lists(matrix)])
        for matrix in (DATA.actual, DATA.predicted)
    )
    assert_matches_scikit_learn(evaluate_labels(reference=reference, prediction=prediction), DATA)


def format_r_vector(labels):
    if len(labels) < 2:
        return labels[0] if labels else "character(0)"
    return f"c({json.dumps(labels)[1:-1]})"


@pytest.mark.parametrize(
    ("convert", "separator"),
    [
        ("|".join, None),
        (" | ".join, None),
        (";".join, None),
        (", ".join, None),
        (lambda labels: "".join(f"{label};" for label in labels), None),
        (lambda labels: "|".join([*reversed(labels), *labels[:1]]), None),
        (" ".join, " "),
        ("\n".join, "\n"),
        (" :: ".join, "::"),
        (repr, None),
        (json.dumps, None),
        (lambda labels: repr(tuple(labels)), None),
        (lambda labels: repr(set(labels)), None),
        (lambda labels: repr(frozenset(labels)), None),
        (lambda labels: str(np.array(labels)), None),
        (lambda labels: repr(list(np.array(labels))), None),
        (lambda labels: f"{{{','.join(labels)}}}", None),
        (lambda labels: f"[{', '.join(labels)}]", None),
        (format_r_vector, None),
    ],
)
def test_labels_saved_as_text_match_scikit_learn(convert, separator, tmp_path):
    DATA.to_frame(convert).to_csv(tmp_path / "labels.csv", index=False)
    report = evaluate_labels(tmp_path / "labels.csv", label_separator=separator)
    assert report.record.judged.rows == len(DATA.actual)
    assert_matches_scikit_learn(report, DATA)


def open_source(frame, source, directory):
    match source:
        case "parquet" | "feather":
            getattr(frame, f"to_{source}")(path := directory / f"labels.{source}")
        case "jsonl":
            frame.to_json(path := directory / "labels.jsonl", orient="records", lines=True)
        case "csv":
            frame.to_csv(path := directory / "labels.csv", sep=";", index=False)
        case "xlsx":
            frame.to_excel(path := directory / "labels.xlsx", engine="xlsxwriter")
        case "polars":
            return pl.from_pandas(frame)
        case "lazy polars":
            return pl.from_pandas(frame).lazy()
        case "duckdb":
            return duckdb.connect().from_arrow(pa.table(frame))
        case _:
            return frame
    return path


SOURCES = ["pandas", "parquet", "feather", "jsonl", "csv", "polars", "lazy polars", "duckdb"]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("convert", [list, "|".join])
def test_every_source_reads_lists_and_joined_text(source, convert, tmp_path):
    weights = np.linspace(1, 4, len(DATA.actual)).round()
    frame = DATA.to_frame(convert, weight=weights)
    report = evaluate_labels(open_source(frame, source, tmp_path), weights="weight")
    assert_matches_scikit_learn(report, DATA, weights)


@pytest.mark.parametrize("source", [*SOURCES, "xlsx"])
def test_every_source_reads_indicator_columns(source, tmp_path):
    columns = DATA.to_columns(DATA.actual, "true_{}") | DATA.to_columns(DATA.predicted, "pred_{}")
    report = evaluate_labels(open_source(pd.DataFrame(columns), source, tmp_path))
    assert_matches_scikit_learn(report, DATA)
    assert report.record.input.columns["reference"] == tuple(f"true_{x}" for x in LABELS)


@pytest.mark.parametrize("source", SOURCES)
def test_an_empty_list_is_an_answer_and_a_null_is_not(source, tmp_path):
    """No list has two items, so none may be unwrapped to a single class."""
    frame = pd.DataFrame(
        {
            "actual": [["a"], [], ["b"], [], None, ["a"]],
            "predicted": [["a"], [], [], ["b"], ["a"], None],
            "note": list("uvwxyz"),
        }
    )
    report = evaluate_labels(open_source(frame, source, tmp_path))
    totals = get_totals(report)
    assert (totals.n, totals.exact, totals.unanswered) == (4, 2, 1)
    assert (totals.tp, totals.fp, totals.fn, totals.tn) == ((1, 0), (0, 1), (0, 1), (3, 2))
    assert report.record.rows.dropped == 2


@pytest.mark.parametrize(
    ("reference", "prediction"),
    [
        ("{class}", "{class}_hat"),
        (LABELS, [f"{label}_hat" for label in reversed(LABELS)]),
        (",".join(LABELS), {label: f"{label}_hat" for label in LABELS}),
        ("tags", [f"{label}_hat" for label in LABELS]),
    ],
)
def test_indicator_columns_are_matched_by_name(reference, prediction, tmp_path):
    columns = DATA.to_columns(DATA.actual, "{}") | DATA.to_columns(DATA.predicted, "{}_hat")
    tags = list(map("|".join, DATA.to_lists(DATA.actual)))
    frame = pd.DataFrame(columns | {"tags": tags, "flag": 1})
    frame.to_csv(path := tmp_path / "labels.csv", index=False)
    report = evaluate_labels(path, reference=reference, prediction=prediction)
    assert_matches_scikit_learn(report, DATA)
    report.save(tmp_path / "report.json")
    assert reporter.verify(tmp_path / "report.json", path).passed


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_of_indicators_are_matched_by_name(frame_type):
    predictions = dict(reversed(DATA.to_columns(DATA.predicted, "pred_{}").items()))
    report = evaluate_labels(
        reference=frame_type(DATA.to_columns(DATA.actual, "true_{}")),
        prediction=frame_type(predictions),
    )
    assert_matches_scikit_learn(report, DATA)


def test_unrelated_column_names_are_paired_by_position_with_a_warning():
    reference = pd.DataFrame(DATA.actual, columns=LABELS)
    prediction = pd.DataFrame(DATA.predicted, columns=list("vwxyz"))
    with pytest.warns(InputWarning, match="paired by position"):
        report = reporter.evaluate(reference=reference, prediction=prediction, multilabel=True)
    assert_matches_scikit_learn(report, DATA)


@pytest.mark.parametrize(
    "options",
    [
        {"reference": DATA.actual, "levels": LABELS},
        {"reference": DATA.actual, "names": dict(enumerate(LABELS))},
        {"reference": DATA.to_lists(DATA.actual)},
        {"reference": pd.DataFrame(DATA.actual, columns=LABELS)},
    ],
)
def test_a_matrix_takes_the_labels_of_the_other_input(options):
    assert_matches_scikit_learn(evaluate_labels(prediction=DATA.predicted, **options), DATA)


def test_lists_of_numbers_index_a_matrix():
    reference = [np.flatnonzero(row).tolist() for row in DATA.actual]
    report = evaluate_labels(reference=reference, prediction=sparse.csr_array(DATA.predicted))
    assert_matches_scikit_learn(report, DATA, names=INDEX_NAMES)


@pytest.mark.parametrize(
    "options",
    [
        {"score": "p_{class}"},
        {"score": [f"p_{label}" for label in reversed(LABELS)]},
        {"score": {label: f"p_{label}" for label in LABELS}},
        {"score": "vector"},
        {"score": DATA.scores[:, ::-1], "score_classes": LABELS[::-1]},
        {"score": pd.DataFrame(DATA.scores, columns=LABELS)},
        {"score": [np.column_stack([1 - column, column]) for column in DATA.scores.T]},
    ],
)
def test_scores_and_a_threshold_match_scikit_learn(options):
    frame = DATA.to_frame(vector=list(DATA.scores), **DATA.to_columns(DATA.scores, "p_{}"))
    report = evaluate_labels(frame.drop(columns="predicted"), threshold=0.5, **options)
    assert_matches_scikit_learn(report, DATA)
    for key, function in [
        ("roc_auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
    ]:
        assert report[f"macro_{key}"].estimate == pytest.approx(function(DATA.actual, DATA.scores))
        estimates = [report.get(key, of_class=label).estimate for label in LABELS]
        assert estimates == pytest.approx(function(DATA.actual, DATA.scores, average=None))


def test_a_threshold_predicts_a_label_that_no_row_has():
    frame = {"actual": ["a", "b"], "p_a": [0.9, 0.1], "p_b": [0.1, 0.5], "p_c": [0.7, np.nan]}
    totals = get_totals(evaluate_labels(frame, score="p_{class}", threshold=0.5))
    assert (totals.tp, totals.fp, totals.unanswered) == ((1, 0, 0), (0, 0, 1), 1)


@pytest.mark.parametrize("id_column", ["id", None])
def test_truth_is_joined(id_column, tmp_path):
    frame = DATA.to_frame(id=range(len(DATA.actual)))
    truth = pd.DataFrame({"id": frame["id"]} | DATA.to_columns(DATA.actual, "{}"))
    predictions = frame[["id", "predicted"]]
    if id_column:
        predictions = predictions[::-1]
    else:
        predictions, truth = predictions.drop(columns="id"), truth.drop(columns="id")
    report = evaluate_labels(predictions, truth=truth, id=id_column, reference=LABELS)
    assert_matches_scikit_learn(report, DATA)


def test_an_id_without_a_prediction_is_unanswered():
    truth = {"id": [1, 2, 3], "actual": ["a|b", "", "b"]}
    report = evaluate_labels({"id": [1, 2], "predicted": ["a", ""]}, truth=truth, id="id")
    assert (get_totals(report).n, get_totals(report).unanswered_positives) == (2, (0, 1))


def test_an_empty_cell_has_no_label_and_a_marker_is_missing(tmp_path):
    path = write_text(tmp_path, "actual,predicted\na|b,a\n,\n\nb,NA\n,b\n,\n")
    totals = get_totals(evaluate_labels(path))
    assert (totals.n, totals.exact, totals.unanswered) == (4, 2, 1)
    assert get_totals(evaluate_labels(path, missing=[""])).n == 1


def test_an_empty_cell_of_a_sheet_has_no_label(tmp_path):
    report = evaluate_labels(open_source(DATA.to_frame(), "xlsx", tmp_path))
    assert_matches_scikit_learn(report, DATA)
    DATA.to_frame().to_excel(path := tmp_path / "two.xlsx", index=False, engine="xlsxwriter")
    with raises_input_error("may be an observation with no labels"):
        evaluate_labels(path)


def test_nulls_from_read_csv_get_a_warning(tmp_path):
    DATA.to_frame().to_csv(tmp_path / "labels.csv")
    with pytest.warns(InputWarning) as caught:
        reporter.evaluate(pd.read_csv(tmp_path / "labels.csv"), multilabel=True)
    assert any("fillna('')" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("last_row", ["row 41,,", "41,a|rare,", "41,b|rare,odd|a"])
@pytest.mark.parametrize(
    "footer", ["", "Source: the issue tracker\n", "Source: tracker,,\n", "Total,,\n"]
)
def test_a_rare_last_row_is_kept_and_a_footnote_is_skipped(last_row, footer, tmp_path):
    rows = "".join(f"{i},a|b,{'ab'[i % 2]}\n" for i in range(40))
    path = write_text(tmp_path, f"note,actual,predicted\n{rows}{last_row}\n{footer}")
    report = evaluate_labels(path)
    assert report.record.judged.rows == 41
    assert [group.reason for group in report.record.input.skipped_lines] == ["footnote"] * bool(
        footer
    )


def test_a_total_row_and_a_repeated_header_are_skipped(tmp_path):
    header, rows = "id,true_a,true_b,pred_a,pred_b\n", "x,1,0,1,1\n" * 6
    for text in (f"{header}{rows}{header}{rows}", f"{header}{rows}{rows}Total,12,0,12,12\n"):
        assert get_totals(evaluate_labels(write_text(tmp_path, text), cluster=False)).n == 12


def test_where_excludes_invalid_cells_and_their_labels():
    frame = {"actual": ["['a']", "['b']", "['c'", "['d']"], "set": ["x", "x", "y", "y"]}
    report = evaluate_labels(frame | {"predicted": frame["actual"]}, where={"set": "x"})
    assert report.record.classes == ("a", "b")


def test_labels_are_normalized_like_classes():
    reference = [["Bug", 1], ["a, b", "it's"], ["NA", "Bug"]]
    prediction = ["""[" bug", 1.0]""", """['a, b', "it's"]""", "['NA', 'bug', None]"]
    levels = ["1", "Bug", "NA", "a, b", "it's"]
    report = evaluate_labels(reference=reference, prediction=prediction, levels=levels)
    assert report["subset_accuracy"].estimate == 1


def test_names_merge_labels():
    names = {"cat": "pet", "dog": "pet", "car": "car"}
    report = evaluate_labels(reference=["cat|dog", "car"], prediction=["dog", "cat"], names=names)
    assert (report.record.classes, get_totals(report).tp) == (("car", "pet"), (0, 1))


def test_free_text_makes_a_row_unanswered():
    report = evaluate_labels(
        reference=["a|b", "a"], prediction=["a", "Sorry"], levels=["a", "b"], unanswered="wrong"
    )
    assert get_totals(report).unanswered == 1


def test_a_model_may_predict_no_label():
    report = evaluate_labels(reference=[["a", "b"], []], prediction=[[], []])
    assert (report["micro_f1"].estimate, report["micro_precision"].estimate) == (0, None)


def test_a_missing_indicator_makes_its_row_missing():
    prediction = np.array([[1, 0], [np.nan, 1], [0, 0]])
    for form in (prediction, prediction.tolist(), pd.DataFrame(prediction, columns=["0", "1"])):
        totals = get_totals(evaluate_labels(reference=np.eye(3)[:, :2], prediction=form))
        assert (totals.n, totals.exact, totals.unanswered_positives) == (2, 2, (0, 1))


EYE = np.eye(3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prediction": EYE * 0.7}, "must be 0 or 1; pass scores as `score=`"),
        ({"prediction": (EYE * 0.7).tolist()}, "appear to be scores"),
        ({"prediction": EYE[:, :2]}, "`prediction=` must have exactly one indicator column"),
        ({"prediction": EYE[:2]}, "same length"),
        ({"prediction": [[1, 0, 0], [1, 0], [0, 0, 1]]}, "different lengths"),
        ({"levels": ["a", "b"]}, "3 columns, but `levels=` has 2 labels"),
        ({"reference": ["a", "B", "c"]}, "list the label of each column in `levels=`"),
        ({"reference": ["a|b", "c", "a"], "prediction": ["x", "y", "x"]}, "none of them"),
        ({"reference": ["a b", "a", "b"]}, "joined by ' '; set `label_separator=`"),
        ({"reference": ["a|b", "a", "b"], "label_separator": ";"}, r"joined by '\|'"),
        ({"reference": ["a|NA", "b", "c"], "prediction": ["a", "b", "c"]}, "beside other labels"),
        ({"reference": ["['a', 'b", "['c']", "[]"]}, "not a list of labels"),
        ({"reference": ['{"a": 1}', '{"b": 0}', "{}"]}, "not a list of labels"),
        ({"reference": [{"a": 1}, {"b": 1}, {}]}, "mappings or nested lists"),
        ({"reference": ["[1 0 ... 0 1]"] * 3}, "NumPy abbreviated"),
        ({"reference": ["a", "a", ""], "prediction": ["a", "", ""]}, "at least two labels"),
        ({"reference": {"a": [1, None, 1], "b": [0, 1, 0]}}, "empty cells and no 0"),
        ({"reference": {"a": [1, 2, 1], "b": [0, 1, 0]}}, "must be 0 or 1"),
        ({"score": [0.1, 0.2, 0.3]}, "requires a score for each label"),
        ({"score": {0: EYE[0], 1: EYE[1]}, "levels": [0, 1, 2]}, "exactly one column for ‘2’"),
        ({"prediction": None, "score": EYE * 0.7, "threshold": 50}, "pass a proportion"),
        ({"prediction": None, "score": EYE, "threshold": "max f1"}, "one number for all labels"),
        ({"positive": 1}, "`positive=` cannot be combined with `multilabel=`"),
        ({"ordinal": True}, "`ordinal=` cannot be combined"),
        ({"prevalence": 0.1}, "`prevalence=` cannot be combined"),
        ({"costs": EYE}, "`costs=` cannot be combined"),
        ({"score": EYE, "score_of": 1}, "`score_of=` cannot be combined"),
        ({"label_separator": ""}, "non-empty string"),
        ({"require": "kappa>=0.5"}, "kappa requires one class per row"),
        ({"require": "f1>=0.5"}, "macro_f1 for the average"),
        ({"headline": "balanced_accuracy"}, "requires one class per row"),
    ],
)
def test_invalid_input_is_explained(options, message):
    with raises_input_error(message):
        evaluate_labels(**{"reference": EYE, "prediction": EYE} | options)


def test_options_that_need_multilabel_or_rows():
    with raises_input_error("`label_separator=` requires `multilabel=`"):
        evaluate(reference=[0, 1], prediction=[0, 1], label_separator="|")
    with raises_input_error("`multilabel=` requires row-level data"):
        evaluate_labels(reporter.from_table([[6, 4], [2, 8]], rows="reference", levels=[0, 1]))


@pytest.mark.parametrize("convert", [list, "|".join, repr])
def test_the_single_label_error_points_to_multilabel(convert):
    with raises_input_error("set `multilabel=`"):
        evaluate(DATA.to_frame(convert))


def test_a_matrix_beyond_the_size_limit_is_refused():
    matrix = sparse.csr_array((2_000_000, 6_000), dtype=np.int8)
    with pytest.raises(reporter.InputError, match="at most 10,000,000,000 rows × labels"):
        reporter.evaluate(reference=matrix, prediction=matrix, multilabel=True)
