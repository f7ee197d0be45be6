"""The variants of the checks that a multilabel task computes differently."""

import numpy as np

from reporter.analysis.effect_sizes import MEDIUM
from reporter.checks.base import MULTILABEL, CheckResult
from reporter.checks.baselines import WorseThanBaselineCheck
from reporter.checks.context import CheckContext
from reporter.checks.predictions import MIN_USEFUL_SKILL, LowRecallCheck, NoSkillCheck
from reporter.checks.weights import WeightBiasCheck
from reporter.metrics.label_counts import LabelCounts

_MIN_SKILL = 0.02  # with millions of rows, less is significant too


class MultilabelNoSkillCheck(NoSkillCheck):
    """Detects a micro F1 that is not shown to exceed that of the same predictions, shuffled."""

    tasks = MULTILABEL

    def run(self, context: CheckContext) -> CheckResult | None:
        micro_f1, outcomes = context.get_estimate("micro_f1"), context.outcomes
        # If every row has the same labels, shuffling changes nothing.
        if micro_f1.value is None or not (outcomes.actual * outcomes.negatives).any():
            return None
        expected_tp = (outcomes.actual * outcomes.predicted / outcomes.observations).sum()
        chance_level = float(2 * expected_tp / (outcomes.actual + outcomes.predicted).sum())
        lower, upper = context.compute_adjusted_bounds(micro_f1)
        max_skill = (upper - chance_level) / (1 - chance_level)
        is_significant = lower > chance_level + 1e-12
        if is_significant and (max_skill > _MIN_SKILL or lower > 2 * chance_level):
            return None
        conclusion = "barely better" if is_significant else "not significantly better"
        summary = (
            f"The model is {'worse' if max_skill < 0 else conclusion} than chance: micro F1 is "
            f"{micro_f1.value:.3f}, where the same predictions in a random order give "
            f"{chance_level:.3f}."
        )
        if max_skill > MIN_USEFUL_SKILL:
            return CheckResult("caution", summary, "There are too few observations to tell.")
        auc = context.analysis.overall_evaluation.estimate_metric(context.auc_metric)
        if auc.value is not None and context.compute_adjusted_bounds(auc)[0] > 0.5:
            return CheckResult("serious", summary, "Its scores do better, so check the threshold.")
        advice = "Check that each prediction belongs to its row, and each column to its label."
        return CheckResult("serious", summary, advice)


class MultilabelLowRecallCheck(LowRecallCheck):
    """Detects a label whose recall is far below the micro average."""

    tasks = MULTILABEL
    overall_key = "micro_sensitivity"


class MultilabelWorseThanBaselineCheck(WorseThanBaselineCheck):
    """Detects significantly worse metrics. A threshold trades precision for sensitivity."""

    tasks = MULTILABEL
    trade_off_keys = ("micro_sensitivity", "micro_precision")
    trade_off_advice = (
        "It gains in sensitivity or precision, so this may be a trade-off. Check that it is "
        "intended."
    )


class MultilabelWeightBiasCheck(WeightBiasCheck):
    """Detects weights that inflate the micro F1."""

    tasks = MULTILABEL

    def run(self, context: CheckContext) -> CheckResult | None:
        weighted = context.get_estimate("micro_f1")
        table = weighted.metric_input.table
        assert isinstance(table, LabelCounts) and table.cell_outcomes is not None
        if weighted.value is None:
            return None
        outcomes = table.cell_outcomes.sum_outcomes(table.cell_outcomes.row_counts, 0)
        unweighted = float(2 * outcomes.tp.sum() / np.sum(outcomes.actual + outcomes.predicted))
        if (
            not MEDIUM.is_reached(unweighted, weighted.value)
            or context.compute_adjusted_bounds(weighted)[0] <= unweighted
        ):
            return None
        return CheckResult(
            "caution",
            f"The weights{context.format_column_suffix('weights')} favour the rows that the model "
            f"gets right: micro F1 is {weighted.value:.3f} with them, and {unweighted:.3f} "
            "without.",
            "The result depends on them. Check that they come from how the rows were sampled.",
        )
