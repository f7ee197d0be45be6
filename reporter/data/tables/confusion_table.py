"""Validate a precomputed confusion table, and align its axes by their labels."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray
from reporter.config.model_names import CANDIDATE
from reporter.data.aggregated import MAX_CLASSES, AggregatedData
from reporter.data.config import infer_axis_role
from reporter.data.labels.classes import LabelOptions, find_classes, parse_levels
from reporter.data.labels.normalization import AXES, ClassSet, DistinctValues, parse_label
from reporter.data.labels.positive_class import resolve_positive_class
from reporter.data.labels.renaming import apply_names, is_merge_mapping
from reporter.data.tables.file_layouts import read_raw_table
from reporter.data.tables.margins import remove_margins
from reporter.data.tables.raw_table import MAX_CELL_VALUE, RawTable, split_axis_name
from reporter.errors import InputError, check_choice, warn_about_input
from reporter.formatting import format_quantity, join_quoted_names, quote_name
from reporter.io.arrays import get_frame_library
from reporter.io.inputs import PreparedInput, open_input
from reporter.io.numeric_columns import to_numbers


def load_raw_table(data: Any, encoding: str | None = None, sheet: str | None = None) -> RawTable:
    """Return the cells and labels of a table in a file or in memory."""
    if isinstance(data, RawTable):
        return data
    if isinstance(data, str | os.PathLike):
        with open_input(data, encoding) as file:
            return read_raw_table(file, sheet)
    return (
        read_raw_table(data, sheet)
        if isinstance(data, PreparedInput)
        else _convert_in_memory_table(data)
    )


def read_table(
    data: Any,
    rows: str | None,
    levels: Iterable[object] | None,
    positive: object,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: Iterable[object] | None = None,
    names: Mapping[object, str] | None = None,
) -> tuple[AggregatedData, bool]:
    """Return the table as aggregated data, and whether its cells were given as integers."""
    table = load_raw_table(data, encoding, sheet)
    listed_classes = None if levels is None else parse_levels(levels)
    if not table.cells.size:
        raise InputError("the table is empty")
    if labels := table.row_labels or table.column_labels:
        if not (table.row_labels and table.column_labels):
            _check_square(table)  # the labels of one axis then apply to both
            table = replace(table, row_labels=labels, column_labels=labels)
        table = remove_margins(table, listed_classes)
        classes, row_codes, column_codes = _assign_labeled_classes(
            table, listed_classes, LabelOptions(missing=missing, names=names)
        )
    else:
        classes, row_codes = _assign_positional_classes(table, listed_classes, names)
        column_codes = row_codes
    _check_cell_values(table.cells)
    row_indices, column_indices = np.nonzero(table.cells)
    counts = table.cells[row_indices, column_indices]
    reference, prediction = row_codes[row_indices], column_codes[column_indices]
    if not ((reference != MISSING) & (prediction != MISSING)).any():
        raise InputError("all cells of the table are 0; at least one cell must be positive")
    rows = _resolve_row_axis(table, rows)
    if rows == "prediction":
        reference, prediction = prediction, reference
    has_integer_counts = bool((counts == counts.round()).all())
    aggregated = AggregatedData(
        classes=classes.display_names,
        positive=resolve_positive_class(classes, positive, is_required=False),
        reference=reference,
        labels=classes.labels,
        aliases=classes.aliases,
        predictions={CANDIDATE: prediction},
        row_counts=counts if has_integer_counts else None,
        weight_sums=None if has_integer_counts else counts,
        squared_weight_sums=None,
        has_explicit_levels=levels is not None,
        origin=replace(table.origin, table={"rows": rows, "encoding": encoding, "sheet": sheet}),
    )
    return aggregated, table.is_integer_type


def _convert_in_memory_table(data: Any) -> RawTable:
    """Convert nested lists, an array or a DataFrame to a table."""
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(
            "the rows of the table differ in length; the table must be square"
        ) from None
    if array.ndim != 2:
        raise InputError(f"the table must be 2-dimensional; got shape {array.shape}")
    cells = to_numbers(array, "the table").astype(np.float64)
    is_integer_type = array.dtype.kind != "f" and bool((cells == cells.round()).all())
    if get_frame_library(data) != "pandas":
        return RawTable(cells, is_integer_type)
    row_labels, column_labels = (
        None if _is_default_axis(axis) else list(axis) for axis in data.axes
    )
    axis_names = data.index.name, data.columns.name
    if row_labels and column_labels:
        row_axis_name, row_classes = split_axis_name(list(map(str, row_labels)))
        column_axis_name, column_classes = split_axis_name(list(map(str, column_labels)))
        if row_axis_name != column_axis_name and row_axis_name and column_axis_name:
            return RawTable(
                cells,
                is_integer_type,
                row_classes,
                column_classes,
                (row_axis_name, column_axis_name),
            )
    return RawTable(cells, is_integer_type, row_labels, column_labels, axis_names)


def _is_default_axis(axis: Any) -> bool:
    """Return whether a pandas axis is the default, unnamed range 0, 1, ..."""
    start, step = getattr(axis, "start", None), getattr(axis, "step", None)
    return axis.name is None and start == 0 and step == 1


def _resolve_row_axis(table: RawTable, rows: str | None) -> str:
    """Return "reference" or "prediction", from `rows` or else from the names of the axes."""
    inferred_axis = _infer_row_axis(table)
    if rows is None:
        if inferred_axis is None:
            raise InputError(
                "the orientation of the table cannot be inferred; set `rows=` to 'reference' "
                "(the actual classes, as in scikit-learn) or 'prediction' (as in caret)"
            )
        return inferred_axis
    check_choice("rows", rows, AXES)
    if inferred_axis not in (None, rows):
        warn_about_input(
            f"the axis names of the table indicate that the rows are the {inferred_axis}, but "
            f"`rows=` is '{rows}'; `rows=` takes precedence"
        )
    return rows


def _infer_row_axis(table: RawTable) -> str | None:
    """Return the role of the rows that the axis names imply, or None."""
    row_role, column_role = map(infer_axis_role, table.axis_names)
    if row_role == column_role:
        return None
    return row_role or ("reference" if column_role == "prediction" else "prediction")


def _check_cell_values(cells: FloatArray) -> None:
    """Raise `InputError` if any of `cells` is missing, negative or above `MAX_CELL_VALUE`."""
    if np.isnan(cells).any():
        raise InputError(
            "the table contains a missing cell; fill empty cells with 0, and remove any rows or "
            "columns of rates"
        )
    if cells.min() < 0:
        raise InputError(f"the cells of the table must be non-negative; got {cells.min():g}")
    if cells.max() > MAX_CELL_VALUE:
        raise InputError(
            f"the cells of the table must be at most {MAX_CELL_VALUE:g}; got {cells.max():g}"
        )


def _check_square(table: RawTable) -> int:
    """Return the number of rows, or raise `InputError` if the table is not square."""
    row_count, column_count = table.cells.shape
    if row_count != column_count:
        raise InputError(
            f"the table must be square; got {row_count} rows and {column_count} columns"
        )
    return int(row_count)


def _assign_positional_classes(
    table: RawTable, levels: ClassSet | None, names: Mapping[object, str] | None
) -> tuple[ClassSet, IndexArray]:
    """Return the classes of a table that has no labels, and the class index of each row."""
    if not (names and is_merge_mapping(names)):
        classes = apply_names(_get_positional_labels(table, levels), names)
        return classes, np.arange(len(classes.labels))
    # A stored report lists the merged classes as levels, and each row's label as a key of `names`.
    if levels and len(levels.labels) < len(table.cells) == len(names):
        levels = parse_levels(list(names))
    labels = _get_positional_labels(table, levels).labels
    column = DistinctValues("the table's labels", labels, labels)
    classes, (codes,) = find_classes([column], LabelOptions(names=names, levels=labels))
    aliases = tuple(zip(labels, (classes.labels[code] for code in codes), strict=True))
    return replace(classes, aliases=aliases), codes


def _get_positional_labels(table: RawTable, levels: ClassSet | None) -> ClassSet:
    """Return `levels`, or default labels, as the classes of a table that has no labels."""
    row_count = _check_square(table)
    if row_count > MAX_CLASSES:
        raise InputError(
            f"the table has {row_count:,} classes, which exceeds the limit of {MAX_CLASSES:,}"
        )
    if levels is None:  # R's default names
        return ClassSet(
            tuple(f"{ascii_uppercase[i % 26]}{i // 26 or ''}" for i in range(row_count))
        )
    if len(levels.labels) != row_count:
        raise InputError(
            "`levels=` must contain one class per row of the table; got "
            f"{format_quantity(len(levels.labels), 'class')} for "
            f"{format_quantity(row_count, 'row')}"
        )
    return levels


def _assign_labeled_classes(
    table: RawTable, listed_classes: ClassSet | None, options: LabelOptions
) -> tuple[ClassSet, IndexArray, IndexArray]:
    """Return the classes of a labeled table, and the class index of each row and each column."""
    row_labels, column_labels = list(table.row_labels or ()), list(table.column_labels or ())
    order = column_labels if len(column_labels) > len(row_labels) else row_labels
    axes = [
        DistinctValues("the table's index", row_labels, order),
        DistinctValues("the table's header", column_labels),
    ]
    names = list(map(str, row_labels))
    has_case_variants = len(set(map(str.lower, names))) < len(set(names))
    if listed_classes is None and has_case_variants and names == list(map(str, column_labels)):
        listed_classes = parse_levels(row_labels)  # 'a' and 'A' on both axes are two classes
    levels = listed_classes.labels if listed_classes else None
    classes, (row_codes, column_codes) = find_classes(axes, replace(options, levels=levels))
    for labels, codes in [(row_labels, row_codes), (column_labels, column_codes)]:
        label_counts = np.bincount(codes[codes != MISSING])
        keys = {label.lowercase_key for label in map(parse_label, labels) if label}
        is_merged = bool(options.names) and len(keys) == len(labels)
        if label_counts.max() > 1 and not is_merged:
            raise InputError(
                "the table contains the label "
                f"{quote_name(classes.labels[label_counts.argmax()])} more than once on one axis; "
                "the labels of each axis must be unique"
            )
    if unpaired_labels := [
        classes.labels[i] for i in np.setxor1d(row_codes, column_codes) if i != MISSING
    ]:
        warn_about_input(
            f"the table contains {join_quoted_names(unpaired_labels)} on one axis only; the "
            "missing rows or columns were filled with zeros"
        )
    return classes, row_codes, column_codes
