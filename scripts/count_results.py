"""Adds up the results that the test suites left in a folder, and fails if any test did."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def count_cases(report: Path) -> Counter[str]:
    """The outcomes in a JUnit file."""
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase"):
        marks = {child.tag for child in case}
        counts[
            "failed" if marks & {"failure", "error"} else "skipped" if "skipped" in marks else "passed"
        ] += 1
    return counts


def count_suite(outcome_file: Path) -> Counter[str]:
    """A suite that has no cases, or fails outside them, counts as one test."""
    outcome, report = outcome_file.read_text().strip(), outcome_file.with_suffix(".xml")
    counts = count_cases(report) if report.exists() else Counter()
    counts[outcome] = max(counts[outcome], 1)
    if counts["failed"]:
        print(f"{outcome_file.stem}: {counts['failed']} failed")
    return counts


def main() -> int:
    total: Counter[str] = sum(map(count_suite, sorted(Path(sys.argv[1]).glob("*.outcome"))), Counter())
    if total["skipped"]:
        print(f"{total['skipped']} skipped")
    print(f"{total['passed']} passed, {total['failed']} failed")
    return 1 if total["failed"] or not total["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
