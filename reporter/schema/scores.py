"""The record's curves and tables of scores. They contain no individual row's score."""

from typing import Annotated

from msgspec import Meta, field

from reporter.schema.base import ExactCount, Key, RecordStruct, Verify, WeightedCount


class Curve(RecordStruct, frozen=True):
    """The downsampled points of one model's ROC and precision-recall curves."""

    model: Key
    of_class: Key = field(name="class")
    sensitivity: tuple[float, ...]
    false_positive_rate: tuple[float, ...]
    precision: tuple[float, ...]
    thresholds: Annotated[
        tuple[float, ...],
        Meta(
            description="A value of `threshold` that gives each point. It lies between two scores"
        ),
    ] = ()


class Distribution(RecordStruct, frozen=True):
    """A histogram of scores by class. If multiclass, of top scores, with correct as positive."""

    edges: tuple[float, ...]
    positives: tuple[WeightedCount, ...]
    negatives: tuple[WeightedCount, ...]


class CalibrationBin(RecordStruct, frozen=True):
    """The mean predicted probability and the observed proportion in one bin of scores."""

    n: ExactCount
    positives: WeightedCount
    score: float
    observed: float
    lower: float | None
    upper: float | None


class CalibrationCurve(RecordStruct, frozen=True):
    """A spline fit of the observed proportion to the score, with a pointwise confidence band."""

    scores: tuple[float, ...]
    observed: tuple[float, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]


class Threshold(RecordStruct, frozen=True):
    """The counts and metrics at one threshold. A score at or above it predicts the scored class."""

    threshold: float
    tp: WeightedCount
    fp: WeightedCount
    fn: WeightedCount
    tn: WeightedCount
    sensitivity: float | None
    specificity: float | None
    precision: float | None
    f1: float | None
    selection_rate: float | None = None
    cost: Annotated[float | None, Meta(description="With `costs`")] = None
    in_use: Annotated[bool, Meta(description="It gives the report's predictions")] = False


class Gain(RecordStruct, frozen=True):
    """One decile of the cumulative gains table, with the highest scores first."""

    proportion: Annotated[float, Meta(description="The cumulative proportion of observations")] = (
        field(name="share")
    )
    gain: Annotated[float, Meta(description="The cumulative proportion of positives")]
    lift: Annotated[float, Meta(description="gain / share")]
    rate: Annotated[float, Meta(description="The proportion of positives within this decile")]


class DecisionCurve(RecordStruct, frozen=True):
    """A decision curve: the net benefit of the model and of treating all, by threshold."""

    thresholds: tuple[float, ...]
    model: tuple[float, ...]
    treat_all: tuple[float, ...] = field(name="everyone")
    baselines: Annotated[
        dict[str, tuple[float, ...]],
        Meta(description="From each baseline's probabilities, or else from its predictions"),
    ] = field(default_factory=dict)


class ScoreSummary(RecordStruct, frozen=True):
    """The candidate's scores on the judged sample. `curves` also covers the baselines."""

    n: ExactCount
    probabilities: bool
    binned: bool
    curves: Annotated[tuple[Curve, ...], Verify.WITH_CURVES]
    distribution: Annotated[Distribution, Verify.WITH_CURVES]
    calibration: Annotated[tuple[CalibrationBin, ...], Verify.WITH_CURVES]
    thresholds: Annotated[tuple[Threshold, ...], Verify.WITH_CURVES]
    decision: Annotated[DecisionCurve | None, Verify.WITH_CURVES]
    gains: Annotated[tuple[Gain, ...], Verify.WITH_CURVES] = ()
    of_class: Annotated[
        str | None,
        Meta(
            description="Set if a high score means the negative class. The distribution and the "
            "thresholds then use that scale; all other fields describe the positive class"
        ),
        Verify.WITH_CURVES,
    ] = None
    delong: Annotated[
        tuple[float, float] | None,
        Meta(description="DeLong's interval of ROC AUC, for independent, unweighted rows"),
        Verify.WITH_CURVES,
    ] = None
    smooth_calibration: Annotated[CalibrationCurve | None, Verify.WITH_CURVES] = None
