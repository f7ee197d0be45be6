"""Select the positive class of a binary problem."""

import re

import numpy as np

from reporter.arrays import MISSING, sum_by_index
from reporter.data.cells import CellIndex
from reporter.data.config import DataConfig
from reporter.data.labels.normalization import ClassSet, get_class_index
from reporter.data.labels.typos import describe_typos
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name

_CONVENTIONAL_PAIRS = [("0", "1"), ("-1", "1"), ("no", "yes"), ("negative", "positive")]
_POLARITY_BY_WORD = {"positive": 1, "pos": 1, "negative": -1, "neg": -1}


def resolve_positive_class(classes: ClassSet, positive: object, is_required: bool) -> int | None:
    """Return the index of the positive class, which `positive` names or convention implies.

    The result is None for three or more classes, and for a caret matrix without `positive`.
    """
    if len(classes.labels) < 2:
        raise InputError(
            f"the data contains only one class ({join_quoted_names(classes.labels)}), but at "
            "least 2 are required; list all the classes in `levels=`"
        )
    index = None if positive is None else get_class_index(classes, positive, "`positive=`")
    if len(classes.labels) > 2:
        return None
    return _infer_positive_class(classes) if index is None and is_required else index


def check_binary_options(classes: ClassSet, cells: CellIndex, config: DataConfig) -> None:
    """Raise `InputError` if a report has `positive=` or `threshold=` and three or more classes.

    The message names the class that is most likely a typo.
    """
    class_count = len(classes.labels)
    requires_binary = config.positive is not None or config.has_threshold
    if not (config.policy.require_positive_class and requires_binary and class_count > 2):
        return
    prediction = cells.predictions.get(next(iter(config.models)), cells.reference)
    actual_counts = sum_by_index(cells.reference - MISSING, cells.row_counts, class_count + 1)[1:]
    predicted_counts = sum_by_index(prediction - MISSING, cells.row_counts, class_count + 1)[1:]
    rarest_class = quote_name(classes.labels[int((actual_counts + predicted_counts).argmin())])
    typos = describe_typos(classes.labels, actual_counts, predicted_counts)
    hint = typos or f"the least frequent class is {rarest_class}"
    if np.count_nonzero(actual_counts) == 2:
        advice = (
            "correct the invalid labels or, to treat those labels as missing predictions, pass "
            "`levels=` with `unanswered=`"
        )
    else:
        advice = "correct the invalid labels, or omit the option if every class is valid"
    option = "threshold" if config.positive is None else "positive"
    raise InputError(
        f"`{option}=` requires exactly 2 classes, but the data contains {class_count:,} "
        f"({join_quoted_names(classes.labels)}), and {hint}; {advice}"
    )


def _infer_positive_class(classes: ClassSet) -> int:
    """Return the positive class of a conventional pair such as no/yes, or raise `InputError`.

    Display names take precedence over labels, and must not contradict them.
    """
    if (index := _find_conventional_positive(classes.display_names)) is not None:
        return index
    if (index := _find_conventional_positive(classes.labels)) is not None:
        polarities = list(map(_compute_polarity, classes.display_names))
        if polarities[index] >= polarities[1 - index]:
            return index
    raise InputError(
        "the positive class cannot be inferred from the labels "
        f"{join_quoted_names(classes.display_names)}; set `positive=` to one of these labels"
    )


def _find_conventional_positive(labels: tuple[str, ...]) -> int | None:
    classes = ClassSet(labels)
    for negative, positive in _CONVENTIONAL_PAIRS:
        if {classes.find_index(negative), classes.find_index(positive)} == {0, 1}:
            return classes.find_index(positive)
    return None


def _compute_polarity(name: str) -> int:
    """Return 1 for a `name` such as "Tested positive", -1 for "HIV_neg", and 0 for any other."""
    return sum(_POLARITY_BY_WORD.get(word, 0) for word in re.findall("[a-z]+", name.lower()))
