"""The PSI against stored reports and by period, and samples whose outcomes are not known yet."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit

import reporter
from helpers import FIXTURES, LOANS, SCREENING, evaluate, list_finding_codes, raises_input_error

FRAME = pd.read_csv(LOANS)[["split", "month", "actual", "logistic"]]
TEST = FRAME.query("split == 'test'")
EARLY = FRAME.query("'2025-01' <= month <= '2025-03'")
LATE = FRAME.query("month >= '2025-10'")
NAMES = {0: "repaid", 1: "default"}


def compute_psi(reference_scores, scores):
    edges = np.quantile(reference_scores, np.arange(1, 10) / 10)
    expected, actual = (
        np.bincount(np.searchsorted(edges, values), minlength=10) / len(values)
        for values in (reference_scores, scores)
    )
    return ((actual - expected) * np.log(actual / expected)).sum()


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Return the paths of the validation report and of the first quarter's."""
    paths = [tmp_path_factory.mktemp("history") / name for name in ("validation.json", "q1.json")]
    evaluate(TEST, score="logistic", names=NAMES, date="2025-01-15").save(paths[0])
    evaluate(EARLY, score="logistic", names=NAMES, date="2025-04-15", against=paths[0]).save(
        paths[1]
    )
    return paths


@pytest.mark.parametrize(
    "frame",
    [LATE, LATE.assign(actual=np.nan), LATE.drop(columns="actual"), LATE.assign(actual=0)],
    ids=["labelled", "blank", "absent", "one class"],
)
@pytest.mark.parametrize("convert", [pd.DataFrame.copy, lambda frame: pl.from_pandas(frame).lazy()])
def test_psi_is_against_the_earliest_report_with_or_without_outcomes(
    frame, convert, history, tmp_path
):
    report = evaluate(convert(frame), score="logistic", against=history[::-1], require="psi<=0.1")
    assert report["psi"].estimate == pytest.approx(compute_psi(TEST.logistic, LATE.logistic))
    assert not report.passed
    assert {finding.code: finding.severity for finding in report.findings}["drift"] == "serious"
    assert "different-cases" not in list_finding_codes(report)
    report.save(
        *(tmp_path / f"report.{extension}" for extension in ("json", "txt", "docx", "xlsx"))
    )
    assert reporter.verify(tmp_path / "report.json", frame)


def test_trend_table_has_each_report_with_its_checksum_and_psi(history):
    html = evaluate(LATE, score="logistic", against=history).to_html()
    section = html.split('id="monitoring"')[1].split("</section>")[0]
    for path in history:
        assert reporter.load(path).record.checksum[:12] in section
    assert f"{compute_psi(TEST.logistic, EARLY.logistic):.3f}" in section
    assert f"{compute_psi(EARLY.logistic, LATE.logistic):.3f}" in section


def test_rule_on_performance_is_not_met_without_outcomes(history):
    unlabelled = LATE.assign(actual=None)
    report = evaluate(unlabelled, score="logistic", against=history, require="auc>=0.5")
    assert not report.passed
    assert report["auc"].reason == "no row has an actual class"
    assert report.to_dict().keys() == {"psi"}
    with raises_input_error("no column has a conventional name for the reference"):
        evaluate(LATE.drop(columns="actual"), score="logistic", against=history, require="auc>=0.5")
    with raises_input_error("every value of column ‘actual’ is missing"):
        evaluate(unlabelled, score="logistic")


@pytest.mark.parametrize("judge", [None, "test", "recent"])
def test_psi_rule_covers_a_sample_with_no_outcomes(judge):
    frame = pd.concat([FRAME.query("split != 'recent'"), LATE.assign(actual=np.nan)])
    report = evaluate(frame, score="logistic", sample="split", judge=judge, require="psi<=0.1")
    expected = compute_psi(FRAME.query("split == 'train'").logistic, LATE.logistic)
    assert not report.passed
    assert report.requirements.value[0] == pytest.approx(expected)
    assert report.get("psi", sample="recent").estimate == pytest.approx(expected)
    assert "Rows read, excluded and evaluated" in report.to_html()


def test_period_with_no_outcomes_gets_its_psi_against_the_first_period():
    frame = FRAME.query("split == 'recent'")
    frame = frame.assign(actual=frame.actual.where(frame.month < "2025-12"))
    report = evaluate(
        frame, score="logistic", time="month", min_group_size=50, require="psi<=0.1 by month"
    )
    first, last = (frame.logistic[frame.month == month] for month in ("2025-01", "2025-12"))
    assert report.get("psi", where={"month": "2025-12"}).estimate == pytest.approx(
        compute_psi(first, last)
    )
    assert report.get("auc", where={"month": "2025-12"}).estimate is None
    assert report.requirements.checked[0] == 12


def test_footnote_is_not_a_missing_score(history, write_temporary_file):
    content = EARLY.head(60).to_csv(index=False)
    values = [
        evaluate(
            write_temporary_file(text), score="logistic", against=history, require="psi<=1"
        ).requirements.value[0]
        for text in (content, content + "Source: the loan book\n")
    ]
    assert values[0] == values[1]


def test_schema_2_report_is_a_reference_by_its_histogram():
    frame = pd.read_csv(SCREENING).query("site == 'West'")
    stored = FIXTURES / "schema-2/report.json"
    options = {"positive": "disease", "score": "score", "weights": "weight", "against": stored}
    assert evaluate(frame, **options)["psi"].estimate == pytest.approx(0, abs=1e-9)
    assert evaluate(frame.assign(score=frame.score**0.3), **options)["psi"] > 0.25


def test_predicted_classes_are_compared_if_there_are_no_scores():
    earlier = evaluate(reference=[0, 1] * 50, prediction=[0, 1] * 50)
    report = evaluate(prediction=[0, 1, 1, 1] * 25, against=earlier)
    assert report["psi"].estimate == pytest.approx(-0.25 * np.log(0.5) + 0.25 * np.log(1.5))


def test_another_model_on_the_same_rows_is_not_drift():
    earlier = evaluate(TEST, score="logistic")
    report = evaluate(TEST.assign(logistic=TEST.logistic**0.5), score="logistic", against=earlier)
    assert report["psi"] > 0.25
    assert "drift" not in list_finding_codes(report)


def test_command_and_config_take_several_reports(history, run_command, write_temporary_file):
    data = write_temporary_file(LATE.to_csv(index=False))
    arguments = ["report", data, "--score", "logistic", "--require", "psi<=0.1"]
    from_options = run_command(*arguments, "--against", history[0], "--against", history[1])
    config = write_temporary_file(f"against = {list(map(str, history))}", "review.toml")
    assert from_options.status == 1
    assert run_command(*arguments, "--config", config).out == from_options.out
    assert (
        "is an input file" in run_command(*arguments, "--against", history[1], "-o", history[1]).err
    )


def test_duplicate_report_raises(history):
    with raises_input_error("more than once"):
        evaluate(LATE, score="logistic", against=[history[0], reporter.load(history[0])])


@pytest.mark.parametrize("marker", ["", "NA", "Pending"])
def test_file_may_have_a_marker_for_every_outcome(marker, history, write_temporary_file):
    path = write_temporary_file(LATE.assign(actual=marker).to_csv(index=False))
    report = evaluate(path, score="logistic", against=history[0], missing=["pending"])
    assert report.record.classes == ("repaid", "default")
    assert report["psi"].estimate == pytest.approx(compute_psi(TEST.logistic, LATE.logistic))


def test_repeated_file_names_are_qualified_by_their_directories(history, tmp_path):
    paths = [tmp_path / "reports" / name / "report.json" for name in ("2024", "2025")]
    for source, path in zip(history, paths, strict=True):
        path.parent.mkdir(parents=True)
        source.copy(path)
    report = evaluate(LATE, score="logistic", against=paths[::-1])
    assert list(report.record.stored_baselines) == ["2024/report.json", "2025/report.json"]


def test_earlier_report_with_no_outcomes_is_listed_but_not_compared(history, tmp_path):
    path = tmp_path / "pending.json"
    evaluate(EARLY.assign(actual=np.nan), score="logistic", against=history[0]).save(path)
    report = evaluate(LATE, score="logistic", against=path)
    assert "different-cases" not in list_finding_codes(report)
    assert report.record.stored_baselines[path.name].row_count == len(EARLY)
    assert "Against pending.json" not in report.to_text()


def test_omitted_score_of_raises_if_there_are_no_outcomes():
    frame = pd.read_csv(LOANS, usecols=["actual", "points"])
    earlier = evaluate(frame, score="points", score_of=0, names=NAMES)
    with raises_input_error("set `score_of=`"):
        evaluate(frame[["points"]], score="points", against=earlier)
    report = evaluate(frame[["points"]], score="points", score_of=0, against=earlier)
    assert report["psi"].estimate == pytest.approx(0)


def test_bins_of_points_are_on_the_scale_of_the_input():
    points = np.repeat([500, 600, 700], [20, 30, 50])
    earlier = evaluate(reference=[1, 0] * 50, score=points, score_of=0)
    frame = pd.DataFrame({"points": points})
    lines = evaluate(frame, score="points", score_of=0, against=earlier).to_text().splitlines()
    assert next(line for line in lines if line.startswith("700 and over")).split()[3] == "50.0%"


def test_period_chart_omits_the_rows_with_no_period():
    frame = EARLY.assign(month=EARLY.month.mask(EARLY.index % 5 == 0))
    chart = evaluate(frame, score="logistic", time="month").chart("periods")
    assert set(chart.data["period"]) == set(EARLY.month)


def test_riskier_population_at_a_fixed_threshold_is_not_a_deterioration():
    rng = np.random.default_rng(3)

    def evaluate_sample(mean_logit, noise=0, **options):
        logits = rng.normal(mean_logit, 1.2, 8000)
        reference = 1 * (rng.random(8000) < expit(logits))
        scores = expit(logits + rng.normal(0, noise, 8000))
        return evaluate(reference=reference, score=scores, threshold=0.2, **options)

    earlier = evaluate_sample(-2)
    for noise, severity in [(0, "caution"), (2, "serious")]:
        findings = evaluate_sample(-0.8, noise, against=earlier).findings
        finding = next(item for item in findings if item.code == "worse-than-baseline")
        assert finding.severity == severity
        assert ("deteriorated" in str(finding)) == bool(noise)


def test_brier_score_is_not_tested_against_other_rows(history):
    lines = evaluate(LATE, score="logistic", against=history[0]).to_text().splitlines()
    assert next(line for line in lines if line.startswith("Brier")).endswith("not tested")
