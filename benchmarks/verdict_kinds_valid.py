"""Scenarios of valid models, which should get no serious finding."""

import numpy as np
from scipy.special import expit, logit

import reporter
from verdict_simulator import (
    ALL_SIZES,
    MILLION_ROW_SIZES,
    MULTICLASS_SIZES,
    mask_values,
    register_scenario,
)


@register_scenario("Calibrated scores, and nothing else", ALL_SIZES)
def simulate_calibrated_scores(simulator):
    return simulator.build_binary_arguments()


@register_scenario("Scores saved with two decimals", ALL_SIZES)
def simulate_rounded_scores(simulator):
    arguments = simulator.build_binary_arguments()
    return arguments | {"score": arguments["score"].round(2)}


@register_scenario("Equivalent groups, in columns of 2, 5 and 20", ALL_SIZES)
def simulate_equal_groups(simulator):
    return simulator.build_binary_arguments(
        by={
            "sex": simulator.draw_codes(2),
            "region": simulator.draw_codes(5),
            "shop": simulator.draw_codes(20),
        }
    )


@register_scenario("Groups whose base rates differ threefold, under one threshold", ALL_SIZES)
def simulate_unequal_base_rates(simulator):
    group = simulator.draw_codes(3)
    prevalence = expit(logit(simulator.prevalence) + 0.55 * (group - 1))
    truth = simulator.draw_truth(prevalence)
    return simulator.build_binary_arguments(
        truth, simulator.draw_score(truth, prevalence=prevalence), by={"age": group}
    )


@register_scenario(
    "Equivalent sites, with 6 images a patient", [(1200, 0.5), (1800, 0.2), (6000, 0.05)]
)
def simulate_equal_sites(simulator):
    patient, truth, noise = simulator.draw_patients()
    sites = {"site": simulator.draw_codes(simulator.rng.choice([3, 8]))[patient]}
    return simulator.build_binary_arguments(
        truth, simulator.draw_score(truth, noise=noise), by=sites, cluster=patient
    )


@register_scenario("Uneven weights, with groups and periods", ALL_SIZES)
def simulate_unequal_weights(simulator):
    group, month = simulator.draw_codes(4), simulator.draw_codes(12)
    weights = simulator.rng.lognormal(0, 1, simulator.row_count) * 3.0**group / (1 + month)
    return simulator.build_binary_arguments(weights=weights, by={"region": group}, time=month)


@register_scenario("Positives oversampled, and weighted back", ALL_SIZES)
def simulate_case_control(simulator):
    truth = simulator.draw_truth(0.5)
    weights = np.where(truth, simulator.prevalence, 1 - simulator.prevalence)
    return simulator.build_binary_arguments(
        truth, weights=weights, by={"site": simulator.draw_codes(4)}
    )


@register_scenario("Positives oversampled, with the real prevalence stated", ALL_SIZES)
def simulate_enriched_sample(simulator):
    return simulator.build_binary_arguments(
        simulator.draw_truth(0.5), prevalence=simulator.prevalence
    )


@register_scenario("As good as its baseline", ALL_SIZES)
def simulate_equal_baseline(simulator):
    return simulator.build_comparison_arguments(simulator.auc, simulator.auc)


@register_scenario("As good as each of five baselines", ALL_SIZES)
def simulate_five_baselines(simulator):
    truth = simulator.draw_truth()
    scores = {f"model {index}": simulator.draw_score(truth) for index in range(5)}
    baselines = {
        name: {"prediction": simulator.predict(score), "score": score}
        for name, score in scores.items()
    }
    return simulator.build_binary_arguments(truth, baselines=baselines)


@register_scenario("Equivalent samples: train, test and recent", ALL_SIZES)
def simulate_equal_samples(simulator):
    return simulator.build_binary_arguments(
        sample=simulator.draw_samples("train", "test", "recent")
    )


@register_scenario("As good as the last release’s stored report", ALL_SIZES)
def simulate_equal_stored_baseline(simulator):
    truth = simulator.draw_truth()
    return simulator.build_binary_arguments(
        truth, against=reporter.evaluate(**simulator.build_binary_arguments(truth))
    )


@register_scenario("Steady over 24 months, while the class gets rarer", ALL_SIZES)
def simulate_prevalence_shift(simulator):
    month = simulator.draw_codes(24)
    truth = simulator.draw_truth(simulator.prevalence * (1.3 - 0.6 * month / 23))
    return simulator.build_binary_arguments(truth, time=month)


@register_scenario("1% of the predictions and scores lost at random", ALL_SIZES)
def simulate_random_missing_values(simulator):
    arguments = simulator.build_binary_arguments()
    return arguments | {
        key: mask_values(arguments[key], simulator.draw_mask(0.01))
        for key in ("prediction", "score")
    }


@register_scenario("3 to 26 uneven classes, with groups and an equal baseline", MULTICLASS_SIZES)
def simulate_valid_multiclass(simulator):
    arguments = simulator.build_multiclass_arguments()
    truth, predicted = arguments["reference"], arguments["prediction"]
    baseline = predicted.copy()
    for index in np.unique(truth):
        baseline[truth == index] = simulator.rng.permutation(predicted[truth == index])
    return arguments | {"baseline": baseline, "by": {"source": simulator.draw_codes(5)}}


@register_scenario(
    "All at once: clusters, weights, groups, periods, samples, a baseline", ALL_SIZES
)
def simulate_all_options(simulator):
    patient, truth, noise = simulator.draw_patients(images_per_patient=3)
    baseline_score = simulator.draw_score(truth, noise=0.8 * noise + 0.6 * simulator.draw_noise())
    return simulator.build_binary_arguments(
        truth,
        simulator.draw_score(truth, noise=noise),
        baseline=simulator.predict(baseline_score),
        baseline_score=baseline_score,
        cluster=patient,
        weights=simulator.rng.uniform(1, 4, simulator.row_count)[patient],
        by={"site": simulator.draw_codes(4)[patient]},
        time=simulator.draw_codes(12),
        sample=np.where(patient % 3, "test", "train"),
    )


@register_scenario(
    "A million rows, with trivial gaps between groups, periods, samples and models",
    MILLION_ROW_SIZES,
)
def simulate_negligible_gaps(simulator):
    truth, group, month, sample = (
        simulator.draw_truth(),
        simulator.draw_codes(3),
        simulator.draw_codes(6),
        simulator.draw_codes(2),
    )
    auc_deficit = (1 - simulator.auc) * (1 + 0.02 * (group == 0) + 0.02 * month / 5 + 0.02 * sample)
    noise = simulator.draw_noise()
    baseline_score = simulator.draw_score(truth, simulator.auc, noise)
    score = simulator.draw_score(truth, 1 - auc_deficit, noise) ** 1.01
    names = np.array(["train", "test"])[sample]
    overrides = {
        "baseline": simulator.predict(baseline_score),
        "by": {"region": group},
        "time": month,
        "sample": names,
    }
    return simulator.build_binary_arguments(
        truth, score, baseline_score=baseline_score, **overrides
    )
