"""The revision of each statistical method.

When a method's results change, increment its revision and add the previous one to
`RETIRED_METHODS`. `verify` recomputes results of a current revision, and lists those of a retired
one as not checked.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    """The current revision of a method."""

    revision: int
    description: str = ""  # shown in the report's provenance section


@dataclass(frozen=True)
class RetiredMethod:
    """A revision of a method that stored reports may name, but that is not implemented."""

    name: str
    revision: int
    releases: tuple[str, ...]  # the releases that used this revision
    description: str = ""


CURRENT_METHODS = {
    "clopper-pearson": Method(1, "Clopper–Pearson for proportions"),
    "clopper-pearson-jaccard": Method(1, "F1 from the exact interval of TP / (TP + FP + FN)"),
    "effective-cases": Method(3, "Korn–Graubard for proportions and F1"),
    "influence-beta": Method(
        3, "a beta interval with the linearization variance for other bounded metrics"
    ),
    "influence-gamma": Method(3, "a gamma interval for losses, costs and observed / expected"),
    "influence-normal": Method(3, "a normal interval for the calibration slope and intercept"),
    "bias-bounded-normal": Method(1, "a normal interval that allows for the bias of ECE"),
    "ratio-of-rates": Method(3, "the two rates’ intervals, combined, for likelihood ratios"),
    "tango": Method(3, "Tango’s interval and McNemar’s test for paired proportions"),
    "influence-difference": Method(
        3, "a normal interval with the linearization variance for most paired differences"
    ),
    "mover-difference": Method(
        3, "the two estimates’ intervals, combined by MOVER, for other differences"
    ),
    "standard-logit": Method(1, "a logit interval for proportions"),
    "standard-delong": Method(1, "DeLong’s interval for ROC AUC"),
    "standard-wald": Method(1, "a Wald t interval for other metrics"),
    "standard-delong-difference": Method(1, "DeLong’s test for differences in ROC AUC"),
    "standard-wald-difference": Method(1, "a Wald t test for other differences"),
    "noncentral-chi-square": Method(1, "a noncentral chi-square interval for the PSI"),
    "curves": Method(3),
    "findings": Method(3),  # includes the tests of groups, samples and periods
    "rules": Method(3),
}

_VERSION_1_RELEASES = ("1.0.0",)
RETIRED_METHODS = (
    RetiredMethod(
        "beta-positives",
        1,
        _VERSION_1_RELEASES,
        "a beta interval on the positives for average precision",
    ),
    RetiredMethod(
        "clopper-pearson-pairs",
        1,
        _VERSION_1_RELEASES,
        "Clopper–Pearson for an AUC with no variance",
    ),
    RetiredMethod("delong", 1, _VERSION_1_RELEASES, "DeLong for ROC AUC"),
    RetiredMethod(
        "delta-beta", 1, _VERSION_1_RELEASES, "the delta method for kappa, MCC and the like"
    ),
    RetiredMethod("gamma", 1, _VERSION_1_RELEASES, "a gamma interval for mean losses"),
    RetiredMethod(
        "mean-of-bounds",
        1,
        _VERSION_1_RELEASES,
        "the mean of the classes’ bounds for macro score metrics",
    ),
    RetiredMethod(
        "mover",
        1,
        _VERSION_1_RELEASES,
        "the classes’ exact intervals, combined, for plain averages",
    ),
    RetiredMethod(
        "paired-delta",
        1,
        _VERSION_1_RELEASES,
        "the paired delta method, with McNemar, DeLong or Wald tests",
    ),
    RetiredMethod("curves", 1, _VERSION_1_RELEASES),
    RetiredMethod("findings", 1, _VERSION_1_RELEASES),
    RetiredMethod("rules", 1, _VERSION_1_RELEASES),
    RetiredMethod("curves", 2, ("2.0.0", "2.1.0")),
    RetiredMethod("rules", 2, ("2.0.0", "2.1.0")),
    RetiredMethod("findings", 2, ("2.0.0", "2.1.0")),
    *(
        RetiredMethod(name, revision, (release,))
        for revision, release in [(1, "2.0.0"), (2, "2.1.0")]
        for name in (
            "effective-cases",
            "influence-beta",
            "influence-gamma",
            "influence-normal",
            "ratio-of-rates",
            "tango",
            "influence-difference",
            "mover-difference",
        )
    ),
)

# The releases that defined a metric differently, by metric key. Their KS statistic is two-sided.
RETIRED_DEFINITIONS = {"ks": ("1.0.0", "2.0.0", "2.1.0")}


def is_current_method(name: str, revision: int | None) -> bool:
    return name in CURRENT_METHODS and CURRENT_METHODS[name].revision == revision


def find_retired_method(name: str, revision: int | None) -> RetiredMethod | None:
    return next(
        (
            retired
            for retired in RETIRED_METHODS
            if (retired.name, retired.revision) == (name, revision)
        ),
        None,
    )


def describe_method(name: str) -> str:
    """Return the description of a current or retired method, or `name` if it is unknown."""
    if name in CURRENT_METHODS:
        return CURRENT_METHODS[name].description
    return next((retired.description for retired in RETIRED_METHODS if retired.name == name), name)
