"""Scenarios for the checks of thresholds, weights, tied scores and copied rows."""

import numpy as np
from scipy.special import expit, logit

from verdict_simulator import register_scenario

SIZES = [(600, 0.5), (2000, 0.1), (6000, 0.02)]
LARGE_SIZES = [(2000, 0.5), (6000, 0.1), (30_000, 0.02)]


def take_rows(arguments, indices):
    """Return `arguments` with only the rows at `indices` in each array."""
    return {
        name: value[indices] if isinstance(value, np.ndarray) else value
        for name, value in arguments.items()
    }


# Valid models


@register_scenario("Alerts on the top 0.5% only", LARGE_SIZES)
def simulate_top_alerts(simulator):
    arguments = simulator.build_binary_arguments()
    score = arguments["score"]
    return arguments | {"prediction": (score > np.quantile(score, 0.995)).astype(int)}


@register_scenario("A forest with ROC AUC 1 in training and 0.93 in test", LARGE_SIZES)
def simulate_forest(simulator):
    truth, sample = simulator.draw_truth(), simulator.draw_samples("train", "test")
    score = simulator.draw_score(truth, 0.93)
    # A bootstrap sample contains a training row with probability 0.632.
    score = np.where(sample == "train", 0.632 * truth + 0.368 * score, score)
    arguments = simulator.build_binary_arguments(truth, score, sample=sample)
    return arguments | {"prediction": (score >= 0.5).astype(int)}


@register_scenario("A two-phase sample with correct weights", LARGE_SIZES)
def simulate_two_phase_sample(simulator):
    arguments = simulator.build_binary_arguments()
    score = arguments["score"]
    is_uncertain = abs(logit(score) - logit(simulator.prevalence)) < 1
    probability = np.where(is_uncertain | (arguments["prediction"] == 1), 1, 0.2)
    return take_rows(arguments | {"weights": 1 / probability}, simulator.draw_mask(probability))


@register_scenario("Other images of the training patients", LARGE_SIZES)
def simulate_repeated_patients(simulator):
    patient, truth, noise = simulator.draw_patients()
    return simulator.build_binary_arguments(
        truth,
        simulator.draw_score(truth, noise=noise),
        cluster=patient,
        sample=simulator.draw_samples("train", "test"),
    )


@register_scenario("Train and test scores with 2 to 6 decimals", SIZES)
def simulate_rounded_samples(simulator):
    arguments = simulator.build_binary_arguments(sample=simulator.draw_samples("train", "test"))
    return arguments | {"score": arguments["score"].round(simulator.rng.integers(2, 7))}


@register_scenario("Train and test scores of a tree", SIZES)
def simulate_tree_scores(simulator):
    leaf_count = simulator.rng.choice([8, 60, 500])
    leaf_scores = expit(logit(simulator.prevalence) + 1.5 * simulator.rng.normal(size=leaf_count))
    score = leaf_scores[simulator.draw_codes(leaf_count)]
    return simulator.build_binary_arguments(
        simulator.draw_truth(score), score, sample=simulator.draw_samples("train", "test")
    )


# Injected defects


@register_scenario(
    "A tenth of the test rows are training rows", SIZES, "shared-units", min_severity="serious"
)
def simulate_copied_training_rows(simulator):
    """Replace a tenth of the test rows with training rows, without ids."""
    half_count = simulator.row_count // 2
    indices = np.arange(simulator.row_count)
    indices[-(half_count // 10) :] = np.arange(half_count // 10)
    sample = np.where(np.arange(simulator.row_count) < half_count, "train", "test")
    return take_rows(simulator.build_binary_arguments(), indices) | {"sample": sample}


@register_scenario("A third of the rows are duplicates", SIZES, "repeated-rows")
def simulate_duplicated_rows(simulator):
    distinct_count = 2 * simulator.row_count // 3
    copies = simulator.rng.integers(0, distinct_count, simulator.row_count - distinct_count)
    indices = np.append(np.arange(distinct_count), copies)
    return take_rows(simulator.build_binary_arguments(), indices)


@register_scenario(
    "One group is selected far less often", LARGE_SIZES, "selection-disparity", min_severity="note"
)
def simulate_selection_disparity(simulator):
    group = simulator.draw_codes(2)
    prevalence = simulator.prevalence * np.where(group, 1.5, 0.4)
    truth = simulator.draw_truth(prevalence)
    score = simulator.draw_score(truth, prevalence=prevalence)
    return simulator.build_binary_arguments(truth, score, by={"sex": group})


@register_scenario("A fallback score in 15% of the rows", LARGE_SIZES, "constant-scores")
def simulate_fallback_score(simulator):
    truth = simulator.draw_truth()
    fallback = simulator.rng.choice([simulator.prevalence, 0.5, 0])
    score = np.where(simulator.draw_mask(0.15), fallback, simulator.draw_score(truth))
    return simulator.build_binary_arguments(truth, score)


@register_scenario(
    "Predictions from another model than the scores", SIZES, "inconsistent-predictions"
)
def simulate_predictions_of_another_model(simulator):
    arguments = simulator.build_comparison_arguments(simulator.auc, simulator.auc)
    return arguments | {
        "prediction": arguments["baseline"],
        "baseline": None,
        "baseline_score": None,
    }


@register_scenario("19% of the test outcomes are missing", SIZES, "rows-left-out")
def simulate_missing_test_outcomes(simulator):
    arguments = simulator.build_binary_arguments()
    sample = simulator.draw_samples("train", "train", "test")
    is_missing = (sample == "test") & simulator.draw_mask(0.19)
    reference = np.where(is_missing, np.nan, arguments["reference"])
    return arguments | {"reference": reference, "sample": sample}


@register_scenario(
    "97% of the alerts are lost at random", LARGE_SIZES[1:], "weak-class", min_severity="serious"
)
def simulate_discarded_alerts(simulator):
    arguments = simulator.build_binary_arguments()
    return arguments | {"prediction": arguments["prediction"] * simulator.draw_mask(0.03)}
