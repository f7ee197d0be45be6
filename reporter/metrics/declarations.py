"""The terms in which a metric declares its input, its tasks and its interval methods."""

from enum import Enum, Flag, auto
from typing import Literal

# An argument of `evaluate` without which a metric is undefined.
type RequiredArgument = Literal["prevalence", "costs", "ordinal", "beta", "max_fpr"]


class InputKind(Enum):
    """The model output from which a metric is computed."""

    PREDICTIONS = auto()  # predicted classes
    SCORES = auto()  # real numbers, of which only the order matters
    PROBABILITIES = auto()  # scores from 0 to 1
    DISTRIBUTIONS = auto()  # the outputs on two sets of rows, with no actual classes


class TaskKind(Flag):
    """A kind of classification task. A metric declares the union of those that it applies to."""

    BINARY = auto()
    MULTICLASS = auto()
    MULTILABEL = auto()


class IntervalMethod(Enum):
    """The confidence interval of one estimate. `inference.estimators` implements each member."""

    CLOPPER_PEARSON = auto()  # for a `ProportionMeasure`
    JACCARD = auto()  # for F1: Clopper–Pearson on the Jaccard index
    MOVER_RATIO = auto()  # for a `RateRatio`
    BETA = auto()  # for any measure with a finite range
    PARTIAL_AUC = auto()
    GAMMA = auto()  # for any measure with a finite lower limit
    NORMAL = auto()  # for any measure
    CALIBRATION_SLOPE = auto()
    CALIBRATION_INTERCEPT = auto()
    CALIBRATION_ERROR = auto()  # for a sum of absolute values, which is biased upward


class DifferenceMethod(Enum):
    """The confidence interval of a paired difference. `inference.contrast` implements each."""

    TANGO = auto()  # for a `ProportionMeasure` whose trials do not depend on the predictions
    MOVER = auto()  # combines the two models' intervals
    NORMAL = auto()  # from the difference between the two influence functions
