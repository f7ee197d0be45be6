"""Tests of parsing and verifying the blocks that caret printed."""

import html
import json
import re

import numpy as np
import pytest

import reporter
from helpers import FIXTURES, ROOT, evaluate_to_dict, get_estimate, raises_input_error
from reporter.caret.parsing.verification import check_blocks

R_CASES = [json.loads(x) for x in (FIXTURES / "caret.jsonl").read_text("utf-8").splitlines()]
SAMPLE_BLOCK = (FIXTURES / "sample-block.txt").read_text()
SCRIPT_OUTPUT = (ROOT / "examples/caret/output.txt").read_text()
BLOCK = re.search(
    r"(?s)Confusion Matrix and Statistics.*?'Positive' Class.*?\n +\n", SCRIPT_OUTPUT
)[0]
BLOCK_CELLS = [[48, 9], [3, 40]]
ignore_input_warnings = pytest.mark.filterwarnings("ignore::reporter.InputWarning")


def add_line_prefix(prefix, text):
    return "".join(f"{prefix}{line}".rstrip() + "\n" for line in text.splitlines())


def to_knitr_html(text):
    """Return `text` as knitr renders console output in an HTML page."""
    code = html.escape(add_line_prefix("## ", text)).removesuffix("\n")
    return f"<h2>Confusion Matrix and Statistics</h2>\n<p>Run 1</p>\n<pre><code>{code}</code></pre>"


TEXT_TRANSFORMS = {
    "as printed": lambda text: text,
    "stripped": lambda text: add_line_prefix("", text).strip(),
    "knitr": lambda text: add_line_prefix("## ", text),
    "reprex, from Windows": lambda text: add_line_prefix("#> ", text).replace("\n", "\r\n"),
    "commented out": lambda text: add_line_prefix("#", text),
    "indented": lambda text: add_line_prefix("    ", text),
    "collapsed": lambda text: re.sub(" +", " ", add_line_prefix("## ", text)),
    "double-spaced": lambda text: text.replace("\n", "\n\n"),
    "older": lambda text: re.sub(r"\n +\n( Mcnemar)", r"\n\1", text),
    "Markdown": lambda text: f"# Confusion Matrix and Statistics\n\nOf 2\n\n```\n{text}```\nDone",
    "knitted": to_knitr_html,
    "blog": lambda text: html.escape(text).replace(" ", "&nbsp;").replace("\n", "<br>"),
}


def build_wide_matrix():
    """Return a five-class matrix whose table wraps into panels on a narrow console."""
    cells = np.arange(25).reshape(5, 5) + np.diag([900] * 5)
    levels = ["grade 1", "grade 2", "not graded", "4", "5"]
    return reporter.from_table(cells, rows="prediction", levels=levels)


@ignore_input_warnings
@pytest.mark.parametrize("index", range(len(R_CASES)), ids=lambda i: R_CASES[i]["question"]["id"])
def test_r_output_round_trips(index):
    call, text = R_CASES[index]["question"], R_CASES[index]["answer"]["text"]
    transformed_text = list(TEXT_TRANSFORMS.values())[index % len(TEXT_TRANSFORMS)](text)
    (check,) = check_blocks(transformed_text)
    assert check.differences == ()
    matrix = reporter.from_text(transformed_text)
    assert matrix.dnn == tuple(call.get("dnn", ("Prediction", "Reference")))
    if "table" in call:
        np.testing.assert_allclose(matrix.table, call["table"], rtol=1e-6)
    if matrix.has_integer_counts and not {"folds", "prevalence"} & call.keys():
        printed = matrix.to_text(**call.get("print", {}))
        assert printed in [text, *R_CASES[index]["answer"].get("also", [])]


@pytest.mark.parametrize("transform", TEXT_TRANSFORMS.values(), ids=TEXT_TRANSFORMS)
def test_transformed_text_round_trips(transform):
    assert reporter.from_text(transform(BLOCK)).to_text() == BLOCK
    for width in (30, 45):
        assert reporter.from_text(transform(build_wide_matrix().to_text(width=width))).table.equals(
            build_wide_matrix().table
        )


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.partition("\n")[2],
        lambda text: text.partition("\n")[2].replace("Reference", "truth"),
        lambda text: add_line_prefix("## ", text).removeprefix("## "),
        lambda text: re.sub(r"\n *\n Mcnemar.*|\n *Balanced.*", "", text),
        lambda text: text.replace("Accuracy : 0.88", "**Accuracy : 0.88**").replace("'", "’"),
    ],
    ids=["no title", "no title or default names", "no first prefix", "oldest layout", "edited"],
)
def test_formatting_edits_preserve_table(edit):
    assert reporter.from_text(edit(BLOCK)).table.to_numpy().tolist() == BLOCK_CELLS


def test_table_without_axis_names_is_parsed():
    text = "Confusion Matrix and Statistics\n\n   A  B\nA  5  1\nB  2 17\n"  # from a matrix in R
    assert reporter.from_text(text).table.to_numpy().tolist() == [[5, 1], [2, 17]]


def test_call_arguments_are_recovered():
    call = {"positive": "b", "prevalence": 0.25, "mode": "everything", "dnn": ("p", "r")}
    printed = reporter.from_table(BLOCK_CELLS, rows="prediction", levels=["a", "b"], **call)
    matrix = reporter.from_text(printed.to_text())
    assert (matrix.positive, matrix.prevalence) == ("b", (0.25,))
    assert matrix.to_text() == printed.to_text()
    assert "Prevalence" in check_blocks(printed.to_text())[0].unchecked_items[0]
    other = reporter.from_table(printed.to_text(), positive="a", mode="sens_spec")
    assert (other.positive, other.prevalence, other.mode) == ("a", None, "sens_spec")


def test_transposed_block_warns_and_rows_corrects_it():
    with pytest.warns(reporter.InputWarning, match="‘actual_class’.*transposed"):
        matrix = reporter.from_text(SAMPLE_BLOCK)
    assert matrix.table.to_numpy().tolist() == [[0.827, 0.041], [0.059, 0.071]]
    assert matrix.dnn == ("actual_class", "predicted_class")
    assert (matrix.levels, matrix.positive, matrix.mode) == (("0", "1"), "0", "everything")
    corrected = reporter.from_text(SAMPLE_BLOCK, rows="reference")
    assert corrected.dnn == ("predicted_class", "actual_class")
    assert corrected.by_class["Sensitivity"] == pytest.approx(0.827 / (0.827 + 0.041))


def test_proportions_are_checked_within_rounding_error():
    (check,) = check_blocks(SAMPLE_BLOCK)
    assert (check.passed, check.checked_count) == (True, 11)
    assert "rounded proportions" in check.unchecked_items[0]
    (check,) = check_blocks(SAMPLE_BLOCK.replace("0.630", "0.660"))
    assert [difference.line_number for difference in check.differences] == [9]


def test_conditional_proportions_are_rejected():
    text = reporter.from_text(BLOCK).to_text(proportions="reference")
    (check,) = check_blocks(text)
    assert (check.passed, check.checked_count) == (True, 0)
    with raises_input_error("line 1: .*proportions within each class"):
        reporter.from_text(text)


@pytest.mark.parametrize(
    "text", [BLOCK, build_wide_matrix().to_text(width=60)], ids=["two", "five"]
)
def test_every_edited_number_is_detected(text):
    lines = text.splitlines()
    first_index = next(index for index, line in enumerate(lines) if "Accuracy :" in line)
    edited_count = 0
    for index in range(first_index, len(lines)):
        if number := re.search(r"0\.\d+", lines[index]):
            altered_value = f"{float(number[0]) + 0.0002:.6f}"[: max(len(number[0]), 6)]
            edited_lines = [
                *lines[:index],
                lines[index].replace(number[0], altered_value, 1),
                *lines[index + 1 :],
            ]
            (check,) = check_blocks("\n".join(edited_lines))
            assert [difference.line_number for difference in check.differences] == [index + 1]
            edited_count += 1
    assert edited_count >= 13


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.7593", "0.8", "line 13: Kappa shows 0.8, but the table gives 0.7593"),
        ("0.1489", "NA", "line 15: Mcnemar's Test P-Value shows NA, but the table gives 0.1489"),
        ("4.31e-15", "< 2.2e-16", "line 11: .* shows <2.2e-16, but the table gives 4.31e-15"),
        ("48", "84", "line 8: Accuracy shows 0.88, but the table gives 0.9118"),
        ("48", "4x", "line 5: the block is malformed; expected a row with 2 numbers"),
        ("0.7593", "0.75.3", "line 13: Kappa is malformed"),
        ("Class : Class1", "Class : Class3", "line 26: the positive class ‘Class3’"),
    ],
)
def test_malformed_block_error_has_line_number(old, new, message):
    text = BLOCK.replace(old, new)
    assert re.match(message, str(check_blocks(text)[0].differences[0]))
    with raises_input_error(message):
        reporter.from_text(text)


@ignore_input_warnings
@pytest.mark.parametrize(("transform", "width"), [("knitr", 30), ("collapsed", 60)])
def test_truncation_or_deleted_line_never_changes_table(transform, width):
    text = TEXT_TRANSFORMS[transform](build_wide_matrix().to_text(width=width))
    lines = text.splitlines(keepends=True)
    truncated_texts = [text[:end] for end in range(40, len(text), 11)]
    texts_without_one_line = [
        "".join(lines[:index] + lines[index + 1 :]) for index in range(len(lines))
    ]
    error_count = 0
    for malformed_text in truncated_texts + texts_without_one_line:
        try:
            assert reporter.from_text(malformed_text).table.equals(build_wide_matrix().table)
        except reporter.InputError as error:
            assert re.match(r"line \d+: ", str(error))
            error_count += 1
    assert error_count > len(truncated_texts)


def test_truncated_standalone_table_is_rejected():
    table_text = "".join(BLOCK.splitlines(keepends=True)[:6])
    assert reporter.from_text(table_text.rstrip()).table.to_numpy().tolist() == BLOCK_CELLS
    for truncated_text in (table_text[:-2], re.sub(" +", " ", table_text)[:-2]):
        with raises_input_error("line 6: "):
            reporter.from_text(truncated_text)


def test_first_panel_of_wrapped_table_raises_or_warns():
    def format_first_panel(levels, width=80):
        matrix = reporter.from_table(np.ones((30, 30), int), rows="prediction", levels=levels)
        lines = matrix.to_text(width=width).splitlines(keepends=True)
        return "".join(lines[: 3 + len(lines[3].split())])

    with raises_input_error("line 27: the block may be truncated"):
        reporter.from_text(format_first_panel(range(10, 40)))
    untitled = format_first_panel(range(10, 40)).removeprefix("Confusion Matrix and Statistics")
    assert len(reporter.from_text(untitled).table) == 23
    with pytest.warns(reporter.InputWarning, match="no statistics follow"):
        reporter.from_text(format_first_panel(range(10, 40), width=60))
    with raises_input_error("truncated"):
        reporter.from_text(format_first_panel([*range(10, 39), "a label longer than the others"]))


def test_multiple_blocks_require_block_number():
    resampled, plain = check_blocks(SCRIPT_OUTPUT)
    assert (
        resampled.line_number,
        resampled.checked_count,
        plain.line_number,
        plain.checked_count,
    ) == (1, 1, 39, 15)
    assert resampled.passed and plain.passed
    with raises_input_error("2 blocks, at lines 1 and 39"):
        reporter.from_text(SCRIPT_OUTPUT)
    with raises_input_error("contains 2 blocks; got 3"):
        reporter.from_text(SCRIPT_OUTPUT, block=3)
    assert reporter.from_text(SCRIPT_OUTPUT, block=2).to_text() == BLOCK


def test_percentages_are_not_read_as_counts():
    matrix = reporter.from_text(SCRIPT_OUTPUT, block=1)
    np.testing.assert_allclose(matrix.table, [[0.411, 0.158], [0.134, 0.297]])
    assert matrix.aggregated.row_counts is None
    assert not check_blocks(SCRIPT_OUTPUT.replace("0.7072", "0.7172"))[0].passed
    assert "must sum to 100; got 110" in str(
        check_blocks(SCRIPT_OUTPUT.replace("41.1", "51.1"))[0].differences
    )


def test_statistics_without_table_are_not_checked():
    (check,) = check_blocks(BLOCK[BLOCK.index("Accuracy") :])
    assert (check.passed, check.checked_count) == (True, 0)
    assert "no confusion table" in check.unchecked_items[0]
    assert check_blocks("## Confusion Matrix and Statistics\n\nAccuracy : 0.9\n") == ()


def test_parsed_block_is_valid_report_input(run_command, write_temporary_file):
    report_record = evaluate_to_dict(reporter.from_text(BLOCK))
    assert get_estimate(report_record, "sensitivity") == 48 / 51
    page = write_temporary_file(to_knitr_html(BLOCK), "old.html")
    assert run_command("matrix", "--table", page).out == BLOCK
    assert "Class1" in run_command("report", "--table", page).out
    assert (
        run_command(
            "matrix", "--table", write_temporary_file(SCRIPT_OUTPUT, "old.txt"), "--block", 2
        ).out
        == BLOCK
    )


def test_report_of_block_verifies_against_source_text(run_command, write_temporary_file, tmp_path):
    text, report = write_temporary_file(SCRIPT_OUTPUT, "old.txt"), tmp_path / "review.json"
    options = ["--block", 2, "--names", "Class1=ill", "-o", report]
    assert run_command("report", "--table", text, *options).status == 0
    assert reporter.load(report).record.positive == "ill"
    assert reporter.verify(report, text)


def test_bootstrap_totals_have_no_confidence_interval():
    totals = reporter.resampled(ROOT / "examples/caret/lda.csv", norm="none")
    matrix = reporter.from_text(totals.to_text())
    assert matrix.table.equals(totals.table)
    assert reporter.evaluate(matrix, positive="Class1")["accuracy"].lower is None


@pytest.mark.parametrize(
    ("name", "transform", "encoding"),
    [
        ("old.txt", "as printed", "utf-16"),
        ("old.md", "Markdown", "cp1252"),
        ("old.html", "knitted", "utf-8"),
    ],
)
def test_verify_reports_differing_lines(
    name, transform, encoding, run_command, write_temporary_file
):
    text = TEXT_TRANSFORMS[transform](BLOCK.replace("Class2", "Clasé2"))
    unedited = run_command("verify", write_temporary_file(text.encode(encoding), name))
    assert (unedited.status, "15 numbers" in unedited.out) == (0, True)
    edited = run_command(
        "verify", write_temporary_file(text.replace("0.7593", "0.7953").encode(encoding), name)
    )
    line = text[: text.index("0.7593")].count("\n") + 1
    assert edited.status == 1
    assert f"line {line}: Kappa shows 0.7953, but the table gives 0.7593" in edited.out


def test_empty_string_is_not_treated_as_path():
    with raises_input_error("the text is empty"):
        reporter.from_text("")


def test_legacy_percentages_allow_irregular_spacing():
    heading = (
        "Cross-Validated (5 fold) Confusion Matrix\n(entries are percentages of table totals)\n"
    )
    text = heading + "  Reference\nPrediction no yes\n   no      60.5  9.5\n   yes 5.0 25.0\n"
    np.testing.assert_allclose(reporter.from_text(text).table, [[0.605, 0.095], [0.05, 0.25]])
    with raises_input_error("line 6: "):
        reporter.from_text(text.replace("25.0", "25"))
