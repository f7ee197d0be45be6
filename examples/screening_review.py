"""A clinician's review: images clustered by patient, sampling weights, and a human baseline."""

import sys
from pathlib import Path

import reporter

report = reporter.evaluate(
    Path(__file__).parent / "data" / "screening.csv",
    positive="disease",
    score="score",
    cluster="patient_id",
    weights="weight",
    baseline="reader",
    by="site",
    prevalence=0.05,
    require=["sensitivity.lower>=0.7", "specificity.lower>=0.8"],
    signers=["Clinical lead", "Statistician"],
    title="Screening model against a reader",
    about={"Data": "Simulated images"},
    date="2027-01-04",
)
path = sys.argv[1] if sys.argv[1:] else "screening-review.pdf"
report.save(path)
print(f"{report}\n\nWrote {path}")
