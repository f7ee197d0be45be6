"""Find the `where=` columns whose values are ids, which a report must not store."""

from reporter.data.aggregated import AggregatedData
from reporter.data.clusters.evidence import MIN_ID_COUNT, has_only_category_words
from reporter.data.columns.id_names import is_id_name
from reporter.data.config import DataConfig, ensure_list, normalize_column_name

_MAX_OBSERVATIONS_PER_ID = 5
_TOPIC_NAMES = ("subject", "case")  # not id columns if their values are category words


def count_selected_ids(config: DataConfig, aggregated: AggregatedData) -> dict[str, int]:
    """Return the number of values that `where=` selects, for each of its id columns."""
    id_columns = {
        normalize_column_name(column)
        for column in (config.cluster, config.id, aggregated.cluster_column)
        if isinstance(column, str | int) and column is not False
    }
    id_counts = {}
    for column, selection in (config.where or {}).items():
        name, values = str(column), ensure_list(selection)
        value_count = len(set(map(str, values)))
        is_topic = normalize_column_name(name) in _TOPIC_NAMES and has_only_category_words(
            values, name
        )
        if (
            normalize_column_name(name) in id_columns
            or (is_id_name(name) and not is_topic)
            or _is_identifying(value_count, aggregated)
        ):
            id_counts[name] = value_count
    return id_counts


def _is_identifying(value_count: int, aggregated: AggregatedData) -> bool:
    """Return whether the `value_count` selected values are likely to be ids.

    They are if they average at most one observation per value, or at most
    `_MAX_OBSERVATIONS_PER_ID` in a column with an estimated `MIN_ID_COUNT` or more values.
    """
    selected_count = float(aggregated.counts.sum())
    observations_per_value = selected_count / value_count
    estimated_id_count = (selected_count + aggregated.unselected_row_count) / observations_per_value
    return observations_per_value <= 1 or (
        observations_per_value <= _MAX_OBSERVATIONS_PER_ID and estimated_id_count >= MIN_ID_COUNT
    )
