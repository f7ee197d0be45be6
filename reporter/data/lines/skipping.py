"""Remove the lines of a text file or sheet that are not observations, and account for each."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from reporter.data.columns.column_set import ColumnSet
from reporter.data.config import DataConfig
from reporter.data.labels.classes import parse_levels
from reporter.data.labels.normalization import get_lowercase_keys
from reporter.data.lines.class_cells import ClassCells
from reporter.data.lines.classifier import LineClassifier
from reporter.errors import InputError
from reporter.io.origin import MAX_LINE_NUMBERS, SkippedLines, SkipReason
from reporter.io.text_rows import TextRows, count_filled
lazy from reporter.data.label_sets.lines import reduce_to_classes


def remove_skipped_lines(
    columns: ColumnSet, files: Sequence[TextRows], config: DataConfig
) -> tuple[ColumnSet, tuple[SkippedLines, ...]]:
    """Split `columns`, which contain the rows of `files`, into observations and skipped lines."""
    if not files:
        return columns, ()
    levels = () if config.levels is None else parse_levels(config.levels).labels
    names = config.names or {}
    classes = ClassCells(
        columns.get_by_role("reference", "prediction"),
        declared_keys=get_lowercase_keys([*levels, *names, *names.values()]),
        missing_keys=get_lowercase_keys(config.missing),
        allows_free_text=config.allows_free_text,
    )
    if config.multilabel:
        classes = reduce_to_classes(classes, files)
    accepts_skip_rows = len(files) == 1 and bool(config.models)  # a truth table has no models
    skip_rows = set(config.skip_rows or ())
    line_numbers = defaultdict[SkipReason, list[int]](list)
    line_numbers["skip_rows"] += skip_rows
    removed_indexes: list[int] = []
    offset = 0
    for rows in files:
        line_numbers["blank"] += set(rows.blank_line_numbers.tolist()) - skip_rows
        line_numbers["above header"] += (n for n, row in rows.preamble.items() if count_filled(row))
        classifier = LineClassifier(rows, classes, offset, accepts_skip_rows, columns)
        for reason, indexes in classifier.find_skipped_rows().items():
            line_numbers[reason] += rows.get_line_numbers(np.array(indexes, np.intp)).tolist()
            removed_indexes += (offset + index for index in indexes)
        offset += rows.row_count
    if len(removed_indexes) == len(columns):
        raise InputError("the input has no rows")
    if removed_indexes:
        columns = columns.take(np.delete(np.arange(len(columns)), removed_indexes))
    return columns, tuple(
        SkippedLines(reason, len(numbers), tuple(sorted(numbers)[:MAX_LINE_NUMBERS]))
        for reason, numbers in line_numbers.items()
        if numbers
    )
