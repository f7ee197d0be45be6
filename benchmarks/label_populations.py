"""Simulated multilabel populations with known metrics, for interval_coverage.py.

The labels of a row are correlated, and so are its errors. A label's score is normal noise, shifted
if the row has the label, so the true values follow from the normal distribution.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from model_pair import evaluate_model_pair
from populations import LOG_WEIGHT_DEVIATIONS, Sample, Sampling, mix_noise
from reporter.bit_matrix import BitMatrix
from reporter.data.label_sets.table import encode_rows
from reporter.metrics.inputs import TaskParameters

FAMILIES = {
    "Subset accuracy": ("subset_accuracy",),
    "Hamming loss": ("hamming_loss",),
    "Micro averages": ("micro_sensitivity", "micro_precision", "micro_f1"),
    "Macro averages": ("macro_sensitivity", "macro_precision", "macro_f1"),
    "Weighted averages": ("weighted_precision", "weighted_f1"),
    "Macro ROC AUC": ("macro_roc_auc",),
    "Macro average precision": ("macro_average_precision",),
}
LABEL_CORRELATION = 0.3
MODEL_CORRELATION = 0.8
MIN_POSITIVE_COUNT = 5  # the expected rows of the rarest label
EMPTY_ROW_SAMPLING_RATE = 0.3  # with weights "by class", of the rows that have no label
QUADRATURE_POINT_COUNT = 4000
MONTE_CARLO_CELL_COUNT = 10_000_000  # for subset accuracy, which has no closed form


@dataclass(frozen=True)
class LabelPopulation:
    """Two models of labels whose prevalence falls geometrically from first to last."""

    label_count: int
    max_prevalence: float
    min_prevalence: float
    auc: float
    auc_gap: float
    error_correlation: float  # between the noise of two labels of one row

    def __str__(self):
        return (
            f"{self.label_count} labels, prevalence {self.max_prevalence} to "
            f"{self.min_prevalence}, AUC {self.auc} (gap {self.auc_gap}), "
            f"r {self.error_correlation}"
        )

    @property
    def prevalences(self):
        return np.geomspace(self.max_prevalence, self.min_prevalence, self.label_count)

    @property
    def separations(self):
        """The shift of a present label's score, for each model."""
        return math.sqrt(2) * special.ndtri([self.auc, self.auc - self.auc_gap])

    def compute_thresholds(self, separation):
        """Return each label's threshold, which is higher for a rarer label."""
        return separation / 2 - special.logit(self.prevalences) / (2 * separation)


@dataclass(frozen=True)
class LabelSample(Sample):
    """A sample whose reference and predictions index the rows of `label_sets`."""

    label_sets: BitMatrix


def draw_settings(seed, setting_count):
    """Return (population, sampling) pairs: half independent, a quarter weighted or clustered."""
    rng = np.random.default_rng([seed, 1])

    def draw_log_uniform(lower, upper):
        return float(np.exp(rng.uniform(np.log(lower), np.log(upper))))

    settings = []
    for index in range(setting_count):
        row_count = round(draw_log_uniform(40, 1500))
        sampling, draw_count = Sampling(row_count), row_count
        if index % 4 == 1:
            sampling = Sampling(row_count, weights=str(rng.choice(["random", "by class"])))
        elif index % 4 == 3:
            cluster_count = round(draw_log_uniform(10, row_count / 2))
            correlation = float(rng.choice([0.02, 0.3, 0.6]))
            size = round(row_count / cluster_count)
            sampling = Sampling(cluster_count, size, "uniform", None, correlation, 1)
            draw_count = cluster_count * size
        max_prevalence = round(draw_log_uniform(0.15, 0.5), 3)
        min_prevalence = max(MIN_POSITIVE_COUNT / draw_count, draw_log_uniform(0.003, 0.1))
        label_count = round(draw_log_uniform(2, 60))
        auc = round(1 - draw_log_uniform(0.003, 0.25), 3)
        auc_gap = round(min(rng.uniform(0.3, 2) * math.sqrt((1 - auc) / draw_count), 0.1), 4)
        error_correlation = float(rng.choice([0, 0.3, 0.8]))
        population = LabelPopulation(
            label_count, max_prevalence, round(min_prevalence, 4), auc, auc_gap, error_correlation
        )
        settings.append((population, sampling))
    return settings


def _draw_rows(population, clusters, intracluster_correlation, rng):
    """Return the actual labels of rows in `clusters`, and each model's scores and predictions."""
    shape = len(clusters), population.label_count

    def draw_noise(row_count, correlation):
        shared, own = rng.normal(size=(row_count, 1)), rng.normal(size=(row_count, shape[1]))
        return mix_noise(shared, own, correlation**0.5)

    def draw_errors():
        shared = draw_noise(clusters.max() + 1, population.error_correlation)[clusters]
        own = draw_noise(shape[0], population.error_correlation)
        return mix_noise(shared, own, intracluster_correlation**0.5)

    actual = draw_noise(shape[0], LABEL_CORRELATION) < special.ndtri(population.prevalences)
    first_errors = draw_errors()
    errors = first_errors, mix_noise(first_errors, draw_errors(), MODEL_CORRELATION)
    # In a difficult row, present labels score low and absent ones high.
    scores = [
        np.where(actual, separation - noise, noise)
        for separation, noise in zip(population.separations, errors, strict=True)
    ]
    thresholds = map(population.compute_thresholds, population.separations)
    return actual, scores, list(map(np.greater, scores, thresholds, strict=True))


def draw_sample(population, sampling, rng):
    """Return a random sample of `population` under the design `sampling`."""
    count, weight = sampling.cluster_count, None
    clusters = np.arange(count * (4 if sampling.weights == "by class" else 1))
    if size := sampling.cluster_size:
        clusters = np.repeat(clusters, rng.integers(1, 2 * size, count))
    correlation = sampling.intracluster_correlation if size else 0
    actual, scores, predictions = _draw_rows(population, clusters, correlation, rng)
    rows = slice(None)
    if sampling.weights == "by class":
        rates = np.where(actual.any(axis=1), 1, EMPTY_ROW_SAMPLING_RATE)
        rows = np.flatnonzero(rng.random(len(rates)) < rates)[:count]
        weight = 1 / rates[rows]
    elif sampling.weights:
        weight = rng.lognormal(0, LOG_WEIGHT_DEVIATIONS[sampling.weights], count)
    matrices = [BitMatrix.from_dense(matrix[rows]) for matrix in (actual, *predictions)]
    label_sets, (reference, *codes) = encode_rows(matrices)
    scores = [values[rows] for values in scores]
    return LabelSample(reference, codes, scores, clusters if size else None, weight, label_sets)


@cache
def compute_true_values(population):
    """Return each model's metrics."""
    rng, batch_count = np.random.default_rng(0), 20
    rows = np.arange(MONTE_CARLO_CELL_COUNT // population.label_count // batch_count)
    batches = (_draw_rows(population, rows, 0, rng) for _ in range(batch_count))
    subset_accuracies = np.mean(
        [
            [(predicted == actual).all(axis=1).mean() for predicted in predictions]
            for actual, _, predictions in batches
        ],
        axis=0,
    )
    return [
        {"subset_accuracy": subset_accuracy} | _compute_averages(population, separation)
        for separation, subset_accuracy in zip(
            population.separations, subset_accuracies, strict=True
        )
    ]


def _compute_averages(population, separation):
    prevalences, thresholds = population.prevalences, population.compute_thresholds(separation)
    tp = prevalences * special.ndtr(separation - thresholds)
    fp = (1 - prevalences) * special.ndtr(-thresholds)
    fn = prevalences - tp
    values = {
        "hamming_loss": (fp + fn).mean(),
        "macro_roc_auc": special.ndtr(separation / math.sqrt(2)),
    }
    terms = {
        "sensitivity": (tp, tp + fn),
        "precision": (tp, tp + fp),
        "f1": (tp, tp + (fp + fn) / 2),
    }
    for name, (numerator, denominator) in terms.items():
        values[f"micro_{name}"] = numerator.sum() / denominator.sum()
        values[f"macro_{name}"] = (numerator / denominator).mean()
        if name != "sensitivity":  # its weighted average is the micro average
            values[f"weighted_{name}"] = np.average(numerator / denominator, weights=prevalences)
    recalls = (np.arange(QUADRATURE_POINT_COUNT)[:, None] + 0.5) / QUADRATURE_POINT_COUNT
    false_positives = (1 - prevalences) * special.ndtr(special.ndtri(recalls) - separation)
    precisions = prevalences * recalls / (prevalences * recalls + false_positives)
    return values | {"macro_average_precision": precisions.mean()}


def build_model_pair(sample, population):
    """Return the paired evaluation of `sample` as a multilabel task."""
    task = TaskParameters(population.label_count, None, is_multilabel=True)
    return evaluate_model_pair(sample, task, sample.label_sets)
