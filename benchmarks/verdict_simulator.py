"""The simulator and the registry of the scenarios that `verdicts.py` measures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri, softmax

MILLION = 1_000_000

# (row count, prevalence) pairs. A defect is detectable only with enough positives.
ALL_SIZES = [(200, 0.5), (200, 0.1), (200, 0.005), (1000, 0.3), (1000, 0.05), (2000, 0.005)]
ALL_SIZES += [(5000, 0.5), (5000, 0.02), (20_000, 0.005)]
SOME_POSITIVES = [(200, 0.5), (1000, 0.1), (5000, 0.02), (20_000, 0.005)]
MANY_POSITIVES = [(2000, 0.5), (6000, 0.1), (30_000, 0.02), (100_000, 0.005)]
MILLION_ROW_SIZES = [(MILLION, 0.5), (MILLION, 0.05), (MILLION, 0.005)]
# Multiclass scenarios ignore the prevalence.
MULTICLASS_SIZES = [(200, None), (1000, None), (10_000, None)]
LARGE_MULTICLASS_SIZES = [(3000, None), (10_000, None)]
VALID_MODEL_AUCS = (0.72, 0.8, 0.9, 0.97, 0.995)
DEFECT_AUCS = (0.85, 0.9, 0.95)


class Simulator:
    """Draws observations from a binormal model, whose calibrated probabilities are known."""

    def __init__(self, rng, row_count, prevalence, auc):
        self.rng, self.row_count, self.prevalence, self.auc = rng, row_count, prevalence, auc

    def draw_truth(self, prevalence=None):
        truth = self.draw_mask(self.prevalence if prevalence is None else prevalence)
        return truth.astype(int)

    def draw_mask(self, probability):
        return self.rng.random(self.row_count) < probability

    def draw_noise(self):
        return self.rng.normal(size=self.row_count)

    def draw_codes(self, code_count):
        return self.rng.integers(0, code_count, self.row_count)

    def draw_score(self, truth, auc=None, noise=None, prevalence=None):
        """Return calibrated probabilities whose population ROC AUC is `auc`."""
        separation = 2**0.5 * ndtri(self.auc if auc is None else auc)
        latent = separation * truth + (self.draw_noise() if noise is None else noise)
        prior = logit(self.prevalence if prevalence is None else prevalence)
        return expit(separation * latent - separation**2 / 2 + prior)

    def predict(self, score):
        return (score >= self.prevalence).astype(int)

    def build_binary_arguments(self, truth=None, score=None, **overrides):
        truth = self.draw_truth() if truth is None else truth
        score = self.draw_score(truth) if score is None else score
        columns = {"reference": truth, "prediction": self.predict(score), "score": score}
        return columns | {"levels": [0, 1]} | overrides

    def build_comparison_arguments(self, auc, baseline_auc):
        truth, shared_noise = self.draw_truth(), self.draw_noise()
        candidate_score, baseline_score = (
            self.draw_score(truth, model_auc, 0.8 * shared_noise + 0.6 * self.draw_noise())
            for model_auc in (auc, baseline_auc)
        )
        return self.build_binary_arguments(
            truth,
            candidate_score,
            baseline=self.predict(baseline_score),
            baseline_score=baseline_score,
        )

    def draw_patients(self, images_per_patient=6):
        """Return each row's patient, reference and noise, which is correlated within a patient."""
        patient = np.arange(self.row_count) // images_per_patient
        noise = 0.8 * self.draw_noise()[patient] + 0.6 * self.draw_noise()
        return patient, self.draw_truth()[patient], noise

    def build_multiclass_arguments(self, class_count=None, separation=3.0):
        """Return `evaluate` arguments for classes whose proportions range from 5 to 1."""
        class_count = class_count or self.rng.choice([3, 10, 26])
        class_proportions = np.linspace(5, 1, class_count) / (3 * class_count)
        truth = self.rng.choice(class_count, self.row_count, p=class_proportions)
        latent = (
            self.rng.normal(size=(self.row_count, class_count))
            + separation * np.eye(class_count)[truth]
        )
        score = softmax(separation * latent + np.log(class_proportions), axis=1)
        columns = {"reference": truth, "prediction": score.argmax(axis=1), "score": score}
        return columns | {"levels": range(class_count), "score_classes": range(class_count)}

    def draw_samples(self, *names):
        return np.array(names)[self.draw_codes(len(names))]


@dataclass(frozen=True)
class Scenario:
    """A simulated model. Its `description` is part of the random seed."""

    description: str
    simulate: Callable[[Simulator], dict]
    sizes: Sequence[tuple[int, float | None]]
    code: str | None  # the code of the expected finding; None for a valid model
    min_severity: str  # the lowest severity at which that finding counts as detected
    phrase: str  # text that its message must contain


SCENARIOS: list[Scenario] = []


def register_scenario(description, sizes, code=None, min_severity="caution", phrase=""):
    def register(simulate):
        SCENARIOS.append(Scenario(description, simulate, sizes, code, min_severity, phrase))
        return simulate

    return register


def mask_values(values, mask):
    return np.where(mask, np.nan, values)
