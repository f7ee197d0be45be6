"""The root struct of the record."""

from typing import Annotated

from msgspec import Meta

from reporter.schema.base import RecordStruct, Verify
from reporter.schema.grades import BackTest
from reporter.schema.labels import LabelTotals
from reporter.schema.partitions import (
    Disparity,
    Group,
    GroupComparison,
    Resamples,
    Sample,
    Timeline,
)
from reporter.schema.provenance import EvaluatedSample, InputDescription, Options, RowCounts
from reporter.schema.results import (
    Agreement,
    Baseline,
    Comparison,
    Count,
    Result,
    StoredBaseline,
    Unanswered,
)
from reporter.schema.scores import ScoreSummary
from reporter.schema.slices import SliceSummary
from reporter.schema.stability import OutputDistribution, Stability
from reporter.schema.thresholds import SelectionRecord, get_threshold
from reporter.schema.verdicts import Finding, Requirement

SCHEMA_VERSION = 3


class Record(RecordStruct, frozen=True):
    """An evaluation report. Later releases may add fields without changing `schema`."""

    schema: Annotated[int, Verify.NEVER]
    version: Annotated[str, Meta(description="The release that made the report"), Verify.NEVER]
    title: Annotated[str, Verify.NEVER]
    date: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\d$"), Verify.NEVER]
    about: Annotated[dict[str, str], Verify.NEVER]
    notes: Annotated[str | None, Meta(description="The author's text, as Markdown"), Verify.NEVER]
    signers: Annotated[tuple[str, ...], Verify.NEVER]
    input: Annotated[InputDescription, Verify.IF_SAME_FILE]
    options: Annotated[Options, Verify.NEVER]
    classes: Annotated[tuple[str, ...], Meta(min_length=2)]
    positive: Annotated[str | None, Meta(description="Null for three or more classes")]
    confidence: Annotated[float, Meta(ge=0.5, lt=1)]
    weighted: Annotated[bool, Meta(description="The counts are sums of weights, or proportions")]
    rows: RowCounts
    judged: EvaluatedSample
    passed: Annotated[bool, Verify.WITH_RULES]
    findings: Annotated[
        tuple[Finding, ...], Meta(description="The most serious first"), Verify.WITH_FINDINGS
    ]
    requirements: Annotated[tuple[Requirement, ...], Verify.WITH_RULES]
    headline: Annotated[
        tuple[str, ...], Meta(description="The keys of page one's metrics"), Verify.WITH_FINDINGS
    ]
    counts: tuple[Count, ...]
    unanswered: Annotated[tuple[Unanswered, ...], Verify.SINCE_SCHEMA_2]
    metrics: tuple[Result, ...]
    further_metrics: Annotated[
        tuple[Result, ...],
        Meta(description="Key metrics of each baseline by group, and of each class by subgroup"),
        Verify.SINCE_SCHEMA_2,
    ]
    comparison: tuple[Comparison, ...]
    class_comparison: Annotated[
        tuple[Comparison, ...],
        Meta(description="Each class's sensitivity, with three or more classes"),
        Verify.SINCE_SCHEMA_2,
    ]
    comparison_confidence: Annotated[
        float, Meta(description="The Bonferroni-corrected level of the intervals in `comparison`")
    ]
    baseline: Annotated[Agreement | None, Meta(description="The agreement of `baselines[0]`")]
    baselines: tuple[Baseline, ...]
    groups: tuple[Group, ...]
    disparities: Annotated[tuple[Disparity, ...], Verify.WITH_FINDINGS, Verify.SINCE_SCHEMA_2]
    samples: Annotated[tuple[Sample, ...], Verify.WITH_FINDINGS]
    timeline: Annotated[Timeline | None, Verify.WITH_FINDINGS]
    # A report made from a confusion matrix has no resamples, even if the matrix's rows do.
    resamples: Annotated[Resamples | None, Verify.WITH_FINDINGS, Verify.IF_STORED]
    scores: ScoreSummary | None
    distributions: Annotated[
        tuple[OutputDistribution, ...],
        Meta(description="Of the evaluated sample, for the PSI of a later report"),
        Verify.WITH_CURVES,
    ]
    revisions: Annotated[
        dict[str, int], Meta(description="The revision of each method used"), Verify.NEVER
    ]
    checksum: Annotated[str, Verify.NEVER]
    group_comparisons: Annotated[
        tuple[GroupComparison, ...],
        Meta(description="The losses to a baseline that `comparison` does not show"),
        Verify.WITH_FINDINGS,
    ] = ()
    stability: Annotated[
        tuple[Stability, ...],
        Meta(
            description="The evaluated sample against the first sample and each stored report. "
            "The first entry is the metric psi"
        ),
    ] = ()
    back_test: BackTest | None = None
    slice_search: Annotated[SliceSummary | None, Verify.WITH_FINDINGS] = None
    threshold_selections: tuple[SelectionRecord, ...] = ()

    @property
    def threshold(self) -> float | None:
        """The candidate's threshold, or None if no threshold gives its predictions."""
        return get_threshold(self.options, self.threshold_selections)

    label_totals: Annotated[
        tuple[LabelTotals, ...], Meta(description="A multilabel report's counterpart of `counts`")
    ] = ()

    @property
    def is_multilabel(self) -> bool:
        """Whether `classes` are labels, of which a row has any number."""
        return bool(self.options.multilabel)

    @property
    def has_simple_design(self) -> bool:
        """Whether the rows are a simple random sample, so that counts determine the intervals."""
        sample = self.judged
        return not (self.weighted or sample.strata or sample.repeats) and sample.unit_column is None

    @property
    def has_outcomes(self) -> bool:
        """Whether any evaluated row has an actual class. If none does, only the PSI is defined."""
        return self.judged.rows != 0

    @property
    def stored_baselines(self) -> dict[str, StoredBaseline]:
        """The reports of `against=` by name, the earliest first."""
        return {baseline.name: baseline.stored for baseline in self.baselines if baseline.stored}

    @property
    def is_monitoring(self) -> bool:
        """Whether the stored reports are of the same model on earlier rows, not of another model.

        That is so for a history, if a report has no outcomes, and for a rule on the PSI against it.
        """
        stored = self.stored_baselines
        is_gated = any(row.metric == "psi" for row in self.requirements) and any(
            row.against in stored for row in self.stability[:1]
        )
        has_outcomes = self.has_outcomes and all(item.has_outcomes for item in stored.values())
        return bool(stored) and (len(stored) > 1 or not has_outcomes or is_gated)

    @property
    def has_matrix(self) -> bool:
        """Whether the report has a confusion matrix."""
        return self.judged.has_predictions and self.has_outcomes and not self.is_multilabel

    @property
    def labels(self) -> tuple[str, ...]:
        """The raw label of each class, before `names=` was applied."""
        names = self.options.names or {}
        labels_by_name = {name: label for label, name in names.items()}
        if len(labels_by_name) < len(names):  # merged classes are recoded to their names
            return self.classes
        return tuple(labels_by_name.get(name, name) for name in self.classes)
