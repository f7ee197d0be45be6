"""The population stability index (PSI), which needs no labels: recent rows often have none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from reporter.analysis.context import AnalysisContext
from reporter.analysis.label_rows import NO_LABEL
from reporter.analysis.partitions import Subgroup
from reporter.analysis.periods import select_dated_periods
from reporter.arrays import FloatArray
from reporter.config.model_names import CANDIDATE
from reporter.data.labels.normalization import ClassSet
from reporter.formatting import quote_name
from reporter.inference.stability import compute_psi_interval, compute_psi_terms
from reporter.metrics.catalog import PSI_METRIC
from reporter.metrics.curves import compute_deciles, compute_empirical_cdf
from reporter.schema.base import normalize_count
from reporter.schema.provenance import Options
from reporter.schema.results import BoundedEstimate, Result
from reporter.schema.stability import OutputDistribution, Stability, StabilityBins

_METHOD = "noncentral-chi-square"


@dataclass(frozen=True)
class StabilityReference:
    """The outputs that a PSI is against. Its first distribution that other rows have is used."""

    name: str
    distributions: Sequence[OutputDistribution]

    @classmethod
    def from_subgroup(cls, subgroup: Subgroup) -> StabilityReference:
        """Return the deciles of the scores, and the predicted classes, as far as they exist."""
        distributions = _summarize_scores(subgroup, None), _summarize_predictions(subgroup)
        return cls(subgroup.name, tuple(filter(None, distributions)))


def list_references(context: AnalysisContext) -> list[StabilityReference]:
    """Return the first sample, unless it is the evaluated one, and then each stored report."""
    references = [
        StabilityReference(name, report.metadata.distributions)
        for name, report in context.stored_reports.items()
    ]
    if context.samples[0] is not context.evaluated_sample:
        references.insert(0, StabilityReference.from_subgroup(context.samples[0]))
    return references


def find_period_reference(context: AnalysisContext) -> StabilityReference | None:
    """Return the evaluated sample's reference or, if it has none, the first period."""
    timeline = context.find_partition("period")
    periods = select_dated_periods(timeline) if timeline else []
    references = list_references(context) or map(StabilityReference.from_subgroup, periods[:1])
    return next(iter(references), None)


def compute_stability(
    subgroup: Subgroup,
    reference: StabilityReference,
    confidence: float,
    *,
    include_missing: bool = False,
) -> Stability | None:
    """Return the PSI of `subgroup`, or None if it has no output that `reference` has too.

    `include_missing` adds a bin for the rows without a score or prediction.
    """
    for expected in reference.distributions:
        if expected.variable == "scores":
            actual = _summarize_scores(subgroup, np.array(expected.edges))
        else:
            actual = _summarize_predictions(subgroup)
        if actual is None:
            continue
        classes = tuple(dict.fromkeys([*actual.classes, *expected.classes]))
        expected_bins, actual_bins = (
            _get_proportions(item, classes, include_missing) for item in (expected, actual)
        )
        sizes = expected.effective_size, actual.effective_size
        terms = compute_psi_terms(expected_bins, actual_bins, sizes)
        psi, bin_count = float(terms.sum()), int(np.count_nonzero(expected_bins + actual_bins))
        bins = StabilityBins(
            tuple(expected_bins.tolist()),
            tuple(actual_bins.tolist()),
            tuple(terms.tolist()),
            expected.edges,
            classes,
        )
        lower, upper = compute_psi_interval(psi, bin_count, sizes, confidence)
        return Stability(reference.name, expected.variable, psi, lower, upper, bins)
    return None


def iter_stabilities(context: AnalysisContext) -> Iterator[Stability]:
    """Yield the PSI of the evaluated sample against each reference, the first with its bins."""
    for index, reference in enumerate(list_references(context)):
        if stability := compute_stability(context.evaluated_sample, reference, context.confidence):
            yield replace(stability, bins=None) if index else stability


def iter_psi_results(context: AnalysisContext) -> Iterator[Result]:
    """Yield the PSI of each sample and period as a row of the result table."""
    for reference in list_references(context)[:1]:
        yield build_psi_result(context.evaluated_sample, reference, context)
    if other_samples := [
        item for item in context.samples[1:] if item is not context.evaluated_sample
    ]:
        reference = StabilityReference.from_subgroup(context.samples[0])
        yield from (build_psi_result(sample, reference, context) for sample in other_samples)
    if (periods := context.get_subgroups("period")) and (
        period_reference := find_period_reference(context)
    ):
        yield from (build_psi_result(period, period_reference, context) for period in periods)


def build_psi_result(
    subgroup: Subgroup, reference: StabilityReference, context: AnalysisContext
) -> Result:
    """Return the PSI of `subgroup`. Its `of_all` has one more bin, for missing outputs."""

    def estimate_psi(*, include_missing: bool) -> BoundedEstimate:
        stability = compute_stability(
            subgroup, reference, context.confidence, include_missing=include_missing
        )
        if stability is None:
            return BoundedEstimate(None, None, None)
        return BoundedEstimate.from_stability(stability)

    psi, key = estimate_psi(include_missing=False), subgroup.key
    worst_case = (
        psi if context.evaluator.unanswered == "drop" else estimate_psi(include_missing=True)
    )
    is_defined = psi.estimate is not None
    return Result(
        model=key.model,
        sample=key.sample,
        slice=key.slice,
        group=key.group,
        of_class=None,
        metric=PSI_METRIC.key,
        estimate=psi.estimate,
        lower=psi.lower,
        upper=psi.upper,
        standard_error=None,
        n=normalize_count(subgroup.observation_weight),
        method=_METHOD if is_defined else None,
        reason=None if is_defined else "these rows and the reference have no output in common",
        numerator=None,
        denominator=None,
        guess=None,
        of_all=None if worst_case == psi else worst_case,
        note=f"against {quote_name(reference.name, 30)}",
    )


def has_reversed_scores(options: Options, positive: str | None) -> bool:
    """Return whether `score_of` in a report's `options` is the label or name of the other class."""
    if options.score_of in (None, "prediction") or positive is None:
        return False
    labels = [label for label, name in (options.names or {}).items() if name == positive]
    return all(
        ClassSet((label,)).find_index(options.score_of) is None for label in [positive, *labels]
    )


def _summarize_scores(subgroup: Subgroup, edges: FloatArray | None) -> OutputDistribution | None:
    """Return the distribution of a single score between `edges`, by default its own deciles."""
    rows, evaluation = subgroup.rows, subgroup.evaluation
    if not (evaluation.has_scores and evaluation.task.has_single_score):
        return None
    scored_data = rows.positive_weight_rows.select_scored(CANDIDATE).get_scored_data(CANDIDATE)
    if scored_data is None:
        return None
    ranking = scored_data.ranking
    if edges is None:
        edges = compute_deciles(ranking, subgroup.observation_count)
    weights = np.diff(compute_empirical_cdf(ranking, edges), prepend=0, append=1) * sum(
        ranking.totals
    )
    distribution = _build_distribution("scores", weights, subgroup)
    return distribution and replace(distribution, edges=tuple(edges.tolist()))


def _summarize_predictions(subgroup: Subgroup) -> OutputDistribution | None:
    data = subgroup.rows.data
    if CANDIDATE not in data.predictions or data.row_counts is None:
        return None
    weights = subgroup.rows.sum_weights_by_prediction(CANDIDATE)
    classes = (*data.classes, NO_LABEL) if data.is_multilabel else data.classes
    distribution = _build_distribution("predictions", weights, subgroup)
    return distribution and replace(distribution, classes=classes)


def _build_distribution(
    variable: str, weights: FloatArray, subgroup: Subgroup
) -> OutputDistribution | None:
    if not weights.any():
        return None
    return OutputDistribution(
        variable,
        tuple((weights / weights.sum()).tolist()),
        min(subgroup.rows.effective_cluster_count, float(subgroup.observation_count)),
        missing=1 - round(float(weights.sum()) / subgroup.observation_weight, 9),
    )


def _get_proportions(
    distribution: OutputDistribution, classes: Sequence[str], include_missing: bool
) -> FloatArray:
    """Return the proportions in the order of any `classes`, with any bin of missing outputs."""
    proportions = np.array(distribution.proportions)
    if classes:
        by_class = dict(zip(distribution.classes, distribution.proportions, strict=True))
        proportions = np.array([by_class.get(name, 0.0) for name in classes])
    if not include_missing:
        return proportions
    return np.append(proportions * (1 - distribution.missing), distribution.missing)
