"""Scenarios with an injected defect, which a finding should report."""

import numpy as np
from scipy.special import expit, logit, softmax

from verdict_simulator import (
    LARGE_MULTICLASS_SIZES,
    MANY_POSITIVES,
    MILLION_ROW_SIZES,
    SOME_POSITIVES,
    mask_values,
    register_scenario,
)


@register_scenario(
    "Predictions shuffled", SOME_POSITIVES + MILLION_ROW_SIZES[:1], "no-better-than-guessing"
)
def simulate_shuffled_predictions(simulator):
    arguments = simulator.build_binary_arguments()
    return arguments | {
        "prediction": simulator.rng.permutation(arguments["prediction"]),
        "score": None,
    }


@register_scenario("Classes swapped", SOME_POSITIVES, "no-better-than-guessing")
def simulate_swapped_classes(simulator):
    arguments = simulator.build_binary_arguments()
    return arguments | {"prediction": 1 - arguments["prediction"]}


@register_scenario("Always the majority class", SOME_POSITIVES, "never-predicted")
def simulate_constant_prediction(simulator):
    return simulator.build_binary_arguments() | {"prediction": np.zeros(simulator.row_count, int)}


@register_scenario("The label leaked into the features", SOME_POSITIVES, "near-perfect")
def simulate_leakage(simulator):
    truth = simulator.draw_truth()
    return simulator.build_binary_arguments(truth, simulator.draw_score(truth, 1 - 1e-12))


@register_scenario("Scores reversed", SOME_POSITIVES, "reversed-scores")
def simulate_reversed_scores(simulator):
    arguments = simulator.build_binary_arguments()
    return arguments | {"score": 1 - arguments["score"]}


@register_scenario(
    "A baseline’s scores are points, high for good", SOME_POSITIVES, "reversed-scores"
)
def simulate_reversed_baseline_scores(simulator):
    arguments = simulator.build_comparison_arguments(simulator.auc, simulator.auc)
    return arguments | {"baseline_score": 500 - 20 * logit(arguments["baseline_score"])}


@register_scenario("Scores joined to the wrong rows", MANY_POSITIVES, "uninformative-scores")
def simulate_misaligned_scores(simulator):
    arguments = simulator.build_binary_arguments()
    return arguments | {"score": simulator.rng.permutation(arguments["score"])}


@register_scenario(
    "Two of ten columns of scores swapped", LARGE_MULTICLASS_SIZES, "uninformative-scores"
)
def simulate_swapped_score_columns(simulator):
    arguments = simulator.build_multiclass_arguments(10)
    return arguments | {"score": arguments["score"][:, [1, 0, *range(2, 10)]]}


@register_scenario("Odds understated fivefold", SOME_POSITIVES, "miscalibrated")
def simulate_underestimated_odds(simulator):
    arguments = simulator.build_binary_arguments()
    return arguments | {"score": expit(logit(arguments["score"]) - np.log(5))}


@register_scenario("Overconfident: log odds tripled", SOME_POSITIVES, "miscalibrated")
def simulate_overconfidence(simulator):
    arguments = simulator.build_binary_arguments()
    return arguments | {
        "score": expit(3 * logit(arguments["score"]) - 2 * logit(simulator.prevalence))
    }


@register_scenario("Overconfident among many classes", LARGE_MULTICLASS_SIZES, "miscalibrated")
def simulate_multiclass_overconfidence(simulator):
    arguments = simulator.build_multiclass_arguments(separation=1.5)
    return arguments | {"score": softmax(4 * np.log(arguments["score"]), axis=1)}


@register_scenario("The hardest 15% left unanswered", SOME_POSITIVES, "unanswered")
def simulate_low_margin_abstention(simulator):
    arguments = simulator.build_binary_arguments()
    margin = abs(logit(arguments["score"]) - logit(simulator.prevalence))
    return arguments | {
        "prediction": mask_values(arguments["prediction"], margin < np.quantile(margin, 0.15))
    }


@register_scenario("A language model refuses 40% of one class", SOME_POSITIVES, "unanswered")
def simulate_refusals(simulator):
    arguments, names = simulator.build_binary_arguments(), np.array(["safe", "toxic"])
    is_refused = (arguments["reference"] == 1) & simulator.draw_mask(0.4)
    answers = np.where(is_refused, "I can’t help with that.", names[arguments["prediction"]])
    labels = {"levels": names.tolist(), "positive": "toxic", "unanswered": "drop"}
    return {"reference": names[arguments["reference"]], "prediction": answers} | labels


@register_scenario(
    "No score for the hardest third of the positives", SOME_POSITIVES, "scores-missing"
)
def simulate_missing_positive_scores(simulator):
    arguments = simulator.build_binary_arguments()
    score, is_positive = arguments["score"], arguments["reference"] == 1
    is_hard = is_positive & (score < np.quantile(score[is_positive], 1 / 3))
    return arguments | {"score": mask_values(score, is_hard)}


@register_scenario(
    "Only the predicted positives, and a fifth of the rest, are labelled",
    SOME_POSITIVES,
    "uneven-labelling",
)
def simulate_verification_bias(simulator):
    arguments = simulator.build_binary_arguments()
    is_unverified = (arguments["prediction"] == 0) & simulator.draw_mask(0.8)
    return arguments | {"reference": mask_values(arguments["reference"], is_unverified)}


@register_scenario("One group of four has shuffled scores", MANY_POSITIVES, "worse-group")
def simulate_shuffled_group(simulator):
    truth, group = simulator.draw_truth(), simulator.draw_codes(4)
    score = simulator.draw_score(truth)
    score[group == 0] = simulator.rng.permutation(score[group == 0])
    rare_positive_prediction = (score > np.quantile(score, 0.99)).astype(int)
    return simulator.build_binary_arguments(truth, score, by={"region": group}) | {
        "prediction": rare_positive_prediction
    }


@register_scenario("One group’s odds are cut tenfold", MANY_POSITIVES, "worse-group")
def simulate_biased_group(simulator):
    truth, group = simulator.draw_truth(), simulator.draw_codes(2)
    score = expit(logit(simulator.draw_score(truth)) - np.log(10) * group)
    return simulator.build_binary_arguments(truth, score, by={"sex": group})


@register_scenario(
    "One site of four fails, with 6 images a patient", [(3600, 0.5), (9000, 0.2)], "worse-group"
)
def simulate_degraded_site(simulator):
    patient, truth, noise = simulator.draw_patients()
    site = simulator.draw_codes(4)[patient]
    score = simulator.draw_score(truth, np.where(site == 0, 0.6, simulator.auc), noise)
    weights = simulator.rng.uniform(1, 3, simulator.row_count)[patient]
    return simulator.build_binary_arguments(
        truth, score, by={"site": site}, cluster=patient, weights=weights
    )


@register_scenario("One class of ten fails in one group", LARGE_MULTICLASS_SIZES, "worse-group")
def simulate_low_recall_in_group(simulator):
    arguments, group = simulator.build_multiclass_arguments(10), simulator.draw_codes(4)
    arguments["prediction"][
        (arguments["reference"] == 8) & (group == 0) & simulator.draw_mask(0.7)
    ] = 0
    return arguments | {"by": {"language": group}}


@register_scenario("One class of many is seldom found", LARGE_MULTICLASS_SIZES, "weak-class")
def simulate_low_recall(simulator):
    arguments = simulator.build_multiclass_arguments()
    arguments["prediction"][(arguments["reference"] == 2) & simulator.draw_mask(0.85)] = 0
    return arguments


@register_scenario("ROC AUC 0.1 below the baseline’s", MANY_POSITIVES, "worse-than-baseline")
def simulate_auc_regression(simulator):
    return simulator.build_comparison_arguments(simulator.auc - 0.1, simulator.auc)


@register_scenario(
    "The rarest of 3 or 10 classes has half the baseline’s recall",
    LARGE_MULTICLASS_SIZES,
    "worse-than-baseline",
)
def simulate_recall_regression(simulator):
    arguments = simulator.build_multiclass_arguments(simulator.rng.choice([3, 10]))
    baseline, rarest = arguments["prediction"].copy(), arguments["levels"][-1]
    arguments["prediction"][(arguments["reference"] == rarest) & simulator.draw_mask(0.5)] = 0
    return arguments | {"baseline": baseline}


@register_scenario(
    "Blank wherever it or the baseline is wrong", MANY_POSITIVES, "worse-than-baseline"
)
def simulate_abstention_on_errors(simulator):
    arguments = simulator.build_comparison_arguments(simulator.auc, simulator.auc)
    truth = arguments["reference"]
    is_hard = (arguments["prediction"] != truth) | (arguments["baseline"] != truth)
    without_scores = {"score": None, "baseline_score": None}
    return (
        arguments | without_scores | {"prediction": mask_values(arguments["prediction"], is_hard)}
    )


@register_scenario("ROC AUC 0.98 in training and 0.75 in test", MANY_POSITIVES, "overfitted")
def simulate_overfitting(simulator):
    truth, sample = simulator.draw_truth(), simulator.draw_samples("train", "test")
    return simulator.build_binary_arguments(
        truth, simulator.draw_score(truth, np.where(sample == "train", 0.98, 0.75)), sample=sample
    )


@register_scenario("Training rows pooled into the headline", SOME_POSITIVES, "training-rows")
def simulate_pooled_training_rows(simulator):
    return simulator.build_binary_arguments(by={"split": simulator.draw_samples("train", "test")})


@register_scenario("A later sample’s scores have shifted", MANY_POSITIVES, "drift")
def simulate_score_drift(simulator):
    truth, sample = simulator.draw_truth(), simulator.draw_samples("train", "test", "recent")
    score = simulator.draw_score(truth, noise=simulator.draw_noise() + 1.2 * (sample == "recent"))
    return simulator.build_binary_arguments(truth, score, sample=sample)


@register_scenario("A sample that is not evaluated has collapsed", MANY_POSITIVES, "worse-sample")
def simulate_degraded_sample(simulator):
    truth, sample = simulator.draw_truth(), simulator.draw_samples("test", "recent")
    return simulator.build_binary_arguments(
        truth,
        simulator.draw_score(truth, np.where(sample == "test", simulator.auc, 0.65)),
        sample=sample,
    )


@register_scenario("ROC AUC falls by 0.25 over 12 months", MANY_POSITIVES, "declining")
def simulate_declining_auc(simulator):
    truth, month = simulator.draw_truth(), simulator.draw_codes(12)
    return simulator.build_binary_arguments(
        truth, simulator.draw_score(truth, simulator.auc - 0.25 * month / 11), time=month
    )


@register_scenario("One month of twelve has shuffled scores", MANY_POSITIVES, "worse-period")
def simulate_degraded_period(simulator):
    truth, month = simulator.draw_truth(), simulator.draw_codes(12)
    score = simulator.draw_score(truth)
    score[month == 5] = simulator.rng.permutation(score[month == 5])
    return simulator.build_binary_arguments(truth, score, time=month)


@register_scenario(
    "Each correct prediction is repeated five times", MANY_POSITIVES[:2], "flattering-repeats"
)
def simulate_cluster_size_bias(simulator):
    arguments = simulator.build_binary_arguments()
    is_correct = arguments["prediction"] == arguments["reference"]
    return arguments | {"cluster": np.arange(simulator.row_count), "counts": 1 + 4 * is_correct}


@register_scenario("Errors weigh a fifth as much", MANY_POSITIVES, "flattering-weights")
def simulate_weight_bias(simulator):
    arguments = simulator.build_binary_arguments()
    return arguments | {
        "weights": np.where(arguments["prediction"] == arguments["reference"], 1, 0.2)
    }


@register_scenario(
    "Its false positives cost more than doing nothing", MANY_POSITIVES, "costlier-than-guessing"
)
def simulate_excess_cost(simulator):
    return simulator.build_binary_arguments(costs={"false_negative": 1, "false_positive": 40})
