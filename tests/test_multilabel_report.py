import json
import re
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics

import reporter
from helpers import evaluate, raises_input_error
from interval_coverage import simulate_setting
from label_populations import LabelPopulation
from multilabel_data import LABELS, LabelData, assert_matches_scikit_learn, generate_labels
from populations import Sampling
from reporter.schema.serialization import compute_checksum

DATA = generate_labels(2, 400)
SCORES = {"score": "p_{class}"}
DESIGNS = [
    {},
    {"weights": "weight"},
    {"counts": "count"},
    {"cluster": "author"},
    {"cluster": "author", "weights": "weight", "strata": "stratum"},
    {"interval_method": "standard"},
    {"interval_method": "standard", "cluster": "author", "weights": "weight"},
]


def build_frame(data=DATA, has_missing_values=False):
    rng, row_count = np.random.default_rng(3), len(data.actual)
    old_scores = (data.scores + rng.normal(0, 0.2, data.scores.shape)).clip(0, 1)
    frame = data.to_frame(
        old=list(map("|".join, data.to_lists(old_scores >= 0.5))),
        weight=rng.uniform(0.5, 3, row_count).round(2),
        count=rng.integers(1, 4, row_count),
        author=np.arange(row_count) // 4,
        stratum=np.arange(row_count) // 4 % 3,
        region=rng.choice(["north", "south", "west"], row_count),
        month=rng.choice([f"2026-0{month}" for month in range(1, 6)], row_count),
        phase=rng.choice(["train", "test"], row_count, p=[0.3, 0.7]),
        **data.to_columns(data.scores, "p_{}"),
        **data.to_columns(old_scores, "old_{}"),
    )
    if has_missing_values:
        for column in ("actual", "predicted", "old"):
            frame.loc[rng.random(row_count) < 0.05, column] = "NA"
        score_columns = list(data.to_columns(data.scores, "p_{}"))
        frame.loc[rng.random(row_count) < 0.05, score_columns] = np.nan
    return frame


def evaluate_labels(*data, **options):
    return evaluate(*data, multilabel=True, **options)


def evaluate_arrays(actual, predicted, **options):
    return evaluate_labels(reference=actual, prediction=predicted, levels=LABELS, **options)


def get_finding(report, code):
    return next(finding for finding in report.findings if finding.code == code)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("unanswered", [None, "wrong"])
def test_each_label_equals_its_binary_report(design, unanswered):
    frame = build_frame(has_missing_values=True)
    options = design | {"unanswered": unanswered, "beta": 2}
    report = evaluate_labels(frame, **SCORES, baseline="old", **options)
    columns = ["actual", "predicted", "old"]
    binary = frame[columns].map(lambda text: text if text == "NA" else str(int("bug" in text)))
    expected = evaluate(frame.assign(**binary), score="p_bug", baseline="old", **options)
    keys = ["sensitivity", "specificity", "precision", "npv", "f1", "f_beta", "roc_auc"]
    for key in keys:
        tolerance = 1e-3 if key == "roc_auc" else 1e-7  # runs of negatives are pooled for a label
        result, expected_result = report.get(key, of_class="bug"), expected[key]
        for item, expected_item in [
            (result, expected_result),
            (result.of_all, expected_result.of_all),
        ]:
            assert (item is None) == (expected_item is None)
            if item is not None:
                values, expected_values = (
                    (x.estimate, x.lower, x.upper) for x in (item, expected_item)
                )
                assert values == pytest.approx(expected_values, rel=tolerance), key
    difference, expected_difference = (
        item.comparison.query(query)[["difference", "lower", "upper"]].to_numpy()
        for item, query in [(report, "`class` == 'bug'"), (expected, "metric == 'sensitivity'")]
    )
    assert difference == pytest.approx(expected_difference)


@pytest.mark.parametrize("is_clustered", [False, True])
def test_standard_errors_equal_the_numerical_linearization(is_clustered):
    """The derivative by a row's weight, from scikit-learn, sums the labels of that row."""
    data = generate_labels(4, 40)
    weights = np.random.default_rng(5).uniform(1, 3, 40)
    clusters = np.arange(40) // (2 if is_clustered else 1)
    report = evaluate_arrays(
        data.actual, data.predicted, score=data.scores, weights=weights, cluster=clusters
    )
    functions = {
        "hamming_loss": (metrics.hamming_loss, data.predicted, {}),
        "micro_f1": (metrics.f1_score, data.predicted, {"average": "micro"}),
        "macro_precision": (metrics.precision_score, data.predicted, {"average": "macro"}),
        "weighted_f1": (metrics.f1_score, data.predicted, {"average": "weighted"}),
    }
    cluster_count, step = clusters.max() + 1, 1e-6
    for key, (function, output, options) in functions.items():
        values = [
            function(data.actual, output, sample_weight=weights * (1 + step * mask), **options)
            for mask in [0, *(clusters == cluster for cluster in range(cluster_count))]
        ]
        totals = (np.array(values[1:]) - values[0]) / step
        expected = np.sqrt(cluster_count / (cluster_count - 1) * (totals**2).sum())
        assert report[key].standard_error == pytest.approx(expected, rel=1e-4), key


def test_copies_of_a_label_do_not_narrow_an_interval():
    def compute_standard_error(copy_count):
        actual, predicted = (np.tile(x[:, :2], copy_count) for x in (DATA.actual, DATA.predicted))
        return evaluate_labels(reference=actual, prediction=predicted)["micro_f1"].standard_error

    assert compute_standard_error(10) == pytest.approx(compute_standard_error(1))


def test_an_average_excludes_a_label_for_which_it_is_undefined():
    scores = DATA.scores * [1, 1, 1, 1, 0]
    data = LabelData(LABELS, DATA.actual * [1, 1, 1, 0, 1], scores * [1, 1, 1, 0, 1])
    report = evaluate_arrays(data.actual, data.predicted, require="macro_precision>=0.1")
    assert_matches_scikit_learn(report, data)
    precisions = metrics.precision_score(data.actual, data.predicted, average=None, zero_division=0)
    assert report.requirements["value"][0] == pytest.approx(precisions.sum() / 4)
    assert "over the 3 of 4 labels" in report.to_markdown()


def test_groups_samples_and_baselines_match_scikit_learn():
    frame = build_frame()
    report = evaluate_labels(frame, by="region", sample="phase", time="month", baseline="old")
    is_test = frame["phase"] == "test"
    for mask, subgroup in [
        (is_test & (frame["region"] == "west"), {"where": {"region": "west"}}),
        (is_test & (frame["month"] == "2026-02"), {"where": {"month": "2026-02"}}),
        (~is_test, {"sample": "train"}),
    ]:
        data = LabelData(LABELS, DATA.actual[mask], DATA.scores[mask])
        assert_matches_scikit_learn(report, data, **subgroup)
    old = frame["old"].str.get_dummies()[LABELS].to_numpy()
    assert_matches_scikit_learn(
        report, LabelData(LABELS, DATA.actual[is_test], old[is_test]), model="baseline"
    )


def test_the_majority_baseline_predicts_the_labels_of_most_rows():
    actual = DATA.actual.copy()
    actual[:, 0] = 1 - actual[:, 0]
    report = evaluate_arrays(actual, DATA.predicted)
    constant = np.broadcast_to([1, 0, 0, 0, 0], actual.shape)
    assert [report[key].guess for key in ("subset_accuracy", "hamming_loss")] == pytest.approx(
        [metrics.accuracy_score(actual, constant), metrics.hamming_loss(actual, constant)]
    )


AVERAGES = map("_".join, product(["f1", "precision", "recall"], ["micro", "macro", "weighted"]))


@pytest.mark.parametrize("name", [*AVERAGES, "accuracy", "roc_auc", "average_precision"])
def test_scorer_names_resolve_as_in_scikit_learn(name):
    report = evaluate_arrays(
        DATA.actual, DATA.predicted, score=DATA.scores, require=f"{name}>=0", headline=name
    )
    if name in ("roc_auc", "average_precision"):
        expected = getattr(metrics, f"{name}_score")(DATA.actual, DATA.scores)
    else:
        function, _, average = name.partition("_")
        options = {"average": average} if average else {}
        expected = getattr(metrics, f"{function}_score")(DATA.actual, DATA.predicted, **options)
    assert report[name].estimate == report.requirements["value"][0] == pytest.approx(expected)
    assert report.record.headline == (report[name].metric,)


@pytest.mark.parametrize("class_count", [2, 3])
def test_multilabel_names_also_resolve_for_one_label_a_row(class_count):
    actual, predicted = np.random.default_rng(6).integers(class_count, size=(2, 60))
    report = evaluate(reference=actual, prediction=predicted, require="micro_f1>=0")
    assert report["f1_micro"] == report["subset_accuracy"] == report["accuracy"]
    assert report["hamming_loss"].estimate == pytest.approx(metrics.hamming_loss(actual, predicted))
    assert report.requirements["metric"][0] == "accuracy"


def test_rules_cover_each_label_and_group():
    frame = build_frame()
    rules = ["recall[*]>=0.99 by region", "precision[bug].lower>=0.1", "hamming_loss<=0.9"]
    report = evaluate_labels(frame, by="region", require=rules)
    recalls = [
        metrics.recall_score(DATA.actual[mask], DATA.predicted[mask], average=None)
        for mask in (frame["region"] == name for name in ("north", "south", "west"))
    ]
    assert report.requirements["met"].tolist() == [False, True, True]
    assert report.requirements["checked"][0] == 15
    assert report.requirements["value"][0] == pytest.approx(np.min(recalls))
    assert "for every label" in report.record.requirements[0].description


def test_a_rule_also_counts_unanswered_rows_as_wrong():
    report = evaluate_labels(
        reference=[["a", "b"], ["a"], [], []],
        prediction=[["a", "b"], None, [], []],
        require=["hamming_loss<=0.1", "micro_recall>=0.9", "subset_accuracy>=0.9"],
    )
    assert report["hamming_loss"].estimate == 0
    assert report.requirements["value"].tolist() == pytest.approx([2 / 8, 2 / 3, 3 / 4])
    assert not report.requirements["met"].any()


RULES = [
    "recall[*].lower>=0.2",
    "micro_f1.lower>=0.3 by region",
    "subset_accuracy.lower>=0.1",
    "macro_f1.ratio>=0.5 by region",
    "hamming_loss.difference<=0.01",
    "f1[bug]>=0.3 by month",
    "psi<=0.25",
]
FULL_OPTIONS = SCORES | {
    "baseline": "old",
    "baseline_score": "old_{class}",
    "by": "region",
    "time": "month",
    "sample": "phase",
    "require": RULES,
}


@pytest.mark.parametrize(
    "options",
    [
        *(FULL_OPTIONS | design for design in DESIGNS),
        FULL_OPTIONS | {"unanswered": "wrong"},
        FULL_OPTIONS | {"unanswered": "drop", "reference_group": {"region": "west"}},
        SCORES | {"threshold": 0.4, "baselines": {"a": "old", "b": {"score": "old_{class}"}}},
        {"folds": "stratum", "slice_features": ["region", "weight"]},
    ],
)
def test_a_saved_report_loads_and_verifies(options, tmp_path):
    build_frame(has_missing_values=True).to_csv(path := tmp_path / "labels.csv", index=False)
    report = evaluate_labels(path, **options)
    report.save(tmp_path / "report.html")
    assert reporter.load(tmp_path / "report.html").to_json() == report.to_json()
    for data in (None, path):
        verification = reporter.verify(tmp_path / "report.html", data)
        assert verification.passed, verification


def test_scores_alone_give_a_report_on_ranking(tmp_path):
    frame = build_frame(has_missing_values=True).drop(columns="predicted")
    options = FULL_OPTIONS | {"require": "roc_auc[*]>=0.6"}
    report = evaluate_labels(frame, **options)
    assert report.record.headline == ("macro_roc_auc", "macro_average_precision")
    assert report.passed and "micro_f1" not in report
    report.save(tmp_path / "report.html", tmp_path / "report.txt")
    assert reporter.verify(tmp_path / "report.html", frame).passed


def test_a_stored_report_is_a_baseline(tmp_path):
    frame = build_frame()
    evaluate_labels(frame, prediction="old").save(tmp_path / "old.json")
    report = evaluate_labels(frame, against=tmp_path / "old.json")
    old_f1 = metrics.f1_score(DATA.actual, frame["old"].str.get_dummies()[LABELS], average="micro")
    assert report.comparison.query("metric == 'micro_f1'")["baseline"].item() == pytest.approx(
        old_f1
    )
    assert "different-cases" not in [finding.code for finding in report.findings]
    report.save(tmp_path / "new.html")
    assert reporter.verify(tmp_path / "new.html", frame).passed
    with raises_input_error("same classification task"):
        evaluate(reference=LABELS, prediction=LABELS, against=tmp_path / "old.json")


def edit_first(rows, change, **conditions):
    change(next(row for row in rows if conditions.items() <= row.items()))


@pytest.mark.parametrize(
    ("table", "conditions", "change"),
    [
        ("label_totals", {}, lambda row: row["fp"].__setitem__(0, 0)),
        ("label_totals", {}, lambda row: row.update(exact=row["exact"] + 1)),
        ("label_totals", {"group": "west"}, lambda row: row["tp"].reverse()),
        (
            "metrics",
            {"metric": "macro_f1"},
            lambda row: row.update(estimate=row["upper"], numerator=None),
        ),
        (
            "metrics",
            {"metric": "f1", "class": "bug"},
            lambda row: row.update(lower=row["estimate"]),
        ),
        ("metrics", {"metric": "subset_accuracy"}, lambda row: row.update(lower=row["estimate"])),
        (
            "comparison",
            {},
            lambda row: row.update(
                baseline=row["candidate"] - row["upper"], difference=row["upper"]
            ),
        ),
    ],
)
def test_an_edited_report_fails_without_its_data(table, conditions, change, tmp_path):
    record = json.loads(evaluate_labels(build_frame(), by="region", baseline="old").to_json())
    edit_first(record[table], change, **conditions)
    record["checksum"] = compute_checksum(record)
    (tmp_path / "report.json").write_text(json.dumps(record))
    assert not reporter.verify(tmp_path / "report.json").passed


def test_caret_output_is_given_for_each_label(tmp_path):
    report = evaluate_labels(build_frame())
    report.save(tmp_path / "report.txt")
    text = (tmp_path / "report.txt").read_text("utf-8")
    for index, label in enumerate(LABELS):
        actual, predicted = (
            np.where(x[:, index], "present", "absent") for x in (DATA.actual, DATA.predicted)
        )
        expected = reporter.confusion_matrix(
            reference=actual, prediction=predicted, levels=["present", "absent"]
        ).to_text()
        assert report.label_matrices[label].to_text() == expected
        assert f"Label: {label}\n\n{expected}" in text
    assert reporter.verify(tmp_path / "report.txt").passed
    with raises_input_error("`Report.label_matrices`"):
        _ = report.matrix


@pytest.mark.parametrize("label_count", [2, 25])
def test_every_format_names_the_labels(label_count, tmp_path):
    labels = [f"<b>tag {index}</b>" for index in range(label_count)]
    report = evaluate_labels(generate_labels(7, 60, labels).to_frame(), by={"half": [0, 1] * 30})
    paths = [tmp_path / f"report.{name}" for name in ("pdf", "html", "md", "docx", "xlsx", "txt")]
    report.save(*paths)
    assert "&lt;b&gt;tag 1&lt;/b&gt;" in report.to_html() and "<b>tag" not in report.to_html()
    assert reporter.verify(paths[0]).passed
    assert set(report.chart("labels").data["label"]) == set(labels)


def test_the_command_and_a_config_file_take_the_options(tmp_path):
    DATA.to_frame(" ".join).to_csv(tmp_path / "labels.csv", index=False)
    (tmp_path / "review.toml").write_text(
        'data = "labels.csv"\nmultilabel = true\nlabel_separator = " "\n'
    )
    assert_matches_scikit_learn(evaluate(config=tmp_path / "review.toml"), DATA)
    arguments = ["report", "labels.csv", "--multilabel", "--label-separator", " ", "-o", "r.json"]
    subprocess.run([sys.executable, "-m", "reporter", *arguments], cwd=tmp_path, check=True)
    assert_matches_scikit_learn(reporter.load(tmp_path / "r.json"), DATA)


LARGE = generate_labels(8, 3000)


def test_a_sound_model_has_no_serious_finding():
    """Its scores are the true probabilities, and one region has fewer labels."""
    lower_risk = generate_labels(9, 1500, offset=-2.5)
    data = LabelData(
        LABELS,
        np.vstack([LARGE.actual, lower_risk.actual]),
        np.vstack([LARGE.scores, lower_risk.scores]),
    )
    frame = build_frame(data).assign(region=["north"] * 3000 + ["south"] * 1500)
    report = evaluate_labels(frame, **FULL_OPTIONS, weights="weight", cluster=False)
    assert [finding for finding in report.findings if finding.severity == "serious"] == []


def test_shuffled_predictions_are_no_better_than_chance():
    report = evaluate_arrays(LARGE.actual, LARGE.predicted[::-1], score=LARGE.scores[::-1])
    assert get_finding(report, "no-better-than-guessing").severity == "serious"
    assert get_finding(report, "uninformative-scores").severity == "serious"


def test_a_leaked_reference_is_near_perfect():
    report = evaluate_arrays(LARGE.actual, LARGE.actual)
    assert get_finding(report, "near-perfect").severity == "serious"
    assert report["micro_f1"].lower < 1


@pytest.mark.parametrize(("kept_count", "code"), [(0, "never-predicted"), (150, "weak-class")])
def test_a_neglected_label_is_named(kept_count, code):
    predicted = LARGE.predicted
    predicted[kept_count:, 2] = 0
    finding = get_finding(evaluate_arrays(LARGE.actual, predicted), code)
    assert finding.severity == "serious"
    assert "‘docs’" in finding.message and "class" not in finding.message


def test_a_failure_in_one_group_is_serious():
    predicted = LARGE.predicted
    predicted[:600] = predicted[600:1200]
    report = evaluate_arrays(LARGE.actual, predicted, by={"site": ["new"] * 600 + ["old"] * 2400})
    finding = get_finding(report, "worse-group")
    assert finding.severity == "serious" and "‘new’" in finding.message


def test_overfitting_and_a_decline_are_found():
    predicted = LARGE.predicted
    predicted[2000:] = predicted[1000:2000]
    months = np.repeat([f"2026-0{month}" for month in range(1, 7)], 500)
    report = evaluate_arrays(LARGE.actual, predicted, time=months)
    assert get_finding(report, "declining").severity == "serious"
    predicted[:2000] = LARGE.actual[:2000]
    report = evaluate_arrays(LARGE.actual, predicted, sample=["train"] * 2000 + ["test"] * 1000)
    assert get_finding(report, "overfitted").severity == "serious"


def test_a_worse_model_is_serious_and_another_threshold_is_a_trade_off():
    noisy = LARGE.predicted
    noisy[:600] = noisy[600:1200]
    report = evaluate_arrays(LARGE.actual, noisy, baseline=LARGE.predicted)
    assert get_finding(report, "worse-than-baseline").severity == "serious"
    report = evaluate_arrays(LARGE.actual, LARGE.scores >= 0.33, baseline=LARGE.predicted)
    assert "trade-off" in get_finding(report, "worse-than-baseline").message


def test_biased_weights_and_missing_values_are_found():
    is_correct = (LARGE.actual == LARGE.predicted).all(axis=1)
    report = evaluate_arrays(LARGE.actual, LARGE.predicted, weights=1 + 9 * is_correct)
    assert get_finding(report, "flattering-weights").severity == "caution"
    frame = LARGE.to_frame(list)
    has_docs = pd.Series(LARGE.actual[:, 2] == 1)
    report = evaluate_labels(frame.assign(predicted=frame["predicted"].mask(has_docs)))
    assert "100% of ‘docs’" in get_finding(report, "unanswered").message
    is_unreviewed = (frame["predicted"].str.len() == 0) & (frame.index % 4 > 0)
    report = evaluate_labels(frame.assign(actual=frame["actual"].mask(is_unreviewed)))
    assert "with no predicted label" in get_finding(report, "uneven-labelling").message


def test_find_errors_lists_the_wrong_labels_with_the_most_confident_first():
    scores = np.array([[0.6, 0.6], [0.1, 0.9], [0.9, 0.1], [0.2, 0.2]])
    errors = reporter.find_errors(
        reference=[["a"], ["a"], ["a"], ["a", "b"]], score=scores, threshold=0.5, multilabel=True
    )
    assert errors.index.tolist() == [1, 3, 0]
    assert errors["false_negatives"].tolist() == ["a", "a|b", ""]
    assert errors["false_positives"].tolist() == ["b", "", "b"]
    assert errors["confidence"].tolist() == pytest.approx([0.81, 0.64, 0.36])
    columns = {"reference": pd.DataFrame(DATA.actual, columns=LABELS), "multilabel": True}
    errors = reporter.find_errors(prediction=sparse.csr_array(DATA.predicted), **columns)
    assert len(errors) == (DATA.actual != DATA.predicted).any(axis=1).sum()


def test_a_weak_slice_is_found():
    actual = LARGE.actual
    predicted = actual.copy()
    is_wrong = np.random.default_rng(10).random(3000) < np.where(np.arange(3000) < 400, 0.6, 0.1)
    predicted[is_wrong, 1] ^= 1
    frame = LabelData(LABELS, actual, predicted).to_frame(channel=["mail"] * 400 + ["web"] * 2600)
    assert "mail" in evaluate_labels(frame, slice_features=["channel"]).slices["condition"][0]


@pytest.mark.parametrize("form", ["dense", "sparse", "frame", "lists"])
def test_labels_that_span_several_words_match_scikit_learn(form):
    data = generate_labels(11, 200, [f"tag{index:03}" for index in range(130)])
    convert = {
        "dense": np.asarray,
        "sparse": sparse.csr_array,
        "frame": lambda matrix: pd.DataFrame(matrix, columns=data.labels).iloc[:, ::-1],
        "lists": data.to_lists,
    }[form]
    report = evaluate_labels(
        reference=convert(data.actual), prediction=convert(data.predicted), levels=data.labels
    )
    assert_matches_scikit_learn(report, data)


def test_many_rare_labels_show_a_small_hamming_loss_and_the_clearest_weak_label():
    actual = np.zeros((1000, 40), int)
    actual[:100, 0] = actual[np.arange(100, 139), np.arange(1, 40)] = 1
    predicted = actual * (np.arange(1000) < 30)[:, None]
    report = evaluate_labels(reference=actual, prediction=predicted, levels=list(range(40)))
    assert " 0.0027 " in str(report)  # (70 + 39) / 40,000
    table = report.to_markdown().partition("lowest upper bound of F1")[2]
    assert re.search(r"^\| (\d+) ", table, re.MULTILINE)[1] == "0"


def test_intervals_cover_the_true_values_if_the_errors_of_a_row_are_correlated():
    population = LabelPopulation(8, 0.3, 0.08, 0.9, 0.02, error_correlation=0.8)
    metrics = ["hamming_loss", "micro_f1", "macro_f1"]
    cells = simulate_setting((population, Sampling(120)), metrics, max_sample_count=400)
    assert len(cells) == 6
    assert min(cell.default.coverage for cell in cells) >= 0.92
