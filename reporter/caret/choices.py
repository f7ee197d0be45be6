"""Literal types for the string arguments of caret's functions, for static type checking."""

from typing import Literal

Mode = Literal["sens_spec", "prec_recall", "everything"]
Norm = Literal["overall", "average", "none"]
Axis = Literal["reference", "prediction"]
Proportions = Literal["overall", "reference", "prediction"]
Style = Literal["caret", "compact"]
Method = Literal[
    "cv",
    "repeatedcv",
    "boot",
    "boot632",
    "optimism_boot",
    "boot_all",
    "LGOCV",
    "timeslice",
    "adaptive_cv",
    "adaptive_boot",
    "adaptive_LGOCV",
]
Adjustment = Literal["bonferroni", "holm", "hochberg", "BH", "fdr", "BY", "none"]
Task = Literal["classification", "regression"]
TrainMethod = Literal[
    "cv",
    "repeatedcv",
    "LOOCV",
    "boot",
    "LGOCV",
    "timeslice",
    "adaptive_cv",
    "adaptive_boot",
    "adaptive_LGOCV",
]
Sampling = Literal["down", "up", "smote", "rose"]
Selection = Literal["best", "oneSE", "tolerance"]
Extreme = Literal["min", "max"]
