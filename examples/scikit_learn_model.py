"""From a scikit-learn pipeline to a PDF, by cross-validation and against a simpler model."""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import reporter

data = load_breast_cancer()
model = make_pipeline(StandardScaler(), LogisticRegression())

report = reporter.evaluate_estimator(
    model,
    data.data,
    data.target_names[data.target],
    cv=5,
    positive="malignant",
    baselines={"tree": DecisionTreeClassifier(max_depth=3, random_state=0)},
    title="Tumour classifier",
)
report.save("tumours.pdf")
print(report)
