"""Classify column names by how strongly they suggest ids."""

import re

from reporter.data.config import normalize_column_name
from reporter.io.cells import normalize_width

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_ID_WORDS = frozenset({"id", "ids", "uid", "uuid", "guid", "identifier"})
_ENTITY_NOUNS = "patient|subject|participant|person|customer|user|case"
_ROW_NOUNS = "row|line|obs|observation|record|entry"
_ITEM_NOUNS = (
    "sample|example|instance|item|doc|document|image|img|file|question|query|prompt|"
    "account|client|member|student|study|session|visit"
)
_ENTITY_NAME = re.compile(_ENTITY_NOUNS)
_CLUSTER_NAME = re.compile(rf"id|rowindex|({_ENTITY_NOUNS})(ids?|uuid)|id({_ENTITY_NOUNS})")
_OBSERVATION_ID_NAME = re.compile(rf"({_ROW_NOUNS}|{_ITEM_NOUNS})(ids?|index|idx)")
# `Unnamed: 0` and `__index_level_0__` are pandas' names for a saved index.
_ROW_NUMBER_NAME = re.compile(
    rf"({_ROW_NOUNS})?(ids?|index|idx)|row(number|num|no|nr)?|unnamed:0|indexlevel0"
)
_CATEGORY_WORDS = frozenset({
    "class", "label", "category", "target", "pred", "predicted", "prediction",
    "fold", "split", "repeat", "repetition", "model", "run", "seed",
})  # fmt: skip


def is_id_name(name: str) -> bool:
    """Return whether `name` suggests ids, as `doc_id`, `imageID`, `index` and `patient` do.

    The name is split into words, so `valid` and `grid` do not match.
    """
    words = split_words(name)
    if words and (words[-1] in _ID_WORDS or words[0] == "id"):
        return True
    patterns = (_ENTITY_NAME, _CLUSTER_NAME, _OBSERVATION_ID_NAME, _ROW_NUMBER_NAME)
    return any(pattern.fullmatch(normalize_column_name(name)) for pattern in patterns)


def is_cluster_name(name: str) -> bool:
    """Return whether `name` is a conventional cluster id: `id`, `rowIndex` or `patient_id`."""
    return name.strip().lower() == ".row" or bool(
        _CLUSTER_NAME.fullmatch(normalize_column_name(name))
    )


def is_entity_name(name: str) -> bool:
    """Return whether `name` is an entity name without an id suffix, such as `subject`.

    Such a column may contain identifiers or categorical values.
    """
    return bool(_ENTITY_NAME.fullmatch(normalize_column_name(name)))


def is_observation_id_name(name: str) -> bool:
    """Return whether `name` identifies a common kind of observation, as `doc_id` does."""
    return is_row_number_name(name) or bool(
        _OBSERVATION_ID_NAME.fullmatch(normalize_column_name(name))
    )


def is_row_number_name(name: str) -> bool:
    """Return whether `name` may denote a row number, as `id`, `index` and a blank name do."""
    return not name or bool(_ROW_NUMBER_NAME.fullmatch(normalize_column_name(name)))


def is_category_id_name(name: str) -> bool:
    """Return whether `name` identifies a class, fold or model, as `class_id` and `fold_id` do."""
    nouns = [word for word in split_words(name) if word not in _ID_WORDS]
    return bool(nouns) and nouns[-1] in _CATEGORY_WORDS


def split_words(name: str) -> list[str]:
    """Return the lowercase words of a name in snake case, camel case or plain text."""
    return [word.lower() for word in _WORD.findall(normalize_width(name))]
