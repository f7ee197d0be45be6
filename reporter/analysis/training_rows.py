"""Detection of training rows among the evaluated rows."""

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.sample_names import is_held_out, is_sample_column, is_training
from reporter.data.aggregated import PartitionColumn
from reporter.data.config import normalize_column_name
from reporter.schema.provenance import Options, TrainingRows


def find_unrequested_training_rows(
    context: AnalysisContext, options: Options
) -> TrainingRows | None:
    """Return the evaluated training rows, or None if there are none or `options` select them."""
    data, sample = context.data, context.evaluated_sample
    selecting_columns = {
        normalize_column_name(column): column
        for column, values in (options.where or {}).items()
        if any(map(is_training, values))
    }
    if any(map(is_sample_column, selecting_columns.values())):
        return None
    rows = sample.rows.labelled_rows
    if data.sample and is_training(sample.name):
        if (
            options.judge is not None
            or normalize_column_name(data.sample.column) in selecting_columns
        ):
            return None
        return TrainingRows(data.sample.column, sample.name, rows.row_count)
    cells = rows.cells[data.weighted_counts[rows.cells] > 0]
    for partition in [*data.groups.values(), *filter(None, [data.split])]:
        if normalize_column_name(partition.column) in selecting_columns:
            continue
        training_cells = cells[np.isin(partition.codes[cells], find_training_codes(partition))]
        if len(training_cells):
            name = partition.names[partition.codes[training_cells].min()]
            return TrainingRows(partition.column, name, int(data.counts[training_cells].sum()))
    return None


def find_training_codes(partition: PartitionColumn) -> list[int]:
    """Return the codes of the training values, if `partition` is a train/test split."""
    if not (is_sample_column(partition.column) or any(map(is_held_out, partition.names))):
        return []
    return [code for code, name in enumerate(partition.names) if is_training(name)]
