"""The cells, labels and axis names of a confusion table, in the layout of its source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reporter.arrays import FloatArray
from reporter.data.config import infer_axis_role
from reporter.io.origin import InputOrigin

MAX_CELL_VALUE = 1e60  # MCC multiplies four cell sums, which must not overflow
MARGIN_LABEL_PATTERN = re.compile(
    r"all|sums?|margins?|overall|((grand|row|col(umn)?) )?(total[es]?|totaux)"
    r"|gesamt(ergebnis)?|summe|итого|всего|合計|合计",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class RawTable:
    """A confusion table before its labels are validated and aligned."""

    cells: FloatArray
    is_integer_type: bool = False  # R prints 100000 as an integer, but 1e+05 as a double
    row_labels: Sequence[object] | None = None
    column_labels: Sequence[object] | None = None
    axis_names: tuple[object, object] = (None, None)
    origin: InputOrigin = InputOrigin("a table passed from Python")  # noqa: RUF009


def split_axis_name(labels: list[str]) -> tuple[str | None, list[str]]:
    """Split labels such as 'Actual yes' and 'Actual no' into the axis name and the classes.

    Without a shared axis name, return None and `labels` unchanged.
    """
    classes = [label for label in labels if not MARGIN_LABEL_PATTERN.fullmatch(label)]
    parts = [re.split(r"[\s:_]+", label, maxsplit=1) for label in classes]
    first_words = {part[0] if len(part) == 2 else "" for part in parts}
    if len(first_words) != 1 or not infer_axis_role(word := first_words.pop()):
        return None, labels
    return word, [
        label if MARGIN_LABEL_PATTERN.fullmatch(label) else label[len(word) :].lstrip(" :_")
        for label in labels
    ]
