"""Random combinations of options give a report that renders, loads and verifies."""

import pytest

import reporter
from helpers import evaluate
from option_combinations import generate_case


@pytest.mark.parametrize("seed", range(8))
def test_random_options_render_and_verify(seed, tmp_path):
    frame, options = generate_case(seed)
    report = evaluate(frame, **options)
    paths = [tmp_path / f"report.{extension}" for extension in ("json", "html", "md", "txt")]
    report.save(*paths, tmp_path / "report.xlsx")
    for path in paths:
        assert "secret-" not in path.read_text()
    assert reporter.load(paths[1]).to_markdown() == report.to_markdown()
    assert reporter.verify(paths[0])
    assert reporter.verify(paths[0], frame)


@pytest.mark.parametrize("seed", range(20, 32))
@pytest.mark.filterwarnings("ignore::reporter.InputWarning")
def test_find_errors_agrees_with_the_accuracy(seed):
    frame, options = generate_case(seed, ("binary", "multiclass", "multilabel"))
    options |= {"weights": None, "counts": None, "slice_features": None}
    accuracy = evaluate(frame, **options)[
        "subset_accuracy" if "multilabel" in options else "accuracy"
    ]
    assert len(reporter.find_errors(frame, **options)) == accuracy.denominator - accuracy.numerator


def test_estimates_that_include_unanswered_rows_are_not_titled_answered():
    options = {
        "reference": [0, 1] * 40,
        "prediction": [0, 1, 1, 1] * 10 + [0, 1, 0, None] * 10,
        "sample": ["train"] * 40 + ["test"] * 40,
        "headline": ["accuracy", "psi"],
    }
    assert "Answered" in evaluate(**options).to_markdown()
    assert "Answered" not in evaluate(**options, unanswered="wrong").to_markdown()


def test_multilabel_pages_state_how_unanswered_rows_count():
    report = evaluate(
        reference=[["a"], ["a", "b"]] * 20,
        prediction=[["a"], ["b"], ["a"], None] * 10,
        multilabel=True,
        unanswered="wrong",
    )
    assert "The metrics count the other rows as wrong." in report.to_html()
    assert "hamming loss" not in report.to_html()


def test_stored_multilabel_report_is_compared_in_labels():
    label_sets = [["a"], ["a", "b"]] * 20
    stored = evaluate(reference=label_sets, prediction=label_sets, multilabel=True)
    report = evaluate(
        reference=label_sets[:20], prediction=label_sets[:20], multilabel=True, against=stored
    )
    assert "it has 60 actual labels, against 30 here" in report.to_markdown()
    with pytest.raises(reporter.InputError, match="created with `multilabel=`, unlike this one"):
        evaluate(reference=["a", "b"], prediction=["a", "b"], positive="a", against=stored)
