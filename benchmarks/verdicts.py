"""Measure the error rates of the findings by simulation.

Usage: python benchmarks/verdicts.py [--reports N] [--seed N] [WORD]

Simulates valid models and injected defects, and prints the tables in docs/methods.md. The
exit status is 1 if a target is missed. WORD selects the scenarios whose description
contains it.
"""

import argparse
import sys
import warnings
import zlib
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import reporter
from reporter.checks.base import get_severity_rank
from verdict_kinds_valid import simulate_equal_sites
from verdict_simulator import (
    DEFECT_AUCS,
    MILLION_ROW_SIZES,
    SCENARIOS,
    VALID_MODEL_AUCS,
    Simulator,
)

MAX_FALSE_SERIOUS_RATE = 0.10
MIN_DETECTION_RATE = 0.90
MAX_FALSE_GROUP_GAP_RATE = 0.05

for path in sorted(Path(__file__).parent.glob("verdict_kinds_*.py")):
    import_module(path.stem)  # each module registers its scenarios


def iter_findings(scenario, report_count, seed):
    """Yield a mapping from code to finding for each simulated report."""
    rng = np.random.default_rng([seed, zlib.crc32(scenario.description.encode())])
    if scenario.sizes is MILLION_ROW_SIZES:
        report_count = max(report_count // 10, len(MILLION_ROW_SIZES))
    for row_count, prevalence in islice(cycle(scenario.sizes), report_count):
        auc = rng.choice(DEFECT_AUCS if scenario.code else VALID_MODEL_AUCS)
        report = reporter.evaluate(**scenario.simulate(Simulator(rng, row_count, prevalence, auc)))
        yield {finding.code: finding for finding in report.findings}


def has_serious_finding(findings):
    return any(finding.severity == "serious" for finding in findings.values())


def is_detected(scenario, findings):
    """Return whether `findings` has the scenario's code, with its severity and phrase."""
    finding = findings.get(scenario.code)
    return bool(
        finding
        and get_severity_rank(finding.severity) <= get_severity_rank(scenario.min_severity)
        and scenario.phrase in finding.message
    )


def summarize_false_positives(scenario, findings_by_report):
    """Return the table cells for a valid model, and whether its targets are met."""
    serious_rate = np.mean([has_serious_finding(findings) for findings in findings_by_report])
    group_gap_rate = np.mean(["worse-group" in findings for findings in findings_by_report])
    is_met = serious_rate <= MAX_FALSE_SERIOUS_RATE
    if scenario.simulate is simulate_equal_sites:
        is_met &= group_gap_rate <= MAX_FALSE_GROUP_GAP_RATE
    return [
        scenario.description,
        len(findings_by_report),
        f"{serious_rate:.1%}",
        f"{group_gap_rate:.1%}",
    ], is_met


def summarize_detection(scenario, findings_by_report):
    """Return the table cells for a defect, and whether its detection target is met."""
    detection_rate = np.mean([is_detected(scenario, findings) for findings in findings_by_report])
    serious_rate = np.mean([has_serious_finding(findings) for findings in findings_by_report])
    cells = [
        scenario.description,
        f"`{scenario.code}`",
        len(findings_by_report),
        f"{detection_rate:.0%}",
        f"{serious_rate:.0%}",
    ]
    return cells, detection_rate >= MIN_DETECTION_RATE


def print_table(header, scenarios, summarize, report_count, seed):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * (len(header) - 3)}{'--:|' * 3}")
    is_all_met = True
    for scenario in scenarios:
        cells, is_met = summarize(scenario, list(iter_findings(scenario, report_count, seed)))
        print(f"| {' | '.join(map(str, cells))} |{'' if is_met else ' MISSED'}", flush=True)
        is_all_met &= is_met
    return is_all_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="")
    parser.add_argument("--reports", type=int, default=126, help="reports per valid scenario")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", reporter.InputWarning)
    scenarios = [
        scenario for scenario in SCENARIOS if options.word.lower() in scenario.description.lower()
    ]
    valid_scenarios, defect_scenarios = (
        [scenario for scenario in scenarios if not scenario.code],
        [scenario for scenario in scenarios if scenario.code],
    )
    header = ["Sound model", "Reports", "Any serious finding", "`worse-group`"]
    meets_false_positive_targets = print_table(
        header, valid_scenarios, summarize_false_positives, options.reports, options.seed
    )
    header = ["Injected defect", "Finding", "Reports", "Detected", "Any serious finding"]
    meets_detection_targets = print_table(
        header, defect_scenarios, summarize_detection, options.reports // 2, options.seed
    )
    return 0 if meets_false_positive_targets and meets_detection_targets else 1


if __name__ == "__main__":
    sys.exit(main())
