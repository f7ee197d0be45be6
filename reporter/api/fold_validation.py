"""Check the folds of the evaluated sample, and warn about what is assumed of them."""

from reporter.analysis.context import AnalysisContext
from reporter.analysis.folds import count_rows_without_fold, list_folds
from reporter.config.options import Config
from reporter.errors import InputError, warn_about_input
from reporter.formatting import format_quantity, quote_name

_MAX_USUAL_FOLD_COUNT = 10  # more folds in one column suggest that it also numbers the repeats


def validate_folds(context: AnalysisContext, config: Config) -> None:
    """Raise InputError if `folds=` omits evaluated rows, and warn about possible repeats."""
    if (partition := context.find_partition("resample")) is None:
        return
    column, fold_count = quote_name(partition.column), len(list_folds(context))
    if config.folds is not None and (row_count := count_rows_without_fold(context)):
        raise InputError(
            f"{column} in `folds=` has a missing value in "
            f"{format_quantity(row_count, 'evaluated row')}; assign every row a fold, or select "
            "the cross-validated rows with `where=`"
        )
    data = context.data
    is_independence_assumed = config.cluster is None and not (
        data.cluster_column or data.repeat or len(data.folds) > 1
    )
    if is_independence_assumed and fold_count > _MAX_USUAL_FOLD_COUNT:
        warn_about_input(
            f"the {fold_count:,} folds of {column} are assumed to share no observation; if they "
            "are repeats or overlapping splits, the confidence intervals are too narrow, so set "
            "`cluster=` to an id column or add the column of repeats to `folds=`; otherwise pass "
            "`cluster=False`"
        )
