"""Reproduce a block from an R tutorial, then read its table with the correct axes."""

import reporter

counts = [[2025, 102], [145, 174]]  # rows are the actual classes

# The tutorial passed this table to caret, which reads rows as predictions.
as_printed = reporter.from_table(
    counts,
    rows="prediction",
    levels=[0, 1],
    mode="everything",
    dnn=("actual_class", "predicted_class"),
)
print(
    as_printed.to_text(
        style="compact", proportions="overall", digits=3, truncate=True, comment="##"
    )
)

statistics = reporter.from_table(counts, rows="reference", levels=[0, 1]).by_class
sensitivity, specificity = statistics["Sensitivity"], statistics["Specificity"]
print(f"With the correct axes: sensitivity {sensitivity:.3f}, specificity {specificity:.3f}")
