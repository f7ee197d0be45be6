"""The read-only access to a record that all sections and charts share."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reporter.analysis.headline import RISK_KEYS
from reporter.analysis.model_names import get_model_title
from reporter.arrays import FloatArray
from reporter.caret.matrix import ConfusionMatrix
from reporter.config.model_names import CANDIDATE
from reporter.document.caret_matrix import build_caret_matrix
from reporter.document.notes import Notes
from reporter.document.summary_limits import NO_LIMITS, SummaryLimits
from reporter.document.task_layouts import TASK_LAYOUTS, TaskLayout
from reporter.document.value_formatter import ValueFormatter
from reporter.formatting import truncate_middle
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.confusion_counts import ConfusionCounts
from reporter.schema.index import ResultIndex
from reporter.schema.record import Record
from reporter.schema.results import Comparison, Result, ResultKey
from reporter.tasks import get_task
from reporter.tasks.base import Task

# The row limit of a table on a page. Sections read it as `DocumentContext.max_table_rows`.
MAX_TABLE_ROWS = 20
CALIBRATION_METRICS = (
    "observed_expected",
    "calibration_slope",
    "calibration_intercept",
    "ece",
    "brier",
    "log_loss",
)


@dataclass(frozen=True)
class DocumentContext:
    """A record with its result lookups, display names and summary page limits."""

    record: Record
    limits: SummaryLimits = NO_LIMITS
    is_unabridged: bool = False  # true for a spreadsheet, whose tables have no size limit

    @cached_property
    def index(self) -> ResultIndex:
        return ResultIndex(self.record)

    @cached_property
    def formatter(self) -> ValueFormatter:
        return ValueFormatter(self.index)

    @cached_property
    def notes(self) -> Notes:
        return Notes.from_markdown(self.record.notes)

    @property
    def task(self) -> Task:
        return get_task(self.record)

    @property
    def layout(self) -> TaskLayout:
        return TASK_LAYOUTS[self.task.name]

    @property
    def is_binary(self) -> bool:
        return self.task.name == "binary"

    @property
    def max_table_rows(self) -> int:
        """The row limit of the class, group, model and sample tables."""
        return sys.maxsize if self.is_unabridged else MAX_TABLE_ROWS

    @property
    def shows_every_class(self) -> bool:
        return len(self.record.classes) <= MAX_TABLE_ROWS

    def is_section_selected(self, key: str) -> bool:
        """Return whether `sections=` is unset or names the section `key`."""
        keys = self.record.options.sections
        return keys is None or key in keys

    @property
    def evaluated_key(self) -> ResultKey:
        """The result key of the candidate model on the evaluated sample."""
        return self.index.judged_key

    def get_results(
        self,
        class_name: str | None = None,
        *,
        model: str = CANDIDATE,
        sample: str | None = None,
        partition: str | None = None,
        group: str | None = None,
    ) -> Mapping[str, Result]:
        """Return the matching results by metric key. `sample` defaults to the evaluated sample."""
        if sample is None:
            sample = self.record.judged.sample
        key = replace(self.evaluated_key, model=model, sample=sample, slice=partition, group=group)
        return self.index.get_results(key, class_name)

    def get_estimate(self, key: str, model: str = CANDIDATE) -> float | None:
        """Return the estimate of metric `key` for `model`, or None if it is absent or undefined."""
        result = self.get_results(model=model).get(key)
        return None if result is None else result.estimate

    @property
    def headline_results(self) -> list[Result]:
        results = self.get_results()
        return [results[key] for key in self.record.headline if key in results]

    def select_key_metrics(self, keys: Iterable[str]) -> list[str]:
        """Return the `keys` that have a column in the class and group tables."""
        return [key for key in keys if METRICS_BY_KEY[key].key_metric]

    @cached_property
    def hidden_metrics(self) -> set[str]:
        """The stored metrics that neither the input nor a requirement makes relevant."""
        record = self.record
        answer_rates = [self.get_estimate("answer_rate", model) for model in self.ranked_models]
        keys = set()
        if all(rate in (None, 1) for rate in answer_rates):
            keys.add("answer_rate")
        if not (record.groups or record.samples or record.scores):
            keys.add("selection_rate")
        if not (record.options.prevalence or record.judged.units or record.scores):
            keys |= {"lr_positive", "lr_negative"}
        if record.scores and not record.scores.probabilities:
            keys.update(CALIBRATION_METRICS)
        return keys - {*record.headline, *(rule.metric for rule in record.requirements)}

    def pair_visible_metrics[T](self, by_metric: Mapping[str, T]) -> list[tuple[T, T | None]]:
        """Return each value of a visible metric, paired with that of its equivalent, or None.

        An equivalent metric is a transformation of another, as the error rate is of accuracy,
        and shares its table row.
        """
        visible = {key: row for key, row in by_metric.items() if key not in self.hidden_metrics}
        equivalents = {
            METRICS_BY_KEY[key].equivalent_key: key
            for key in visible
            if METRICS_BY_KEY[key].equivalent_key in visible
        }
        return [
            (row, visible[equivalents[key]] if key in equivalents else None)
            for key, row in visible.items()
            if key not in equivalents.values()
        ]

    def get_comparisons(self, baseline: str) -> Mapping[str, Comparison]:
        """Return the comparisons of the candidate with `baseline`, by metric key."""
        return {row.metric: row for row in self.record.comparison if row.against == baseline}

    def is_significant(self, p_value: float | None) -> bool:
        """Return whether `p_value` is below the significance level, 1 − confidence."""
        return p_value is not None and p_value < 1 - self.record.confidence

    @cached_property
    def ranked_models(self) -> list[str]:
        """The candidate and the baselines, from best to worst by `ranking_metric`.

        Models that lack it follow, ranked by the first headline metric that they have.
        """
        models = [CANDIDATE, *(baseline.name for baseline in self.record.baselines)]
        keys = [self.ranking_metric, *self._directional_keys]
        return sorted(
            models,
            key=lambda model: [-to_utility(key, self.get_estimate(key, model)) for key in keys],
        )

    @property
    def has_curve_comparison(self) -> bool:
        """Whether the ROC and precision-recall charts include a baseline's curve."""
        curves = self.record.scores.curves if self.record.scores else ()
        has_baseline_curve = any(curve.model != CANDIDATE for curve in curves)
        can_overlay = self.layout.overlays_model_curves and self.is_section_selected("comparison")
        return can_overlay and has_baseline_curve

    @cached_property
    def ranking_metric(self) -> str:
        """ROC AUC if several models have it, or else the headline metric that most models have."""

        def count_baselines(key: str) -> int:
            comparisons = [row for row in self.record.comparison if row.metric == key]
            return sum(row.baseline is not None for row in comparisons)

        if count_baselines(self.task.auc_key):
            return self.task.auc_key
        return max(
            self._directional_keys, key=lambda key: (count_baselines(key), _needs_scores(key))
        )

    @property
    def _directional_keys(self) -> list[str]:
        """The headline metrics that have a better direction or, if none has, a default."""
        keys = [key for key in self.record.headline if METRICS_BY_KEY[key].better and key != "psi"]
        return keys or ["accuracy" if self.record.judged.has_predictions else self.task.auc_key]

    @cached_property
    def risk_metrics(self) -> list[str]:
        """ROC AUC, observed / expected and the calibration slope, as far as any is defined."""
        results = (row for row in self.record.metrics if row.of_class is None)
        defined_keys = {row.metric for row in results if row.estimate is not None}
        return [key for key in RISK_KEYS if key in defined_keys]

    def select_table_metrics(
        self, keys: Iterable[str], max_count: int, *, required: Iterable[str] = ()
    ) -> list[str]:
        """Return up to `max_count` columns of `keys`, which the risk metrics follow.

        The `required` and then the risk metrics have priority, and redundant metrics come last.
        """
        required = set(required)
        risk_keys = [key for key in self.risk_metrics if key not in required]
        keys = list(dict.fromkeys([*keys, *self.risk_metrics]))
        by_priority = sorted(
            keys,
            key=lambda key: (
                key not in required,
                key not in risk_keys,
                key in self.layout.redundant_metrics,
            ),
        )
        return [key for key in keys if key in by_priority[:max_count]]

    def format_model_name(self, model: str, max_length: int = 40) -> str:
        """Return the user's name for `model`, or its column name, truncated to `max_length`."""
        baselines = [baseline.name for baseline in self.record.baselines]
        return truncate_middle(
            get_model_title(model, self.record.input.columns, baselines), max_length
        )

    @cached_property
    def caret_matrix(self) -> ConfusionMatrix:
        return build_caret_matrix(self.record)

    @property
    def confusion_counts(self) -> ConfusionCounts:
        """The confusion counts of the evaluated rows that have a prediction."""
        return self.caret_matrix.counts

    @cached_property
    def unanswered_counts(self) -> FloatArray:
        """The evaluated observations without a prediction, by class; zero if they were dropped."""
        by_class = dict.fromkeys(self.record.classes, 0.0)
        if self.record.options.unanswered != "drop":
            for row in self.index.unanswered.get(self.evaluated_key, ()):
                by_class[row.reference] += row.n
        return np.array(list(by_class.values()))

    @cached_property
    def class_support(self) -> FloatArray:
        """The number of observations of each actual class that the estimates include."""
        if self.record.is_multilabel:
            prevalences = (self.get_results(name)["prevalence"] for name in self.record.classes)
            return np.array([result.numerator or 0 for result in prevalences], np.float64)
        answered: FloatArray = self.confusion_counts.outcomes.actual
        return answered + self.unanswered_counts if self.is_unanswered_wrong else answered

    @property
    def is_unanswered_wrong(self) -> bool:
        """Whether the estimates count a row without a prediction as an error."""
        return bool(self.record.options.unanswered == "wrong")

    @cached_property
    def class_order(self) -> list[int]:
        """The class indices in display order, with any positive class first."""
        names = self.record.classes
        return sorted(range(len(names)), key=lambda k: names[k] != self.record.positive)

    @cached_property
    def class_names(self) -> list[str]:
        """The class names in `class_order`."""
        return [self.record.classes[k] for k in self.class_order]

    @property
    def class_ranking_key(self) -> str:
        """The metric by which the classes are ranked if there are too many to list."""
        return "f1" if self.record.judged.has_predictions else "roc_auc"

    @cached_property
    def listed_class_indices(self) -> list[int]:
        """The indices of all classes, or of the `MAX_TABLE_ROWS` classes with the lowest F1."""
        names = self.record.classes
        if len(names) <= self.max_table_rows:
            return list(range(len(names)))
        results = [self.get_results(name)[self.class_ranking_key] for name in names]
        # By the estimate, rare labels that are low by chance would fill the list.
        values = [x.upper if self.record.is_multilabel else x.estimate for x in results]
        ranked = sorted(range(len(names)), key=lambda k: (values[k] is None, values[k]))
        return ranked[:MAX_TABLE_ROWS]

    def to_caret_text(self, width: int = 80) -> str:
        """Return the output of caret's `confusionMatrix` for a console of `width` columns."""
        return self.caret_matrix.to_text(width=width, inference=not self.record.weighted)


def to_utility(key: str, value: float | None) -> float:
    """Return `value` of metric `key` signed so that higher is better, or −inf if it is None."""
    if value is None:
        return -np.inf
    return -value if METRICS_BY_KEY[key].better == "lower" else value


def _needs_scores(key: str) -> bool:
    return bool(METRICS_BY_KEY[key].measure.needs_scores)
