"""Scripts that run each peer library in a subprocess, reading only the columns that it needs."""

READ_CSV_TEMPLATE = """
import sys, pandas as pd
data = pd.read_csv(sys.argv[1], engine="pyarrow", usecols={columns})
"""

PYCM_SCRIPT = (
    READ_CSV_TEMPLATE.format(columns=["truth", "pred"])
    + """
import pycm
print(pycm.ConfusionMatrix(data.truth.to_numpy(), data.pred.to_numpy()))
"""
)

SCIKIT_LEARN_SCRIPT = (
    READ_CSV_TEMPLATE.format(columns=["truth", "pred"])
    + """
from sklearn import metrics
print(metrics.confusion_matrix(data.truth, data.pred))
print(metrics.classification_report(data.truth, data.pred))
"""
)

MATPLOTLIB_SCRIPT = (
    READ_CSV_TEMPLATE.format(columns=["truth", "pred", "score"])
    + """
import matplotlib.pyplot as plt
from sklearn import metrics
from sklearn.calibration import CalibrationDisplay
figure, axes = plt.subplots(3, 2, figsize=(8.3, 11.7))
axes[0, 0].text(0, 0, metrics.classification_report(data.truth, data.pred), family="monospace")
axes[0, 0].axis("off"), axes[2, 1].axis("off")
metrics.ConfusionMatrixDisplay.from_predictions(data.truth, data.pred, ax=axes[0, 1])
metrics.RocCurveDisplay.from_predictions(data.truth, data.score, ax=axes[1, 0])
metrics.PrecisionRecallDisplay.from_predictions(data.truth, data.score, ax=axes[1, 1])
CalibrationDisplay.from_predictions(
    data.truth, data.score, n_bins=5, strategy="uniform", ax=axes[2, 0]
)
figure.savefig("peer.pdf")
"""
)

PANDAS_READ_SCRIPT = """
import sys, pandas as pd
pd.read_csv(sys.argv[1], usecols=["truth", "pred"])
"""

CARET_SCRIPT = """
suppressMessages({library(caret); library(data.table)})
data <- fread(commandArgs(TRUE)[1], select = c("truth", "pred"))
print(confusionMatrix(factor(data$pred), factor(data$truth)))
"""
