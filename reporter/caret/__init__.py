"""caret's evaluation functions, with the text that R prints for them.

They read predictions in the shape of a trained model's `$pred`, from a frame or a file.
"""

lazy from reporter.caret.comparison import (
    Differences,
    DifferencesSummary,
    Resamples,
    ResamplesSummary,
    resamples,
)
lazy from reporter.caret.summaries import (
    Summary,
    mn_log_loss,
    multi_class_summary,
    post_resample,
    pr_summary,
    two_class_summary,
)
lazy from reporter.caret.tuning.summary import TrainSummary, train_summary

__all__ = [
    "Differences",
    "DifferencesSummary",
    "Resamples",
    "ResamplesSummary",
    "Summary",
    "TrainSummary",
    "mn_log_loss",
    "multi_class_summary",
    "post_resample",
    "pr_summary",
    "resamples",
    "train_summary",
    "two_class_summary",
]
