"""Format a threshold and the rule that selected it."""

from reporter.config.model_names import CANDIDATE
from reporter.document.blocks import HeaderField
from reporter.formatted_text import keep_value
from reporter.formatting import quote_name
from reporter.schema.record import Record


@keep_value
def format_threshold(threshold: float) -> str:
    """Return `threshold` with six significant digits, or unrounded if that gives an integer."""
    text = f"{threshold:g}"
    return format_exact_threshold(threshold) if float(text).is_integer() else text.replace("-", "−")


def format_exact_threshold(threshold: float) -> str:
    """Return the shortest text that parses as `threshold`, with a typographic minus sign."""
    return repr(float(threshold)).removesuffix(".0").replace("-", "−")


def build_threshold_fact(record: Record) -> HeaderField:
    """Return the fact of page one on the candidate's threshold, which must exist."""
    assert record.threshold is not None
    text = format_threshold(record.threshold)
    for selection in record.threshold_selections:
        if selection.model == CANDIDATE:
            rule, sample = quote_name(selection.rule, 70), quote_name(selection.sample, 30)
            text += f", selected on {sample} by {rule}"
    return HeaderField("Threshold", text, f"threshold {text}")
