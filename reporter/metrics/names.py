"""Metric lookup by key, display name, alias or scikit-learn scorer name."""

import re
from difflib import get_close_matches

from reporter.metrics.catalog import METRICS_BY_KEY, Metric
from reporter.metrics.declarations import TaskKind

# The metric key for each scikit-learn scorer name that is not already a key, name or alias.
_KEYS_BY_SCORER_NAME = {
    "f1_macro": "macro_f1",
    "f1_weighted": "weighted_f1",
    "precision_macro": "macro_precision",
    "precision_weighted": "weighted_precision",
    "recall_macro": "macro_sensitivity",
    "recall_weighted": "weighted_sensitivity",
    "f1_micro": "micro_f1",
    "precision_micro": "micro_precision",
    "recall_micro": "micro_sensitivity",
    "matthews_corrcoef": "mcc",
    "roc_auc_ovr": "macro_roc_auc",
    "top_k_accuracy": "top_2_accuracy",  # the scorer uses k=2
}
# With one label for each row, each multilabel metric equals a simpler one.
_SINGLE_LABEL_KEYS = {
    **dict.fromkeys(
        ["subset_accuracy", "micro_f1", "micro_precision", "micro_sensitivity"], "accuracy"
    ),
    "hamming_loss": "error_rate",
}
# What scikit-learn's scorers of these names compute for multilabel data.
_MULTILABEL_KEYS = {
    "accuracy": "subset_accuracy",
    "roc_auc": "macro_roc_auc",
    "average_precision": "macro_average_precision",
}
# Advice for the scorers that have no equivalent, by a pattern that matches the normalized name.
_UNSUPPORTED_SCORER_ADVICE = {
    r"jaccard.*": "the Jaccard index is not computed; for one class, it is f1 / (2 - f1)",
    r"(f1|precision|recall)samples": (
        "an average over samples is not computed; with one label for each row, use accuracy, and "
        "with several, a micro average such as micro_f1"
    ),
    r"rocauc(ovo|ovoweighted|ovrweighted)": (
        "the only average of ROC AUC is macro_roc_auc, which is one-vs-rest and unweighted"
    ),
    r"d2brierscore": "D² is not computed; brier is the loss itself, for which lower is better",
    r"d2logloss(score)?": (
        "D² is not computed; log_loss is the loss itself, for which lower is better"
    ),
    r"r2|explainedvariance|d2absoluteerrorscore|neg(max|mean|median|rootmean).*(error|deviance)": (
        "it is a regression scorer, and the report has only classification metrics"
    ),
    r".*(mutualinfo|rand|completeness|homogeneity|fowlkesmallows|vmeasure)score": (
        "it is a clustering scorer; for chance-corrected agreement, use kappa or mcc"
    ),
}


def normalize_metric_name(name: str) -> str:
    """Return `name` in lower case, without spaces, underscores or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


METRICS_BY_NAME = {
    normalize_metric_name(name): metric
    for metric in METRICS_BY_KEY.values()
    for name in (metric.key, metric.name, *metric.aliases)
} | {normalize_metric_name(name): METRICS_BY_KEY[key] for name, key in _KEYS_BY_SCORER_NAME.items()}


def find_metric(name: str, *, is_multilabel: bool, has_class: bool = False) -> Metric | None:
    """Return the metric that `name` denotes in a task, or None. `has_class` means for one class."""
    if (metric := METRICS_BY_NAME.get(normalize_metric_name(name))) is None or has_class:
        return metric
    keys = _MULTILABEL_KEYS if is_multilabel else _SINGLE_LABEL_KEYS
    return METRICS_BY_KEY[keys.get(metric.key, metric.key)]


def explain_multilabel_conflict(metric: Metric) -> str | None:
    """Return why a multilabel task has no `metric` and what to use, or None if it may have it."""
    if metric.measure.per_class or TaskKind.MULTILABEL in metric.tasks:
        return None
    return (
        f"{metric.key} requires one class per row, so a multilabel report does not have it; use "
        "micro_f1, macro_f1, subset_accuracy or hamming_loss"
    )


def suggest_metric_name(name: str) -> str:
    """Return the clause of an error message that says what to write instead of `name`.

    A `neg_*` scorer name is never an alias, because its sign and direction are the opposite of
    the metric's.
    """
    normalized_name = normalize_metric_name(name)
    if normalized_name.startswith("neg") and (metric := METRICS_BY_NAME.get(normalized_name[3:])):
        return (
            f"use {metric.key}, which is not negated: change the sign of a value or limit, "
            "and reverse the comparison"
        )
    for pattern, advice in _UNSUPPORTED_SCORER_ADVICE.items():
        if re.fullmatch(pattern, normalized_name):
            return advice
    matches = get_close_matches(normalized_name, METRICS_BY_NAME, n=1)
    return (
        f"did you mean {METRICS_BY_NAME[matches[0]].key}?"
        if matches
        else f"use {', '.join(METRICS_BY_KEY)}"
    )


def format_inline_name(name: str) -> str:
    """Lowercase the initial of a metric's `name`, unless it starts an acronym or a proper noun."""
    first_word = name.split()[0]
    is_common_word = first_word[1:].islower() and "’" not in first_word
    keeps_capital = not is_common_word or first_word in ("Brier", "Gini", "Hamming", "Matthews")
    return name if keeps_capital else name[0].lower() + name[1:]
