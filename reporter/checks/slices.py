"""The check for confirmed weak slices."""

from reporter.checks.base import ALL_TASKS, Check, CheckResult, get_severity_rank
from reporter.checks.context import CheckContext
from reporter.formatting import format_decimal, format_quantity, truncate_middle
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.schema.slices import Slice
from reporter.schema.verdicts import Severity


class WeakSliceCheck(Check):
    """Reports the most severe of the slices that `slice_features=` confirmed."""

    code = "weak-slice"
    title = "a weak slice"
    tasks = ALL_TASKS

    def run(self, context: CheckContext) -> CheckResult | None:
        summary = context.record.slice_search
        if summary is None or not summary.slices:
            return None
        worst = min(summary.slices, key=lambda item: get_severity_rank(_classify_slice(item)))
        metric = METRICS_BY_KEY[summary.metric]
        name = context.format_metric_name(metric)
        text = (
            f"Where {truncate_middle(worst.condition, 160)} "
            f"({format_quantity(worst.count, 'row')}), the {name} is "
            f"{format_decimal(worst.estimate)}, against {format_decimal(worst.rest)} in the rest, "
            "in the half of the rows that was not searched."
        )
        if other_count := len(summary.slices) - 1:
            text += f" The search confirmed {format_quantity(other_count, 'other slice')}."
        if worst.is_explained:
            advice = "The scores are less certain there, which explains it in a sound model."
        elif worst.has_risk_factor:
            advice = (
                "The distribution of risk may differ there, which can explain it in a sound model. "
                "Pass score= to test that."
            )
        else:
            advice = (
                "The headline metrics do not apply there. Check those rows’ inputs and training "
                "data."
            )
        return CheckResult(_classify_slice(worst), text, advice)


def _classify_slice(item: Slice) -> Severity:
    if item.is_explained or item.gap == "small":
        return "note"
    return "serious" if item.gap == "large" and not item.has_risk_factor else "caution"
