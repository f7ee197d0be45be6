"""Reject class columns that contain scores, ids, free text or several labels per row."""

import re
from collections.abc import Mapping

from reporter.data.aggregated import MAX_CLASSES
from reporter.data.config import DataConfig
from reporter.data.labels.normalization import AXES, DistinctValues, Label, parse_label, sort_labels
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name
from reporter.io.arrays import build_multiple_values_error

MAX_LABEL_LENGTH = 500
_MAX_TYPO_COUNT = 10  # more unexpected values than this indicate the wrong kind of column
_MAX_SPELLINGS_PER_LABEL = 4
_MAX_UNKNOWN_PREDICTIONS = 100
# Matches brackets that enclose quoted items, numbers or nothing.
_LIST_PATTERN = re.compile(
    r"""[\[({]\s*((['"]).*\2|\d+\.?([\s,]+\d+\.?)*)?[\s,]*[\])}]""", re.DOTALL
)
_REGRESSION_ADVICE = (
    "a regression report is not offered; for RMSE, R² and MAE, use caret.post_resample, "
    "caret.train_summary or caret.resamples (the commands summary, train-summary and resamples)"
)
_ITEM_SEPARATOR = re.compile(r"""[\d.'"][\s,]+[\d'"]""")


def check_distinct_value_count(column: DistinctValues, config: DataConfig) -> None:
    """Raise `InputError` if `column` has over `_MAX_SPELLINGS_PER_LABEL` times the label limit.

    Normalization merges spellings, so the exact limits on classes and groups are checked after
    it. This check avoids the cost of normalizing a column of ids or scores.
    """
    is_class_column = column.role in AXES
    limit = MAX_CLASSES if is_class_column else config.policy.max_group_count
    kind = "classes" if is_class_column else "groups"
    if isinstance(column.values, range) or len(column.values) <= limit * _MAX_SPELLINGS_PER_LABEL:
        return
    middle = len(column.values) // 2
    sample = filter(None, map(parse_label, column.values[middle : middle + 20]))
    if is_class_column and any(label.is_fraction for label in sample):
        raise InputError(
            f"the values of {column.name} {format_scores_advice(column)}; {_REGRESSION_ADVICE}"
        )
    raise InputError(
        f"{column.name} contains more than {limit:,} distinct values, which is the limit for "
        f"{kind}; if the column contains ids, select another "
        f"column{format_free_text_advice(column, config.policy.reject_free_text)}"
    )


def check_label_length(name: str, source: str, advice: str = "") -> None:
    """Raise `InputError` if the label `name` exceeds `MAX_LABEL_LENGTH` characters.

    `source` is the column or option that contains the label, and `advice` ends the message.
    """
    if len(name) > MAX_LABEL_LENGTH:
        raise InputError(
            f"{source} contains a label of {len(name):,} characters ({quote_name(name, 40)}), "
            "which exceeds the limit of "
            f"{MAX_LABEL_LENGTH}{advice or '; shorten the label, or select another column'}"
        )


def check_no_list_labels(column: DistinctValues, labels: list[Label | None]) -> None:
    """Raise `InputError` if the labels are lists saved as text.

    Numeric intervals such as [0, 10] and [10, 20] are valid classes.
    """
    texts = [label.text for label in labels if label]
    list_texts = [text for text in texts if text[:1] in "[({" and _LIST_PATTERN.fullmatch(text)]
    if not any(map(_ITEM_SEPARATOR.search, list_texts)):
        return
    if not all(text[1:].lstrip()[0].isdigit() for text in list_texts):
        raise build_multiple_values_error(column.name, list_texts)
    numbers = [re.findall(r"\d+", text) for text in list_texts]
    are_intervals = all(len(bounds) == 2 and int(bounds[0]) < int(bounds[1]) for bounds in numbers)
    if not are_intervals:
        raise build_multiple_values_error(column.name, numbers)


def check_not_free_text(
    reference_labels: list[Label | None], column: DistinctValues, labels: list[Label | None]
) -> None:
    """Raise `InputError` if `labels` are free-text predictions, which would each become a class."""
    reference_by_key = _index_by_lowercase_key(reference_labels)
    unknown_texts = [
        label.text
        for key, label in _index_by_lowercase_key(labels).items()
        if key not in reference_by_key and label.number is None
    ]
    max_word_count = max(3, *(len(name.split()) for name in reference_by_key))
    sentences = [text for text in unknown_texts if len(text.split()) > max_word_count]
    exceeds_limit = len(unknown_texts) > max(_MAX_UNKNOWN_PREDICTIONS, 10 * len(reference_by_key))
    if len(sentences) > _MAX_TYPO_COUNT or exceeds_limit:
        example = quote_name(min(sentences or unknown_texts), 40)
        raise InputError(
            f"{column.name} contains {len(unknown_texts):,} distinct values that are not "
            "reference classes, such as "
            f"{example}{format_free_text_advice(column, reject_free_text=True)}"
        )


def check_comparable(
    reference: DistinctValues,
    reference_labels: list[Label | None],
    prediction: DistinctValues,
    prediction_labels: list[Label | None],
) -> None:
    """Raise `InputError` for a regression, for scores, or if the columns share no class."""
    actual = _index_by_lowercase_key(reference_labels)
    predicted = _index_by_lowercase_key(prediction_labels)
    if _is_regression(actual, predicted):
        raise InputError(
            f"{reference.name} and {prediction.name} appear to be the values of a regression, not "
            f"class labels; {_REGRESSION_ADVICE}; if the values are classes, list them in `levels=`"
        )
    if scores := _find_scores_in_predictions(actual, predicted):
        raise _build_scores_error(prediction, scores)
    if scores := _find_scores_in_reference(actual, predicted):
        raise _build_scores_error(reference, scores)
    if not actual.keys() & predicted.keys():
        raise InputError(
            f"the columns share no class: {reference.name} contains "
            f"{join_quoted_names(sort_labels(actual.values()), 5)}, but {prediction.name} "
            f"contains {join_quoted_names(sort_labels(predicted.values()), 5)}; recode one "
            "column, map the labels with `names=`, or list the classes in `levels=`"
        )


def check_not_continuous(reference: DistinctValues, labels: list[Label | None]) -> None:
    """Raise `InputError` if a `reference` without predictions is a regression's outcome."""
    if sum(label.is_fraction for label in labels if label) > _MAX_TYPO_COUNT:
        raise InputError(
            f"{reference.name} appears to be the outcome of a regression, not class labels; "
            f"{_REGRESSION_ADVICE}; if the values are classes, list them in `levels=`"
        )


def format_scores_advice(column: DistinctValues) -> str:
    """Return the part of an error message that says how to pass `column` as scores."""
    options = "`score=` with `threshold=`"
    if column.option not in AXES:
        options = (
            f"`{column.option}_score=`" if column.option.isidentifier() else "the model's score"
        )
    return f"appear to be scores, not class labels; pass the column as {options}"


def format_free_text_advice(column: DistinctValues, reject_free_text: bool) -> str:
    """Return the part of an error message that says how to exclude free-text predictions."""
    if column.role != "prediction" or not reject_free_text:
        return ""
    return (
        "; to treat values outside the classes as missing predictions, pass `levels=` with "
        "`unanswered=`"
    )


def _is_regression(actual: Mapping[str, Label], predicted: Mapping[str, Label]) -> bool:
    """Return whether both columns are numeric, and most `predicted` values are not in `actual`.

    A binary column indicates classes against scores. Integers are a regression only if there are
    over `_MAX_TYPO_COUNT` and the columns share none.
    """
    for labels in (actual, predicted):
        is_binary = len(labels) <= 2 and not _has_fraction(labels)
        if is_binary or any(label.number is None for label in labels.values()):
            return False
    shared_count = len(actual.keys() & predicted.keys())
    if _has_fraction(actual) or _has_fraction(predicted):
        return shared_count < len(predicted) / 2
    return not shared_count and len(actual) > _MAX_TYPO_COUNT


def _find_scores_in_predictions(
    actual: Mapping[str, Label], predicted: Mapping[str, Label]
) -> list[Label]:
    """Return the numeric `predicted` labels outside `actual` if they are scores, or else [].

    They are scores if any is a fraction and no `actual` label is. They are also scores if there
    are over `_MAX_TYPO_COUNT`, and the labels are mostly fractions or `actual` is binary.
    """
    numbers = [
        label for key, label in predicted.items() if key not in actual and label.number is not None
    ]
    fraction_count = sum(label.is_fraction for label in numbers)
    has_unmatched_fractions = fraction_count > 0 and not _has_fraction(actual)
    is_mostly_fractions = fraction_count > max(_MAX_TYPO_COUNT, len(predicted) / 2)
    is_point_scale = len(actual) == 2 and len(numbers) > _MAX_TYPO_COUNT  # such as 0 to 100
    return numbers if has_unmatched_fractions or is_mostly_fractions or is_point_scale else []


def _find_scores_in_reference(
    actual: Mapping[str, Label], predicted: Mapping[str, Label]
) -> list[Label]:
    """Return the fractional `actual` labels if they are scores, or else an empty list.

    They are scores if there are over `_MAX_TYPO_COUNT` and no `predicted` label is a fraction.
    """
    fractions = [label for label in actual.values() if label.is_fraction]
    return fractions if len(fractions) > _MAX_TYPO_COUNT and not _has_fraction(predicted) else []


def _has_fraction(labels: Mapping[str, Label]) -> bool:
    return any(label.is_fraction for label in labels.values())


def _build_scores_error(column: DistinctValues, labels: list[Label]) -> InputError:
    examples = join_quoted_names(sorted(label.text for label in labels), 3)
    return InputError(f"the values of {column.name} ({examples}) {format_scores_advice(column)}")


def _index_by_lowercase_key(labels: list[Label | None]) -> dict[str, Label]:
    return {label.lowercase_key: label for label in labels if label}
