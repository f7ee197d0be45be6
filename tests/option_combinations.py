"""Seeded random combinations of the options of `evaluate`, with rows that suit them."""

import numpy as np
import pandas as pd

TASKS = ("binary", "scores", "multiclass", "multilabel")
_CLASS_SETS = [["cat", "dog", "owl"], ["=1+1", "<b>&x", "שלום"], ["low risk", "007", "a_b*"]]
_GROUP_OPTIONS = [
    {"by": "amount"},
    {"by": ["age", "region"]},
    {"by": ["amount", "region"], "bands": {"amount": [500, 2000]}, "cross": True},
    {"by": "region", "reference_group": {"region": "north"}, "min_group_size": 25},
]


def generate_case(seed, tasks=TASKS):
    """Return a frame, and options that name its columns."""
    rng = np.random.default_rng(seed)
    task = tasks[seed % len(tasks)]
    row_count = int(rng.choice([60, 240, 600]))
    frame = _generate_features(rng, row_count)
    classes = _CLASS_SETS[rng.integers(len(_CLASS_SETS))]
    add_predictions = {"multiclass": _add_classes, "multilabel": _add_label_sets}.get(
        task, _add_two_classes
    )
    options, candidates = add_predictions(rng, frame, classes, task)
    candidates += [
        _choose(rng, [{"weights": "w"}, {"counts": "k"}]),
        {"cluster": _choose(rng, ["person", False])},
        {"strata": "region"},
        {"sample": "part", "judge": "test"},
        {"time": "day"},
        {"folds": _choose(rng, ["cv", False])},
        {"folds": ["round", "cv"], "cluster": "person"},
        _choose(rng, _GROUP_OPTIONS),
        {"slice_features": _choose(rng, [["age", "region"], ["amount", "day", "region"]])},
        {"where": {"region": ["north", "south"]}},
        {"names": {classes[1]: "@renamed"}},
        {"sections": _choose(rng, [[], ["metrics", "groups"], ["slices", "glossary"]])},
        {"notes": "## Conclusion\n\n=2+2 <i>\n\n## Other\n\n| a | b |\n|---|---|\n| 1 | =A1 |"},
        {"interval_method": "standard"},
        {"confidence": 0.9, "signers": ["Owner"], "paper": "letter"},
    ]
    for candidate in candidates:
        if rng.random() < 0.3:
            options |= candidate
    return frame, {**options, "date": "2030-01-02"}


def _choose(rng, items):
    return items[rng.integers(len(items))]


def _generate_features(rng, row_count):
    people = np.arange(row_count) // 3
    return pd.DataFrame(
        {
            "ticket": [f"secret-row-{index}" for index in range(row_count)],
            "person": [f"secret-person-{index}" for index in people],
            "region": np.array(["north", "south", "+east"])[people % 3],
            "part": np.where(people % 5 < 2, "validation", "test"),
            "cv": people % 4 + 1,
            "round": np.arange(row_count) % 2 + 1,
            "day": rng.choice(pd.date_range("2029-01-01", periods=120).astype(str), row_count),
            "age": rng.integers(18, 80, row_count),
            "amount": np.where(
                rng.random(row_count) < 0.05, np.nan, rng.lognormal(7, 1, row_count)
            ),
            "rating": rng.choice(list("ABCD"), row_count),
            "w": rng.uniform(0.5, 3, row_count),
            "k": rng.integers(0, 4, row_count),
        }
    )


def _generate_scores(rng, frame, is_actual, signal):
    """Return probabilities that are uninformative in one slice."""
    is_weak = ((frame["age"] > 55) & (frame["region"] == "south")).to_numpy()[:, None]
    logits = np.where(is_weak, -1, signal) * (2 * is_actual - 1) + rng.normal(size=is_actual.shape)
    return 1 / (1 + np.exp(-logits))


def _remove_some(rng, values):
    return pd.Series(values, dtype=object).where(rng.random(len(values)) > 0.05, None)


def _add_two_classes(rng, frame, classes, task):
    is_positive = rng.random((len(frame), 1)) < 0.35
    frame["actual"] = np.where(is_positive[:, 0], classes[0], classes[1])
    frame["p"] = _generate_scores(rng, frame, is_positive, 1.5)[:, 0]
    frame["old_p"] = _generate_scores(rng, frame, is_positive, 0.5)[:, 0]
    options = {"reference": "actual", "positive": classes[0], "score": "p"}
    candidates = [
        {"grades": _choose(rng, ["rating", "amount"])},
        {"max_fpr": 0.2},
        {"headline": ["gini", "observed_expected"]},
        {"baselines": {"old": {"score": "old_p"}}},
        {"require": ["roc_auc.lower>=0.6", "ece<=0.2"]},
    ]
    if task == "scores":
        return options, candidates
    if rng.random() < 0.5:
        rule = _choose(rng, ["max f1", "max specificity if sensitivity>=0.8"])
        selection = {"threshold": rule, "threshold_sample": "validation", "sample": "part"}
        options |= _choose(rng, [selection, {"threshold": 0.4}])
    else:
        frame["guess"] = np.where(frame["p"] > 0.5, classes[0], classes[1])
        frame["partial"] = _remove_some(rng, frame["guess"])
        options["prediction"] = "guess"
        candidates += [{"prediction": "partial", "unanswered": _choose(rng, ["wrong", "drop"])}]
    costs = {"false_negative": 5, "false_positive": 1}
    return options, [*candidates, {"beta": 2}, {"costs": costs, "prevalence": 0.1}]


def _add_classes(rng, frame, classes, task):
    codes = rng.integers(3, size=len(frame))
    frame["actual"] = np.array(classes)[codes]
    for column, signal in [("old", 0.5), ("guess", 1.5)]:
        scores = _generate_scores(rng, frame, np.eye(3)[codes], signal)
        frame[column] = np.array(classes)[scores.argmax(axis=1)]
    frame[[f"p_{name}" for name in classes]] = scores / scores.sum(axis=1, keepdims=True)
    frame["partial"] = _remove_some(rng, frame["guess"])
    return {"reference": "actual", "prediction": "guess"}, [
        *_list_class_options(rng),
        {"ordinal": True, "levels": classes},
    ]


def _add_label_sets(rng, frame, classes, task):
    def join_labels(indicators):
        return ["|".join(np.array(classes)[row]) for row in indicators]

    is_actual = rng.random((len(frame), 3)) < 0.4
    frame["actual"] = join_labels(is_actual)
    for column, signal in [("old", 0.5), ("guess", 1.5)]:
        scores = _generate_scores(rng, frame, is_actual, signal)
        frame[column] = join_labels(scores > 0.5)
    frame[[f"p_{name}" for name in classes]] = scores
    frame["partial"] = _remove_some(rng, frame["guess"])
    options = {"reference": "actual", "prediction": "guess", "multilabel": True}
    return options, _list_class_options(rng)


def _list_class_options(rng):
    return [
        {"score": "p_{class}"},
        {"baseline": "old"},
        {"prediction": "partial", "unanswered": _choose(rng, ["wrong", "drop"])},
        {"headline": ["f1_macro", "recall_weighted"]},
        {"require": ["macro_f1.lower>=0.5", "recall[*]>=0.5"]},
        {"beta": 0.5},
    ]
