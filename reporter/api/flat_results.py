"""A report's results as a flat mapping, with keys that MLflow accepts as metric names."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from reporter.metrics.catalog import METRICS
from reporter.schema.index import ResultIndex
from reporter.schema.record import Record
from reporter.schema.results import Result
from reporter.tasks import get_task

# MLflow also accepts "/", which its file store reads as a directory, and ".", which separates the
# parts of a key here.
_UNSUPPORTED_PATTERN = re.compile(r"[^\w\- ]|^ | $")
_MAX_NAME_LENGTH = 48  # keeps a key within MLflow's 250 characters, and within 255 bytes


def flatten_results(record: Record, *, per_class: bool, bounds: bool) -> dict[str, float]:
    """Return the defined, finite values of the candidate model on the evaluated sample."""
    index = ResultIndex(record)
    results = dict(index.get_results(index.judged_key))
    if per_class:
        results.update(_iter_class_results(index))
    values = {}
    for key, result in results.items():
        values[key] = result.estimate
        if bounds:
            values |= {f"{key}.lower": result.lower, f"{key}.upper": result.upper}
    return {key: value for key, value in values.items() if value is not None}


def _iter_class_results(index: ResultIndex) -> Iterator[tuple[str, Result]]:
    record, task = index.record, get_task(index.record)
    metrics = [metric for metric in METRICS if metric.measure.per_class]
    for name, encoded_name in zip(record.classes, _encode_names(record.classes), strict=True):
        for metric in metrics:
            metric_key, class_name = task.resolve_result_key(metric, name, record.positive)
            if result := index.find_result(index.judged_key, metric_key, class_name):
                yield f"{metric.key}.class.{encoded_name}", result


def _encode_names(names: Sequence[str]) -> Iterator[str]:
    """Yield each name as part of a key. A name that had to change gets its hash as a suffix.

    So do names that differ only in case, which some of MLflow's stores do not distinguish.
    """
    counts = Counter(name.casefold() for name in names)
    for name in names:
        encoded_name = _UNSUPPORTED_PATTERN.sub("_", name)[:_MAX_NAME_LENGTH] or "_"
        if encoded_name == name and counts[name.casefold()] == 1:
            yield name
        else:
            digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
            yield f"{encoded_name}.{digest[:12]}"
