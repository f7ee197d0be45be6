"""The order of the parameters of caret's common models, and the order of their complexity.

`$pred` does not name its model, so the set of parameter names identifies it.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from reporter.caret.choices import Extreme


@dataclass(frozen=True)
class KnownModel:
    """A model's parameters in the order of `bestTune`, and the sort keys of its candidates."""

    parameters: tuple[str, ...]
    simplest: Mapping[str, Extreme]


def _declare_model(parameters: str, sort_keys: str) -> KnownModel:
    """Parse space-separated names. A minus sign marks a parameter whose maximum is simplest."""
    return KnownModel(
        tuple(parameters.split()),
        {key.lstrip("-"): "max" if key.startswith("-") else "min" for key in sort_keys.split()},
    )


KNOWN_MODELS = {
    "AdaBoost.M1": _declare_model("mfinal maxdepth coeflearn", "mfinal maxdepth"),
    "C5.0": _declare_model("trials model winnow", "trials model -winnow"),
    "J48": _declare_model("C M", "C M"),
    "LogitBoost": _declare_model("nIter", "nIter"),
    "ada": _declare_model("iter maxdepth nu", "iter maxdepth nu"),
    "avNNet": _declare_model("size decay bag", "size -decay"),
    "ctree": _declare_model("mincriterion", "-mincriterion"),
    "cubist": _declare_model("committees neighbors", "committees neighbors"),
    "earth": _declare_model("nprune degree", "degree nprune"),
    "enet": _declare_model("fraction lambda", "fraction -lambda"),
    "gbm": _declare_model(
        "n.trees interaction.depth shrinkage n.minobsinnode", "n.trees interaction.depth shrinkage"
    ),
    "glmnet": _declare_model("alpha lambda", "-lambda alpha"),
    "kknn": _declare_model("kmax distance kernel", "-kmax"),
    "knn": _declare_model("k", "-k"),
    "lasso": _declare_model("fraction", "fraction"),
    "leapSeq": _declare_model("nvmax", "nvmax"),
    "lvq": _declare_model("size k", "-k -size"),
    "multinom": _declare_model("decay", "-decay"),
    "naive_bayes": _declare_model("laplace usekernel adjust", "laplace"),
    "nb": _declare_model("fL usekernel adjust", "fL"),
    "nnet": _declare_model("size decay", "size -decay"),
    "pls": _declare_model("ncomp", "ncomp"),
    "ranger": _declare_model("mtry splitrule min.node.size", "mtry"),
    "rda": _declare_model("gamma lambda", "-lambda gamma"),
    "rf": _declare_model("mtry", "mtry"),
    "rpart": _declare_model("cp", "-cp"),
    "rpart2": _declare_model("maxdepth", "maxdepth"),
    "svmLinear": _declare_model("C", "C"),
    "svmLinear2": _declare_model("cost", "cost"),
    "svmPoly": _declare_model("degree scale C", "degree C scale"),
    "svmRadial": _declare_model("sigma C", "C -sigma"),
    "xgbLinear": _declare_model("nrounds lambda alpha eta", "nrounds alpha lambda"),
    "xgbTree": _declare_model(
        "nrounds max_depth eta gamma colsample_bytree min_child_weight subsample",
        "nrounds max_depth eta gamma colsample_bytree min_child_weight",
    ),
}


def find_known_model(parameter_names: Collection[str]) -> KnownModel | None:
    """Return the model that has exactly these parameters, or None."""
    names = set(parameter_names)
    return next((model for model in KNOWN_MODELS.values() if set(model.parameters) == names), None)
