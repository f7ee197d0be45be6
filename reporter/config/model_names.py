"""The reserved names of models."""

CANDIDATE = "candidate"  # the evaluated model
BASELINE = "baseline"  # the model in `baseline=`
