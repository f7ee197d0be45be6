"""A stored report as a baseline, of which only the results are available and not the rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from msgspec import structs

from reporter.data.aggregated import AggregatedData
from reporter.data.config import KnownClasses
from reporter.data.labels.normalization import ClassSet
from reporter.errors import InputError
from reporter.formatting import join_quoted_names, quote_name
from reporter.inference.estimates import IntervalEstimate
from reporter.inference.intervals import build_rescaled_interval
from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.metrics.inputs import TaskParameters
from reporter.schema.index import ResultIndex
from reporter.schema.provenance import Options
from reporter.schema.record import Record
from reporter.schema.results import BoundedEstimate, Result, ResultKey, StoredBaseline
from reporter.schema.stability import OutputDistribution
from reporter.tasks import get_task

UNNAMED_REPORT = "the earlier report"  # the name of a report that is passed as an object


@dataclass(frozen=True)
class StoredReport:
    """The results and metadata of a report that `against=` specifies."""

    name: str
    metadata: StoredBaseline
    results: Mapping[tuple[str, str | None], Result]  # by metric and class
    options: Options | None = None  # None if embedded in a record, and so already aligned
    is_multilabel: bool = False

    @property
    def classes(self) -> list[str]:
        return list(self.metadata.class_sizes)

    @classmethod
    def from_record(cls, name: str, record: Record) -> StoredReport:
        """Return the results of the candidate in `record`, on its evaluated sample."""
        index = ResultIndex(record)
        key = index.judged_key
        metadata = StoredBaseline(
            title=record.title,
            date=record.date,
            checksum=record.checksum,
            row_count=record.judged.rows if record.has_outcomes else record.judged.unlabelled,
            class_size_mismatch=None,
            confidence=record.confidence,
            positive=record.positive,
            class_sizes=index.get_class_sizes(key),
            distributions=record.distributions or tuple(_iter_labelled_distributions(index)),
        )
        return cls(name, metadata, _get_results(index, key), record.options, record.is_multilabel)

    def get_known_classes(self, names: Mapping[Any, str] | None) -> KnownClasses:
        """Return the classes as the input spelled them. `names` replaces the report's own."""
        names = names or (self.options and self.options.names) or {}
        labels_by_name = {name: str(label) for label, name in names.items()}
        positive = self.metadata.positive
        return KnownClasses(
            tuple(labels_by_name.get(name, name) for name in self.classes),
            positive and labels_by_name.get(positive, positive),
            names or None,
        )

    def align_with_data(
        self, data: AggregatedData, task_parameters: TaskParameters
    ) -> StoredReport:
        """Return a copy with the class names of `data`, and only the comparable results."""
        class_mapping = self._match_classes(data)
        self._check_classes(class_mapping, data)

        def rename_class(name: str) -> str:
            return class_mapping.get(name) or name

        results = {}
        for (key, of_class), row in self.results.items():
            if key in METRICS_BY_KEY and self._has_same_parameters(
                METRICS_BY_KEY[key], rename_class, data, task_parameters
            ):
                results[key, None if of_class is None else rename_class(of_class)] = row
        class_sizes = {rename_class(name): size for name, size in self.metadata.class_sizes.items()}
        positive = None if self.metadata.positive is None else rename_class(self.metadata.positive)
        distributions = tuple(
            structs.replace(item, classes=tuple(map(rename_class, item.classes)))
            for item in self.metadata.distributions
        )
        metadata = structs.replace(
            self.metadata, class_sizes=class_sizes, positive=positive, distributions=distributions
        )
        return replace(self, metadata=metadata, results=results)

    def find_result(
        self, metric: Metric, of_class: int | None, data: AggregatedData
    ) -> Result | None:
        """Return the stored result of `metric` for the class index `of_class` of `data`."""
        key, index = get_task(data).resolve_result_key(metric, of_class, data.positive)
        return self.results.get((key, None if index is None else data.classes[index]))

    def to_interval_estimate(self, stored: Result | BoundedEstimate) -> IntervalEstimate | None:
        """Return `stored` with an interval that rescales to any confidence level, if bounded."""
        if stored.estimate is None or stored.lower is None or stored.upper is None:
            return None
        bounds = stored.lower, stored.upper
        interval = build_rescaled_interval(stored.estimate, bounds, self.metadata.confidence)
        return IntervalEstimate(stored.estimate, interval)

    def _match_classes(self, data: AggregatedData) -> dict[str, str | None]:
        """Map each stored class to a class of `data`. Either report may have renamed labels."""
        labels_by_name: dict[str, str] = {}
        if self.options and self.options.names:
            labels_by_name = {name: label for label, name in self.options.names.items()}
        class_sets = ClassSet(data.classes), ClassSet(data.labels)

        def find_current_class(name: str) -> str | None:
            for stored_name, class_set in product(
                [name, labels_by_name.get(name, name)], class_sets
            ):
                if (index := class_set.find_index(stored_name)) is not None:
                    return data.classes[index]
            return None

        return {name: find_current_class(name) for name in self.metadata.class_sizes}

    def _check_classes(self, class_mapping: Mapping[str, str | None], data: AggregatedData) -> None:
        """Raise `InputError` unless the task, the positive class and two classes match."""
        if self.is_multilabel != data.is_multilabel:
            preposition = "with" if self.is_multilabel else "without"
            raise InputError(
                f"the report in `against=` was created {preposition} `multilabel=`, unlike this "
                "one; pass a report of the same classification task"
            )
        shared_classes = set(class_mapping.values()) - {None}
        if len(shared_classes) < 2 or get_task(self) is not get_task(data):
            raise InputError(
                f"the report in `against=` has the classes {join_quoted_names(self.classes, 4)}, "
                f"but the data has the classes {join_quoted_names(data.classes, 4)}; pass a report "
                "of the same classification task"
            )
        if data.positive is None or self.metadata.positive is None:
            return
        if class_mapping[self.metadata.positive] != data.classes[data.positive]:
            raise InputError(
                f"the positive class of `against=` is {quote_name(self.metadata.positive)}, but "
                f"the positive class of the data is {quote_name(data.classes[data.positive])}; set "
                "`positive=` to the same class"
            )

    def _has_same_parameters(
        self,
        metric: Metric,
        rename_class: Callable[[str], str],
        data: AggregatedData,
        task_parameters: TaskParameters,
    ) -> bool:
        """Return whether both reports define `metric` with the same value of its argument."""
        if self.options is None:
            return True
        if (name := metric.required_argument) in ("prevalence", "beta", "max_fpr"):
            return bool(getattr(self.options, name) == getattr(task_parameters, name))
        if metric.required_argument == "ordinal":
            return tuple(map(rename_class, self.metadata.class_sizes)) == data.classes
        if metric.required_argument == "costs" and task_parameters.costs is not None:
            stored_costs = {
                (rename_class(actual), rename_class(predicted)): cost
                for actual, row in (self.options.costs or {}).items()
                for predicted, cost in row.items()
            }
            cells = product(data.classes, repeat=2)
            return stored_costs == dict(zip(cells, task_parameters.costs.flat, strict=True))
        return True


def list_embedded_reports(record: Record) -> list[StoredReport]:
    """Return the stored reports whose results `record` embeds."""
    index = ResultIndex(record)
    return [
        StoredReport(
            name,
            metadata,
            _get_results(index, ResultKey(name, record.judged.sample)),
            is_multilabel=record.is_multilabel,
        )
        for name, metadata in record.stored_baselines.items()
    ]


def _iter_labelled_distributions(index: ResultIndex) -> Iterator[OutputDistribution]:
    """Yield what the histogram and the counts give, for a record that stores no distribution.

    The bins of the histogram are merged at those of its edges that are nearest to the deciles.
    """
    record, scores = index.record, index.record.scores
    if not (size := record.judged.units or record.judged.rows):
        return
    if scores and get_task(record).has_single_score:
        weights = np.add(scores.distribution.positives, scores.distribution.negatives)
        edges = np.array(scores.distribution.edges[1:-1])
        if scores.of_class:
            weights, edges = weights[::-1], scores.probabilities - edges[::-1]
        else:  # a bin of the histogram excludes its upper edge
            edges = np.nextafter(edges, -np.inf)
        cdf = weights.cumsum()[:-1] / weights.sum()
        nearest = np.unique(abs(cdf - np.arange(1, 10)[:, None] / 10).argmin(axis=1))
        proportions = np.diff(cdf[nearest], prepend=0, append=1)
        yield OutputDistribution(
            "scores", tuple(proportions.tolist()), size, tuple(edges[nearest].tolist())
        )
    predicted = dict.fromkeys(record.classes, 0.0)
    for cell in index.counts.get(index.judged_key, ()):
        predicted[cell.prediction] += cell.n
    if total := sum(predicted.values()):
        class_proportions = tuple(weight / total for weight in predicted.values())
        yield OutputDistribution("predictions", class_proportions, size, classes=record.classes)


def _get_results(index: ResultIndex, key: ResultKey) -> dict[tuple[str, str | None], Result]:
    return {(row.metric, row.of_class): row for row in index.list_results(key)}
