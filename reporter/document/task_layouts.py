"""The settings in which the tasks' shared sections differ.

Content that is specific to a task is a separate `Section` that declares its `tasks`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reporter.tasks.base import TaskName


@dataclass(frozen=True)
class TaskLayout:
    """The task-dependent settings of the sections that apply to several tasks."""

    # Summary metrics that narrow tables omit in favour of the rates they are computed from.
    redundant_metrics: tuple[str, ...] = ()
    # The default panels of a group chart. None selects the columns of the group table.
    group_chart_metrics: tuple[str, ...] | None = None
    # The columns that precede the headline metrics in the period table.
    leading_period_metrics: tuple[str, ...] = ()
    # The name of each confusion matrix cell, by row and column.
    matrix_cell_names: Sequence[Sequence[str]] = ()
    # The width of the matrix's row labels in percent. None fits it to the class names.
    matrix_label_width: float | None = None
    # Whether the curves of several models are drawn in one chart, in the Models section.
    overlays_model_curves: bool = False


TASK_LAYOUTS: Mapping[TaskName, TaskLayout] = {
    "binary": TaskLayout(
        redundant_metrics=("f1", "balanced_accuracy"),
        group_chart_metrics=("sensitivity", "specificity", "selection_rate"),
        leading_period_metrics=("prevalence",),
        matrix_cell_names=(
            ("True positive", "False negative"),
            ("False positive", "True negative"),
        ),
        matrix_label_width=24,
        overlays_model_curves=True,
    ),
    "multiclass": TaskLayout(),
    "multilabel": TaskLayout(
        redundant_metrics=("hamming_loss",),
        group_chart_metrics=("micro_sensitivity", "micro_precision", "micro_f1"),
    ),
}
