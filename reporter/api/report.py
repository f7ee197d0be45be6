"""The immutable `Report`, which gives access to results, charts and output formats."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

lazy import pandas as pd

from reporter.api.flat_results import flatten_results
from reporter.api.lookup import NoSuchResultError, ResultResolver
from reporter.caret.matrix import ConfusionMatrix
from reporter.config.model_names import CANDIDATE
from reporter.document.caret_matrix import build_caret_matrix, build_label_matrices
from reporter.document.summary_overflow import format_requirement_outcome
from reporter.document.theme import PathLike, Theme
from reporter.errors import InputError, check_path
from reporter.formatting import escape_unprintable, format_quantity, join_quoted_names, quote_name
from reporter.output import validate_output_paths, write_files_atomically
from reporter.renderers.chart import Chart, collect_charts
from reporter.renderers.context import RenderContext
from reporter.renderers.docx.report import render_docx
from reporter.renderers.formats import RENDERERS_BY_EXTENSION
from reporter.renderers.html import render_html, render_notebook_frame
from reporter.renderers.markdown import render_markdown
from reporter.renderers.pdf.report import render_pdf
from reporter.renderers.stored_report import read_stored_report
from reporter.renderers.text import render_text
from reporter.renderers.xlsx.report import render_xlsx
from reporter.schema.record import Record
from reporter.schema.results import Result
from reporter.schema.serialization import (
    InvalidRecordError,
    compute_checksum,
    parse_record,
    serialize_with_checksum,
    to_json,
)
from reporter.schema.verdicts import Finding
lazy from reporter.api import frames


@dataclass(frozen=True, repr=False)
class Report:
    """The result of an evaluation.

    `evaluate` and `load` return instances. Every output format is rendered from the same immutable
    `record`, which holds the report's JSON as typed values. A report is true if it passed.

    Examples
    --------
    >>> import reporter
    >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
    >>> report["accuracy"].estimate
    0.741
    """

    record: Record = field(compare=False)  # the JSON, as typed values
    _json: str
    _theme: Theme
    _input_paths: tuple[Path, ...] = ()  # `save` never overwrites these files

    __iter__ = None  # prevents iteration through `__getitem__` with integer indices

    @classmethod
    def from_record(
        cls, record: Record, theme: Theme, input_paths: tuple[Path, ...] = ()
    ) -> Report:
        """Create a report from a new record, and compute its checksum. `evaluate` calls this.

        Parameters
        ----------
        record : Record
            The results.
        theme : Theme
            The paper size, logo and template overrides.
        input_paths : tuple of Path, default=()
            The files that `save` must not overwrite.

        Returns
        -------
        Report
            The report, whose record is decoded from its own JSON.
        """
        return cls(*serialize_with_checksum(record), theme, input_paths)

    @property
    def passed(self) -> bool:
        """Whether every requirement is met.

        Returns
        -------
        bool
            True if every requirement is met, or if there are none.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", require="accuracy>=0.8"
        ... )
        >>> report.passed
        False
        """
        return self.record.passed

    def __bool__(self) -> bool:
        return self.passed

    def raise_for_requirements(self) -> None:
        """Raise an AssertionError if a requirement is not met, and otherwise return None.

        Raises
        ------
        AssertionError
            If a requirement is not met. The message lists each such rule and its value, one per
            line.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", require="accuracy>=0.8"
        ... )
        >>> report.raise_for_requirements()
        Traceback (most recent call last):
            ...
        AssertionError: 1 of 1 requirement not met
        accuracy>=0.8: 0.741
        """
        __tracebackhide__ = True  # pytest omits this frame from the traceback
        context = self._render_context.document_context
        lines = [
            escape_unprintable(
                f"{requirement.rule}: {format_requirement_outcome(context, requirement)}"
            )
            for requirement in self.record.requirements
            if not requirement.met
        ]
        if lines:
            total = format_quantity(len(self.record.requirements), "requirement")
            heading = f"{len(lines)} of {total} not met"
            raise AssertionError("\n".join([heading, *lines]))

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The problems that the checks detected.

        Returns
        -------
        tuple of Finding
            The findings in order of decreasing severity. Each has a `code`, a `message` and a
            `severity`.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="repaid", score="score"
        ... )
        >>> report.findings[0].severity
        'serious'
        """
        return self.record.findings

    @property
    def threshold(self) -> float | None:
        """The threshold that gives the candidate's predictions.

        Returns
        -------
        float or None
            The number in `threshold=`, or the one that its rule selected. None without that option.

        Examples
        --------
        >>> import reporter
        >>> reporter.evaluate(reference=[0, 1], score=[0.2, 0.7], threshold=0.5).threshold
        0.5
        """
        return self.record.threshold

    def __getitem__(self, metric: str) -> Result:
        """Return the candidate model's result on the evaluated sample.

        Parameters
        ----------
        metric : str
            A metric key, or any name that a rule accepts.

        Returns
        -------
        Result
            The same result as `get(metric)`.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> round(report["recall"].estimate, 3)
        0.663
        """
        return self.get(metric)

    def __contains__(self, metric: str) -> bool:
        try:
            self.get(metric)
        except NoSuchResultError:
            return False
        return True

    def get(
        self,
        metric: str,
        *,
        of_class: object = None,
        where: Mapping[str, object] | None = None,
        model: str = CANDIDATE,
        sample: object = None,
    ) -> Result:
        """Return the result of one metric.

        Parameters
        ----------
        metric : str
            A metric key, or any name that a rule accepts, such as "recall".
        of_class : object, optional
            The class of a per-class metric. In a binary task, the default is the positive class.
        where : mapping, optional
            A subgroup or a period, such as ``{"region": "EU"}``.
        model : str, default="candidate"
            "candidate", "baseline", or a name from `baselines`.
        sample : object, optional
            The name of a sample. The default is the evaluated sample.

        Returns
        -------
        Result
            The `estimate`, with the confidence bounds `lower` and `upper`.

        Raises
        ------
        InputError
            If the report has no such result. The exception is also a KeyError.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> round(report.get("recall", of_class="default").estimate, 3)
        0.663
        """
        return self._lookup.find_result(metric, of_class, where, model, sample)

    def to_dict(self, *, per_class: bool = False, bounds: bool = False) -> dict[str, float]:
        """Return the candidate model's estimates on the evaluated sample.

        Parameters
        ----------
        per_class : bool, default=False
            Whether to add each class's values, with keys such as "f1.class.cat". A class name that
            MLflow would reject is simplified, and followed by its hash.
        bounds : bool, default=False
            Whether to add the confidence bounds, with ".lower" and ".upper" after each key.

        Returns
        -------
        dict of str to float
            The estimates by metric key, as `mlflow.log_metrics` accepts them. Undefined and
            infinite estimates are omitted.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> report.to_dict()["accuracy"]
        0.741
        >>> values = report.to_dict(per_class=True, bounds=True)
        >>> round(values["sensitivity.class.repaid.lower"], 3)
        0.741
        """
        return flatten_results(self.record, per_class=per_class, bounds=bounds)

    @property
    def metrics(self) -> pd.DataFrame:
        """All results, as a table.

        Returns
        -------
        pandas.DataFrame
            One row for each model, sample, subgroup, class and metric, with the estimate and its
            confidence interval.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> report.metrics.query("metric == 'accuracy'")["estimate"].tolist()
        [0.741]
        """
        return frames.build_metrics_frame(self.record)

    @property
    def comparison(self) -> pd.DataFrame:
        """The differences between the candidate model and each baseline, as a table.

        Returns
        -------
        pandas.DataFrame
            One row for each baseline and metric, with the difference, its confidence interval and
            its p-value.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", baseline="old_predicted"
        ... )
        >>> accuracy = report.comparison.query("metric == 'accuracy'")
        >>> accuracy["difference"].round(3).tolist()
        [0.055]
        """
        return frames.build_comparison_frame(self.record)

    @property
    def folds(self) -> pd.DataFrame:
        """The metrics of every model in each cross-validation fold, as a table.

        Returns
        -------
        pandas.DataFrame
            The columns `fold`, `model`, `metric` and `estimate`, which is NaN where the metric is
            undefined. It has no rows if the report has no folds.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     reference=[1, 0, 1, 0], prediction=[1, 0, 0, 0], folds=[1, 1, 2, 2]
        ... )
        >>> report.folds.query("metric == 'accuracy'")["estimate"].tolist()
        [1.0, 0.5]
        """
        return frames.build_folds_frame(self.record)

    @property
    def slices(self) -> pd.DataFrame:
        """The weak slices that `slice_features=` found and held-out rows confirmed, as a table.

        Returns
        -------
        pandas.DataFrame
            One row for each slice, with its `condition`, its `count` of rows, and its error rate
            or Brier score with a confidence interval. The weakest is first, and those that the
            scores explain are last.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     reference=[0, 1] * 200,
        ...     prediction=[0, 1] * 150 + [1, 0] * 50,
        ...     slice_features={"device": ["phone"] * 300 + ["tablet"] * 100},
        ... )
        >>> report.slices[["condition", "count", "estimate"]].to_dict("records")
        [{'condition': 'device = tablet', 'count': 100, 'estimate': 1.0}]
        """
        return frames.build_slices_frame(self.record)

    @property
    def requirements(self) -> pd.DataFrame:
        """The outcome of each requirement, as a table.

        Returns
        -------
        pandas.DataFrame
            One row for each rule, with whether it is met and its worst value.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", require="accuracy>=0.8"
        ... )
        >>> report.requirements[["rule", "met", "value"]].to_dict("records")
        [{'rule': 'accuracy>=0.8', 'met': False, 'value': 0.741}]
        """
        return frames.build_requirements_frame(self.record)

    @property
    def grades(self) -> pd.DataFrame:
        """The back-test of the column in `grades=`, as a table.

        Returns
        -------
        pandas.DataFrame
            One row for each grade, from the lowest risk to the highest, with its `count`, `events`,
            `mean_score`, `observed_rate` and Jeffreys `p_value`. `lower` and `upper` are the
            confidence bounds of the observed rate.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     reference=[0, 0, 0, 1], score=[0.1, 0.1, 0.5, 0.5], grades=["A", "A", "B", "B"]
        ... )
        >>> report.grades[["grade", "count", "events", "p_value"]].round(3).values.tolist()
        [['A', 2, 0, 0.51], ['B', 2, 1, 0.5]]
        """
        return frames.build_grades_frame(self.record)

    @cached_property
    def matrix(self) -> ConfusionMatrix:
        """The confusion matrix, with caret's statistics.

        Returns
        -------
        ConfusionMatrix
            The matrix of the report's counts, with the report's positive class.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> report.matrix.to_text().splitlines()[0]
        'Confusion Matrix and Statistics'
        """
        return build_caret_matrix(self.record)

    @cached_property
    def label_matrices(self) -> Mapping[str, ConfusionMatrix]:
        """The confusion matrix of each label of a multilabel report, with caret's statistics.

        Returns
        -------
        mapping of str to ConfusionMatrix
            By label, a matrix of the classes "present" and "absent". It is empty for any other
            report.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     reference=[["a", "b"], ["a"]], prediction=[["a"], []], multilabel=True
        ... )
        >>> report.label_matrices["a"].levels
        ('present', 'absent')
        """
        return build_label_matrices(self.record)

    @property
    def charts(self) -> tuple[str, ...]:
        """The names of the report's charts.

        Returns
        -------
        tuple of str
            The names that `chart` accepts.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", score="score"
        ... )
        >>> "roc" in report.charts
        True
        """
        return tuple(self._charts_by_name)

    def chart(self, name: str) -> Chart:
        """Return one chart, to display in a notebook, to save, or to read its data.

        Parameters
        ----------
        name : str
            One of the names in `charts`.

        Returns
        -------
        Chart
            The chart.

        Raises
        ------
        InputError
            If the report has no chart called `name`.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", score="score"
        ... )
        >>> report.chart("roc").title
        'ROC curve'
        """
        if name not in self.charts:
            raise InputError(
                f"the report has no chart {quote_name(name)}; the available charts are "
                f"{join_quoted_names(self.charts, 20)}"
            )
        return self._charts_by_name[name]

    def save(self, *paths: PathLike) -> None:
        """Write the report to each path, in the format of the path's extension.

        No file is written unless every format can be rendered.

        Parameters
        ----------
        *paths : str or path-like
            Files that end in .pdf, .docx, .xlsx, .html, .md, .json or .txt. Existing files are
            replaced.

        Raises
        ------
        InputError
            If a path is not writable, is an input file, or has another extension.

        Examples
        --------
        >>> import reporter
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> with TemporaryDirectory() as directory:
        ...     report.save(Path(directory, "review.html"), Path(directory, "review.json"))
        ...     sorted(path.name for path in Path(directory).iterdir())
        ['review.html', 'review.json']
        """
        extension_by_path = validate_output_paths(paths, self._input_paths)
        write_files_atomically(
            {
                path: RENDERERS_BY_EXTENSION[extension](self._render_context)
                for path, extension in extension_by_path.items()
            }
        )

    def to_pdf(self) -> bytes:
        """Render the report as a PDF.

        Returns
        -------
        bytes
            A tagged PDF/A-3a file with the JSON attached.

        Raises
        ------
        InputError
            If the Pango library is not installed, or a template references an external file.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> report.to_pdf()[:5]
        b'%PDF-'
        """
        return render_pdf(self._render_context)

    def to_docx(self) -> bytes:
        """Render the report as a Word document.

        Returns
        -------
        bytes
            A .docx file with editable text and tables, which embeds the JSON.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> report.to_docx()[:2]
        b'PK'
        """
        return render_docx(self._render_context)

    def to_xlsx(self) -> bytes:
        """Render the report as an Excel workbook.

        Returns
        -------
        bytes
            An .xlsx file with a sheet of unrounded numbers for each table and each chart.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> report.to_xlsx()[:2]
        b'PK'
        """
        return render_xlsx(self._render_context)

    def to_html(self) -> str:
        """Render the report as a web page.

        Returns
        -------
        str
            A standalone page that embeds the JSON, loads no external file and runs no script.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> "0.741" in report.to_html()
        True
        """
        return render_html(self._render_context)

    def to_markdown(self) -> str:
        """Render page one as Markdown, for a pull-request comment or a job summary.

        Returns
        -------
        str
            GitHub Flavored Markdown.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> "0.741" in report.to_markdown()
        True
        """
        return render_markdown(self._render_context)

    def to_json(self) -> str:
        """Return the complete report as JSON.

        Returns
        -------
        str
            All counts and results, unrounded. docs/json.md describes the fields.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> import json
        >>> sorted(json.loads(report.to_json())["classes"])
        ['default', 'repaid']
        """
        return self._json

    def to_text(self) -> str:
        """Render the summary that the command prints, which is shortened to fit one screen.

        Returns
        -------
        str
            Plain text.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate("examples/data/credit.csv", positive="default")
        >>> "0.741" in report.to_text()
        True
        """
        return render_text(self._render_context)

    def __repr__(self) -> str:
        return self.to_text().removesuffix("\n")

    def _repr_html_(self) -> str:
        return render_notebook_frame(self._render_context)

    @cached_property
    def _lookup(self) -> ResultResolver:
        return ResultResolver(self.record)

    @cached_property
    def _render_context(self) -> RenderContext:
        return RenderContext(self.record, self._json, self._theme)

    @cached_property
    def _charts_by_name(self) -> dict[str, Chart]:
        return collect_charts(self._render_context)


def load(
    path: PathLike,
    *,
    paper: Literal["a4", "letter"] = "a4",
    logo: PathLike | None = None,
    templates: PathLike | None = None,
) -> Report:
    """Load a saved report, to read its results or to save it in another format.

    Parameters
    ----------
    path : str or path-like
        A PDF, Word, HTML or JSON report.
    paper : {"a4", "letter"}, default="a4"
        The paper size of PDF and Word files that are rendered from the loaded report.
    logo : str or path-like, optional
        A PNG, JPEG or SVG image for page one.
    templates : str or path-like, optional
        A directory of templates that override the built-in ones.

    Returns
    -------
    Report
        The stored results, which are not recomputed.

    Raises
    ------
    InputError
        If the file is not a report, is damaged, or does not match its checksum.

    Examples
    --------
    >>> import reporter
    >>> report = reporter.load("examples/credit-review.pdf")
    >>> report["accuracy"].estimate
    0.741
    """
    check_path("path", path)
    stored_record = read_stored_report(path).record
    file_name = Path(path).name
    if stored_record["checksum"] != compute_checksum(stored_record):
        raise InputError(
            f"{file_name} does not match its checksum, so the file was modified after it was "
            "saved; run `verify` to list the differences"
        )
    try:
        record = parse_record(stored_record)
    except InvalidRecordError as error:
        raise InputError(f"{file_name} is not a valid report: {error}") from None
    return Report(record, to_json(stored_record), Theme.from_options(paper, logo, templates))
