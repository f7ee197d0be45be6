"""Validate the options of a multilabel evaluation."""

from reporter.config.options import DEFAULTS, Config
from reporter.errors import InputError, format_argument

_BINARY_ADVICE = "evaluate one label as a binary (0/1) column"
# Why each option cannot apply, and what to do instead.
_UNSUPPORTED_OPTIONS = {
    "positive": "the presence of each label is its positive class",
    "score_of": "each score column refers to its own label",
    "baseline_score_of": "each score column refers to its own label",
    "ordinal": "labels have no order",
    "costs": f"a cost matrix needs one class per row; {_BINARY_ADVICE}",
    "prevalence": f"each label has its own prevalence; {_BINARY_ADVICE}",
    "grades": f"a back-test needs a single score; {_BINARY_ADVICE}",
    "threshold_sample": f"a threshold is selected for a single score; {_BINARY_ADVICE}",
}


def validate_label_options(config: Config) -> None:
    """Raise `InputError` if an option conflicts with the value of `multilabel`."""
    separator = config.label_separator
    if separator is not None and not (isinstance(separator, str) and separator):
        raise InputError(
            "`label_separator=` must be a non-empty string, such as '|'; got "
            f"{format_argument(separator)}"
        )
    if not config.multilabel:
        if separator is not None:
            raise InputError("`label_separator=` requires `multilabel=`; set both or neither")
        return
    for name, reason in _UNSUPPORTED_OPTIONS.items():
        if getattr(config, name) is not DEFAULTS[name]:
            raise InputError(f"`{name}=` cannot be combined with `multilabel=`, as {reason}")
    baselines = config.baselines if isinstance(config.baselines, dict) else {}
    models = [model for model in baselines.values() if isinstance(model, dict)]
    if any(model.get("score_of") is not None for model in models):
        raise InputError(
            "‘score_of’ in `baselines=` cannot be combined with `multilabel=`, as "
            f"{_UNSUPPORTED_OPTIONS['score_of']}"
        )
    thresholds = [config.threshold, *(model.get("threshold") for model in models)]
    if any(isinstance(value, str | dict | list | tuple) for value in thresholds):
        raise InputError(
            "with `multilabel=`, `threshold=` must be one number for all labels; to use a "
            "threshold for each label, apply those to the scores, and pass the result as "
            "`prediction=`"
        )
