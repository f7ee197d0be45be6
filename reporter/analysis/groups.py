"""The record's groups, with their sizes and significant gaps."""

from collections.abc import Iterator, Sequence

import numpy as np

from reporter.analysis.context import AnalysisContext
from reporter.analysis.partitions import Subgroup
from reporter.analysis.subgroup_gaps import SubgroupGap
from reporter.schema.partitions import Group, GroupGap

MIN_GROUP_SIZE = 30
MIN_GROUP_CLASS_SIZE = 10


def iter_groups(context: AnalysisContext, gaps: Sequence[SubgroupGap]) -> Iterator[Group]:
    """Yield the record entry of each group, with those of `gaps` that belong to it."""
    gaps_by_subgroup: dict[Subgroup, list[GroupGap]] = {}
    for gap in gaps:
        if gap.of_class is not None:  # the group table has no per-class columns
            continue
        group_gap = GroupGap(
            gap.metric.key, gap.subgroup_value, gap.complement_value, gap.contrast.compute_p_value()
        )
        gaps_by_subgroup.setdefault(gap.subgroup, []).append(group_gap)
    has_clusters = context.data.cluster_column is not None
    for partition in context.get_partitions("group"):
        evaluation = partition.evaluation
        row_counts = evaluation.row_counts
        cluster_counts = evaluation.gather(lambda item: item.rows.cluster_count)  # NaN if none
        is_small = np.fmin(row_counts, cluster_counts) < MIN_GROUP_SIZE
        if context.task.requires_rows_per_class:
            class_sizes = evaluation.gather(lambda item: item.rows.class_row_counts.min(axis=0))
            is_small |= class_sizes < MIN_GROUP_CLASS_SIZE
        for index, subgroup in enumerate(partition.subgroups):
            yield Group(
                slice=partition.column,
                group=subgroup.name,
                where=dict(subgroup.where),
                row_count=int(row_counts[index]),
                is_small=bool(is_small[index]),
                significant_gaps=tuple(gaps_by_subgroup.get(subgroup, ())),
                cluster_count=int(cluster_counts[index]) if has_clusters else None,
            )
