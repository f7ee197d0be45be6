"""Confusion matrix classes whose text is identical to caret's."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, get_args

lazy import pandas as pd

from reporter.arrays import FloatArray
from reporter.caret import statistics
from reporter.caret.choices import Mode, Norm, Proportions, Style
from reporter.caret.printer import PrintableResult, Printer
from reporter.data.aggregated import AggregatedData
from reporter.data.config import infer_axis_role
from reporter.errors import check_choice
from reporter.metrics.confusion_counts import ConfusionCounts
lazy from reporter.caret.schemes import ResamplingScheme


def get_positive_index(aggregated: AggregatedData) -> int:
    """Return the index of the positive class: as in caret, 0 unless one was specified."""
    return 0 if aggregated.positive is None else aggregated.positive


def get_reported_classes(aggregated: AggregatedData) -> list[int]:
    """Return the indices of the classes with statistics: only the positive one if binary."""
    class_count = len(aggregated.classes)
    return [get_positive_index(aggregated)] if class_count == 2 else list(range(class_count))


def has_transposed_axis_names(dnn: tuple[str, str]) -> bool:
    """Return whether the axis names `dnn` indicate that the rows are the reference.

    caret treats the rows as predictions regardless of the axis names.
    """
    row_role, column_role = map(infer_axis_role, dnn)
    return row_role != column_role and (row_role == "reference" or column_role == "prediction")


@dataclass(frozen=True, repr=False, eq=False)
class _Matrix(PrintableResult):
    """The counts, class names and axis names that both kinds of confusion matrix have."""

    levels: tuple[str, ...]
    counts: ConfusionCounts
    dnn: tuple[str, str]
    has_integer_counts: bool  # R prints 100000 as an integer, but 1e+05 as a double

    def proportions(self, within: Proportions = "overall") -> pd.DataFrame:
        """Return the table as proportions, as R's `prop.table` does.

        Parameters
        ----------
        within : {"overall", "reference", "prediction"}, default="overall"
            What sums to 1: the whole table, each reference column, or each prediction row.

        Returns
        -------
        pandas.DataFrame
            The proportions. Rows are predictions and columns are the reference.

        Examples
        --------
        >>> import reporter
        >>> matrix = reporter.from_table([[6, 2], [4, 8]], rows="prediction")
        >>> matrix.proportions("reference").to_numpy().tolist()
        [[0.6, 0.2], [0.4, 0.8]]
        """
        check_choice("within", within, get_args(Proportions))
        return self._to_frame(self.counts.to_proportions(within))

    def _to_frame(self, cells: FloatArray, as_integers: bool = False) -> pd.DataFrame:
        """Transpose `cells`, whose rows are the reference, into a labelled DataFrame."""
        index, columns = (pd.Index(self.levels, name=name) for name in self.dnn)
        dtype = "int64" if as_integers and cells.max() < 2**63 else "float64"
        return pd.DataFrame(cells.T.astype(dtype), index, columns)


@dataclass(frozen=True, repr=False, eq=False)
class ConfusionMatrix(_Matrix):
    """A confusion table with caret's statistics. `print` writes the bytes that R prints.

    `confusion_matrix`, `from_table` and `from_text` return it, and `evaluate` accepts it.

    Attributes
    ----------
    levels : tuple of str
        The class names, in order.
    dnn : tuple of str
        The names of the prediction axis and the reference axis.
    mode : {"sens_spec", "prec_recall", "everything"}
        The per-class statistics that are printed.
    prevalence : tuple of float or None
        The specified prevalence of each class that has statistics.

    Examples
    --------
    >>> import reporter
    >>> matrix = reporter.from_table([[6, 2], [4, 8]], rows="prediction", levels=["ill", "well"])
    >>> matrix.positive, float(matrix.overall["Accuracy"])
    ('ill', 0.7)
    """

    mode: Mode
    prevalence: tuple[float, ...] | None
    aggregated: AggregatedData
    input_options: Mapping[str, Any] = field(default_factory=dict)  # for a report of the matrix

    @property
    def positive(self) -> str | None:
        """The positive class, or None for more than two classes."""
        return self.levels[get_positive_index(self.aggregated)] if len(self.levels) == 2 else None

    @property
    def table(self) -> pd.DataFrame:
        """The counts. As in caret, rows are predictions and columns the reference."""
        return self._to_frame(self.counts.to_dense(), as_integers=self.has_integer_counts)

    @property
    def overall(self) -> pd.Series:
        """caret's `$overall`: accuracy with its interval and test, kappa and McNemar's test."""
        return pd.Series(statistics.compute_overall_statistics(self.counts), dtype="float64")

    @property
    def by_class(self) -> pd.Series | pd.DataFrame:
        """caret's `$byClass`: a Series if binary, otherwise a DataFrame with one row per class."""
        if self.positive is not None:
            return pd.Series(self._compute_class_statistics()[0], dtype="float64")
        index = [f"Class: {name}" for name in self.levels]
        return pd.DataFrame(self._compute_class_statistics(), index=index, dtype="float64")

    def to_text(
        self,
        digits: int = 4,
        width: int = 80,
        print_stats: bool = True,
        *,
        proportions: Proportions | None = None,
        style: Style = "caret",
        truncate: bool = False,
        comment: str | None = None,
        inference: bool = True,
    ) -> str:
        """Return the text that R prints.

        Parameters
        ----------
        digits : int, default=4
            The number of digits, as in R's `print(cm, digits=)`.
        width : int, default=80
            The console width, as in R's `options(width=)`.
        print_stats : bool, default=True
            Whether to print the statistics below the table.
        proportions : {"overall", "reference", "prediction"}, optional
            Print the table as proportions, normalized as by the method `proportions`.
        style : {"caret", "compact"}, default="caret"
            "compact" has fixed decimals and only the per-class statistics.
        truncate : bool, default=False
            Whether to truncate numbers instead of rounding them.
        comment : str, optional
            A prefix for each line, such as knitr's "##".
        inference : bool, default=True
            False prints NA for the interval and the tests, which treat weights as counts.

        Returns
        -------
        str
            The text, with its final newline.

        Examples
        --------
        >>> import reporter
        >>> matrix = reporter.confusion_matrix("examples/caret/held_out.csv")
        >>> print(matrix.to_text(print_stats=False), end="")
        Confusion Matrix and Statistics
        <BLANKLINE>
                  Reference
        Prediction Class1 Class2
            Class1     48      9
            Class2      3     40
        """
        printer = Printer(digits, width, style, truncate, proportions, comment)
        overall = statistics.compute_overall_statistics(self.counts)
        if not inference:
            overall |= dict.fromkeys(statistics.INFERENTIAL_STATISTICS)
        return printer.render(
            style,
            table=self.counts,
            classes=self.levels,
            dnn=self.dnn,
            has_integer_counts=self.has_integer_counts,
            print_stats=print_stats,
            overall=overall,
            by_class=self._compute_class_statistics(),
            positive=self.positive,
            mode=self.mode,
        )

    def _compute_class_statistics(self) -> list[statistics.Statistics]:
        return statistics.compute_class_statistics(
            self.counts, get_reported_classes(self.aggregated), self.prevalence
        )


@dataclass(frozen=True, repr=False, eq=False)
class ResampledMatrix(_Matrix):
    """A confusion table over resamples, as caret prints it for a `train` object.

    `resampled` returns it.

    Attributes
    ----------
    levels : tuple of str
        The class names, in order.
    dnn : tuple of str
        The names of the prediction axis and the reference axis.
    folds : int
        The number of resamples.
    norm : {"overall", "average", "none"}
        The normalization of `table`.
    pooled : ConfusionMatrix
        The matrix of the total counts over all resamples.

    Examples
    --------
    >>> import reporter
    >>> matrix = reporter.resampled(
    ...     reference=list("aabb"), prediction=list("abbb"), folds=[1, 2, 1, 2], norm="average"
    ... )
    >>> matrix.table.to_numpy().tolist()
    [[0.5, 0.0], [0.5, 1.0]]
    """

    folds: int
    norm: Norm
    pooled: ConfusionMatrix
    scheme: ResamplingScheme

    @property
    def repeats_rows(self) -> bool:
        """Whether a row can be held out more than once, so that `pooled` overcounts rows."""
        return self.scheme.repeats_rows

    @property
    def table(self) -> pd.DataFrame:
        """The cells, normalized according to `norm`. Rows are predictions."""
        return self._to_frame(self._normalize_counts().to_dense(), as_integers=self.norm == "none")

    def to_text(self, digits: int = 1, width: int = 80, *, comment: str | None = None) -> str:
        """Return the text that R prints.

        Parameters
        ----------
        digits : int, default=1
            The number of decimal places of the cells.
        width : int, default=80
            The console width, as in R's `options(width=)`.
        comment : str, optional
            A prefix for each line, such as knitr's "##".

        Returns
        -------
        str
            The text, with its final newline.
        """
        normalized = self._normalize_counts()
        is_single_matrix = self.norm == "none" and self.folds == 1
        return Printer(digits, width, comment=comment).render(
            "resampled",
            table=normalized,
            classes=self.levels,
            dnn=self.dnn,
            has_integer_counts=False,
            scheme=self.scheme,
            norm=self.norm,
            accuracy=statistics.compute_accuracy(normalized),
            pooled_text=self.pooled.to_text(width=width) if is_single_matrix else None,
        )

    def _normalize_counts(self) -> ConfusionCounts:
        if self.norm == "none":
            return self.counts
        average = replace(self.counts, counts=self.counts.counts / self.folds)
        if self.norm == "average":
            return average
        return replace(average, counts=average.counts / average.total * 100)
