"""Determine the labels of multilabel input, and give each distinct label set one code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reporter.arrays import MISSING, BoolArray, IndexArray
from reporter.bit_matrix import BitMatrix
from reporter.data.cells import CellIndex
from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Field
from reporter.data.config import CLASS_PLACEHOLDER, DataConfig
from reporter.data.label_sets.indicators import read_indicator_matrix
from reporter.data.label_sets.naming import ColumnGroup, name_columns
from reporter.data.label_sets.raw_sets import InvalidCell, RawLabelSets
from reporter.data.label_sets.scores import ScoreColumns
from reporter.data.label_sets.table import check_element_count, encode_rows
from reporter.data.labels.classes import LabelOptions, find_classes, order_class_labels
from reporter.data.labels.joined_labels import check_labels_are_split
from reporter.data.labels.normalization import (
    ClassSet,
    DistinctValues,
    Label,
    get_lowercase_keys,
    is_missing,
    parse_label,
)
from reporter.data.labels.validation import check_distinct_value_count, format_scores_advice
from reporter.data.scores.reader import ModelScores
from reporter.errors import InputError, warn_about_input
from reporter.formatting import format_quantity, join_quoted_names, quote_name
from reporter.io.cells import is_blank
from reporter.io.dictionary_encoding import DictionaryColumn


@dataclass(frozen=True)
class EncodedLabelSets:
    """Multilabel input in which the reference and the predictions are codes of label sets."""

    classes: ClassSet  # the labels
    label_sets: BitMatrix  # a row for each code, and a column for each label
    columns: ColumnSet  # each value of the reference or a prediction is a code, or MISSING
    scores: dict[str, ModelScores]

    def decode_cells(
        self, raw_cells: CellIndex, distinct_values: Mapping[Field, DistinctValues]
    ) -> CellIndex:
        """Return `raw_cells`, keyed by the codes of the actual and the predicted label sets."""
        keys = {
            field: np.asarray(distinct_values[field].values, np.intp)[raw_cells.keys[field]]
            for field in self.columns.get_by_role("reference", "prediction")
        }
        return replace(raw_cells, keys=keys)


@dataclass(frozen=True, eq=False)
class _SetColumn:
    """The reference or one model's predictions, with the items that its remaining rows use."""

    field: Field
    codes: IndexArray
    raw_sets: RawLabelSets

    @cached_property
    def used_set_mask(self) -> BoolArray:
        return np.bincount(self.codes, minlength=len(self.raw_sets)) > 0

    @cached_property
    def used_items(self) -> dict[int, object]:
        """The items by code, without nulls and blanks, which pad a list."""
        raw_sets = self.raw_sets
        if len(raw_sets.items) == raw_sets.indicator_count:
            return dict(enumerate(raw_sets.items))
        is_used = raw_sets.count_items(self.used_set_mask) > 0
        is_used[: raw_sets.indicator_count] = True
        items = ((code, raw_sets.items[code]) for code in np.flatnonzero(is_used).tolist())
        return {code: item for code, item in items if not is_blank(item)}

    @cached_property
    def group(self) -> ColumnGroup | None:
        """The indicator columns, or None if the sets are lists or joined text."""
        if not (width := self.raw_sets.indicator_count):
            return None
        members = self.field.members
        has_column_names = bool(members) and all(
            str(field.score_class).strip() == field.column_name.strip() for field in members
        )
        names = self.raw_sets.items[:width] if members else None
        return ColumnGroup(self.field.option, width, names, has_column_names)

    def to_distinct_values(self, items: Sequence[object]) -> DistinctValues:
        field = self.field
        order = items if self.group else ()
        return DistinctValues(field.description, items, order, field.role, field.option)


def encode_label_sets(
    columns: ColumnSet, parse_errors: Mapping[Field, InputError], config: DataConfig
) -> EncodedLabelSets:
    """Match the items, indicators and scores of `columns` with one list of labels."""
    set_columns = [
        _validate_column(_SetColumn(field, np.asarray(column.codes), column.values), config)
        for role in ("reference", "prediction")
        for field, column in columns.get_by_role(role).items()
    ]
    score_fields = [*columns.get_by_role("score"), *parse_errors]
    score_columns = {
        name: ScoreColumns.from_fields(fields, columns, parse_errors)
        for name in config.models
        if (fields := [field for field in score_fields if field.model == name])
    }
    groups = [column.group for column in set_columns if column.group]
    groups += (scores.group for scores in score_columns.values())
    listed_items = [
        item
        for column in set_columns
        for item in (() if column.group else column.used_items.values())
        if _is_label(item, config)
    ]
    labels_by_group = name_columns(groups, listed_items, config)
    items = {
        column: labels_by_group[column.group] if column.group else [*column.used_items.values()]
        for column in set_columns
    }
    score_labels = [
        label
        for name, scores in score_columns.items()
        if _defines_labels(scores, name, set_columns, config)
        for label, values in zip(labels_by_group[scores.group], scores.columns, strict=True)
        if not isinstance(values, InputError)
    ]
    classes, label_codes = _find_labels(items, score_labels, config)
    matrices, missing_masks = zip(
        *(_to_matrix(column, label_codes[column], classes, config) for column in set_columns),
        strict=True,
    )
    label_sets, set_codes = encode_rows(matrices)
    encoded_columns = {
        column.field: DictionaryColumn(
            np.where(is_set_missing, 0, codes - MISSING)[column.codes],
            np.arange(MISSING, len(label_sets)),
        )
        for column, codes, is_set_missing in zip(set_columns, set_codes, missing_masks, strict=True)
    }
    return EncodedLabelSets(
        classes,
        label_sets,
        replace(columns, values={**columns.values, **encoded_columns}),
        {
            name: scores.to_model_scores(labels_by_group[scores.group], classes)
            for name, scores in score_columns.items()
        },
    )


def _validate_column(column: _SetColumn, config: DataConfig) -> _SetColumn:
    """Return `column` after checking its items, as indicators if its lists are 0/1 vectors."""
    items, name = list(column.used_items.values()), column.field.description
    if invalid_cell := next((item for item in items if isinstance(item, InvalidCell)), None):
        raise InputError(invalid_cell.message)
    if column.group:
        return column
    distinct_values = column.to_distinct_values(items)
    check_distinct_value_count(distinct_values, config)
    labels = [parse_label(item) for item in items if _is_label(item, config)]
    if config.levels is None and any(
        label and label.is_fraction and 0 < (label.number or 0) < 1 for label in labels
    ):
        raise InputError(f"the values of {name} {format_scores_advice(distinct_values)}")
    if labels and all(label and label.key in ("0", "1") for label in labels):
        return _convert_vectors(column, config)
    raw_sets = column.raw_sets
    has_empty_text = any(isinstance(item, str) and not item for item in raw_sets.items)
    has_nulls = (raw_sets.is_missing & column.used_set_mask)[:-1].any()
    if raw_sets.set_format == "joined" and has_nulls and not (has_empty_text or config.missing):
        warn_about_input(
            f"{name} contains nulls, which are missing values and not empty label sets; "
            "pandas.read_csv reads an empty cell as null, so if those rows have no label, replace "
            "the nulls with .fillna(''), or pass the path of the file"
        )
    return column


def _convert_vectors(column: _SetColumn, config: DataConfig) -> _SetColumn:
    """Convert lists of 0 and 1 to indicators if they have one length, as in scikit-learn."""
    raw_sets = column.raw_sets
    is_label = np.array([_is_label(item, config) for item in raw_sets.items], bool)
    lengths = raw_sets.lengths
    is_vector = column.used_set_mask & raw_sets.find_sets_containing(is_label)
    is_empty = column.used_set_mask & ~raw_sets.is_missing & (lengths == 0)
    width = int(lengths[is_vector].max())
    has_one_length = lengths[is_vector].min() == width and not is_empty.any()
    if width > 2 and not has_one_length:
        raise InputError(
            f"{column.field.description} contains lists of 0 and 1 of different lengths; an "
            "indicator list must have one value for each label"
        )
    if width < 2 or not has_one_length:
        return column
    labels = map(parse_label, raw_sets.items)
    values = np.array([label is not None and label.key == "1" for label in labels], bool)
    matrix = np.zeros((len(raw_sets) - 1, width), bool)
    vector_codes = raw_sets.item_codes[np.repeat(is_vector, lengths)]
    matrix[is_vector[:-1]] = values[vector_codes].reshape(-1, width)
    indicators = read_indicator_matrix(matrix, column.field.description)
    is_set_missing = ~is_vector | raw_sets.find_sets_containing(~is_label)
    return replace(column, raw_sets=replace(indicators, is_missing=is_set_missing))


def _is_label(item: object, config: DataConfig) -> bool:
    """Return whether `item` is neither a missing-value marker nor listed in `missing=`."""
    label = parse_label(item)
    if label is None or label.lowercase_key in get_lowercase_keys(config.missing):
        return False
    return not is_missing(label) or label.text in (config.levels or ())


def _defines_labels(
    scores: ScoreColumns, model: str, set_columns: Sequence[_SetColumn], config: DataConfig
) -> bool:
    """Return whether a score column adds its label, even if no row has that label.

    A pattern may match unrelated columns, so these count only if a threshold may predict them.
    """
    if not scores.fields[0].is_detected:
        return True
    model_columns = config.models[model]
    is_specific = model_columns.score != CLASS_PLACEHOLDER
    has_indicators = any(column.group for column in set_columns)
    return is_specific and model_columns.threshold is not None and not has_indicators


def _find_labels(
    items: Mapping[_SetColumn, Sequence[object]], score_labels: Sequence[object], config: DataConfig
) -> tuple[ClassSet, dict[_SetColumn, IndexArray]]:
    """Return the labels, and the label index of each of `items`, or MISSING."""
    labelled_items = {
        column: values
        for column, values in items.items()
        if column.group or any(_is_label(item, config) for item in values)
    }
    distinct_values = [column.to_distinct_values(v) for column, v in labelled_items.items()]
    options = LabelOptions.from_config(config)
    if config.levels is None:
        labels_by_column = [
            [parse_label(item) for item in values if column.group or _is_label(item, config)]
            for column, values in labelled_items.items()
        ]
        _check_comparable(list(labelled_items), labels_by_column, config)
        labels_by_column.append(list(map(parse_label, score_labels)))
        options = replace(options, levels=order_class_labels(distinct_values, labels_by_column))
    label_codes = {column: np.full(len(values), MISSING) for column, values in items.items()}
    codes = []
    for column, values in zip(labelled_items, distinct_values, strict=True):
        # `missing=` lists values of cells, and not the names of indicator columns.
        column_options = replace(options, missing=None) if column.group else options
        codes.append(find_classes([values], column_options)[1][0])
    levels = DistinctValues("the input", list(options.levels or ()))
    classes = find_classes([levels], replace(options, missing=None))[0] if levels.values else None
    if classes is None or len(classes.labels) < 2:
        raise InputError(
            "`multilabel=` requires at least two labels; got "
            f"{format_quantity(len(levels.values), 'label')}; list all labels in `levels=`, or "
            "evaluate a single label as a binary (0/1) column"
        )
    return classes, label_codes | dict(zip(labelled_items, codes, strict=True))


def _check_comparable(
    columns: Sequence[_SetColumn],
    labels_by_column: Sequence[list[Label | None]],
    config: DataConfig,
) -> None:
    """Raise `InputError` if labels are still joined, or a column shares none with the first."""
    texts_by_column = [
        {label.lowercase_key: label.text for label in labels if label}
        for labels in labels_by_column
    ]
    for column, texts in zip(columns, texts_by_column, strict=True):
        name, raw_sets = column.field.description, column.raw_sets
        if not column.group:
            is_unsplit = raw_sets.set_format == "joined" and int(raw_sets.lengths.max()) <= 1
            check_labels_are_split(name, list(texts.values()), is_unsplit)
        if texts.keys().isdisjoint(texts_by_column[0]) and not config.names:
            raise InputError(
                f"{columns[0].field.description} has the labels "
                f"{join_quoted_names(texts_by_column[0].values(), 4)}, and {name} has none of "
                f"them but {join_quoted_names(texts.values(), 4)}; map the labels with `names=`, "
                "or list all labels in `levels=`"
            )


def _to_matrix(
    column: _SetColumn, label_codes: IndexArray, classes: ClassSet, config: DataConfig
) -> tuple[BitMatrix, BoolArray]:
    """Return the indicator matrix of the raw sets, and the mask of those that are missing."""
    raw_sets, name, label_count = column.raw_sets, column.field.description, len(classes.labels)
    lookup = np.full(len(raw_sets.items), MISSING, np.int32)
    lookup[list(column.used_items)] = label_codes
    if column.group:
        _check_indicator_columns(column.group, label_codes, classes)
    is_missing_item = np.zeros(len(lookup), bool)
    is_missing_item[list(column.used_items)] = label_codes == MISSING
    has_missing_item = raw_sets.find_sets_containing(is_missing_item)
    if is_missing_item.any():
        _check_markers(raw_sets, is_missing_item, name, config)
    is_set_missing = raw_sets.is_missing | has_missing_item
    if isinstance(raw_sets.content, BitMatrix) and np.array_equal(lookup, range(label_count)):
        return raw_sets.content, is_set_missing
    check_element_count(len(raw_sets), label_count, name)
    indices, offsets = lookup[raw_sets.item_codes], raw_sets.offsets
    if (lookup == MISSING).any():
        is_kept = indices != MISSING
        indices, offsets = indices[is_kept], np.append(0, is_kept.cumsum())[offsets]
    return BitMatrix.from_lists(offsets, indices, label_count), is_set_missing


def _check_indicator_columns(group: ColumnGroup, codes: IndexArray, classes: ClassSet) -> None:
    """Raise `InputError` unless each label has one column, or several that `names=` merges."""
    counts = np.bincount(codes[codes != MISSING], minlength=len(classes.labels))
    is_invalid = counts == 0 if classes.aliases else counts != 1
    if is_invalid.any():
        labels = join_quoted_names(classes.labels[i] for i in np.flatnonzero(is_invalid))
        raise InputError(
            f"`{group.option}=` must have exactly one indicator column for each label, which it "
            f"does not for {labels}; add a column of zeros for a label that never occurs"
        )


def _check_markers(
    raw_sets: RawLabelSets, is_missing_item: BoolArray, name: str, config: DataConfig
) -> None:
    """Raise `InputError` if a marker such as NA occurs beside other labels, as it may be one."""
    missing_keys = get_lowercase_keys(config.missing)
    is_accompanied = raw_sets.count_items(raw_sets.lengths > 1) > 0
    for code in np.flatnonzero(is_missing_item & is_accompanied).tolist():
        label = parse_label(raw_sets.items[code])
        if label and is_missing(label) and label.lowercase_key not in missing_keys:
            raise InputError(
                f"{name} contains {quote_name(label.text)} beside other labels; if it is a label, "
                "list all labels in `levels=`; if it marks the row as missing, add it to `missing=`"
            )
