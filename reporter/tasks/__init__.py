"""The task registry. A new task is a module in this package and an entry in `TASKS`."""

from reporter.tasks.base import LabelledData, Task
from reporter.tasks.binary import BinaryTask
from reporter.tasks.multiclass import MulticlassTask
from reporter.tasks.multilabel import MultilabelTask

TASKS: tuple[Task, ...] = (MultilabelTask(), BinaryTask(), MulticlassTask())


def get_task(data: LabelledData) -> Task:
    """Return the first task that accepts `data`, which is a record or aggregated data."""
    return next(task for task in TASKS if task.supports_data(data))
