"""Determine the label of each indicator or score column, from its name or from its position."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from reporter.data.config import DataConfig
from reporter.data.labels.normalization import ClassSet, parse_label, sort_labels
from reporter.errors import InputError, warn_about_input
from reporter.formatting import format_quantity, join_quoted_names

_WORD_START = re.compile(r"(?<=[_.\- :/])")
_WORD_END = re.compile(r"(?=[_.\- :/])")


@dataclass(frozen=True, eq=False)
class ColumnGroup:
    """The indicator or score columns of one argument."""

    option: str
    width: int
    names: Sequence[object] | None  # None for a matrix, whose columns have only positions
    has_column_names: bool = False  # `names` are column names, which may have a prefix or suffix
    is_score: bool = False


def name_columns(
    groups: Sequence[ColumnGroup], listed_items: Sequence[object], config: DataConfig
) -> dict[ColumnGroup, Sequence[object]]:
    """Return the label of each column of `groups`. `listed_items` are the labels in any lists."""
    labels = {group: group.names for group in groups if group.names and not group.has_column_names}
    known_labels = [*(config.levels or ()), *listed_items]
    known_labels += (label for names in labels.values() for label in names)
    named_groups = [group for group in groups if group.has_column_names]
    for group in named_groups:
        assert group.names is not None
        names = list(map(str, group.names))
        if known_labels:
            labels[group] = _match_names(group, names, known_labels, list(labels.values()))
        else:
            is_shared = all(
                set(map(str, other.names or ())) == set(names) for other in named_groups
            )
            labels[group] = known_labels = [*(names if is_shared else _strip_affixes(names))]
    column_order = next((labels[group] for group in groups if group in labels), None)
    return {
        group: labels.get(group) or _name_positions(group, column_order, listed_items, config)
        for group in groups
    }


def _match_names(
    group: ColumnGroup,
    names: list[str],
    known_labels: Sequence[object],
    named_columns: Sequence[Sequence[object]],
) -> Sequence[object]:
    """Return `names` with or without their shared affixes, whichever matches more labels."""
    classes = ClassSet(tuple(_list_distinct_names(known_labels)))

    def count_matches(candidates: list[str]) -> int:
        return sum(classes.find_index(name) is not None for name in candidates)

    best_names = max([names, _strip_affixes(names)], key=count_matches)
    if count_matches(best_names) or not named_columns or len(named_columns[0]) != len(names):
        return best_names
    warn_about_input(
        f"the columns of `{group.option}=` ({join_quoted_names(names, 3)}) are not named after the "
        f"labels ({join_quoted_names(named_columns[0], 3)}), so they were paired by position; to "
        "pair them explicitly, pass a mapping from label to column"
    )
    return named_columns[0]


def _strip_affixes(names: list[str]) -> list[str]:
    """Remove the leading and trailing words that all `names` share, such as `true_`."""
    prefix = "".join(_find_shared_start([_WORD_START.split(name)[:-1] for name in names]))
    names = [name.removeprefix(prefix) for name in names]
    last_words = _find_shared_start([_WORD_END.split(name)[:0:-1] for name in names])
    return [name.removesuffix("".join(reversed(last_words))) for name in names]


def _find_shared_start(word_lists: Sequence[list[str]]) -> list[str]:
    columns = takewhile(lambda words: len(set(words)) == 1, zip(*word_lists, strict=False))
    return [words[0] for words in columns]


def _name_positions(
    group: ColumnGroup,
    column_order: Sequence[object] | None,
    listed_items: Sequence[object],
    config: DataConfig,
) -> Sequence[object]:
    """Return the labels of a matrix, from the options, from named columns or from the lists."""
    options = ["score_classes", "levels"] if group.is_score else ["levels", "score_classes"]
    sources = [(f"`{option}=` has", getattr(config, option)) for option in options]
    for source, labels in [*sources, ("the named columns have", column_order)]:
        if labels and len(labels) != group.width:
            raise InputError(
                f"`{group.option}=` has {format_quantity(group.width, 'column')}, but {source} "
                f"{format_quantity(len(labels), 'label')}; pass one column for each label"
            )
        if labels:
            return list(labels)
    names = _list_distinct_names(listed_items)
    if set(names) <= set(map(str, range(group.width))):
        return range(group.width)
    # scikit-learn sorts by code point, and R by collation, so the order is known if both agree.
    labels = [label for name in names if (label := parse_label(name))]
    names = sort_labels(labels)
    is_numeric = all(label.number is not None for label in labels)
    if len(names) == group.width and (is_numeric or names == sorted(names)):
        return names
    raise InputError(
        f"the {group.width:,} columns of `{group.option}=` have no names, so they cannot be "
        f"matched with the labels ({join_quoted_names(names, 4)}); list the label of each column "
        f"in `{options[0]}=`"
    )


def _list_distinct_names(values: Sequence[object]) -> list[str]:
    labels = filter(None, map(parse_label, values))
    return list({label.lowercase_key: label.name for label in labels}.values())
