"""caret's confusion matrix, byte for byte, and a classifier report that a reviewer can sign."""

from reporter.errors import InputError, InputWarning
lazy from reporter import caret as caret
lazy from reporter.api.estimators.evaluate import evaluate_estimator
lazy from reporter.api.evaluate import evaluate
lazy from reporter.api.misclassified import find_errors
lazy from reporter.api.report import Report, load
lazy from reporter.api.threshold_selection import ThresholdSelection, select_threshold
lazy from reporter.caret.confusion import confusion_matrix, from_table, from_text, resampled
lazy from reporter.caret.matrix import ConfusionMatrix, ResampledMatrix
lazy from reporter.schema.results import Result
lazy from reporter.schema.verdicts import Finding
lazy from reporter.verification.result import Verification
lazy from reporter.verification.verify import verify

__version__ = "3.0.0"
__all__ = [
    "ConfusionMatrix",
    "Finding",
    "InputError",
    "InputWarning",
    "Report",
    "ResampledMatrix",
    "Result",
    "ThresholdSelection",
    "Verification",
    "confusion_matrix",
    "evaluate",
    "evaluate_estimator",
    "find_errors",
    "from_table",
    "from_text",
    "load",
    "resampled",
    "select_threshold",
    "verify",
]
