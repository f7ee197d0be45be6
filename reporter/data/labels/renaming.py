"""Apply `names=`, which renames classes and merges the labels that map to the same name.

The data may contain either a class's label or its name. A mapping that merges labels recodes the
data, so the names become the labels.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from reporter.data.labels.normalization import (
    ClassSet,
    DistinctValues,
    get_class_index,
    parse_label,
)
from reporter.data.labels.validation import check_label_length
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name

NameMapping = Mapping[object, str]


def apply_names(classes: ClassSet, names: NameMapping | None) -> ClassSet:
    """Return `classes` with the display names or the merged labels that `names` gives.

    A name for an absent class is ignored, unless another class has no name.
    """
    if not names:
        return classes
    if is_merge_mapping(names):
        return ClassSet(classes.labels, aliases=tuple(_normalize_names(names).items()))
    name_by_index = {classes.find_index(label): str(name).strip() for label, name in names.items()}
    if None in name_by_index and len(name_by_index) <= len(classes.labels):
        unknown_label = next(label for label in names if classes.find_index(label) is None)
        get_class_index(classes, unknown_label, "`names=`")
    display_names = tuple(name_by_index.get(i, label) for i, label in enumerate(classes.labels))
    name_counts = Counter(display_names)
    for name in display_names:
        check_label_length(name, "`names=`")
        if not name or name_counts[name] > 1:
            raise InputError(
                f"`names=` must map each class to a unique, non-empty name; got {quote_name(name)}"
            )
    return ClassSet(classes.labels, display_names)


def check_names_match_data(
    columns: Sequence[DistinctValues], classes: ClassSet, names: NameMapping
) -> None:
    """Raise `InputError` if the keys of `names` do not match the labels in `columns`.

    The data may contain the names already. If it contains only some, the mapping is reversed.
    """
    keys = ClassSet(tuple(label.name for label in map(parse_label, names) if label))
    used_keys = {keys.find_index(value) for column in columns for value in column.values} - {None}
    if is_merge_mapping(names):
        targets = ClassSet(tuple(dict.fromkeys(_normalize_names(names).values())))
        unused_keys = [key for i, key in enumerate(keys.labels) if i not in used_keys]
        unnamed_labels = [label for label in classes.labels if targets.find_index(label) is None]
        if unused_keys and unnamed_labels:
            raise InputError(
                "`names=` has keys that are not labels in the data "
                f"({join_quoted_names(unused_keys)}) and no entry for the labels "
                f"{join_quoted_names(unnamed_labels)}; correct the keys, or list the classes in "
                "`levels=`"
            )
    elif not used_keys and any(keys.find_index(name) is None for name in classes.labels):
        raise InputError(
            f"none of the keys of `names=` ({join_quoted_names(names)}) is a label in the data; "
            "map each label in the data to a new name"
        )


def is_merge_mapping(names: NameMapping) -> bool:
    """Return whether `names` maps multiple labels to the same name."""
    pairs = _normalize_names(names)
    return len(set(pairs.values())) < len(pairs)


def recode_labels(
    values: Sequence[Any], names: NameMapping, column_name: str | None = None
) -> tuple[Any, ...]:
    """Return `values` with one label for each class of `names`.

    The label is the name if `names` merges labels, and the key of `names` otherwise. With
    {0: 0, 1: 0, 2: 1}, the values 0 and 1 may be keys or names: that is an error for the data
    column `column_name`, while a list of classes, which has no `column_name`, contains names.
    """
    pairs = _normalize_names(names)
    keys = ClassSet(tuple(pairs))
    targets = ClassSet(tuple(dict.fromkeys(pairs.values())))
    if not is_merge_mapping(names):
        if any(keys.find_index(name) is not None for name in targets.labels):
            return tuple(values)  # names cannot be distinguished from labels
        classes = ClassSet(keys.labels, targets.labels)
        return tuple(
            value
            if keys.find_index(value) is not None or (index := classes.find_index(value)) is None
            else keys.labels[index]
            for value in values
        )

    def find_candidates(value: Any) -> tuple[str | None, str | None]:
        """Return the class of `value` if it is read as a key, and if it is read as a name."""
        key_index, target_index = keys.find_index(value), targets.find_index(value)
        return (
            None if key_index is None else pairs[keys.labels[key_index]],
            None if target_index is None else targets.labels[target_index],
        )

    candidates = list(map(find_candidates, values))
    has_keys = any(as_key and not as_name for as_key, as_name in candidates)
    has_names = any(as_name and not as_key for as_key, as_name in candidates)
    labels = []
    for value, (as_key, as_name) in zip(values, candidates, strict=True):
        if column_name and not (has_keys or has_names) and as_key != as_name:
            raise InputError(
                f"{quote_name(value)} in {column_name} is both a label and a name in `names=`; "
                "use names that differ from the labels, or recode the column"
            )
        labels.append((as_key if has_keys else None) or as_name or value)
    return tuple(labels)


def _normalize_names(names: NameMapping) -> dict[str, str]:
    """Return `names` as text, with one spelling for equal names such as 1 and 1.0."""
    spellings: dict[str, str] = {}
    pairs = {}
    for key, name in names.items():
        key_label, name_label = parse_label(key), parse_label(str(name))
        if not (name_label and name_label.text):
            raise InputError(
                f"`names=` must map each class to a unique, non-empty name; got {quote_name(name)}"
            )
        identity = name_label.text if name_label.is_fraction else name_label.key
        spelling = spellings.setdefault(identity, name_label.text)
        pairs[key_label.name if key_label else ""] = spelling
    return pairs
