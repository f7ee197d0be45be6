"""Detect several labels joined in one value, such as `bug|docs`."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from reporter.data.labels.normalization import DistinctValues, Label
from reporter.data.labels.validation import format_free_text_advice
from reporter.errors import InputError
from reporter.formatting import quote_name

_LIST_SEPARATORS = "|;"
_AMBIGUOUS_SEPARATORS = ",+"  # also common inside a single label, such as "Smith, John"
_OTHER_SEPARATORS = ",+/ \t\n"


def check_no_joined_labels(
    columns: Sequence[DistinctValues],
    labels_by_column: Sequence[list[Label | None]],
    reject_free_text: bool,
) -> None:
    """Raise `InputError` if a column contains joined labels, which would each become a class."""
    texts = {label.text.lower() for labels in labels_by_column for label in labels if label}
    for separator in _LIST_SEPARATORS + _AMBIGUOUS_SEPARATORS:
        joined_texts = set(_find_joined_texts(texts, separator))
        for column, labels in zip(columns, labels_by_column, strict=True):
            examples = [
                label.text for label in filter(None, labels) if label.text.lower() in joined_texts
            ]
            if examples:
                raise InputError(
                    f"{column.name} contains multiple labels joined by {quote_name(separator)}, "
                    f"such as {quote_name(min(examples), 40)}; for a report on all the labels, "
                    "set `multilabel=` or, if each combination is a class, list the classes in "
                    f"`levels=`{format_free_text_advice(column, reject_free_text)}"
                )


def check_labels_are_split(name: str, texts: Sequence[str], is_unsplit: bool) -> None:
    """Raise `InputError` if the multilabel column `name` has `texts` that are still joined labels.

    `is_unsplit` means that no cell had a known separator, so that a rarer one is plausible.
    """
    lowercase_texts = {text.lower(): text for text in texts}
    for separator in _LIST_SEPARATORS + _OTHER_SEPARATORS * is_unsplit:
        if joined_texts := list(_find_joined_texts(lowercase_texts, separator)):
            raise InputError(
                f"{name} contains the label {quote_name(lowercase_texts[min(joined_texts)], 40)}, "
                f"which appears to be several labels joined by {separator!r}; set "
                "`label_separator=` to the text between two labels or, if the label is correct, "
                "list all labels in `levels=`"
            )


def _find_joined_texts(texts: Collection[str], separator: str) -> Iterator[str]:
    """Yield the `texts` whose parts are also labels, or recur in other combinations."""
    combinations = {}
    for text in texts:
        parts = [part for part in map(str.strip, text.split(separator)) if part]
        if len(parts) > 1:
            combinations[text] = parts
    if separator in _AMBIGUOUS_SEPARATORS and any(
        len(set(parts)) < len(parts) and parts[0] not in texts for parts in combinations.values()
    ):
        return  # a set has no duplicates, so these are tuples, such as the Gleason scores 3+3, 3+4
    part_counts = Counter(part for parts in combinations.values() for part in set(parts))
    first_parts = {parts[0] for parts in combinations.values()}
    later_parts = {part for parts in combinations.values() for part in parts[1:]}
    # In compound names such as "Smith, John", each position has its own vocabulary.
    position_independent_parts = first_parts & later_parts
    for text, parts in combinations.items():
        label_count = sum(part in texts for part in set(parts))
        are_parts_reused = all(part in texts or part_counts[part] > 1 for part in parts)
        is_list = separator in _LIST_SEPARATORS or not position_independent_parts.isdisjoint(parts)
        if label_count > 1 or (are_parts_reused and is_list):
            yield text
