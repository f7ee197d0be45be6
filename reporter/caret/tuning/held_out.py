"""Compute each candidate's resampled metrics from caret's `$pred`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reporter.arrays import MISSING, FloatArray, IndexArray, combine_keys, sum_by_index
from reporter.caret.choices import Task
from reporter.caret.predictions import (
    MISSING_FOLD_MESSAGE,
    InputOptions,
    build_config,
    encode_folds,
)
from reporter.caret.r_numbers import RNumber, is_defined
from reporter.caret.r_statistics import compute_r_mean, compute_r_standard_deviation
from reporter.caret.regression import RegressionData, is_regression
from reporter.caret.schemes import sort_by_repeat
from reporter.caret.statistics import Statistics
from reporter.caret.summaries import SummarySpec
from reporter.caret.task_detection import TaskDetector
from reporter.caret.tuning.candidates import CandidateTable, Metric, Parameter
from reporter.caret.tuning.columns import TuningColumns, parse_parameter_value
from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Field
from reporter.data.config import DataConfig
from reporter.data.first_rows import list_codes_by_first_row
from reporter.data.loading import LoadedData, load_data
from reporter.data.policy import MAX_FOLDS
from reporter.errors import InputError, warn_about_input
from reporter.formatting import join_items, join_quoted_names, quote_name
from reporter.io.dictionary_encoding import DictionaryColumn

_MINIMIZED_METRICS = ("RMSE", "MAE", "logLoss")
# A regression's sums depend on the order of the rows, which must not decide a tie.
_REGRESSION_DIGITS = 13
_PARAMETERS_ADVICE = (
    "set `parameters=` to the columns of the tuning parameters, and `folds=` to the column of the "
    "resamples"
)
_GROUP_FIELD = Field("group", "folds", "folds")


@dataclass(frozen=True)
class HeldOutResults:
    """The candidates of a `$pred` table, and what it shows of the training data."""

    table: CandidateTable
    classes: tuple[str, ...]
    fold_sizes: Mapping[str, float]  # in caret's order; leave-one-out has one unnamed fold
    observation_count: int | None  # the number of distinct row indexes, if there are any


@dataclass(frozen=True)
class _Groups:
    """The combinations of candidate and fold. A group's code is candidate * fold count + fold."""

    parameters: Mapping[str, Parameter]
    candidate_count: int
    fold_names: Sequence[str]
    codes: IndexArray  # of each row; MISSING for a row without a fold

    @property
    def count(self) -> int:
        return self.candidate_count * len(self.fold_names)


def read_held_out_results(
    data: Any,
    options: InputOptions,
    *,
    spec: SummarySpec,
    task: Task | None,
    folds: Any,
    parameter_names: Sequence[str] | None,
    is_adaptive: bool,
) -> HeldOutResults:
    """Read `data`, and summarize each candidate in each fold with `spec`."""
    config = build_config(data, options, spec.requirements, folds)
    selector = TuningColumns(TaskDetector(task), parameter_names)
    loaded = load_data(data, config, selector.select_fields)
    groups = _find_groups(loaded.columns, selector.first_values)
    sizes = _count_rows(loaded.columns, groups.codes, groups.count)
    sizes = sizes.reshape(groups.candidate_count, -1)
    _check_same_rows(loaded.columns, groups, sizes, is_adaptive)
    by_group, classes = _summarize_groups(loaded, groups, spec, config)
    by_candidate = [
        [by_group[code] for code in (np.flatnonzero(row) + index * len(row)).tolist()]
        for index, row in enumerate(sizes)
    ]
    is_pooled = not loaded.columns.get_by_role("group")
    values = {name: parameter.values for name, parameter in groups.parameters.items()}
    table = CandidateTable(
        [{name: column[i] for name, column in values.items()} for i in range(len(sizes))],
        groups.parameters,
        _average_metrics(by_candidate, is_pooled, should_round=not classes),
        list(map(len, by_candidate)),
    )
    observation_count = None
    for ids in loaded.columns.get_by_role("case").values():
        observation_count = int(np.count_nonzero(np.bincount(ids[ids != MISSING])))
    fold_sizes = dict(zip(groups.fold_names, sizes.max(axis=0).tolist(), strict=True))
    return HeldOutResults(table, classes, fold_sizes, observation_count)


def _find_groups(columns: ColumnSet, first_values: Mapping[Field, Sequence[object]]) -> _Groups:
    fold_names, fold_codes = _encode_folds(columns)
    encoded = {
        field: _encode_parameter(field, column, first_values.get(field, ()))
        for field, column in columns.get_by_role("parameter").items()
    }
    is_used = fold_codes != MISSING  # a skipped line is appended as a row of nulls
    if not columns.get_by_role("group"):
        for ids in columns.get_by_role("case").values():
            is_used &= ids != MISSING
    if not is_used.any():
        raise InputError(MISSING_FOLD_MESSAGE)
    keys = [np.zeros(np.count_nonzero(is_used), np.intp)]
    keys += [codes[is_used] for _, codes in encoded.values()]
    cells, (_, *cell_keys) = combine_keys(keys, [1, *(len(p.levels) for p, _ in encoded.values())])
    is_candidate = np.bincount(cells, minlength=len(cell_keys[0]) if cell_keys else 1) > 0
    candidate_count = int(np.count_nonzero(is_candidate))
    _check_group_count(candidate_count * len(fold_names), list(encoded))
    parameters = {}
    for (field, (parameter, _)), key in zip(encoded.items(), cell_keys, strict=True):
        values = [parameter.levels[code] for code in key[is_candidate].tolist()]
        parameters[field.column_name] = Parameter.from_values(values, parameter.levels)
    codes = np.full(len(columns), MISSING)
    codes[is_used] = (np.cumsum(is_candidate) - 1)[cells] * len(fold_names) + fold_codes[is_used]
    return _Groups(parameters, candidate_count, fold_names, codes)


def _encode_folds(columns: ColumnSet) -> tuple[Sequence[str], IndexArray]:
    """Return the fold names in caret's order, and the fold code of each row."""
    for field, column in columns.get_by_role("group").items():
        names, lookup = encode_folds(field, column)
        sorted_names = sort_by_repeat(names)
        code_by_name = {name: code for code, name in enumerate(sorted_names)}
        sorted_codes = np.array([*map(code_by_name.get, names), MISSING])
        return sorted_names, sorted_codes[lookup][column.codes]
    return [""], np.zeros(len(columns), np.intp)


def _encode_parameter(
    field: Field, column: DictionaryColumn, first_values: Sequence[object]
) -> tuple[Parameter, IndexArray]:
    """Return the parsed values of `column`, and the index of each row's value in their levels."""
    used_codes = list_codes_by_first_row(column)
    _check_group_count(len(used_codes), [field])
    parameter = Parameter.from_values(
        [parse_parameter_value(column.values[code]) for code in used_codes],
        list(map(parse_parameter_value, column.categories or first_values)),
    )
    lookup = np.zeros(len(column.values), np.intp)
    lookup[used_codes] = parameter.codes
    return parameter, lookup[column.codes]


def _check_group_count(count: int, fields: Sequence[Field]) -> None:
    if count > MAX_FOLDS:
        raise InputError(
            f"the values of {join_quoted_names(field.column_name for field in fields)} give more "
            f"than {MAX_FOLDS:,} combinations of candidate and resample, which is the limit; "
            f"{_PARAMETERS_ADVICE}"
        )


def _count_rows(columns: ColumnSet, codes: IndexArray, size: int) -> FloatArray:
    """Return the number of observations for each code below `size`, ignoring MISSING."""
    row_counts = columns.entry_weights.row_counts
    for counts in columns.get_by_role("counts").values():
        if not columns.is_summed:
            row_counts = np.nan_to_num(counts) * (1 if row_counts is None else row_counts)
    return sum_by_index(codes - MISSING, row_counts, size + 1)[1:]


def _check_same_rows(
    columns: ColumnSet, groups: _Groups, sizes: FloatArray, is_adaptive: bool
) -> None:
    """Raise InputError unless each candidate predicts each held-out row of a fold once.

    Otherwise a column was mistaken for a parameter, or a parameter was not read.
    """
    expected_sizes = sizes.max(axis=0)
    row_indexes = {} if columns.get_by_role("counts") else columns.get_by_role("case")
    for field, ids in row_indexes.items():
        is_used = (groups.codes != MISSING) & (ids != MISSING)
        fold_count = len(groups.fold_names)
        cells, (cell_folds, _) = combine_keys(
            [groups.codes[is_used] % fold_count, ids[is_used]], [fold_count, int(ids.max()) + 1]
        )
        is_held_out = np.bincount(cells, minlength=len(cell_folds)) > 0
        expected_sizes = sum_by_index(cell_folds[is_held_out], None, fold_count)
        if (sizes > expected_sizes).any():
            raise InputError(
                f"{quote_name(field.column_name)} is duplicated or missing within a candidate's "
                f"resample; {_PARAMETERS_ADVICE}"
            )
    is_valid = sizes == expected_sizes
    if not (is_valid | (sizes == 0)).all() or not (is_adaptive or is_valid.all()):
        raise InputError(
            f"the values of {join_quoted_names(groups.parameters)} do not all have the same "
            f"held-out rows; {_PARAMETERS_ADVICE}; for adaptive resampling, set `method=`"
        )


def _summarize_groups(
    loaded: LoadedData, groups: _Groups, spec: SummarySpec, config: DataConfig
) -> tuple[Mapping[int, Statistics], tuple[str, ...]]:
    """Return the statistics by group code, and the classes, of which a regression has none."""
    replaced_fields = loaded.columns.get_by_role("parameter", "group", "case")
    values = {f: column for f, column in loaded.columns.values.items() if f not in replaced_fields}
    values[_GROUP_FIELD] = DictionaryColumn(groups.codes - MISSING, [None, *range(groups.count)])
    loaded = replace(loaded, columns=replace(loaded.columns, values=values))
    if is_regression(loaded):
        data = RegressionData.from_loaded(loaded)
        codes = data.columns.values[_GROUP_FIELD].codes + MISSING
        return dict(enumerate(data.compute_statistics(codes, groups.count))), ()
    aggregated = spec.aggregate(loaded, replace(config, by=_GROUP_FIELD.column_name))
    by_group = {int(name): values for name, values in spec.summarize_folds(aggregated).items()}
    return by_group, aggregated.classes


def _average_metrics(
    by_candidate: Sequence[Sequence[Statistics]], is_pooled: bool, should_round: bool
) -> dict[str, Metric]:
    """Average each metric over the resamples in which it is defined, as caret does."""
    metrics, incomplete_names = {}, []
    for name in by_candidate[0][0]:
        means: list[RNumber] = []
        deviations: list[RNumber] = []
        for resamples in by_candidate:
            values = [value for fold in resamples if is_defined(value := fold[name])]
            if len(values) < len(resamples) and not is_pooled:
                incomplete_names.append(name)
            mean = resamples[0][name] if is_pooled else compute_r_mean(values)
            if should_round and is_defined(mean):
                mean = float(f"{mean:.{_REGRESSION_DIGITS}g}")
            means.append(mean)
            deviations.append(compute_r_standard_deviation(values))
        metrics[name] = Metric(
            means, None if is_pooled else deviations, maximize=name not in _MINIMIZED_METRICS
        )
    if incomplete_names:
        warn_about_input(
            "some resamples have no value of "
            f"{join_items(dict.fromkeys(incomplete_names))}, and are excluded from its mean"
        )
    return metrics
