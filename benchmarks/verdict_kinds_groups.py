"""Scenarios of groups and periods: differences in risk, losses to a baseline, and late outcomes."""

import numpy as np
from scipy.special import expit, logit

from verdict_simulator import MANY_POSITIVES, mask_values, register_scenario

RISK_SIZES = [(1000, 0.3), (3000, 0.1), (10_000, 0.3), (20_000, 0.05), (50_000, 0.02)]
GROUP_SIZES = [(4000, 0.5), (10_000, 0.15), (30_000, 0.04)]


def build_true_risk_arguments(simulator, log_odds_shift, **overrides):
    """Return arguments whose scores are the true probabilities, under a random threshold."""
    spread = simulator.rng.uniform(0.8, 2)
    risk = expit(logit(simulator.prevalence) + log_odds_shift + spread * simulator.draw_noise())
    threshold = np.quantile(risk, 1 - risk.mean() * simulator.rng.uniform(0.5, 1.5))
    return simulator.build_binary_arguments(
        simulator.draw_truth(risk), risk, prediction=(risk >= threshold).astype(int), **overrides
    )


def build_age_arguments(simulator):
    age = simulator.rng.uniform(20, 90, simulator.row_count)
    log_odds_shift = simulator.rng.uniform(0.03, 0.09) * (age - 55)
    return build_true_risk_arguments(
        simulator, log_odds_shift, by={"age": np.digitize(age, [35, 45, 55, 65])}
    )


def build_baseline_arguments(simulator, truth, score, baseline_score, **overrides):
    return simulator.build_binary_arguments(
        truth,
        score,
        baseline=simulator.predict(baseline_score),
        baseline_score=baseline_score,
        **overrides,
    )


def draw_paired_scores(simulator, truth, aucs, prevalence=None):
    """Return correlated scores for each of `aucs`."""
    shared_noise = simulator.draw_noise()
    return [
        simulator.draw_score(
            truth, auc, 0.8 * shared_noise + 0.6 * simulator.draw_noise(), prevalence
        )
        for auc in aucs
    ]


# Valid models


@register_scenario("True probabilities, and risk rises with age", RISK_SIZES)
def simulate_age_bands(simulator):
    return build_age_arguments(simulator)


@register_scenario("Risk rises with age, and there are only predictions", RISK_SIZES)
def simulate_age_bands_without_scores(simulator):
    return build_age_arguments(simulator) | {"score": None}


@register_scenario("Risk rises with age, and the scores are log odds", RISK_SIZES)
def simulate_age_bands_with_log_odds(simulator):
    arguments = build_age_arguments(simulator)
    return arguments | {"score": logit(arguments["score"])}


@register_scenario("True probabilities, and prevalence is seasonal", RISK_SIZES)
def simulate_seasonal_prevalence(simulator):
    month = simulator.draw_codes(12)
    season = np.cos(2 * np.pi * (month / 12 + simulator.rng.random()))
    return build_true_risk_arguments(
        simulator, simulator.rng.uniform(0.7, 1.5) * season, time=month
    )


@register_scenario("True probabilities, grouped by rating grade", RISK_SIZES)
def simulate_rating_grades(simulator):
    arguments = build_true_risk_arguments(simulator, 0)
    edges = np.quantile(arguments["score"], [0.2, 0.4, 0.6, 0.8, 0.93])
    return arguments | {"by": {"grade": np.digitize(arguments["score"], edges)}}


@register_scenario("As good as its baseline in each of 2, 8 and 30 groups", GROUP_SIZES)
def simulate_equal_baseline_in_groups(simulator):
    truth = simulator.draw_truth()
    scores = draw_paired_scores(simulator, truth, [simulator.auc] * 2)
    groups = {f"column {count}": simulator.draw_codes(count) for count in (2, 8, 30)}
    return build_baseline_arguments(simulator, truth, *scores, by=groups)


# Injected defects


@register_scenario(
    "Risk rises with age, and the oldest have shuffled scores", GROUP_SIZES, "worse-group"
)
def simulate_shuffled_age_band(simulator):
    arguments = build_age_arguments(simulator)
    rows = np.flatnonzero(arguments["by"]["age"] == 4)
    shuffled_rows = simulator.rng.permutation(rows)
    for key in ("score", "prediction"):
        arguments[key][rows] = arguments[key][shuffled_rows]
    return arguments


@register_scenario(
    "One group’s odds are cut tenfold, with only predictions", GROUP_SIZES, "worse-group", "serious"
)
def simulate_biased_group_without_scores(simulator):
    truth, group = simulator.draw_truth(), simulator.draw_codes(3)
    score = expit(logit(simulator.draw_score(truth)) - np.log(10) * (group == 0))
    return simulator.build_binary_arguments(truth, score, by={"site": group}) | {"score": None}


@register_scenario(
    "An outage gives one month a constant score", GROUP_SIZES, "worse-period", "serious"
)
def simulate_outage(simulator):
    truth, month = simulator.draw_truth(), simulator.draw_codes(12)
    fallback_score = simulator.rng.choice([0, simulator.prevalence])
    score = np.where(month == 6, fallback_score, simulator.draw_score(truth))
    return simulator.build_binary_arguments(truth, score, time=month)


@register_scenario("Scores drift down over 12 months", GROUP_SIZES, "declining", "serious")
def simulate_drifting_scores(simulator):
    truth, month = simulator.draw_truth(), simulator.draw_codes(12)
    score = expit(logit(simulator.draw_score(truth)) - 2 * month / 11)
    return simulator.build_binary_arguments(truth, score, time=month)


@register_scenario(
    "Outcomes are immature in the last 3 months of 12", GROUP_SIZES, "declining", phrase="immature"
)
def simulate_immature_outcomes(simulator):
    arguments, month = simulator.build_binary_arguments(), simulator.draw_codes(12)
    is_recorded = simulator.draw_mask(np.interp(month, [8, 11], [1, 0.15]))
    return arguments | {"reference": arguments["reference"] * is_recorded, "time": month}


@register_scenario(
    "Immature negatives have no outcome yet", GROUP_SIZES, "declining", phrase="immature"
)
def simulate_pending_outcomes(simulator):
    arguments, month = simulator.build_binary_arguments(), simulator.draw_codes(12)
    is_known = simulator.draw_mask(np.interp(month, [7, 11], [1, 0.1]))
    # A suspected case is followed up, so its outcome is known sooner.
    is_known |= (arguments["reference"] == 1) | (arguments["prediction"] == 1)
    return arguments | {"reference": mask_values(arguments["reference"], ~is_known), "time": month}


@register_scenario(
    "ROC AUC 0.11 below the baseline’s in one group of four",
    GROUP_SIZES,
    "worse-than-baseline",
    phrase="where region is ‘0’",
)
def simulate_group_regression(simulator):
    truth, group = simulator.draw_truth(), simulator.draw_codes(4)
    auc = simulator.auc - 0.1
    scores = draw_paired_scores(simulator, truth, [auc, np.where(group, auc - 0.03, auc + 0.11)])
    return build_baseline_arguments(simulator, truth, *scores, by={"region": group})


@register_scenario(
    "Below the baseline in every group, but not overall",
    GROUP_SIZES,
    "worse-than-baseline",
    phrase="region",
)
def simulate_simpsons_paradox(simulator):
    group = simulator.draw_codes(3)
    prevalence = expit(logit(simulator.prevalence) + 1.5 * (group - 1))
    truth, auc = simulator.draw_truth(prevalence), simulator.auc - 0.15
    score = simulator.draw_score(truth, auc - 0.06, prevalence=prevalence)
    baseline_score = simulator.draw_score(truth, auc, prevalence=prevalence.mean())
    return build_baseline_arguments(simulator, truth, score, baseline_score, by={"region": group})


@register_scenario(
    "ROC AUC 0.06 below the baseline’s, with 15 sites as clusters",
    MANY_POSITIVES[:3],
    "worse-than-baseline",
)
def simulate_clustered_regression(simulator):
    arguments = simulator.build_comparison_arguments(simulator.auc - 0.06, simulator.auc)
    return arguments | {"cluster": simulator.draw_codes(15)}
