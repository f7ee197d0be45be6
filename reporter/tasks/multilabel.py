"""Multilabel classification, in which a row has any number of labels."""

import re
from collections.abc import Sequence

from reporter.metrics.catalog import Metric
from reporter.metrics.inputs import MetricInput
from reporter.tasks.base import LabelledData
from reporter.tasks.multiclass import MulticlassTask

# A quoted name is the user's text, and a hyphenated compound such as "majority-class" is a term.
_CLASS_WORD = re.compile(r"‘[^‘’]*’|(?<![\w-])([Cc]lass(?:es)?)\b")
_LABEL_WORDS = {"class": "label", "classes": "labels", "Class": "Label", "Classes": "Labels"}


class MultilabelTask(MulticlassTask):
    """The task of labels that are not mutually exclusive. Its classes are the labels."""

    name = "multilabel"
    class_noun = "label"
    accuracy_key = "subset_accuracy"
    # Unlike a macro average, it has the same meaning in groups that have different labels.
    summary_key = "micro_f1"
    disparity_keys = ("micro_sensitivity", "micro_precision", "micro_f1")
    gap_keys = ("micro_f1", "macro_roc_auc")

    def supports_data(self, data: LabelledData) -> bool:
        return data.is_multilabel

    def adapt_wording(self, text: str) -> str:
        text = _CLASS_WORD.sub(lambda match: _LABEL_WORDS.get(match[1], match[0]), text)
        return text.replace(" against the rest", "").replace("is actually of this", "has this")

    def get_sentence(self, metric: Metric) -> str:
        return metric.multilabel_sentence

    def select_redundant_keys(self, metric_input: MetricInput) -> set[str]:
        return set()

    def list_score_classes(self, positive: int | None, column_count: int) -> Sequence[int]:
        return range(column_count)
