"""The display names of models in pages, findings and requirements."""

import re
from collections.abc import Collection, Mapping, Sequence

from reporter.analysis.context import AnalysisContext
from reporter.analysis.stored_baseline import UNNAMED_REPORT
from reporter.config.model_names import BASELINE, CANDIDATE
from reporter.formatting import quote_name

# A column name such as y_pred describes the content but does not identify the model.
_GENERIC_COLUMN_PATTERN = re.compile(r"(y_?)?(pred|prob|score|label|hat)\w*|p", re.IGNORECASE)
_COLUMN_OPTIONS_BY_MODEL = {
    CANDIDATE: ("prediction", "score"),
    BASELINE: ("baseline", "baseline_score"),
}


def get_model_title(
    model: str, columns: Mapping[str, Sequence[str]], baselines: Collection[str]
) -> str:
    """Return the name of the model's column if it is distinctive, and otherwise `model`."""
    names = [
        name
        for option in _COLUMN_OPTIONS_BY_MODEL.get(model, ())
        if len(columns.get(option, ())) == 1  # several columns are named after the classes
        for name in columns[option]
    ]
    if not names or _GENERIC_COLUMN_PATTERN.fullmatch(names[0]) or names[0] in baselines:
        return model
    return names[0]


def format_model_reference(model: str, context: AnalysisContext) -> str:
    """Return the noun phrase that refers to `model` in a sentence."""
    if model == CANDIDATE:
        return "the model"
    title = get_model_title(model, context.data.columns, context.baseline_names)
    return {BASELINE: "the baseline", UNNAMED_REPORT: UNNAMED_REPORT}.get(
        title, quote_name(title, 40)
    )
