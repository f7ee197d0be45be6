"""Match score columns to classes by the columns' names."""

from collections.abc import Sequence
from itertools import product, takewhile

from reporter.data.columns.fields import Field
from reporter.data.labels.normalization import ClassSet, parse_label
from reporter.data.labels.renaming import NameMapping, is_merge_mapping, recode_labels


def match_score_fields(
    fields: Sequence[Field], classes: ClassSet, names: NameMapping | None
) -> dict[int | None, list[Field]]:
    """Group `fields` by class index, with None for the fields that name no class.

    A class has several fields only if `names` merges their labels. A class whose label is in
    several columns is ambiguous, and is omitted.
    """
    labels = extract_class_labels(fields, classes)
    fields_by_class: dict[int | None, list[Field]] = {}
    keys_by_class: dict[int, set[str]] = {}
    class_indices = find_score_classes(labels, classes, names)
    for field, label, class_index in zip(
        fields, map(parse_label, labels), class_indices, strict=True
    ):
        fields_by_class.setdefault(class_index, []).append(field)
        if label and class_index is not None:
            keys_by_class.setdefault(class_index, set()).add(label.lowercase_key)
    for class_index, keys in keys_by_class.items():
        if len(fields_by_class[class_index]) > (len(keys) if names else 1):
            del fields_by_class[class_index]
    return fields_by_class


def find_score_classes(
    labels: Sequence[object], classes: ClassSet, names: NameMapping | None
) -> list[int | None]:
    """Return the class index of each score column's label, or None if it is not a class."""
    if names and is_merge_mapping(names):
        labels = recode_labels(labels, names)
    return list(map(classes.find_index, labels))


def extract_class_labels(fields: Sequence[Field], classes: ClassSet) -> list[object]:
    """Return the label in each field's name, as `0` in `p0`, `probability(0)` and `0_prob`.

    If no name is a class, the shortest common prefix and suffix whose removal identifies every
    class or every column are removed.
    """
    labels = [field.score_class for field in fields]
    if any(classes.find_index(label) is not None for label in labels):
        return labels
    texts = list(map(str, labels))
    # A pattern may also match unrelated columns, such as x0 and x1, so it needs a separator.
    is_pattern = fields[0].is_detected
    prefix_lengths = _find_affix_lengths(texts, needs_separator=is_pattern)
    suffix_lengths = [0] if is_pattern else _find_affix_lengths([text[::-1] for text in texts])
    for prefix_length, suffix_length in sorted(product(prefix_lengths, suffix_lengths), key=sum):
        stems = [text[prefix_length : len(text) - suffix_length] for text in texts]
        class_indices = set(map(classes.find_index, stems))
        if None not in class_indices or len(class_indices - {None}) == len(classes.labels):
            return list(stems)
    return labels


def _find_affix_lengths(texts: Sequence[str], needs_separator: bool = False) -> list[int]:
    """Return the lengths of the common prefixes of `texts` that do not end inside a number."""
    columns = takewhile(lambda characters: len(set(characters)) == 1, zip(*texts, strict=False))
    lengths = [0]
    for length, (character, *_) in enumerate(columns, 1):
        splits_number = character.isdigit() and any(text[length:][:1].isdigit() for text in texts)
        if not (character.isalnum() if needs_separator else splits_number):
            lengths.append(length)
    return lengths
