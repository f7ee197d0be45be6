"""Determine the classes and their order, and map each distinct value to a class index."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reporter.arrays import MISSING, IndexArray
from reporter.data.aggregated import MAX_CLASSES
from reporter.data.config import DataConfig
from reporter.data.labels.joined_labels import check_no_joined_labels
from reporter.data.labels.normalization import (
    AXES,
    ClassSet,
    DistinctValues,
    Label,
    get_lowercase_keys,
    is_missing,
    parse_label,
    sort_labels,
)
from reporter.data.labels.renaming import (
    apply_names,
    check_names_match_data,
    is_merge_mapping,
    recode_labels,
)
from reporter.data.labels.validation import (
    MAX_LABEL_LENGTH,
    check_comparable,
    check_label_length,
    check_no_list_labels,
    check_not_continuous,
    check_not_free_text,
    format_free_text_advice,
    format_scores_advice,
)
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name
from reporter.io.cells import MISSING_VALUE_STRINGS


@dataclass(frozen=True)
class LabelOptions:
    """The options that determine how values are mapped to classes."""

    levels: Iterable[object] | None = None
    ignore_case: bool = False
    missing: Iterable[object] | None = None
    names: Mapping[object, str] | None = None
    allows_free_text: bool = False  # a prediction outside `levels` is missing
    reject_free_text: bool = False
    allows_unlabelled: bool = False  # every reference may be missing
    suggests_monitoring: bool = False  # in the error for a reference that is all missing

    @classmethod
    def from_config(cls, config: DataConfig) -> LabelOptions:
        return cls(
            levels=config.levels,
            ignore_case=config.ignore_case,
            missing=config.missing,
            names=config.names,
            allows_free_text=config.allows_free_text,
            reject_free_text=config.policy.reject_free_text,
            allows_unlabelled=config.known_classes is not None,
            suggests_monitoring=config.policy.allow_scores_alone,
        )


def find_classes(
    columns: Sequence[DistinctValues], options: LabelOptions
) -> tuple[ClassSet, list[IndexArray]]:
    """Return the classes of `columns`, and the class index of each column's distinct values.

    The first column is the reference.
    """
    levels = None if options.levels is None else parse_levels(options.levels)
    if levels and options.names:
        levels = ClassSet(tuple(dict.fromkeys(recode_labels(levels.labels, options.names))))
    labels_by_column = [_parse_column_labels(column, levels, options) for column in columns]
    labeled_columns = list(zip(columns, labels_by_column, strict=True))
    for column, labels in labeled_columns:
        if not (any(labels) or (options.allows_unlabelled and column.role == "reference")):
            raise _build_all_missing_error(column, options)
    if levels is None:
        reference_labels = labels_by_column[0]
        if len(columns) == 1:
            check_not_continuous(columns[0], reference_labels)
        for column, labels in labeled_columns[1:]:
            if options.reject_free_text:
                check_not_free_text(reference_labels, column, labels)
        check_no_joined_labels(columns, labels_by_column, options.reject_free_text)
        for column, labels in labeled_columns[1:]:
            check_comparable(columns[0], reference_labels, column, labels)
    classes = levels or ClassSet(
        order_class_labels(_recode_order(columns, options), labels_by_column)
    )
    if len(classes.labels) > MAX_CLASSES:
        raise InputError(
            f"{' and '.join(column.name for column in columns)} contain {len(classes.labels):,} "
            f"classes, which exceeds the limit of {MAX_CLASSES:,}; check that the columns contain "
            "labels and not ids"
        )
    if options.names and not levels:
        check_names_match_data(columns, classes, options.names)
    codes = [assign_codes(column, labels, classes, options) for column, labels in labeled_columns]
    return apply_names(classes, options.names), codes


def parse_levels(levels: Any) -> ClassSet:
    """Validate the `levels=` argument and return its classes, in the given order."""
    if isinstance(levels, Mapping):
        raise InputError(
            "`levels=` must be a list of classes; got a mapping; to rename classes, use `names=`"
        )
    if isinstance(levels, str | set | frozenset) or not isinstance(levels, Iterable):
        raise InputError(
            f"`levels=` must be an ordered list of classes; got {type(levels).__name__}"
        )
    names = []
    for level in levels.to_pylist() if hasattr(levels, "to_pylist") else levels:
        if (label := parse_label(level)) is None:
            raise InputError("`levels=` contains a missing value; pass only class labels")
        names.append(str(level) if isinstance(level, str) else label.name)
        check_label_length(names[-1], "`levels=`")
    classes = ClassSet(tuple(names))
    if duplicates := [name for i, name in enumerate(names) if classes.find_index(name) != i]:
        raise InputError(
            f"`levels=` contains {quote_name(duplicates[0])} more than once; each class must be "
            "unique"
        )
    return classes


def _recode_order(
    columns: Sequence[DistinctValues], options: LabelOptions
) -> Sequence[DistinctValues]:
    """Return `columns` with their category order recoded, if `names=` merges classes."""
    if not (options.names and is_merge_mapping(options.names)):
        return columns
    return [
        replace(column, category_order=recode_labels(column.category_order, options.names))
        for column in columns
    ]


def _build_all_missing_error(column: DistinctValues, options: LabelOptions) -> InputError:
    message = f"the input has no usable rows: every value of {column.name} is missing"
    if column.role == "reference" and options.suggests_monitoring:
        message += "; to monitor rows with no outcomes, pass an earlier report as `against=`"
    predictions = [value for value in column.values[:1000] if not is_missing(value)]
    if options.allows_free_text and predictions:
        message += (
            f" or not in `levels=`, such as {quote_name(min(map(str, predictions), key=len), 40)}"
        )
    return InputError(message)


def _parse_column_labels(
    column: DistinctValues, levels: ClassSet | None, options: LabelOptions
) -> list[Label | None]:
    """Return the label of each distinct value, or None for a value that means missing."""
    missing_keys = get_lowercase_keys(options.missing)
    is_free_text = options.allows_free_text and column.role == "prediction"
    values = column.values
    if options.names:
        values = [
            None if label and label.lowercase_key in missing_keys else value
            for value, label in zip(values, map(parse_label, values), strict=True)
        ]
        values = recode_labels(values, options.names, column.name)
        if is_merge_mapping(options.names):
            missing_keys = frozenset()  # `missing=` lists the data's values, which may equal a name

    def parse_value(value: object) -> Label | None:
        if is_free_text and isinstance(value, str) and len(value.strip()) > MAX_LABEL_LENGTH:
            return None
        if (label := parse_label(value)) is None or label.lowercase_key in missing_keys:
            return None
        if is_free_text or label.key in MISSING_VALUE_STRINGS:
            return None if levels is None or levels.find_index(label) is None else label
        return label

    labels = list(map(parse_value, values))
    if levels is None:
        check_no_list_labels(column, labels)
    return labels


def order_class_labels(
    columns: Sequence[DistinctValues],
    labels_by_column: list[list[Label | None]],
    min_class_count: int = 2,
) -> tuple[str, ...]:
    """Return one name per class, in category order or else in R's sort order.

    If the data has fewer than `min_class_count` classes, unused categories are included.
    """
    label_by_key: dict[str, Label] = {}
    for labels in labels_by_column:
        # The first column's spelling takes precedence. Sorting makes it independent of row order.
        sorted_labels = sorted(
            filter(None, labels), key=lambda label: (label.name == label.key, label.name)
        )
        for label in reversed(sorted_labels):
            label_by_key.setdefault(label.lowercase_key, label)
    category_order = next(
        (column.category_order for column in columns if column.category_order), ()
    )
    categories = list(filter(None, map(parse_label, category_order)))
    if len(label_by_key) < min_class_count:
        category_by_key = {
            label.lowercase_key: label for label in categories if not is_missing(label)
        }
        label_by_key = category_by_key | label_by_key
    classes = ClassSet(tuple(sort_labels(label_by_key.values())))
    category_indices = [i for i in map(classes.find_index, categories) if i is not None]
    order = dict.fromkeys([*category_indices, *range(len(classes.labels))])
    return tuple(classes.labels[i] for i in order)


def assign_codes(
    column: DistinctValues, labels: list[Label | None], classes: ClassSet, options: LabelOptions
) -> IndexArray:
    """Return the class index of each of `labels`, or MISSING for None."""
    codes = np.full(len(labels), MISSING)
    first_label_by_code: dict[int, Label] = {}
    advice = format_free_text_advice(column, options.reject_free_text)
    for index, label in enumerate(labels):
        if label is None:
            continue
        if (code := classes.find_index(label)) is None:
            if label.is_fraction:
                advice = f"; the values {format_scores_advice(column)}"
            raise InputError(
                f"{column.name} contains {quote_name(label.text)}, which is not in `levels=` "
                f"({join_quoted_names(classes.labels)}){advice}"
            )
        check_label_length(label.name, column.name, advice)
        codes[index] = code
        if (first_label := first_label_by_code.setdefault(code, label)) is not label:
            _check_same_class(column, first_label, label, options.ignore_case)
    return codes


def _check_same_class(
    column: DistinctValues, first: Label, second: Label, ignore_case: bool
) -> None:
    """Raise `InputError` if two spellings of a class in one column may denote two classes."""
    if first.key != second.key and not ignore_case:
        merge_advice = "set `ignore_case=`"
    elif second.is_fraction and first.text != second.text:
        # 1.1 and 1.10 are equal as numbers, but differ as versions or diagnosis codes.
        merge_advice = "use a single spelling"
    else:
        return
    split_advice = "list every class in `levels=`" if column.role in AXES else "rename one value"
    raise InputError(
        f"{column.name} contains both {join_quoted_names(sorted([first.text, second.text]))}; if "
        f"the two values are equivalent, {merge_advice}; otherwise, {split_advice}"
    )
