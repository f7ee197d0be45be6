"""Compare the default 95% intervals with the textbook's: python benchmarks/interval_coverage.py

It draws settings from `--seed`, and prints coverage, width and power as in docs/methods.md. A cell
is one metric, or its difference between two models, in one setting. The textbook interval is
Clopper–Pearson for a proportion of independent rows, and the logit interval for other proportions.
Otherwise it is the estimate ± t × the linearization standard error, which is DeLong's for ROC AUC.
Student's t has one degree of freedom less than there are clusters. The multilabel settings, from
label_populations.py, have their own tables and aims.
"""

import argparse
import math
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean, median

import numpy as np
from scipy import special

import label_populations
from model_pair import evaluate_model_pair
from populations import (
    BETA,
    LOG_WEIGHT_DEVIATIONS,
    MAX_CLUSTER_SIZE,
    MAX_FPR,
    SHAPES,
    SIZE_DISTRIBUTIONS,
    STATED_PREVALENCE,
    VERIFYING_MODEL_INDEX,
    Population,
    Sampling,
    compute_true_values,
    draw_sample,
)
from reporter.analysis.differences import compare_model_pair
from reporter.metrics.catalog import METRICS_BY_KEY
from reporter.metrics.declarations import IntervalMethod
from reporter.metrics.inputs import TaskParameters

CONFIDENCE = 0.95
BATCH_SIZE, MAX_SAMPLE_COUNT = 400, 1200
TARGET_COVERAGE, MIN_COVERAGE = 0.93, 0.90
TARGET_CELL_PROPORTION = 0.97
MAX_WIDTH_RATIO, MAX_WIDTH_RATIO_WITH_ERRORS = 1.1, 1.25
MAX_POWER_LOSS = 0.1
MAX_ROW_COUNT = 10_000
MIN_POSITIVE_COUNT = 10
DESIGN_KINDS = ("Independent", "Weighted", "Clustered")
FAMILIES = {
    "Accuracy, top-k, selection rate": ("accuracy", "top_2_accuracy", "selection_rate"),
    "Sensitivity, specificity": ("sensitivity", "specificity"),
    "Precision, NPV, F1": ("precision", "npv", "f1"),
    "F-beta": ("f_beta", "macro_f_beta"),
    "Balanced accuracy": ("balanced_accuracy",),
    "Kappas, MCC": ("kappa", "linear_kappa", "quadratic_kappa", "mcc"),
    "Likelihood ratios": ("lr_positive", "lr_negative"),
    "Values at a prevalence": ("precision_at_prevalence", "npv_at_prevalence"),
    "Cost": ("cost",),
    "ROC AUC": ("roc_auc", "macro_roc_auc"),
    "Partial ROC AUC": ("partial_roc_auc",),
    "Average precision": ("average_precision", "macro_average_precision"),
    "KS": ("ks",),
    "Brier score, log loss": ("brier", "log_loss"),
    "Calibration": ("observed_expected", "calibration_slope", "calibration_intercept"),
    "ECE": ("ece",),
    "Macro and weighted averages": (
        "macro_precision",
        "macro_f1",
        "weighted_precision",
        "weighted_f1",
    ),
}


@dataclass
class IntervalTotals:
    """The totals of one method's intervals over the samples of a cell."""

    interval_count: int = 0
    covered_count: int = 0
    detection_count: int = 0  # the intervals that exclude 0 on the side of the true value
    widths: list[float] = field(default_factory=list, repr=False)

    def add_interval(self, bounds, true_value):
        lower, upper = bounds
        self.interval_count += 1
        self.covered_count += lower - 1e-12 <= true_value <= upper + 1e-12
        self.detection_count += lower > 0 if true_value > 0 else upper < 0
        self.widths.append(upper - lower)

    @property
    def coverage(self):
        return self.covered_count / self.interval_count

    @property
    def power(self):
        return self.detection_count / self.interval_count


@dataclass
class Cell:
    """The results of one metric, or its difference, in one setting."""

    population: Population
    sampling: Sampling
    metric: str
    is_difference: bool
    true_value: float
    sample_count: int = 0  # includes the samples in which the metric is undefined
    # The sum over samples of the proportion of clusters with an error.
    error_cluster_proportion_sum: float = 0.0
    default: IntervalTotals = field(default_factory=IntervalTotals)
    textbook: IntervalTotals = field(default_factory=IntervalTotals)

    def __str__(self):
        name = f"difference in {self.metric}" if self.is_difference else self.metric
        return f"{name}: {self.sampling}; {self.population}"

    @property
    def is_mostly_defined(self):
        """Whether the metric is defined in half of the samples.

        A likelihood ratio that needs a rare false positive is defined only in samples that
        underestimate it, and conditional on those, even an exact interval undercovers.
        """
        return 2 * self.default.interval_count >= self.sample_count

    @property
    def width_ratio(self):
        """The ratio of the median widths, because the width of a ratio can be infinite."""
        textbook_width = median(self.textbook.widths)
        return median(self.default.widths) / textbook_width if textbook_width else math.inf

    @property
    def has_errors_in_most_clusters(self):
        return self.error_cluster_proportion_sum >= 0.9 * self.sample_count

    @property
    def needs_more_samples(self):
        """Whether the coverage is less than 1.5 Monte Carlo standard errors above the target."""
        if not self.is_mostly_defined:
            return False
        variance = TARGET_COVERAGE * (1 - TARGET_COVERAGE) / self.default.interval_count
        return self.default.coverage < TARGET_COVERAGE + 1.5 * variance**0.5

    @property
    def design_kind(self):
        if self.sampling.cluster_size:
            return "Clustered"
        return "Weighted" if self.sampling.weights else "Independent"


def draw_settings(seed, setting_count):
    """Return (population, sampling) pairs: a fifth independent, a fifth weighted, others clustered.

    The first three clustered settings have the extreme cluster counts and sizes.
    """
    rng = np.random.default_rng(seed)
    extreme_layouts = iter([(5, MAX_CLUSTER_SIZE), (500, 1), (500, MAX_ROW_COUNT // 500)])
    samplings = []
    for index in range(setting_count):
        if index % 5 == 0:
            samplings.append(Sampling(round(_draw_log_uniform(30, 2000, rng))))
        elif index % 5 == 1:
            weights = _choose_item([*LOG_WEIGHT_DEVIATIONS, *VERIFYING_MODEL_INDEX], rng)
            samplings.append(Sampling(round(_draw_log_uniform(60, 2000, rng)), weights=weights))
        else:
            samplings.append(_draw_cluster_sampling(next(extreme_layouts, None), rng))
    return [(_draw_population(sampling, rng), sampling) for sampling in samplings]


def _draw_cluster_sampling(layout, rng):
    cluster_count = round(_draw_log_uniform(5, 500, rng))
    min_size, max_size = math.ceil(40 / cluster_count), MAX_ROW_COUNT / cluster_count
    cluster_size = round(_draw_log_uniform(min_size, min(max_size, MAX_CLUSTER_SIZE), rng))
    cluster_count, cluster_size = layout or (cluster_count, cluster_size)
    return Sampling(
        cluster_count,
        cluster_size,
        _choose_item(SIZE_DISTRIBUTIONS, rng),
        _choose_item([None, None, None, None, "random", "by class"], rng),
        _choose_item([0.002, 0.02, 0.1, 0.3, 0.6, 0.95], rng),
        # If a cluster has one class, few clusters often lack a class entirely.
        _choose_item([0, 0.1, 1, 1], rng) if cluster_count >= 15 else 1,
    )


def _draw_population(sampling, rng):
    row_count = sampling.cluster_count * (sampling.cluster_size or 1)
    class_draw_count = row_count if sampling.class_mixing == 1 else sampling.cluster_count
    is_multiclass = sampling.weights not in VERIFYING_MODEL_INDEX and rng.random() < 0.15
    class_count = _choose_item([3, 4, 12 if row_count >= 200 else 4], rng) if is_multiclass else 2
    min_prevalence = min(max(MIN_POSITIVE_COUNT / class_draw_count, 0.02), 1 / class_count)
    prevalence = round(_draw_log_uniform(min_prevalence, 1 / class_count, rng), 3)
    auc = round(1 - _draw_log_uniform(0.005, 0.4, rng) ** 0.75 * 0.4**0.25, 3)
    correlation = _choose_item([0.5, 0.7, 0.9, 0.97], rng)
    # The gap is a few standard errors, so that the power is seldom near 0 or 1.
    design_effect = 1 + ((sampling.cluster_size or 1) - 1) * sampling.intracluster_correlation
    positive_count = min(row_count * prevalence, row_count / design_effect)
    standard_error = math.sqrt((1 - auc) * (1 - correlation) / 2 / positive_count)
    auc_gap = round(min(rng.uniform(0.5, 4) * standard_error, 0.15, auc - 0.55), 4)
    shape = "normal" if is_multiclass else _choose_item([*SHAPES, "normal"], rng)
    return Population(shape, auc, prevalence, class_count, correlation, auc_gap)


def _draw_log_uniform(lower, upper, rng):
    return lower * (upper / lower) ** rng.random()


def _choose_item(items, rng):
    return items[rng.integers(len(items))]


def build_model_pair(sample, population):
    """Return the paired evaluation of `sample` as a binary or multiclass task."""
    positive = 1 if population.class_count == 2 else None
    task = TaskParameters(
        population.class_count, positive, STATED_PREVALENCE, population.costs, True, BETA, MAX_FPR
    )
    return evaluate_model_pair(sample, task)


def compute_textbook_bounds(estimate, sampling):
    """Return the textbook interval of a single metric."""
    value, tail = estimate.value, (1 - CONFIDENCE) / 2
    margin = _compute_textbook_margin(estimate.standard_error, sampling)
    if estimate.metric.interval_method is not IntervalMethod.CLOPPER_PEARSON:
        return np.clip([value - margin, value + margin], *estimate.metric.range)
    if not (sampling.cluster_size or sampling.weights):
        successes = estimate.metric_value.numerator
        failures = estimate.metric_value.denominator - successes
        return (
            special.betaincinv(successes, failures + 1, tail) if successes else 0,
            special.betaincinv(successes + 1, failures, 1 - tail) if failures else 1,
        )
    if not 0 < value < 1:
        return value, value
    return special.expit(special.logit(value) + np.array([-1, 1]) * margin / value / (1 - value))


def _compute_textbook_margin(standard_error, sampling):
    return special.stdtrit(sampling.cluster_count - 1, (1 + CONFIDENCE) / 2) * standard_error


def simulate_setting(setting, metrics=(), max_sample_count=MAX_SAMPLE_COUNT, seed=0):
    """Return the cells of `setting` for the keys in `metrics`, or for all metrics if it is empty.

    A cell gets further batches of samples, up to `max_sample_count`, while its coverage looks low.
    """
    population, sampling = setting
    functions = compute_true_values, draw_sample, build_model_pair
    if isinstance(population, label_populations.LabelPopulation):
        functions = [getattr(label_populations, function.__name__) for function in functions]
    compute_values, draw_rows, build_pair = functions
    first_values, second_values = compute_values(population)
    keys = [key for key in first_values if key in metrics or not metrics]
    cells = [Cell(*setting, key, False, first_values[key]) for key in keys]
    cells += [
        Cell(*setting, key, True, first_values[key] - second_values[key])
        for key in keys
        if METRICS_BY_KEY[key].better
    ]
    rng = np.random.default_rng([seed, *repr(setting).encode()])
    pending_cells = cells
    for _ in range(max_sample_count // BATCH_SIZE):
        for _ in range(BATCH_SIZE if pending_cells else 0):
            sample = draw_rows(population, sampling, rng)
            pair = build_pair(sample, population)
            error_cluster_proportion = _compute_error_cluster_proportion(sample)
            for cell in pending_cells:
                cell.error_cluster_proportion_sum += error_cluster_proportion
                _update_cell(cell, pair)
        pending_cells = [cell for cell in pending_cells if cell.needs_more_samples]
    return cells


def _compute_error_cluster_proportion(sample):
    is_error = sample.predictions[0] != sample.reference
    if sample.cluster is None:
        return is_error.mean()
    return np.mean(np.bincount(sample.cluster, is_error) > 0)


def _update_cell(cell, pair):
    metric = METRICS_BY_KEY[cell.metric]
    cell.sample_count += 1
    if not cell.is_difference:
        estimate = pair.candidate.estimate_metric(metric)
        if not estimate.reason:
            cell.default.add_interval(estimate.compute_bounds(CONFIDENCE), cell.true_value)
            textbook_bounds = compute_textbook_bounds(estimate, cell.sampling)
            cell.textbook.add_interval(textbook_bounds, cell.true_value)
    elif contrast := compare_model_pair(pair, metric).primary.contrast:
        cell.default.add_interval(contrast.compute_bounds(CONFIDENCE), cell.true_value)
        margin = _compute_textbook_margin(contrast.standard_error, cell.sampling)
        textbook_bounds = contrast.difference - margin, contrast.difference + margin
        cell.textbook.add_interval(textbook_bounds, cell.true_value)


def select_comparable_cells(cells):
    """Return the cells in which the textbook interval reaches the target coverage."""
    return [cell for cell in cells if cell.textbook.coverage >= TARGET_COVERAGE]


def select_power_cells(cells):
    """Return the comparable cells of a non-zero difference."""
    return [
        cell for cell in select_comparable_cells(cells) if cell.is_difference and cell.true_value
    ]


def print_summary_table(heading, cells_by_name):
    """Print a Markdown table in which each pair is the default's figure, then the textbook's."""
    print(f"| {heading} | Cells | Under 93% | Lowest coverage | Width ratio | Power |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, cells in cells_by_name.items():
        if not cells:
            continue
        comparable_cells, power_cells = select_comparable_cells(cells), select_power_cells(cells)
        low_counts, min_coverages, powers = [], [], []
        for method in ("default", "textbook"):
            coverages = [getattr(cell, method).coverage for cell in cells]
            low_counts.append(str(sum(coverage < TARGET_COVERAGE for coverage in coverages)))
            min_coverages.append(f"{min(coverages):.1%}")
            if power_cells:
                powers.append(f"{fmean(getattr(cell, method).power for cell in power_cells):.0%}")
        width = f"{_compute_median_width_ratio(cells):.2f}" if comparable_cells else ""
        columns = " / ".join(low_counts), " / ".join(min_coverages), width, " / ".join(powers)
        print(f"| {name} | {len(cells)} |", " | ".join(columns), "|")
    print()


def _compute_median_width_ratio(cells):
    return median([cell.width_ratio for cell in select_comparable_cells(cells)] or [math.nan])


def check_aims(cells):
    """Print each aim with its result, and return whether all are met."""
    covered_proportion = fmean(cell.default.coverage >= TARGET_COVERAGE for cell in cells)
    failure_count = sum(
        cell.default.coverage < MIN_COVERAGE <= cell.textbook.coverage for cell in cells
    )
    width_ratio = _compute_median_width_ratio(cells)
    width_ratio_with_errors = _compute_median_width_ratio(
        [cell for cell in cells if cell.has_errors_in_most_clusters]
    )
    power_loss = fmean(
        [cell.textbook.power - cell.default.power for cell in select_power_cells(cells)]
        or [math.nan]
    )
    aims = {
        f"Coverage: {covered_proportion:.1%} of cells reach {TARGET_COVERAGE:.0%} "
        f"(aim {TARGET_CELL_PROPORTION:.0%}), and {failure_count} are under {MIN_COVERAGE:.0%} "
        "where the textbook is not (aim 0)": (
            covered_proportion >= TARGET_CELL_PROPORTION and not failure_count
        ),
        f"Width: the median ratio is {width_ratio:.3f} (aim {MAX_WIDTH_RATIO}), and "
        f"{width_ratio_with_errors:.3f} where 90% of clusters have errors "
        f"(aim {MAX_WIDTH_RATIO_WITH_ERRORS})": (
            width_ratio <= MAX_WIDTH_RATIO
            and width_ratio_with_errors <= MAX_WIDTH_RATIO_WITH_ERRORS
        ),
        f"Power: {100 * power_loss:.1f} points below the textbook's on average "
        f"(aim {100 * MAX_POWER_LOSS:.0f})": power_loss <= MAX_POWER_LOSS,
    }
    for description, is_met in aims.items():
        print("PASS" if is_met else "FAIL", description)
    return all(aims.values())


def print_missed_cells(cells):
    """Print each cell with low coverage, with excess width despite errors, or with low power."""
    sections = {
        f"Coverage under {TARGET_COVERAGE:.0%}": [
            (f"{cell.default.coverage:.1%} (textbook {cell.textbook.coverage:.1%})", cell)
            for cell in cells
            if cell.default.coverage < TARGET_COVERAGE
        ],
        f"Width ratio over {MAX_WIDTH_RATIO_WITH_ERRORS} where 90% of clusters have errors": [
            (f"{cell.width_ratio:.2f}", cell)
            for cell in select_comparable_cells(cells)
            if cell.has_errors_in_most_clusters and cell.width_ratio > MAX_WIDTH_RATIO_WITH_ERRORS
        ],
        f"Power over {100 * MAX_POWER_LOSS:.0f} points below the textbook's": [
            (f"{cell.default.power:.0%} (textbook {cell.textbook.power:.0%})", cell)
            for cell in select_power_cells(cells)
            if cell.textbook.power - cell.default.power > MAX_POWER_LOSS
        ],
    }
    for heading, results in sections.items():
        print(f"\n{heading}: {len(results)} cells")
        for result, cell in results:
            print(result, cell)


def print_results(all_cells, families):
    """Print the tables, the aims and the cells that miss them. Return whether the aims are met."""
    cells = [cell for cell in all_cells if cell.is_mostly_defined]
    print_summary_table(
        "Design",
        {
            f"{kind}, {'differences' if is_difference else 'metrics'}": [
                cell
                for cell in cells
                if (cell.design_kind, cell.is_difference) == (kind, is_difference)
            ]
            for kind in DESIGN_KINDS
            for is_difference in (False, True)
        },
    )
    print_summary_table(
        "Metric",
        {name: [cell for cell in cells if cell.metric in keys] for name, keys in families.items()},
    )
    print(
        f"{len(cells):,} cells, and {len(all_cells) - len(cells)} excluded because most samples "
        "leave the metric undefined."
    )
    are_aims_met = check_aims(cells)
    print_missed_cells(cells)
    return are_aims_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metrics", nargs="*", help="only these metrics")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--settings", type=int, default=40, help="the number of settings")
    parser.add_argument("--label-settings", type=int, default=24, help="the same, for multilabel")
    parser.add_argument("--samples", type=int, default=MAX_SAMPLE_COUNT, help="a cell's maximum")
    parser.add_argument("--processes", type=int, help="by default, one for each core")
    args = parser.parse_args()
    simulate = partial(
        simulate_setting, metrics=args.metrics, max_sample_count=args.samples, seed=args.seed
    )
    label_settings = label_populations.draw_settings(args.seed, args.label_settings)
    outcomes = []
    for heading, settings, families in [
        ("One class a row", draw_settings(args.seed, args.settings), FAMILIES),
        ("Several labels a row", label_settings, label_populations.FAMILIES),
    ]:
        with ProcessPoolExecutor(args.processes) as pool:
            cells = [cell for cells in pool.map(simulate, settings) for cell in cells]
        if cells:
            print(f"## {heading}\n")
            outcomes.append(print_results(cells, families))
            print()
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
