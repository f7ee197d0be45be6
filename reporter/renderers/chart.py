"""Standalone charts, as SVG, PNG or PDF."""

from collections.abc import Callable
from dataclasses import dataclass, replace

lazy import pandas as pd

from reporter.document.blocks import Figure, iter_blocks
from reporter.document.charts import confusion
from reporter.document.theme import PathLike, Theme
from reporter.formatting import escape_unprintable
from reporter.output import validate_output_paths, write_files_atomically
from reporter.renderers.context import RenderContext
from reporter.renderers.pdf.document import PdfDocument
from reporter.renderers.raster import DEFAULT_DPI, export_png
from reporter.renderers.templates import render_template


@dataclass(frozen=True, repr=False, eq=False)
class Chart:
    """One chart of a report, with its data.

    `Report.chart` returns instances. A notebook displays a chart as SVG.

    Examples
    --------
    >>> import reporter
    >>> report = reporter.evaluate(
    ...     "examples/data/credit.csv", positive="default", score="score"
    ... )
    >>> report.chart("roc").title
    'ROC curve'
    """

    _figure: Figure
    _theme: Theme

    @property
    def title(self) -> str:
        """The title of the chart.

        Returns
        -------
        str
            The title, without a figure number.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", score="score"
        ... )
        >>> report.chart("roc").title
        'ROC curve'
        """
        return self._figure.title

    @property
    def description(self) -> str:
        """The alternative text of the chart.

        Returns
        -------
        str
            A description of what the chart shows, for screen readers.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", score="score"
        ... )
        >>> "0.779" in report.chart("roc").description
        True
        """
        return self._figure.description

    @property
    def data(self) -> pd.DataFrame:
        """The data that the chart plots.

        Returns
        -------
        pandas.DataFrame
            One row for each point. The columns depend on the chart.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", score="score"
        ... )
        >>> points = report.chart("roc").data
        >>> points.columns.tolist()
        ['model', 'class', 'false_positive_rate', 'sensitivity', 'threshold']
        """
        return pd.DataFrame({name: list(values) for name, values in self._figure.data.items()})

    def save(self, *paths: PathLike, dpi: float = DEFAULT_DPI) -> None:
        """Write the chart to each path, in the format of the path's extension.

        Parameters
        ----------
        *paths : str or path-like
            Files that end in .svg, .png or .pdf. Existing files are replaced.
        dpi : float, default=300
            The resolution of a PNG file, in dots per inch.

        Raises
        ------
        InputError
            If a path is not writable or has another extension. No file is then written.

        Examples
        --------
        >>> import reporter
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", score="score"
        ... )
        >>> with TemporaryDirectory() as directory:
        ...     report.chart("roc").save(Path(directory, "roc.svg"))
        ...     [path.name for path in Path(directory).iterdir()]
        ['roc.svg']
        """
        renderers: dict[str, Callable[[], str | bytes]] = {
            ".svg": self.to_svg,
            ".png": lambda: self.to_png(dpi),
            ".pdf": self.to_pdf,
        }
        extension_by_path = validate_output_paths(paths, (), renderers)
        write_files_atomically(
            {path: renderers[extension]() for path, extension in extension_by_path.items()}
        )

    def to_svg(self) -> str:
        """Render the chart as SVG.

        Returns
        -------
        str
            A standalone SVG document.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", score="score"
        ... )
        >>> report.chart("roc").to_svg()[:4]
        '<svg'
        """
        return render_template(
            "html/one_chart.html", self._theme, figure=self._standalone_figure, for_print=False
        )

    def to_png(self, dpi: float = DEFAULT_DPI) -> bytes:
        """Render the chart as a PNG image.

        Parameters
        ----------
        dpi : float, default=300
            The resolution in dots per inch, from 30 to 1,200.

        Returns
        -------
        bytes
            An image with a white background, which records its resolution.

        Raises
        ------
        InputError
            If `dpi` is out of range.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", score="score"
        ... )
        >>> report.chart("roc").to_png()[1:4]
        b'PNG'
        """
        return export_png(self.to_svg(), dpi)

    def to_pdf(self) -> bytes:
        """Render the chart as a PDF.

        Returns
        -------
        bytes
            A PDF with one page of the chart's size.

        Raises
        ------
        InputError
            If the Pango library is not installed, or a template references an external file.

        Examples
        --------
        >>> import reporter
        >>> report = reporter.evaluate(
        ...     "examples/data/credit.csv", positive="default", score="score"
        ... )
        >>> report.chart("roc").to_pdf()[:5]
        b'%PDF-'
        """
        html = render_template(
            "html/one_chart.html", self._theme, figure=self._standalone_figure, for_print=True
        )
        output = PdfDocument(html).write_pdf(None, is_accessible=True)
        output.warn_about_missing_characters()
        return output.content

    @property
    def _standalone_figure(self) -> Figure:
        draw = self._figure.draw_standalone
        return replace(self._figure, drawing=draw()) if draw else self._figure

    def __repr__(self) -> str:
        return escape_unprintable(f"{self.title}: {self.description}")

    def _repr_svg_(self) -> str:
        return self.to_svg()


def collect_charts(context: RenderContext) -> dict[str, Chart]:
    """Return the charts of a report by name: the confusion matrix, and then each figure."""
    sections = context.default_sections
    blocks = [block for section in sections for block in iter_blocks(section.blocks)]
    figures = [block for block in blocks if isinstance(block, Figure)]
    figures += [
        replace(figure, name=name, data=data)
        for figure in figures
        for name, data in figure.other_data.items()
    ]
    if context.record.has_matrix:
        figures.insert(0, confusion.build_matrix_figure(context.document_context))
    return {figure.name: Chart(figure, context.theme) for figure in figures}
