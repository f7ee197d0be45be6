"""Test whether the reference is nearly constant within the ids of a candidate cluster column."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from reporter.arrays import (
    MISSING,
    FloatArray,
    IndexArray,
    combine_keys,
    get_used_code_mask,
    sum_by_index,
)
from reporter.data.columns.fields import Field
from reporter.data.columns.id_names import is_cluster_name, is_entity_name, is_row_number_name
from reporter.data.config import normalize_column_name
from reporter.data.labels.normalization import is_missing, is_word, parse_label
from reporter.io.dictionary_encoding import DictionaryColumn, dictionary_encode
lazy from reporter.data.columns.ids import encode_ids

MIN_ID_COUNT = 20
_MIN_IDS_PER_CLASS = 3
_MAX_RELATIVE_DISAGREEMENT = 0.1  # allows for a few mislabelled rows
_MIN_EXPECTED_DISAGREEMENT = 3  # below this, complete agreement has a probability above 5%
# A sample refutes a candidate only by a wide margin, so that row order does not decide.
_REFUTING_RELATIVE_DISAGREEMENT = 0.5
_MIN_REFUTING_DISAGREEMENT = 100
_NUMBERED_WORD = re.compile(r"(\D{4,})\d{1,2}")


class Disagreement(NamedTuple):
    """The Gini impurity of the reference within ids, summed over rows."""

    observed: float
    expected: float  # if the reference were independent of the id


def requires_evidence(field: Field) -> bool:
    """Return whether `field` is a detected cluster candidate without a conventional name."""
    is_conventional = is_cluster_name(field.column_name) or is_entity_name(field.column_name)
    return field.role == "cluster" and field.is_detected and not is_conventional


def has_cluster_evidence(
    field: Field, ids: IndexArray, reference: IndexArray, row_counts: FloatArray | None
) -> bool:
    """Return whether the `ids` are numerous and `reference` is nearly constant within each.

    There must be at least `MIN_ID_COUNT` ids, and `_MIN_IDS_PER_CLASS` per class. The observed
    disagreement must be at most `_MAX_RELATIVE_DISAGREEMENT` times the expected disagreement, or
    0 if `field` is named like a row number.
    """
    id_count = int(get_used_code_mask(ids).sum())
    class_count = int(get_used_code_mask(reference).sum())
    if id_count < max(MIN_ID_COUNT, _MIN_IDS_PER_CLASS * class_count):
        return False
    observed, expected = compute_disagreement(ids, reference, row_counts)
    if is_row_number_name(field.column_name):
        # Row numbers restart in concatenated files, which agree closely if sorted by class.
        return observed == 0 and expected >= _MIN_EXPECTED_DISAGREEMENT
    return observed <= _MAX_RELATIVE_DISAGREEMENT * expected


def is_refuted_by_sample(field: Field, ids: Any, reference: Any) -> bool:
    """Return whether a sample of raw `ids` and `reference` values excludes the candidate `field`.

    The observed disagreement must exceed both `_MIN_REFUTING_DISAGREEMENT` and
    `_REFUTING_RELATIVE_DISAGREEMENT` times the expected disagreement. This avoids encoding or
    grouping by all the rows of a column such as `site_id`.
    """
    if not requires_evidence(field) or not len(ids):
        return False
    (id_codes,) = encode_ids([ids], field.description, ignore_case=False)
    if not isinstance(reference, DictionaryColumn):
        reference = dictionary_encode(reference, "the reference")
    observed, expected = compute_disagreement(id_codes, _encode_classes(reference), None)
    return observed > max(_REFUTING_RELATIVE_DISAGREEMENT * expected, _MIN_REFUTING_DISAGREEMENT)


def compute_disagreement(
    ids: IndexArray, reference: IndexArray, row_counts: FloatArray | None
) -> Disagreement:
    """Compute the Gini impurity of `reference` within `ids`, over the rows that have both."""
    is_complete = (ids != MISSING) & (reference != MISSING)
    if not is_complete.any():
        return Disagreement(0.0, 0.0)
    if not is_complete.all():
        ids, reference = ids[is_complete], reference[is_complete]
        row_counts = None if row_counts is None else row_counts[is_complete]
    id_count, class_count = int(ids.max()) + 1, int(reference.max()) + 1
    pairs, (pair_ids, pair_classes) = combine_keys([ids, reference], [id_count, class_count])
    pair_sizes = sum_by_index(pairs, row_counts, len(pair_ids))
    id_sizes = sum_by_index(pair_ids, pair_sizes, id_count)
    observed = (pair_sizes * (1 - pair_sizes / id_sizes.clip(1)[pair_ids])).sum()
    proportions = sum_by_index(pair_classes, pair_sizes, class_count) / pair_sizes.sum()
    expected = (id_sizes - 1).clip(0).sum() * (1 - (proportions**2).sum())
    return Disagreement(float(observed), float(expected))


def has_only_category_words(values: Iterable[object], column_name: str) -> bool:
    """Return whether `values` are all words such as `math` or `rater2`, not codes such as `S01`."""

    def is_category_word(value: object) -> bool:
        if not is_word(value):
            return False
        text = normalize_column_name(value)
        if match := _NUMBERED_WORD.fullmatch(text):
            # In a column named `subject`, `subj01` is a code.
            return not normalize_column_name(column_name).startswith(match[1])
        return not any(map(str.isdigit, text))

    return all(is_category_word(value) for value in values if not is_missing(value))


def _encode_classes(reference: DictionaryColumn) -> IndexArray:
    """Return a code for each row that is equal for spellings of one label, or MISSING."""
    lookup = np.full(len(reference.values), MISSING)
    class_codes: dict[str, int] = {}
    for code in reference.find_used_codes():
        if (label := parse_label(reference.values[code])) and not is_missing(label):
            lookup[code] = class_codes.setdefault(label.lowercase_key, len(class_codes))
    return np.asarray(lookup[reference.codes])
