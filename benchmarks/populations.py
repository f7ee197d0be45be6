"""Simulated classifiers with known true metrics, and sampling designs for their observations."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import optimize, stats
from scipy.special import expit, log_ndtr, logit, ndtr, ndtri, softmax
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

SHAPES = (
    "normal",
    "spread",
    "hard cases",
    "skewed",
    "five ratings",
    "two ratings",
    "ranked last",
    "overconfident",
)
STATED_PREVALENCE = 0.05
BETA = 2
MAX_FPR = 0.1
QUADRATURE_POINT_COUNT = 1 << 15  # for each class
SIZE_DISTRIBUTIONS = ("equal", "uniform", "lognormal", "few large")
MAX_CLUSTER_SIZE = 1000
# The standard deviation of the log weights.
LOG_WEIGHT_DEVIATIONS = {"random": 0.8, "very uneven": 1.5, "by class": 0.3}
# The index of the model that determines verification: all of its predicted positives are sampled,
# and one in `NEGATIVE_SAMPLING_INTERVAL` of the other rows.
VERIFYING_MODEL_INDEX = {"by prediction": 0, "by the other's prediction": 1}
NEGATIVE_SAMPLING_INTERVAL = 10


@dataclass(frozen=True)
class Sampling:
    """A sampling design. If `cluster_size` is None, it has `cluster_count` independent rows."""

    cluster_count: int
    cluster_size: int | None = None  # the approximate mean number of rows in a cluster
    size_distribution: str = "equal"  # one of SIZE_DISTRIBUTIONS
    # "random", "very uneven", "by class" (case-control), or a key of VERIFYING_MODEL_INDEX
    weights: str | None = None
    intracluster_correlation: float = 0.6  # of the latent scores
    class_mixing: float = 0.1  # the proportion of rows whose class is independent of the cluster

    def __str__(self):
        description = f"{self.cluster_count} rows"
        if self.cluster_size:
            description = (
                f"{self.cluster_count} clusters of {self.cluster_size} ({self.size_distribution}, "
                f"ICC {self.intracluster_correlation}, class mixing {self.class_mixing})"
            )
        return description + (f", weights {self.weights}" if self.weights else "")


@dataclass(frozen=True)
class Population:
    """Two simulated models with correlated errors. The second's AUC is lower by `auc_gap`."""

    shape: str
    auc: float
    prevalence: float
    class_count: int = 2
    correlation: float = 0.7
    auc_gap: float = 0.0

    def __str__(self):
        kind = self.shape if self.class_count == 2 else f"{self.class_count} classes"
        return (
            f"{kind}, AUC {self.auc} (gap {self.auc_gap}), "
            f"prevalence {self.prevalence}, r {self.correlation}"
        )

    @property
    def class_proportions(self):
        other_class_count = self.class_count - 1
        return np.array(
            [(1 - self.prevalence) / other_class_count] * other_class_count + [self.prevalence]
        )

    @property
    def costs(self):
        """The cost matrix, by true and predicted class. An error on the last class costs 5."""
        costs = 1 - np.eye(self.class_count)
        costs[-1] *= 5
        return costs


@dataclass(frozen=True)
class Sample:
    reference: np.ndarray
    predictions: list[np.ndarray]  # one array for each model
    scores: list[np.ndarray]
    cluster: np.ndarray | None
    weight: np.ndarray | None


def draw_sample(population, sampling, rng):
    """Return a random sample of `population` under the design `sampling`."""
    if sampling.weights in VERIFYING_MODEL_INDEX:
        return _draw_verification_sample(population, sampling, rng)
    cluster = np.repeat(np.arange(sampling.cluster_count), _draw_cluster_sizes(sampling, rng))
    proportions = population.class_proportions
    sampling_proportions = np.sqrt(proportions) if sampling.weights == "by class" else proportions
    sampling_proportions = sampling_proportions / sampling_proportions.sum()
    reference = rng.choice(population.class_count, sampling.cluster_count, p=sampling_proportions)[
        cluster
    ]
    if sampling.cluster_size:
        row_classes = rng.choice(population.class_count, len(cluster), p=sampling_proportions)
        reference = np.where(
            rng.random(len(cluster)) < sampling.class_mixing, row_classes, reference
        )

    def draw_noise():
        """Return standard normal noise with the design's intracluster correlation."""
        column_count = 1 if population.class_count == 2 else population.class_count
        cluster_noise = rng.normal(size=(sampling.cluster_count, column_count))[cluster]
        row_noise = rng.normal(size=cluster_noise.shape)
        return mix_noise(cluster_noise, row_noise, sampling.intracluster_correlation**0.5)

    first_noise = draw_noise()
    second_noise = mix_noise(first_noise, draw_noise(), population.correlation)
    models = _simulate_models(population, reference, first_noise, second_noise)
    weight = None
    if sampling.weights:
        weight = rng.lognormal(0, LOG_WEIGHT_DEVIATIONS[sampling.weights], sampling.cluster_count)
        weight = weight[cluster] * (proportions / sampling_proportions)[reference]
    predictions, scores = map(list, zip(*models, strict=True))
    return Sample(
        reference, predictions, scores, cluster if sampling.cluster_size else None, weight
    )


def _draw_verification_sample(population, sampling, rng):
    """Return a sample with partial verification, and its inverse-probability weights."""
    source_sample = draw_sample(
        population, Sampling(NEGATIVE_SAMPLING_INTERVAL * sampling.cluster_count), rng
    )
    weight = np.where(
        source_sample.predictions[VERIFYING_MODEL_INDEX[sampling.weights]] == 1,
        1.0,
        NEGATIVE_SAMPLING_INTERVAL,
    )
    indices = np.flatnonzero(rng.random(len(weight)) < 1 / weight)[: sampling.cluster_count]
    predictions = [values[indices] for values in source_sample.predictions]
    scores = [values[indices] for values in source_sample.scores]
    return Sample(source_sample.reference[indices], predictions, scores, None, weight[indices])


@cache
def compute_true_values(population):
    """Return each model's metrics, computed by scikit-learn with quasi-Monte Carlo quadrature."""
    class_count = population.class_count
    sobol = stats.qmc.Sobol(1 if class_count == 2 else class_count, rng=0)
    points = _compute_normal_quantile(sobol.random(QUADRATURE_POINT_COUNT))
    noise = np.tile(points, (class_count, 1))
    reference = np.repeat(np.arange(class_count), QUADRATURE_POINT_COUNT)
    weight = population.class_proportions[reference]
    compute_task_metrics = (
        _compute_binary_metrics if class_count == 2 else _compute_multiclass_metrics
    )
    return [
        _compute_common_metrics(reference, predicted, scores, weight, population.costs)
        | compute_task_metrics(reference, predicted, scores, weight)
        for predicted, scores in _simulate_models(population, reference, noise, noise)
    ]


def mix_noise(shared_noise, independent_noise, correlation):
    """Return standard normal noise that has `correlation` with `shared_noise`."""
    return correlation * shared_noise + (1 - correlation**2) ** 0.5 * independent_noise


def _draw_cluster_sizes(sampling, rng):
    count, mean_size = sampling.cluster_count, sampling.cluster_size or 1
    match sampling.size_distribution:
        case "uniform":
            relative_sizes = rng.uniform(0, 2, count)
        case "lognormal":
            relative_sizes = rng.lognormal(-0.5, 1, count)
        case "few large":  # a tenth of the clusters have 70% of the rows
            relative_sizes = np.where(rng.random(count) < 0.1, 7, rng.uniform(0, 2 / 3, count))
        case _:
            relative_sizes = np.ones(count)
    return np.ceil(mean_size * relative_sizes).astype(int).clip(1, MAX_CLUSTER_SIZE)


def _simulate_models(population, reference, first_noise, second_noise):
    return [
        _simulate_model(population, population.auc, reference, first_noise),
        _simulate_model(population, population.auc - population.auc_gap, reference, second_noise),
    ]


def _simulate_model(population, auc, reference, noise):
    """Return the predictions and the probabilities of a model with the given `auc`."""
    if population.class_count > 2:
        separation = _solve_separation("normal", auc)
        signal = noise + separation * np.eye(population.class_count)[reference]
        return signal.argmax(axis=1), softmax(
            separation * signal + np.log(population.class_proportions), axis=1
        )
    separation = _solve_separation(population.shape, auc)
    signal = _compute_latent_scores(population.shape, separation, reference, noise[:, 0])
    # For these shapes, `separation` sets the proportion of outliers and is not a distance.
    distance = 4 if population.shape in ("hard cases", "ranked last") else separation
    log_odds = min(distance, 3) * (signal - distance / 2) + logit(population.prevalence)
    if population.shape == "overconfident":
        log_odds *= 3
    return 1 * (signal > distance / 2), expit(log_odds.clip(-15, 15))


def _compute_latent_scores(shape, separation, reference, noise):
    """Return the latent scores of a binary model whose distribution is `shape`."""
    if shape == "spread":  # the positives have twice the standard deviation
        return noise * (1 + reference) + separation * reference
    if shape == "hard cases":  # a few positives have the distribution of the negatives
        is_outlier = noise < -separation + 2
        outlier_scores = _compute_normal_quantile(ndtr(noise) / ndtr(-separation + 2))
        return np.where(reference == 0, noise, np.where(is_outlier, outlier_scores, noise + 6))
    if shape == "ranked last":  # a few positives score below the negatives, as if mislabelled
        return np.where(
            reference == 0, noise, np.where(noise < -separation + 2, noise - 3, noise + 6)
        )
    if shape == "skewed":  # the negatives have a long upper tail
        return np.where(reference == 0, -log_ndtr(noise) - 1, noise + separation)
    signal = noise + separation * reference
    if shape == "five ratings":
        return separation / 2 + (signal - separation / 2).round().clip(-2, 2)
    if shape == "two ratings":  # the score is only the prediction
        return separation * (signal > separation / 2)
    return signal


def _compute_normal_quantile(probability):
    return ndtri(probability.clip(1e-12, 1 - 1e-12))


@cache
def _solve_separation(shape, auc):
    """Return the class separation at which the distribution `shape` has the given `auc`."""
    quantiles = _compute_normal_quantile((np.arange(5000) + 0.5) / 5000)

    def compute_auc_error(separation):
        negatives, positives = (
            _compute_latent_scores(shape, separation, reference, quantiles) for reference in (0, 1)
        )
        return stats.mannwhitneyu(positives, negatives).statistic / len(quantiles) ** 2 - auc

    return optimize.brentq(compute_auc_error, 0, 12, xtol=1e-3)


def _compute_common_metrics(reference, predicted, scores, weight, costs):
    return {
        "accuracy": sk.accuracy_score(reference, predicted, sample_weight=weight),
        "balanced_accuracy": sk.balanced_accuracy_score(reference, predicted, sample_weight=weight),
        "kappa": sk.cohen_kappa_score(reference, predicted, sample_weight=weight),
        "mcc": sk.matthews_corrcoef(reference, predicted, sample_weight=weight),
        "cost": np.average(costs[reference, predicted], weights=weight),
        "brier": sk.brier_score_loss(reference, scores, sample_weight=weight),
        "log_loss": sk.log_loss(reference, scores, sample_weight=weight),
    }


def _compute_binary_metrics(reference, predicted, scores, weight):
    precision, recall, f1, _ = sk.precision_recall_fscore_support(
        reference, predicted, average=None, sample_weight=weight
    )
    specificity, sensitivity = recall
    false_positive_rates, true_positive_rates, _ = sk.roc_curve(
        reference, scores, sample_weight=weight
    )
    log_odds, prevalence = logit(scores), STATED_PREVALENCE
    fit = LogisticRegression(alpha=1e-12, solver="newton-cholesky").fit(
        log_odds[:, None], reference, sample_weight=weight
    )
    intercept = optimize.brentq(
        lambda shift: weight @ (expit(shift + log_odds) - reference), -20, 20
    )
    selection_rate = prevalence * sensitivity + (1 - prevalence) * (1 - specificity)
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": precision[1],
        "npv": precision[0],
        "f1": f1[1],
        "f_beta": sk.fbeta_score(reference, predicted, beta=BETA, sample_weight=weight),
        "selection_rate": np.average(predicted, weights=weight),
        "lr_positive": sensitivity / (1 - specificity),
        "lr_negative": (1 - sensitivity) / specificity,
        "precision_at_prevalence": prevalence * sensitivity / selection_rate,
        "npv_at_prevalence": (1 - prevalence) * specificity / (1 - selection_rate),
        "roc_auc": sk.roc_auc_score(reference, scores, sample_weight=weight),
        "partial_roc_auc": sk.roc_auc_score(
            reference, scores, sample_weight=weight, max_fpr=MAX_FPR
        ),
        "ece": _compute_calibration_error(reference, scores, weight),
        "ks": (true_positive_rates - false_positive_rates).max(),
        "average_precision": sk.average_precision_score(reference, scores, sample_weight=weight),
        "observed_expected": weight @ reference / (weight @ scores),
        "calibration_slope": fit.coef_[0, 0],
        "calibration_intercept": intercept,
    }


def _compute_calibration_error(outcomes, scores, weight):
    """Return the ECE over the deciles of `scores`. Tied scores are in one bin."""
    edges = np.quantile(-scores, np.arange(1, 10) / 10, weights=weight, method="inverted_cdf")
    residuals = np.bincount(np.searchsorted(edges, -scores), weight * (outcomes - scores))
    return abs(residuals).sum() / weight.sum()


def _compute_multiclass_metrics(reference, predicted, scores, weight):
    values = {
        "linear_kappa": sk.cohen_kappa_score(
            reference, predicted, weights="linear", sample_weight=weight
        ),
        "quadratic_kappa": sk.cohen_kappa_score(
            reference, predicted, weights="quadratic", sample_weight=weight
        ),
        "macro_roc_auc": sk.roc_auc_score(
            reference, scores, multi_class="ovr", sample_weight=weight
        ),
        "macro_average_precision": sk.average_precision_score(
            reference, scores, sample_weight=weight
        ),
        "macro_f_beta": sk.fbeta_score(
            reference, predicted, beta=BETA, average="macro", sample_weight=weight
        ),
        "ece": _compute_calibration_error(
            scores.argmax(axis=1) == reference, scores.max(axis=1), weight
        ),
        "top_2_accuracy": sk.top_k_accuracy_score(reference, scores, k=2, sample_weight=weight),
    }
    for average in ("macro", "weighted"):
        precision, _, f1, _ = sk.precision_recall_fscore_support(
            reference, predicted, average=average, sample_weight=weight
        )
        values |= {f"{average}_precision": precision, f"{average}_f1": f1}
    return values
