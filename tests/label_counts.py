"""Count (reference, prediction) pairs, so that input tests need not compute any statistics."""

from collections import Counter

from reporter.arrays import MISSING
from reporter.config.model_names import CANDIDATE
from reporter.data.config import DataConfig, ModelColumns
from reporter.data.pipeline import aggregate_input


def aggregate_source(data=None, prediction=None, score=None, **options):
    """Return the AggregatedData of one model, from which a report would be computed."""
    model = ModelColumns(prediction, score=score, requires_prediction=True)
    return aggregate_input(data, DataConfig({CANDIDATE: model}, **{"cluster": False} | options))


def count_label_pairs(data=None, **options):
    """Return the row count of each (reference, prediction) pair. A missing label is None."""
    aggregated = aggregate_source(data, **options)
    class_names = dict(enumerate(aggregated.classes)) | {MISSING: None}
    pair_counts = Counter()
    for reference, prediction, row_count in zip(
        aggregated.reference, aggregated.predictions[CANDIDATE], aggregated.row_counts, strict=True
    ):
        pair_counts[class_names[reference], class_names[prediction]] += int(row_count)
    return pair_counts


def parse_label_pairs(text):
    """Count the `reference>prediction` pairs in `text`. An empty side is a missing label."""
    return Counter(tuple(side or None for side in pair.split(">")) for pair in text.split())


def to_multiline_text(text):
    """Convert each " / " in `text` to a line break, and end the last line."""
    return text.replace(" / ", "\n") + "\n"
