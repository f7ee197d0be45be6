"""The record's counts, metrics and comparisons with baselines."""

import math
from dataclasses import dataclass
from typing import Annotated, overload

from msgspec import Meta, field

from reporter.config.model_names import CANDIDATE
from reporter.schema.base import (
    ExactCount,
    ExactValue,
    InferredValue,
    InfinityFlag,
    Key,
    MetricKey,
    OptionalKey,
    Reason,
    RecordStruct,
    Verify,
    WeightedCount,
)
from reporter.schema.stability import OutputDistribution, Stability

_StandardError = Annotated[InferredValue, Verify.IF_STORED_OR_SAME_RELEASE]
_IntervalMethod = Annotated[
    str | None, Meta(description="The interval's method"), Verify.WITH_INTERVALS
]
_SmallSampleFlag = Annotated[
    bool, Meta(description="Schema 1: the interval may be too narrow"), Verify.WITH_INTERVALS
]


@dataclass(frozen=True)
class ResultKey:
    """The key of one model on one subgroup. `slice` is a `by`, crossed or `time` column."""

    model: str
    sample: str | None = None
    slice: str | None = None
    group: str | None = None


class KeyedRow(RecordStruct, frozen=True):
    """A row that belongs to one model on one subgroup."""

    model: Key
    sample: Annotated[OptionalKey, Meta(description="Null in a report without samples")]
    slice: Annotated[OptionalKey, Meta(description="Null for the whole sample")]
    group: OptionalKey

    @property
    def key(self) -> ResultKey:
        """The model, sample, grouping column and group that the row describes."""
        return ResultKey(self.model, self.sample, self.slice, self.group)


class Count(KeyedRow, frozen=True):
    """A cell of a confusion matrix. With three or more classes, empty cells are omitted."""

    reference: Key
    prediction: Key
    n: ExactCount


class Unanswered(KeyedRow, frozen=True):
    """The number of observations of one class that have no prediction."""

    reference: Key
    n: ExactCount


class BoundedEstimate(RecordStruct, frozen=True):
    """An estimate with missing predictions counted as errors, and missing scores as the worst."""

    estimate: ExactValue
    lower: InferredValue
    upper: InferredValue
    is_infinite: InfinityFlag = False

    @classmethod
    def from_stability(cls, stability: Stability) -> BoundedEstimate:
        return cls(stability.psi, stability.lower, stability.upper)

    @property
    def extended_estimate(self) -> float | None:
        """The estimate, which is `math.inf` if `is_infinite`."""
        return math.inf if self.is_infinite else self.estimate


class Result(KeyedRow, frozen=True):
    """One metric with its confidence interval. A baseline's is of the rows shared with the model.

    `float`, `round`, format specifications and the operators `<`, `<=`, `>` and `>=` use the
    estimate, or NaN if it is undefined. `==` and `hash` use all the fields.

    Attributes
    ----------
    metric : str
        The metric's key, such as "sensitivity".
    estimate : float or None
        The point estimate, or None if the metric is undefined.
    lower, upper : float or None
        The bounds of the confidence interval, at the report's confidence level.
    standard_error : float or None
        The standard error, without a small-sample correction.
    n : int, float or None
        The number of observations, or the sum of their weights, that the estimate is based on.
    numerator, denominator : int, float or None
        The terms of the estimate, if the metric is a ratio.
    method : str or None
        The name of the interval's method.
    reason : str or None
        Why the estimate or its interval is None.
    model, sample, slice, group, of_class : str or None
        The model, sample, grouping column, group and class that the result describes.
    guess : float or None
        The value of the metric for the majority-class baseline.
    of_all : object or None
        If rows are unanswered, the `estimate`, `lower` and `upper` with them counted as errors.
    note : str or None
        A caveat about the estimate.
    error_bound : float or None
        The maximum error that binning the scores introduced.
    is_infinite : bool
        Whether the metric is a positive number divided by 0. `Report.get` then gives an `estimate`
        and an `upper` of `math.inf`, which the record and the JSON store as null.

    Examples
    --------
    >>> import reporter
    >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
    >>> report["sensitivity"]
    Result(metric='sensitivity', estimate=0.663333, ci=(0.606777, 0.716626))
    >>> round(report["sensitivity"], 3), report["sensitivity"] >= 0.8
    (0.663, False)
    >>> max(report["sensitivity"], report["specificity"]).metric
    'specificity'
    """

    of_class: Annotated[OptionalKey, Meta(description="Set only with three or more classes")] = (
        field(name="class")
    )
    metric: MetricKey
    estimate: ExactValue
    lower: InferredValue
    upper: InferredValue
    standard_error: Annotated[_StandardError, Meta(description="Without small-sample correction")]
    n: Annotated[
        WeightedCount | None,
        Meta(description="The number, or weight, of observations used"),
        Verify.EXACT,
    ]
    method: _IntervalMethod
    reason: Annotated[Reason, Verify.WITH_INTERVALS]
    numerator: Annotated[
        WeightedCount | None, Meta(description="Null if the metric is not a ratio"), Verify.EXACT
    ]
    denominator: Annotated[WeightedCount | None, Verify.EXACT]
    guess: Annotated[float | None, Meta(description="The value of the majority-class baseline")]
    of_all: Annotated[
        BoundedEstimate | None, Meta(description="Only where rows are unanswered")
    ] = None
    note: Annotated[str | None, Verify.IF_SAME_RELEASE] = None
    error_bound: Annotated[float | None, Meta(description="The maximum error from binning")] = None
    few_cases: _SmallSampleFlag = False
    is_infinite: InfinityFlag = False

    @property
    def extended_estimate(self) -> float | None:
        """The estimate, which is `math.inf` if `is_infinite`."""
        return math.inf if self.is_infinite else self.estimate

    def __float__(self) -> float:
        """Return the estimate, or NaN if it is undefined."""
        return math.nan if self.extended_estimate is None else self.extended_estimate

    def __format__(self, format_spec: str) -> str:
        """Format the estimate, as in f"{result:.3f}", unless `format_spec` is empty."""
        return format(float(self), format_spec) if format_spec else str(self)

    @overload
    def __round__(self, ndigits: None = None) -> int: ...
    @overload
    def __round__(self, ndigits: int) -> float: ...
    def __round__(self, ndigits: int | None = None) -> float:
        return round(float(self), ndigits)

    def __lt__(self, other: float | Result) -> bool:
        return float(self) < other

    def __le__(self, other: float | Result) -> bool:
        return float(self) <= other

    def __gt__(self, other: float | Result) -> bool:
        return float(self) > other

    def __ge__(self, other: float | Result) -> bool:
        return float(self) >= other

    def __repr__(self) -> str:
        estimate, lower, upper = (
            "None" if value is None else f"{value:.6g}"
            for value in (self.extended_estimate, self.lower, self.upper)
        )
        interval = "None" if self.lower is None and self.upper is None else f"({lower}, {upper})"
        qualifiers = {
            "of_class": self.of_class,
            "model": None if self.model == CANDIDATE else self.model,
            "sample": self.sample,
            "slice": self.slice,
            "group": self.group,
            "reason": self.reason,
        }
        suffix = "".join(
            f", {name}={value!r}" for name, value in qualifiers.items() if value is not None
        )
        return f"Result(metric={self.metric!r}, estimate={estimate}, ci={interval}{suffix})"


class Comparison(RecordStruct, frozen=True):
    """The candidate's metric minus a baseline's, on the judged sample."""

    metric: MetricKey
    against: Key
    candidate: ExactValue
    baseline: float | None
    difference: ExactValue
    lower: InferredValue
    upper: InferredValue
    standard_error: _StandardError
    p_value: Annotated[InferredValue, Meta(description="Corrected for the number of baselines")]
    method: _IntervalMethod
    test: Annotated[str | None, Verify.WITH_INTERVALS]
    reason: Annotated[Reason, Verify.WITH_INTERVALS]
    of_class: OptionalKey = field(default=None, name="class")
    of_all: Annotated[
        BoundedEstimate | None, Meta(description="Only where rows are unanswered")
    ] = None
    few_cases: _SmallSampleFlag = False


class JointCount(RecordStruct, frozen=True):
    """A cell of the table of reference by both models' predictions. Null means no prediction."""

    reference: Key
    prediction: OptionalKey
    baseline: OptionalKey
    n: ExactCount


class Agreement(RecordStruct, frozen=True):
    """The correct and incorrect predictions of two models, on the rows that both answered."""

    n: ExactCount
    only_candidate_correct: WeightedCount = field(name="gained")
    only_baseline_correct: WeightedCount = field(name="lost")
    both_correct: WeightedCount = field(name="both_right")
    both_incorrect: WeightedCount = field(name="both_wrong")
    counts: tuple[JointCount, ...]
    unanswered: tuple[JointCount, ...] = ()


class StoredBaseline(RecordStruct, frozen=True):
    """A report given by `against=`, which is compared by unpaired tests."""

    title: str
    date: str
    checksum: str
    row_count: int | None = field(name="rows")
    class_size_mismatch: Annotated[
        str | None,
        Meta(description="How its class sizes differ from this report's, if they do"),
        Verify.IF_SAME_RELEASE,
    ] = field(name="difference_in_cases")
    confidence: Annotated[float, Meta(description="The level of its intervals in `metrics`")]
    positive: str | None
    class_sizes: Annotated[dict[str, float], Meta(description="The size of each actual class")] = (
        field(name="cases")
    )
    distributions: Annotated[tuple[OutputDistribution, ...], Meta(description="For the PSI")] = ()

    @property
    def has_outcomes(self) -> bool:
        """Whether any of the report's evaluated rows has an actual class."""
        return any(self.class_sizes.values())


class Baseline(RecordStruct, frozen=True):
    """A model that the candidate is compared with. Either `agreement` or `stored` is set."""

    name: Key
    agreement: Agreement | None = None
    stored: StoredBaseline | None = None
