"""Ten classes, with a score column for each."""

from pathlib import Path

import reporter

report = reporter.evaluate(
    Path(__file__).parent / "data" / "digits.csv",
    score="score_{class}",
    require=["recall[*]>=0.8", "top_2_accuracy>=0.95"],
    title="Handwritten digits",
)
report.save("digits.html")

recall = report.metrics.query("metric == 'sensitivity'")
print(recall.nsmallest(3, "estimate")[["class", "estimate", "lower", "upper"]])
