"""Load the stored reports that `against=` names."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from reporter.analysis.context import AnalysisContext
from reporter.analysis.stability import has_reversed_scores
from reporter.analysis.stored_baseline import UNNAMED_REPORT, StoredReport
from reporter.api.report import Report, load
from reporter.data.config import DataConfig
from reporter.errors import InputError, format_type
from reporter.formatting import quote_name

MAX_STORED_REPORTS = 100


def load_stored_reports(against: object, model_names: Collection[str]) -> list[StoredReport]:
    """Return the reports in `against`, by date and then in the given order, with unique names."""
    sources = _list_sources(against)
    if len(sources) > MAX_STORED_REPORTS:
        raise InputError(
            f"`against=` must have at most {MAX_STORED_REPORTS} reports; got {len(sources):,}"
        )
    reports = [_load_stored_report(source) for source in sources]
    _qualify_duplicate_file_names(reports, sources)
    checksum_counts = Counter(report.metadata.checksum for report in reports)
    name_counts = Counter(report.name for report in reports)
    for index, report in enumerate(reports):
        if checksum_counts[report.metadata.checksum] > 1:
            raise InputError(
                f"`against=` contains the report {quote_name(report.name)} more than once, "
                "possibly in two formats; pass each report once"
            )
        if name_counts[report.name] > 1:
            name = "report" if report.name == UNNAMED_REPORT else report.name
            reports[index] = replace(report, name=f"{name} {index + 1}")
        if reports[index].name in model_names:
            raise InputError(
                "`against=` and `baselines=` both contain a model named "
                f"{quote_name(reports[index].name)}; rename the model in `baselines=`"
            )
    return sorted(reports, key=lambda report: report.metadata.date)


def _qualify_duplicate_file_names(reports: list[StoredReport], sources: Sequence[Any]) -> None:
    """Prefix each repeated file name with the directories below the common parent of its paths."""
    paths_by_name: defaultdict[str, dict[int, Path]] = defaultdict(dict)
    for index, source in enumerate(sources):
        for path in list_report_paths(source):
            paths_by_name[path.name][index] = path.parent.resolve() / path.name
    for paths in paths_by_name.values():
        if len({path.anchor for path in paths.values()}) > 1:  # on different drives
            continue
        parent = os.path.commonpath(path.parent for path in paths.values())
        for index, path in paths.items():
            reports[index] = replace(reports[index], name=path.relative_to(parent).as_posix())


def check_score_orientation(
    reports: Sequence[StoredReport], config: DataConfig, context: AnalysisContext
) -> None:
    """Raise InputError if rows with no outcomes omit the `score_of=` of the earliest report.

    No metric could reveal that the scores are reversed, and the PSI would show a false shift.
    """
    evaluation = context.overall_evaluation
    if config.score_of is not None or evaluation.has_outcomes or not evaluation.has_scores:
        return
    if not (evaluation.task.has_single_score and reports and reports[0].options):
        return
    options = reports[0].options
    if has_reversed_scores(options, reports[0].metadata.positive):
        raise InputError(
            f"the scores of the report {quote_name(reports[0].name)} in `against=` refer to the "
            f"class {quote_name(options.score_of)}; set `score_of=` to the class that these scores "
            "refer to"
        )


def list_report_paths(against: object) -> list[Path]:
    """Return the files that `against` names."""
    sources = _list_sources(against)
    return [Path(item).expanduser() for item in sources if isinstance(item, str | os.PathLike)]


def _list_sources(against: object) -> list[Any]:
    if isinstance(against, list | tuple):
        return list(against)
    return [] if against is None else [against]


def _load_stored_report(source: object) -> StoredReport:
    if isinstance(source, StoredReport):
        return source
    if isinstance(source, Report):
        return StoredReport.from_record(UNNAMED_REPORT, source.record)
    if isinstance(source, str | os.PathLike):
        return StoredReport.from_record(Path(source).name, load(source).record)
    raise InputError(
        "`against=` must be a Report or the path of a saved report, or a list of them; got "
        f"{format_type(source)}"
    )
