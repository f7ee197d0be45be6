"""Migrations from earlier schemas to the current one. They recompute no value."""

from typing import Any

from reporter.config.model_names import BASELINE, CANDIDATE

Json = Any  # the output of `json.loads`, before type validation

# The headline metrics of schema 1. A report shows those that it contains.
_BINARY_HEADLINE = ("accuracy", "sensitivity", "specificity", "precision", "f1", "roc_auc")
_MULTICLASS_HEADLINE = (
    "accuracy",
    "balanced_accuracy",
    "kappa",
    "macro_precision",
    "macro_f1",
    "macro_roc_auc",
)
# Tables that schema 1 lacks, and that the migration leaves empty.
_TABLES_ADDED_IN_SCHEMA_2 = ("unanswered", "further_metrics", "class_comparison", "disparities")
_METRIC_DEFAULTS = {"sample": None, "standard_error": None, "guess": None}
_CROSS_SEPARATOR = " × "


def migrate_record(stored: Json) -> Json:
    """Return the JSON of a report of any schema with the fields of the current one."""
    for schema, migrate in enumerate([_migrate_schema_1, _migrate_schema_2], 1):
        if stored["schema"] <= schema:
            stored = migrate(stored)
    return stored


def _migrate_schema_2(stored: Json) -> Json:
    """Return the JSON of a schema 2 report with the field that schema 3 added."""
    return stored | {"distributions": []}


def _migrate_schema_1(stored: Json) -> Json:
    """Return the JSON of a schema 1 report with the fields that schema 2 added."""
    metrics = [_METRIC_DEFAULTS | row for row in stored["metrics"]]
    comparison = [_migrate_comparison(row) for row in stored["comparison"]]
    methods = [row["method"] for row in [*metrics, *comparison] if row["method"]]
    agreement = stored["baseline"]
    return stored | {
        "notes": None,
        "signers": [],
        "options": _migrate_options(stored["options"]),
        "judged": {
            "sample": None,
            "rows": stored["rows"]["used"],
            "units": None,
            "unit_column": None,
        },
        "headline": _select_headline(stored),
        "counts": [row | {"sample": None} for row in stored["counts"]],
        **{table: [] for table in _TABLES_ADDED_IN_SCHEMA_2},
        "metrics": metrics,
        "comparison": comparison,
        "comparison_confidence": stored["confidence"],
        "baselines": [{"name": BASELINE, "agreement": agreement}] if agreement else [],
        "groups": [row | {"where": _parse_group_values(row, stored)} for row in stored["groups"]],
        "samples": [],
        "timeline": None,
        "resamples": None,
        "revisions": dict.fromkeys([*methods, "curves", "findings", "rules"], 1),
    }


def _migrate_comparison(row: Json) -> Json:
    has_inference = row["lower"] is not None or row["p_value"] is not None
    method = "paired-delta" if has_inference else None
    return row | {"against": BASELINE, "standard_error": None, "method": method}


def _migrate_options(stored: Json) -> Json:
    """Migrate the options. Schema 1 stored an empty object for an argument passed as values."""
    column_options = {option: value for option, value in stored.items() if value != {}}
    return column_options | {
        "given_as_values": [option for option in stored if option not in column_options]
    }


def _select_headline(stored: Json) -> list[str]:
    default_keys = _MULTICLASS_HEADLINE if stored["positive"] is None else _BINARY_HEADLINE
    stored_keys = {row["metric"] for row in stored["metrics"] if row["model"] == CANDIDATE}
    return [key for key in default_keys if key in stored_keys]


def _parse_group_values(group: Json, stored: Json) -> dict[str, str]:
    """Return a group's value in each column. Schema 1 stored crossed groups as joined text."""
    columns = group["slice"].split(_CROSS_SEPARATOR)
    values = group["group"].split(_CROSS_SEPARATOR)
    if stored["options"].get("cross") and len(columns) == len(values):
        return dict(zip(columns, values, strict=True))
    return {group["slice"]: group["group"]}
