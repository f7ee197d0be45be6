"""Tests of resampled matrices, summary functions and model comparisons."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import log_loss, roc_auc_score

import reporter
from helpers import FIXTURES, ROOT, raises_input_error
from reporter import caret

LDA, KNN = (ROOT / f"examples/caret/{name}.csv" for name in ("lda", "knn"))
BINARY_LABELS = {"reference": list("aaabbb"), "prediction": list("aabbab")}
CLASS_A_PROBABILITIES = np.array([0.9, 0.8, 0.4, 0.3, 0.6, 0.1])
ignore_input_warnings = pytest.mark.filterwarnings("ignore::reporter.InputWarning")


def load_cases(name):
    with gzip.open(FIXTURES / name, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def fits():
    return caret.resamples({"LDA": LDA, "kNN": KNN}, where={"kNN": {"k": 9}})


@pytest.mark.parametrize("case", load_cases("caret-trained.jsonl.gz"), ids=lambda case: case["id"])
def test_trained_model_output_matches_r(case, write_temporary_file):
    files, where = {}, {}
    for name, model in case["models"].items():
        path = files[name] = write_temporary_file(model["pred"], f"{name}.csv")
        where[name] = model["where"]
        for norm, text in model["resampled"].items():
            matrix = reporter.resampled(path, norm=norm, where=where[name], **case["options"])
            assert matrix.to_text() == text
        for function, text in model["summaries"].items():
            assert getattr(caret, function)(path, where=where[name]).to_text() == text
    comparison = caret.resamples(files, where=where)
    assert comparison.summary().to_text() == case["summary"]
    assert comparison.diff().summary().to_text() == case["diff"]


@ignore_input_warnings
@pytest.mark.parametrize(
    "case", load_cases("caret-awkward.jsonl.gz"), ids=lambda case: case["question"]["id"]
)
def test_edge_case_output_matches_r(case, write_temporary_file):
    call, r_output = case["question"], case["answer"]
    files = {
        name: write_temporary_file(text, f"{index}.csv")
        for index, (name, text) in enumerate(call["models"].items())
    }
    # In one case, the reference and the prediction share no class, which requires `levels`.
    has_level_columns = call["has_probabilities"] and call["id"] != "equal models"
    levels = None if has_level_columns else call["levels"]
    digits, width = call["digits"], call["width"]
    for function, text in r_output["summaries"].items():
        summary = getattr(caret, function)(next(iter(files.values())), levels=levels)
        assert summary.to_text(digits, width) == text
    comparison = caret.resamples(files, summary=getattr(caret, call["function"]), levels=levels)
    assert comparison.summary().to_text(digits, width) == r_output["summary"]
    if r_output["diff"]:
        differences = comparison.diff(adjustment=call["adjustment"]).summary()
        assert differences.to_text(call["diff_digits"], width) == r_output["diff"]


def build_fold_arguments(names, sizes):
    """Return `resampled` arguments for folds with the given `names` and `sizes`."""
    folds = np.repeat(names, sizes)
    labels = np.arange(len(folds)) % 2
    return {"reference": labels, "prediction": labels, "folds": folds}


EQUAL_SIZE_RESAMPLES = build_fold_arguments(["Resample1", "Resample2", "Resample3"], 4)
UNEQUAL_SIZE_RESAMPLES = build_fold_arguments(["Resample1", "Resample2", "Resample3"], [4, 5, 3])
REPEATED_FOLDS = build_fold_arguments(
    [f"Fold{fold}.Rep{rep}" for rep in (1, 2) for fold in (1, 2, 3)], 2
)
NUMBERED_FOLDS = build_fold_arguments(range(6), 2)
TIME_SLICES = build_fold_arguments(["Training30", "Training31"], 5)
LGOCV_HEADING = "Repeated Train/Test Splits Estimated"


@pytest.mark.parametrize(
    ("options", "heading", "repeats_rows"),
    [
        (NUMBERED_FOLDS, "Cross-Validated (6 fold)", False),
        (NUMBERED_FOLDS | {"repeats": 3}, "Cross-Validated (2 fold, repeated 3 times)", True),
        (REPEATED_FOLDS, "Cross-Validated (3 fold, repeated 2 times)", True),
        (UNEQUAL_SIZE_RESAMPLES, "Bootstrapped (3 reps)", True),
        (EQUAL_SIZE_RESAMPLES | {"method": "boot632"}, "Bootstrapped (3 reps)", True),
        (EQUAL_SIZE_RESAMPLES | {"method": "LGOCV"}, f"{LGOCV_HEADING} (3 reps, 75%)", True),
        (EQUAL_SIZE_RESAMPLES | {"p": 2 / 3}, f"{LGOCV_HEADING} (3 reps, 66.7%)", True),
        (
            TIME_SLICES,
            "Rolling Forecasting Origin Resampling (5 held-out with a fixed window)",
            True,
        ),
        (
            TIME_SLICES | {"fixed_window": False},
            "Rolling Forecasting Origin Resampling (5 held-out with no fixed window)",
            True,
        ),
        (
            REPEATED_FOLDS | {"method": "adaptive_cv"},
            "Adaptively Cross-Validated (3 fold, repeated 2 times)",
            True,
        ),
        (
            UNEQUAL_SIZE_RESAMPLES | {"method": "adaptive_boot"},
            "Adaptively Bootstrapped (3 reps)",
            True,
        ),
        (
            EQUAL_SIZE_RESAMPLES | {"method": "adaptive_LGOCV", "p": 2 / 3},
            f"Adaptive {LGOCV_HEADING} (3 reps, 0.67%)",
            True,
        ),
    ],
)
def test_resampling_heading_matches_caret(options, heading, repeats_rows):
    matrix = reporter.resampled(**options)
    assert matrix.to_text().startswith(f"{heading} Confusion Matrix \n\n")
    assert matrix.repeats_rows == repeats_rows
    assert reporter.from_text(matrix.to_text()).levels == ("0", "1")


@pytest.mark.parametrize(
    ("options", "match"),
    [
        (EQUAL_SIZE_RESAMPLES, "every resample holds out 4 rows.*LGOCV"),
        (EQUAL_SIZE_RESAMPLES | {"method": "bootstrap"}, "`method=` must be one of"),
        (EQUAL_SIZE_RESAMPLES | {"p": 75}, "between 0 and 1"),
        (NUMBERED_FOLDS | {"method": "repeatedcv"}, "repeats="),
        (NUMBERED_FOLDS | {"repeats": 4}, "6 resamples cannot be divided into 4 repeats"),
        (BINARY_LABELS, "folds=` is required"),
    ],
)
def test_ambiguous_or_invalid_scheme_is_rejected(options, match):
    with raises_input_error(match):
        reporter.resampled(**options)


def test_text_layouts_match_snapshots(fits, snapshot):
    assert reporter.resampled(LDA).to_text() == snapshot(name="bootstrap")
    assert caret.multi_class_summary(LDA).to_text() == snapshot(name="summary function")
    assert fits.to_text() == snapshot(name="resamples")
    assert fits.summary().to_text() == snapshot(name="summary")
    assert fits.diff().to_text() == snapshot(name="diff")
    assert fits.diff().summary().to_text(comment="##") == snapshot(name="summary of diff")


def test_results_are_indexed_by_caret_names(fits):
    lda = pd.read_csv(LDA)
    knn = pd.read_csv(KNN).query("k == 9")
    lda_accuracy, knn_accuracy = ((x.pred == x.obs).groupby(x.Resample).mean() for x in (lda, knn))
    assert caret.post_resample(lda)["Accuracy"] == pytest.approx((lda.pred == lda.obs).mean())
    assert list(fits.values) == [
        "Resample",
        "LDA~Accuracy",
        "LDA~Kappa",
        "kNN~Accuracy",
        "kNN~Kappa",
    ]
    assert fits.values.set_index("Resample")["kNN~Accuracy"].to_dict() == knn_accuracy.to_dict()
    assert fits.summary().statistics["Accuracy"].loc["LDA", "Max."] == lda_accuracy.max()
    differences = fits.diff("Accuracy")
    np.testing.assert_allclose(
        differences.difs["Accuracy"]["LDA.diff.kNN"], lda_accuracy - knn_accuracy
    )
    table = differences.summary().table["Accuracy"]
    assert table.loc["LDA", "kNN"] == pytest.approx((lda_accuracy - knn_accuracy).mean())
    assert table.loc["kNN", "LDA"] == pytest.approx(ttest_rel(lda_accuracy, knn_accuracy).pvalue)


@pytest.mark.parametrize(
    "scores",
    [
        {"score": CLASS_A_PROBABILITIES},
        {"score": 1 - CLASS_A_PROBABILITIES, "score_of": "b"},
        {"score": 1 - CLASS_A_PROBABILITIES, "positive": "b"},
        {
            "score": np.column_stack([1 - CLASS_A_PROBABILITIES, CLASS_A_PROBABILITIES]),
            "score_classes": ["b", "a"],
        },
        {"score": {"a": CLASS_A_PROBABILITIES, "b": 1 - CLASS_A_PROBABILITIES}},
    ],
)
def test_probabilities_are_accepted_as_arrays(scores):
    is_a = np.array(BINARY_LABELS["reference"]) == "a"
    roc = caret.two_class_summary(**BINARY_LABELS, **scores)["ROC"]
    loss = caret.mn_log_loss(reference=BINARY_LABELS["reference"], **scores)["logLoss"]
    assert (roc, loss) == pytest.approx(
        (roc_auc_score(is_a, CLASS_A_PROBABILITIES), log_loss(is_a, CLASS_A_PROBABILITIES))
    )


def test_score_of_second_class_requires_score_of():
    with raises_input_error("higher for ‘b’.*score_of="):
        caret.two_class_summary(**BINARY_LABELS, score=1 - CLASS_A_PROBABILITIES)
    with raises_input_error("score_of="):
        caret.mn_log_loss(reference=BINARY_LABELS["reference"], score=1 - CLASS_A_PROBABILITIES)


def test_probability_columns_determine_level_order():
    pred = pd.read_csv(LDA)
    swapped = pred[["pred", "obs", "Class2", "Class1", "rowIndex", "Resample"]]
    assert reporter.resampled(swapped).levels == ("Class2", "Class1")
    assert caret.two_class_summary(swapped)["Sens"] == caret.two_class_summary(pred)["Spec"]
    assert caret.two_class_summary(swapped, positive="Class1") == caret.two_class_summary(pred)


def test_counts_are_equivalent_to_repeated_rows():
    rows = pd.read_csv(KNN).query("k == 5")[["pred", "obs", "Class1", "Class2"]]
    aggregated = rows.value_counts().reset_index(name="n")
    expected = dict(caret.multi_class_summary(rows))
    assert dict(caret.multi_class_summary(aggregated, counts="n")) == pytest.approx(expected)


@ignore_input_warnings
@pytest.mark.parametrize(
    "function", [reporter.confusion_matrix, reporter.resampled, caret.multi_class_summary]
)
def test_input_options_are_forwarded(function):
    rows = pd.DataFrame({"id": range(6), "pred": [0, 0, 1, 1, 9, 0], "n": [3, 1, 2, 2, 5, 7]})
    rows = rows.assign(Resample="Fold1", k=[1, 1, 1, 1, 1, 2])
    truth = pd.DataFrame({"id": range(6), "obs": [0, 1, 1, 0, 0, 1]})
    options = {"where": {"k": 1}, "counts": "n", "missing": [9], "names": {0: "a", 1: "b"}}
    text = function(rows, truth=truth, id="id", **options).to_text()
    expanded_rows = {"pred": list("aaaabbbb"), "obs": list("aaabbbaa"), "Resample": "Fold1"}
    assert text == function(pd.DataFrame(expanded_rows)).to_text()


def test_unnamed_array_models_get_default_names():
    truth = BINARY_LABELS["reference"]
    comparison = caret.resamples(
        [truth, BINARY_LABELS["prediction"]], reference=truth, folds=[1, 2] * 3
    )
    assert comparison.values["Model1~Accuracy"].tolist() == [1, 1]
    assert comparison.values["Model2~Accuracy"].tolist() == [1 / 3, 1]


def test_constant_differences_have_no_p_value():
    truth, inverted = list("abab"), list("baba")
    comparison = caret.resamples({"A": truth, "B": inverted}, reference=truth, folds=[1, 1, 2, 2])
    with pytest.warns(reporter.InputWarning, match="Accuracy has no p-value for ‘A.diff.B’"):
        table = comparison.diff("Accuracy").summary().table["Accuracy"]
    assert table.loc["A", "B"] == 1
    assert np.isnan(table.loc["B", "A"])


def test_invalid_comparison_is_rejected(fits):
    lda = pd.read_csv(LDA)
    first_resample = lda.query("Resample == 'Resample01'")
    with raises_input_error("requires 2 to 300 models; got 1"):
        caret.resamples({"LDA": lda})
    with raises_input_error("same resamples, but only one has ‘Resample02’"):
        caret.resamples({"all": lda, "one": first_resample})
    with raises_input_error("at least 2 resamples; got 1"):
        caret.resamples([first_resample, first_resample]).diff()
    with raises_input_error("model ‘kNN’: .*where="):
        caret.resamples({"LDA": LDA, "kNN": KNN})
    with raises_input_error("unknown model ‘knn’"):
        caret.resamples({"LDA": LDA, "kNN": KNN}, where={"knn": {"k": 9}})
    with raises_input_error("caret.post_resample"):
        caret.resamples([lda, lda], summary=np.mean)
    with raises_input_error("`metric=` must be one of ‘Accuracy’ and ‘Kappa’"):
        fits.summary("ROC")


def test_where_must_be_mapping():
    with raises_input_error("`where=` must be a mapping"):
        caret.resamples([LDA, KNN], where="k == 9")


def test_invalid_summary_input_is_rejected():
    with raises_input_error("classProbs"):
        caret.pr_summary(pd.DataFrame(BINARY_LABELS))
    with raises_input_error("requires two classes; got 3"):
        caret.two_class_summary(reference=list("abc"), prediction=list("abc"))
    with pytest.raises(TypeError, match="refrence"):
        caret.post_resample(refrence=[1])


def test_command_output_matches_python_api(run_command, fits):
    models = [f"LDA={LDA}", f"kNN={KNN}", "--where", "kNN:k=9"]
    assert run_command("resamples", *models).out == fits.summary().to_text()
    differences = fits.diff("Kappa", adjustment="none").summary().to_text(digits=2)
    options = ["--diff", "--metric", "Kappa", "--adjustment", "none", "--digits", 2]
    assert run_command("resamples", *models, *options).out == differences
    summary = run_command("summary", KNN, "--where", "k=9", "--summary", "prSummary")
    assert summary.out == caret.pr_summary(KNN, where={"k": 9}).to_text()
    matrix = run_command("matrix", KNN, "--where", "k=9", "--method", "LGOCV", "--p", 0.8)
    assert matrix.out.startswith(f"{LGOCV_HEADING} (10 reps, 80%)")
    assert "duplicate model name ‘lda’" in run_command("resamples", LDA, LDA).err
    assert (
        "--adjustment requires --diff"
        in run_command("resamples", *models, "--adjustment", "BH").err
    )


@ignore_input_warnings
def test_report_matches_caret_means_and_standard_deviations():
    report_record = reporter.evaluate(KNN, where={"k": 9}, positive="Class1", score="Class1").record
    mean_and_deviation = {
        row.metric: (row.mean, row.standard_deviation) for row in report_record.resamples.metrics
    }
    # knn$results, from examples/caret/script.R
    assert mean_and_deviation["roc_auc"] == pytest.approx((0.797754858, 0.0415167916), abs=1e-7)
    assert mean_and_deviation["sensitivity"] == pytest.approx((0.755092858, 0.110486066), abs=1e-7)
    assert mean_and_deviation["specificity"] == pytest.approx((0.662628734, 0.174137941), abs=1e-7)
    assert report_record.judged.unit_column == "rowIndex"
    assert report_record.judged.units == pd.read_csv(KNN).rowIndex.nunique()


def test_evaluate_rejects_matrix_with_repeated_rows():
    with raises_input_error(r"a row in several resamples.*fit\$pred"):
        reporter.evaluate(reporter.resampled(LDA), positive="Class1")
    assert reporter.evaluate(reporter.resampled(**NUMBERED_FOLDS)).record.rows.used == 12


@ignore_input_warnings
@pytest.mark.parametrize("function", [reporter.confusion_matrix, reporter.resampled])
def test_report_of_matrix_stores_input_options(function, write_temporary_file, tmp_path):
    rows = write_temporary_file(
        "case,pred,k,Resample\n1,0,5,A\n2,1,5,A\n3,1,5,B\n4,9,5,B\n1,1,7,A\n"
    )
    truth = write_temporary_file("case,obs\n1,0\n2,1\n3,0\n4,1\n", "labels.csv")
    matrix = function(rows, where={"k": 5}, truth=truth, id="case", missing=9)
    report = reporter.evaluate(matrix)
    assert "k = 5" in report.to_text()
    assert report.record.input.truth.name == "labels.csv"
    report.save(tmp_path / "review.json")
    assert reporter.verify(tmp_path / "review.json", rows, truth=truth)


def test_leave_one_out_tuning_values_are_not_pooled(write_temporary_file):
    pred = write_temporary_file("pred,obs,rowIndex,mtry\na,a,1,2\nb,a,1,4\nb,b,2,2\nb,b,2,4\n")
    with raises_input_error("‘rowIndex’ contains duplicates, .* ‘mtry’ with `where=`"):
        caret.post_resample(pred)
    assert caret.post_resample(pred, where={"mtry": 4})["Accuracy"] == 0.5


@pytest.mark.parametrize("function", [reporter.confusion_matrix, reporter.resampled])
def test_report_of_matrix_stores_skip_rows(function, write_temporary_file):
    path = write_temporary_file("obs,pred,Resample\na,a,A\nb,b,A\na,b,B\nb,b,B\na,a,B\n")
    report = reporter.evaluate(function(path, skip_rows=(4,)), positive="a")
    assert json.loads(report.to_json())["options"]["skip_rows"] == [4]


@ignore_input_warnings
def test_only_row_without_prediction_may_lack_fold():
    rows = pd.DataFrame({"id": range(4), "pred": list("abaa"), "Resample": list("AABB")})
    truth = pd.DataFrame({"id": range(5), "obs": list("ababa")})
    assert reporter.resampled(rows, truth=truth, id="id").folds == 2
    comparison = caret.resamples([rows, rows], truth=truth, id="id")
    assert comparison.values["Model1~Accuracy"].tolist() == [1, 0.5]
    with raises_input_error("`folds=` contains missing values"):
        reporter.resampled(rows.assign(Resample=["A", "A", "B", None]), truth=truth, id="id")
