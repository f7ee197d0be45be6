"""The statistical methods of a report, as a paragraph with references for a manuscript."""

from collections.abc import Iterable, Iterator, Sequence

from reporter.document.context import DocumentContext
from reporter.document.value_formatter import format_confidence_level
from reporter.formatting import format_count, format_quantity, join_items, quote_name
from reporter.inference.methods import is_current_method
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.names import format_inline_name
from reporter.schema.record import Record
from reporter.schema.results import Comparison, Result

# Each citation, as the paragraph has it, with its source.
REFERENCES = {
    "Agresti and Coull 1998": "Am Stat 52:119–126",
    "Berger 1982": "Technometrics 24:295–300",
    "Binder 1983": "Int Stat Rev 51:279–292",
    "Clopper and Pearson 1934": "Biometrika 26:404–413",
    "DeLong et al. 1988": "Biometrics 44:837–845",
    "Fay and Feuer 1997": "Stat Med 16:791–801",
    "Korn and Graubard 1998": "Surv Methodol 24:193–201",
    "Lumley 2004": "J Stat Softw 9(8):1–19",
    "McNemar 1947": "Psychometrika 12:153–157",
    "Satterthwaite 1946": "Biometrics Bull 2:110–114",
    "Tango 1998": "Stat Med 17:891–908",
    "Zou and Donner 2008": "Stat Med 27:1693–1702",
}
# The phrase for the current revision of each interval method.
METHOD_PHRASES = {
    "clopper-pearson": "exact binomial intervals (Clopper and Pearson 1934)",
    "clopper-pearson-jaccard": "the transformed exact interval of TP / (TP + FP + FN)",
    "effective-cases": "binomial intervals at the effective sample size (Korn and Graubard 1998)",
    "ratio-of-rates": "MOVER intervals of a ratio of two proportions (Zou and Donner 2008)",
    "influence-beta": "beta intervals (after Korn and Graubard 1998)",
    "influence-gamma": "gamma intervals (after Fay and Feuer 1997)",
    "influence-normal": "adjusted Wald intervals",
    "bias-bounded-normal": "an adjusted Wald interval with a bias-corrected lower bound",
    "noncentral-chi-square": "noncentral chi-square intervals",
    "tango": "score intervals (Tango 1998)",
    "mover-difference": "MOVER intervals (Zou and Donner 2008)",
    "influence-difference": "adjusted Wald intervals",
    "standard-logit": "logit intervals",
    "standard-delong": "DeLong’s method (DeLong et al. 1988)",
    "standard-wald": "Wald t intervals",
    "standard-delong-difference": "DeLong’s test (DeLong et al. 1988)",
    "standard-wald-difference": "Wald t tests",
}
_CORRECTED_METHODS = frozenset(
    {"effective-cases", "influence-beta", "influence-gamma", "influence-normal"}
)
_LINEARIZED_METHODS = frozenset({"standard-logit", "standard-wald", "standard-wald-difference"})


def build_methods_paragraph(context: DocumentContext) -> str:
    """Describe the design, and the method of each visible metric and comparison.

    Every revision in the record must be current. Return "" if the report has no interval.
    """
    record = context.record
    results = _select_visible(record.metrics, context)
    if not results:
        return ""
    comparisons = _select_visible([*record.comparison, *record.class_comparison], context)
    stored_names = record.stored_baselines
    paired = [row for row in comparisons if row.against not in stored_names]
    sentences = [
        *_describe_design(context),
        *_describe_rows("We used", results, record),
        *_describe_rows("To compare models on the same rows, we used", paired, record),
        *_describe_variances([*results, *paired], record),
        *_describe_tests(paired, len(paired) < len(comparisons), record),
        *_describe_subgroup_methods(record),
    ]
    return " ".join(sentences)


def list_references(paragraph: str) -> str:
    """Return the source of each citation in `paragraph`."""
    return " ".join(
        f"{citation}, {source}." for citation, source in REFERENCES.items() if citation in paragraph
    )


def has_uncorrected_rule(record: Record) -> bool:
    """Return whether a rule compares with the baselines, under a revision with no correction."""
    is_current = is_current_method("rules", record.revisions.get("rules"))
    return is_current and any(requirement.worst.against for requirement in record.requirements)


def _select_visible[Row: (Result, Comparison)](
    rows: Iterable[Row], context: DocumentContext
) -> list[Row]:
    return [row for row in rows if row.method and row.metric not in context.hidden_metrics]


def _describe_design(context: DocumentContext) -> Iterator[str]:
    record, sample = context.record, context.record.judged
    features = ["sampling weights"] if record.weighted else []
    if sample.units is not None:
        clusters = format_quantity(sample.units, "cluster")
        features.append(f"clustering by {quote_name(sample.unit_column)} ({clusters})")
    if strata := sample.strata:
        count = "1 stratum" if strata.count == 1 else f"{format_count(strata.count)} strata"
        features.append(f"stratification by {quote_name(strata.column)} ({count})")
    if sample.repeats:
        features.append(
            f"{sample.repeats.count} repeats of a cross-validation, with each observation counted "
            "once"
        )
    independent_units = "observations" if sample.units is None else "clusters"
    design = f"accounting for {join_items(features)}, and " if features else ""
    yield (
        f"Two-sided {context.formatter.confidence_label} CIs were computed with reporter "
        f"{record.version}, {design}treating the {independent_units} as independent."
    )
    if record.is_multilabel:
        yield "The labels of one observation were treated as a cluster."
    if strata and strata.single_cluster_count:
        unit = independent_units.removesuffix("s")
        yield f"A stratum with only one {unit} was centred at the overall mean."


def _describe_rows(
    opening: str, rows: Sequence[Result | Comparison], record: Record
) -> Iterator[str]:
    """Yield a sentence on the methods of `rows`, and one on any that replaced a standard one."""
    replaced = [row for row in rows if _is_replacement(row, record)]
    if primary := [row for row in rows if not _is_replacement(row, record)]:
        abbreviate = isinstance(primary[0], Comparison)
        yield f"{opening} {_list_methods(primary, abbreviate=abbreviate)}."
    if replaced:
        subject = (
            "an estimate" if isinstance(replaced[0], Result) else "a difference between models"
        )
        yield (
            f"Where {subject} had a standard error of 0 or no degree of freedom, we used "
            f"{_list_methods(replaced)}."
        )


def _is_replacement(row: Result | Comparison, record: Record) -> bool:
    """Return whether the default method made `row` because the standard one was degenerate."""
    is_standard = row.method == "clopper-pearson" or str(row.method).startswith("standard-")
    return record.options.interval_method == "standard" and not is_standard and row.metric != "psi"


def _list_methods(rows: Sequence[Result | Comparison], *, abbreviate: bool = False) -> str:
    """Return "METHOD for METRICS" for each method of `rows`, in the order of the metric catalog.

    With `abbreviate`, the method with the most metrics comes last, without their names.
    """
    used_pairs = {(row.method, row.metric) for row in rows}
    metric_names = {
        method: [
            format_inline_name(metric.name)
            for key, metric in METRICS_BY_KEY.items()
            if (method, key) in used_pairs
        ]
        for method in METHOD_PHRASES
    }
    subjects = {
        method: join_items(names, len(names)) for method, names in metric_names.items() if names
    }
    if abbreviate:
        del subjects[commonest := max(subjects, key=lambda method: len(metric_names[method]))]
        subjects[commonest] = "the other metrics" if subjects else "every metric"
    return "; ".join(f"{METHOD_PHRASES[method]} for {text}" for method, text in subjects.items())


def _describe_variances(rows: Sequence[Result | Comparison], record: Record) -> Iterator[str]:
    methods = {row.method for row in rows}
    is_standard = record.options.interval_method == "standard"
    if methods & _LINEARIZED_METHODS:
        unit = "observations" if record.judged.units is None else "clusters"
        yield (
            "Standard errors are by Taylor linearization (Binder 1983), with degrees of freedom "
            f"equal to the number of {unit} minus {'strata' if record.judged.strata else 'one'}, "
            "as in R’s survey package (Lumley 2004)."
        )
    if methods & _CORRECTED_METHODS:
        has_delong = record.has_simple_design and any(
            row.metric == "roc_auc" and row.method == "influence-beta" for row in rows
        )
        delong = "; for ROC AUC, DeLong et al. 1988" if has_delong else ""
        subject = "The replacement intervals have" if is_standard else "Variances are by"
        method = "" if is_standard else f" Taylor linearization (Binder 1983{delong}), with"
        yield (
            f"{subject}{method} the software’s own small-sample correction, which uses "
            "pseudo-observations (after Agresti and Coull 1998) and effective degrees of freedom "
            "(Satterthwaite 1946)."
        )


def _describe_tests(
    paired: Sequence[Comparison], has_stored_baseline: bool, record: Record
) -> Iterator[str]:
    tests = {row.test for row in paired}
    if "mcnemar" in tests:
        yield (
            "P-values are from the exact McNemar test (McNemar 1947) for paired proportions, and "
            "otherwise from the same method as the interval."
        )
    elif tests & {"score", "interval"}:
        yield "P-values are from the same method as the interval."
    if has_stored_baseline:
        mover = METHOD_PHRASES["mover-difference"]
        yield f"Each stored report was compared without pairing, by {mover}."
    if record.comparison and record.comparison_confidence != record.confidence:
        level = format_confidence_level(record.comparison_confidence)
        yield f"Comparisons with the baselines are Bonferroni-adjusted ({level} CIs)."
        if has_uncorrected_rule(record):
            yield (
                "A requirement on all baselines is an intersection–union test, and is not "
                "adjusted (Berger 1982)."
            )


def _describe_subgroup_methods(record: Record) -> Iterator[str]:
    is_standard = record.options.interval_method == "standard"
    mover = METHOD_PHRASES["mover-difference"]
    has_sample_gaps = any(sample.gaps for sample in record.samples)
    compared = ["groups"] * bool(record.disparities) + ["samples"] * has_sample_gaps
    if compared:
        method = (
            f"Wald t intervals or, with a standard error of 0, {mover}" if is_standard else mover
        )
        has_reference = any(row.reference_contrasts for row in record.disparities)
        pairs = "the compared pairs" if has_reference else "all pairs"
        correction = f", Bonferroni-adjusted for {pairs} of groups" if record.disparities else ""
        yield f"Differences between {join_items(compared)} have {method}{correction}."
    if record.scores and record.scores.smooth_calibration:
        yield (
            "The smooth calibration curve is a logistic regression on a restricted cubic spline "
            "of the log odds, with Firth’s penalty and a pointwise Wald band."
        )
    if record.back_test and any(row.p_value is not None for row in record.back_test.grades):
        yield "Each grade’s mean score was tested by the one-sided Jeffreys test."
    if record.timeline and record.timeline.trends:
        yield "Trends are weighted least-squares lines through the periods, with Wald tests."
