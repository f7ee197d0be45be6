"""The reading conventions that differ between the callers of the data pipeline."""

from dataclasses import dataclass

MAX_FOLDS = 100_000


@dataclass(frozen=True, kw_only=True)
class InputPolicy:
    """The optional steps of the pipeline. The defaults read labels as caret does."""

    compute_digest: bool = False  # hash the input files
    detect_partitions: bool = False  # keep columns named like a train/test split or resamples
    sort_groups_by_number: bool = False  # otherwise groups are in R's collation order
    band_numeric_groups: bool = False  # cut a quantity in `by=` into bands
    keep_source_rows: bool = False  # read every column, and track each entry's row
    max_group_count: int = MAX_FOLDS
    require_positive_class: bool = False  # otherwise caret's default, the first class, applies
    reject_free_text: bool = False  # for callers that offer `unanswered=` as the remedy
    reject_confidence_scores: bool = False  # a confidence in the prediction needs `score_of=`
    allow_scores_alone: bool = False  # a single score needs no prediction and no threshold
    keep_raw_scores: bool = False  # no binning or softmax, and one column for each class
