"""Confusion tables passed to `from_table`, in memory and in files."""

import numpy as np
import pandas as pd
import pytest

import reporter
from helpers import CREDIT, evaluate_to_dict, get_estimate, get_metric_row, raises_input_error

FRAME = pd.read_csv(CREDIT)
COUNTS = [[199, 158], [101, 542]]  # rows are predictions


def read_counts(*table, **options):
    return reporter.from_table(*table, **options).table.to_numpy().tolist()


@pytest.mark.parametrize("margins", [False, True])
def test_axis_names_determine_crosstab_orientation(margins):
    table = pd.crosstab(FRAME.actual, FRAME.predicted, margins=margins)
    assert read_counts(table) == read_counts(table.T) == COUNTS


def test_rows_overrides_axis_names_with_a_warning():
    with pytest.warns(reporter.InputWarning, match="axis names"):
        actual = read_counts(pd.crosstab(FRAME.actual, FRAME.predicted), rows="prediction")
    assert actual == np.transpose(COUNTS).tolist()


def test_axes_are_aligned_by_labels():
    table = pd.DataFrame([[1, 2], [3, 4]], index=["b", "a"], columns=["a", "b"])
    assert read_counts(table, rows="prediction") == [[2, 1], [4, 3]]
    assert read_counts(table, rows="prediction", levels=["a", "b"]) == [[3, 4], [1, 2]]


def test_a_reversed_default_index_is_labels():
    assert (
        read_counts(pd.DataFrame(COUNTS, columns=[0, 1])[::-1], rows="prediction", levels=[0, 1])
        == COUNTS
    )


def test_crosstab_of_a_class_never_predicted():
    table = pd.crosstab(pd.Series(list("aabc")), pd.Series(list("aabb")), margins=True)
    with pytest.warns(reporter.InputWarning, match="‘c’ on one axis"):
        assert read_counts(table, rows="reference") == [[2, 0, 0], [0, 1, 1], [0, 0, 0]]


def test_class_named_all_and_custom_margin_name():
    names = ["AML", "CML", "ALL"]
    assert len(read_counts(pd.DataFrame(np.eye(3), names, names), rows="reference")) == 3
    table = pd.crosstab(FRAME.actual, FRAME.predicted, margins=True, margins_name="both")
    with raises_input_error("class or a margin"):
        read_counts(table)
    assert read_counts(table, levels=["default", "repaid"]) == COUNTS


@pytest.mark.parametrize(
    "text",
    [
        '"","default","repaid"\n"default",199,101\n"repaid",158,542\n',
        '"","actual","predicted","Freq"\n"1","default","default",199\n"2","repaid","default",158\n'
        '"3","default","repaid",101\n"4","repaid","repaid",542\n',
        '"","V1","V2"\n"1",199,101\n"2",158,542\n',
        "actual,repaid,default,All\ndefault,101,199,300\nrepaid,542,158,700\nAll,643,357,1000\n",
        "predicted,default,repaid\nactual,,\ndefault,199,101\nrepaid,158,542\n",
        "Results;;;\n;;;\n;;Predicted;\n;;default;repaid\nActual;default;199;101\n;repaid;158;542\n"
        ";;;\nSource: us;;;\n",
        ",Predicted default,Predicted repaid\nActual default,199,101\nActual repaid,158,542\n",
        '"default"\t"repaid"\n"default"\t199\t101\n"repaid"\t158\t542\n',
        ",Y,N\nY,199,101\nN,158,542\n",
        "actual,pred,n\nY,Y,199\nY,N,101\nN,Y,158\nN,N,542\n",
        ",0,1\n0,199,101\n1,158,542\n",
        "default,repaid\n199,101\n158,542\n",
        "199\t101\r\n158\t542\r\n",
    ],
)
def test_table_files(text, write_temporary_file):
    assert read_counts(write_temporary_file(text), rows="reference") == COUNTS


def test_pivot_table_with_blank_zeros(write_temporary_file):
    text = "Count,Column Labels,,\nRow Labels,a,b,Grand Total\na,5,,5\nb,1,3,4\nGrand Total,6,3,9\n"
    assert read_counts(write_temporary_file(text), rows="prediction") == [[5, 0], [1, 3]]


def test_period_in_semicolon_separated_table_is_ambiguous(write_temporary_file):
    with raises_input_error("thousands separator or a decimal"):
        read_counts(write_temporary_file(";a;b\na;1.200;30\nb;45;2.100\n"), rows="reference")


def test_axis_name_is_parsed_from_label_prefix():
    assert (
        read_counts(pd.DataFrame(COUNTS, ["Predicted 0", "Predicted 1"], ["Actual 0", "Actual 1"]))
        == COUNTS
    )


def test_table_in_a_workbook(tmp_path):
    table = pd.crosstab(FRAME.actual, FRAME.predicted, margins=True)
    table.to_excel(tmp_path / "table.xlsx", startrow=2, startcol=1)
    assert read_counts(tmp_path / "table.xlsx") == COUNTS


@pytest.mark.parametrize(
    ("table", "match"),
    [
        ([[1, 2, 3], [4, 5, 6]], "square"),
        ([[1, 2], [3]], "square"),
        ([[1, -2], [3, 4]], "negative"),
        ([[0, 0], [0, 0]], "all cells of the table are 0"),
        ([[1, None], [3, 4]], "missing"),
        ([[1, "x"], [3, 4]], "not a number"),
        ([[5]], "only one class"),
        ([1, 2], "must be 2-dimensional"),
    ],
)
def test_invalid_table_raises_input_error(table, match):
    with raises_input_error(match):
        read_counts(table, rows="reference")


def test_rows_argument_is_required():
    with raises_input_error("rows="):
        read_counts(COUNTS)


@pytest.mark.parametrize("large_count", [1e18, 10**18])
def test_no_count_overflows(large_count):
    actual = evaluate_to_dict(
        reporter.from_table(
            [[large_count, large_count], [large_count, 2]], rows="reference", levels=[0, 1]
        )
    )
    assert get_estimate(actual, "mcc") == pytest.approx(-0.5)


def test_small_counts_keep_precision_next_to_large_counts():
    actual = evaluate_to_dict(
        reporter.from_table([[1e18, 1], [1, 2]], rows="reference", levels=[0, 1])
    )
    assert get_estimate(actual, "mcc") == pytest.approx(2 / 3)


def test_proportions_have_no_intervals():
    actual = evaluate_to_dict(
        reporter.from_table([[0.3, 0.2], [0.15, 0.35]], rows="reference", levels=[1, 0])
    )
    assert get_estimate(actual, "sensitivity") == pytest.approx(0.6)
    assert all(metric_row["lower"] is None for metric_row in actual["metrics"])
    assert "not observations" in get_metric_row(actual, "accuracy")["reason"]
