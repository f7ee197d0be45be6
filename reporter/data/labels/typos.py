"""Detect classes that are probably typos of another class."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from reporter.arrays import FloatArray
from reporter.formatting import join_items, quote_name

_MAX_CHECKED_CLASSES = 25
_MIN_FREQUENCY_RATIO = 10
_CONTRASTING_PREFIX = re.compile(
    "^(hyper|hypo|micro|macro|inter|intra|in|ex|de|over|under|pre|post)"
)


def describe_typos(
    names: Sequence[str], actual_counts: FloatArray, predicted_counts: FloatArray
) -> str | None:
    """Return a phrase that lists the classes spelled almost like a much more frequent one.

    `actual_counts` and `predicted_counts` contain the number of rows of each class. The result is
    None if there is no such class.
    """
    counts = actual_counts + predicted_counts
    descriptions = []
    indices_by_count = [int(i) for i in np.argsort(counts, kind="stable") if counts[i] > 0]
    for index in indices_by_count[:_MAX_CHECKED_CLASSES]:
        is_in_one_column = not (actual_counts[index] and predicted_counts[index])
        if not is_in_one_column and counts[index] > 2:
            continue
        frequent_indices = np.flatnonzero(
            counts >= counts[index] * (2 if is_in_one_column else _MIN_FREQUENCY_RATIO)
        ).tolist()
        stem, digits = _split_stem_and_digits(names[index])
        candidates = {}
        for other_index in frequent_indices:
            other_stem, other_digits = _split_stem_and_digits(names[other_index])
            if other_digits == digits:  # Class1 is not a typo of Class10
                candidates[other_stem] = other_index
        cutoff = 0.8 if len(stem) > 3 else 1.0
        for match in get_close_matches(stem, candidates, n=1, cutoff=cutoff):
            is_much_more_frequent = (
                counts[candidates[match]] >= _MIN_FREQUENCY_RATIO * counts[index]
            )
            if (match == stem or is_much_more_frequent) and not _is_opposite(stem, match):
                descriptions.append(
                    f"{quote_name(names[index])} looks like {quote_name(names[candidates[match]])}"
                )
    return join_items(descriptions, 3) or None


def _is_opposite(first: str, second: str) -> bool:
    """Return whether two words differ by a contrasting prefix, as normal and abnormal do.

    Other examples are male and female, or hypotension and hypertension.
    """
    shorter, longer = sorted((first, second), key=len)
    prefix = longer.removesuffix(shorter)
    is_negated = prefix != longer and (len(prefix) > 1 or prefix == "a")
    stems = {_CONTRASTING_PREFIX.sub("", word) for word in (first, second)}
    has_contrasting_prefixes = (
        first != second and len(stems) == 1 and stems.isdisjoint({first, second})
    )
    return is_negated or has_contrasting_prefixes


def _split_stem_and_digits(name: str) -> tuple[str, str]:
    """Return the lowercase alphabetic characters of `name`, and its digits."""
    stem = "".join(filter(str.isalpha, name)).lower()
    punctuation = "" if stem else "-."  # in a number, the sign and the point matter
    digits = "".join(
        character
        for character in name.rstrip(".-")
        if character.isdigit() or character in punctuation
    )
    return stem, digits
