"""Recognition of conventional sample names, such as "train" and "test"."""

import re
from collections.abc import Sequence

from reporter.data.labels.normalization import ClassSet
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name

_SUFFIX_PATTERN = r"(ing)?(set|sample|data|split)?"
_TRAINING_PATTERN = re.compile(rf"(train|trn|fit|fitting|development|insample){_SUFFIX_PATTERN}")
_VALIDATION_PATTERN = re.compile(
    rf"(val|valid|validation|dev|eval|evaluation|oot|outoftime){_SUFFIX_PATTERN}"
)
_TEST_PATTERN = re.compile(rf"(test|holdout|heldout|outofsample){_SUFFIX_PATTERN}")
_SAMPLE_COLUMN_PATTERN = re.compile(
    r"split|sample|partition|fold|phase|stage|subset|dataset|(\b|_)set\b"
)


def is_training(name: str) -> bool:
    return _matches_name(_TRAINING_PATTERN, name)


def is_held_out(name: str) -> bool:
    return _matches_name(_VALIDATION_PATTERN, name) or _matches_name(_TEST_PATTERN, name)


def is_sample_column(column: str) -> bool:
    """Return whether the name `column` implies samples; the value "train" alone is ambiguous."""
    return bool(_SAMPLE_COLUMN_PATTERN.search(column.lower()))


def get_sample_order(name: str) -> int:
    """Return a sort key that puts training, validation and test samples before all others."""
    patterns = (_TRAINING_PATTERN, _VALIDATION_PATTERN, _TEST_PATTERN)
    matches = (index for index, pattern in enumerate(patterns) if _matches_name(pattern, name))
    return next(matches, len(patterns))


def select_evaluated_sample(names: Sequence[str], requested: object) -> str:
    """Return the `requested` sample or, by default, the only test or validation sample."""
    if requested is not None:
        if (index := ClassSet(tuple(names)).find_index(requested)) is None:
            raise InputError(
                f"`judge=` must be one of the samples {join_quoted_names(names)}; got "
                f"{quote_name(requested)}"
            )
        return names[index]
    test_names = [name for name in names if _matches_name(_TEST_PATTERN, name)]
    validation_names = [name for name in names if _matches_name(_VALIDATION_PATTERN, name)]
    candidates = test_names or validation_names or list(names)
    if len(candidates) > 1:
        raise InputError(
            f"the sample to evaluate cannot be inferred from the names {join_quoted_names(names)}; "
            "set `judge=` to one of these samples"
        )
    return candidates[0]


def _matches_name(pattern: re.Pattern[str], name: str) -> bool:
    """Return whether the letters of `name`, in lowercase, match `pattern`."""
    return bool(pattern.fullmatch(re.sub(r"[\W_\d]", "", name.lower())))
