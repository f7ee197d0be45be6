"""Find the classes that a model scores but that no row has, as in a small test set."""

from collections.abc import Mapping

import numpy as np

from reporter.arrays import FloatArray
from reporter.data.columns.column_set import ColumnSet
from reporter.data.columns.fields import Field
from reporter.data.config import CLASS_PLACEHOLDER, DataConfig
from reporter.data.labels.classes import parse_levels
from reporter.data.labels.normalization import ClassSet
lazy from reporter.data.scores.class_matching import extract_class_labels

_SAMPLE_ROW_COUNT = 1000


def find_unseen_classes(columns: ColumnSet, classes: ClassSet, config: DataConfig) -> list[str]:
    """Return the labels that the candidate's score columns name and that `classes` lacks."""
    model_name, model = next(iter(config.models.items()))
    scores = {
        field: values[:_SAMPLE_ROW_COUNT]
        for field, values in columns.get_by_role("score").items()
        if field.model == model_name
    }
    if config.levels is not None or not scores:
        return []
    if config.score_classes is not None:
        scored_labels = parse_levels(config.score_classes).labels
    elif next(iter(scores)).score_class is not None:
        matches_any_name = isinstance(model.score, str) and model.score == CLASS_PLACEHOLDER
        scored_labels = _find_probability_labels(scores, classes, matches_any_name)
    else:
        return []
    unseen_labels = [label for label in scored_labels if classes.find_index(label) is None]
    covers_every_class = len(scored_labels) - len(unseen_labels) >= len(classes.labels)
    return unseen_labels if covers_every_class else []


def _find_probability_labels(
    scores: Mapping[Field, FloatArray], classes: ClassSet, matches_any_name: bool
) -> tuple[str, ...]:
    """Return the columns' labels if they include an unobserved class and each row sums to 1.

    Otherwise return an empty tuple. The sum excludes columns that match the pattern but name no
    class, such as `score_total`.
    """

    def is_probability_column(values: FloatArray) -> bool:
        is_constant = matches_any_name and len(np.unique(values)) == 1  # such as a tuning value
        return values.ndim == 1 and not (is_constant or (values < 0).any() or (values > 1).any())

    labels = dict(zip(scores, extract_class_labels(list(scores), classes), strict=True))
    known_fields = [field for field in scores if classes.find_index(labels[field]) is not None]
    new_fields = [
        field
        for field in scores
        if classes.find_index(labels[field]) is None and is_probability_column(scores[field])
    ]
    if not new_fields:
        return ()
    row_sums = np.nan_to_num(sum(scores[field] for field in known_fields + new_fields), nan=1)
    if not np.allclose(row_sums, 1, atol=0.02):
        return ()
    return parse_levels(labels[field] for field in known_fields + new_fields).labels
