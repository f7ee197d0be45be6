"""A full review: scores, groups, the old model and requirements.

To remake examples/credit-review.pdf: python examples/credit_review.py examples/credit-review.pdf
And the README's picture: pdftoppm -png -r 110 -singlefile examples/credit-review.pdf docs/page-one
"""

import sys
from pathlib import Path

import reporter

NOTES = """
# Conclusion

Replace the old model. This one finds as many defaults, with a quarter fewer false positives.
Renters are flagged more often than owners, and also default more often (39% against 26%). Monitor
that gap, and the applicants over 60: with only 13 defaults among them, this data says little about
that group.
"""

report = reporter.evaluate(
    Path(__file__).parent / "data" / "credit.csv",
    positive="default",
    score="score",
    by=["age_band", "housing"],
    baseline="old_predicted",
    baseline_score="old_score",
    require=["sensitivity>=0.6", "roc_auc.lower>=0.7", "sensitivity>=0.5 by age_band"],
    notes=NOTES,
    signers=["Validator", "Model owner"],
    title="Credit model 2.3",
    about={"Owner": "Risk", "Data": "German credit, out of fold"},
    date="2027-01-02",
)
path = sys.argv[1] if sys.argv[1:] else "review.pdf"
try:
    report.save(path)
except reporter.InputError as error:  # most likely, Pango is not installed
    sys.exit(str(error))
print(f"{report}\n\nWrote {path}")
