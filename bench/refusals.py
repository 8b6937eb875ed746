#!/usr/bin/env python3
"""Run the cases of tests/limits, and fail if a refusal took a second or more. Arguments go to pytest."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

CASES = Path(__file__).resolve().parent.parent / "tests" / "limits"
MOST_SECONDS = 1.0


def timed_refusals(arguments: list[str]) -> list[tuple[float, str]]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        pytest = [sys.executable, "-m", "pytest", "-q", "-o", "junit_family=legacy", f"--junitxml={report}"]
        if subprocess.run([*pytest, str(CASES), *arguments]).returncode:
            sys.exit("refusals.py: a limit was not refused as it should be")
        return [
            (float(seconds.attrib["value"]), case.attrib["name"])
            for case in ElementTree.parse(report).iter("testcase")
            for seconds in case.iterfind("properties/property[@name='refusal_seconds']")
        ]


def main() -> None:
    refusals = sorted(timed_refusals(sys.argv[1:]))
    for seconds, name in refusals:
        print(f"{seconds:6.3f} s  {name}")
    slow = sum(seconds >= MOST_SECONDS for seconds, _ in refusals)
    print(f"{len(refusals)} refusals, of which {slow} took {MOST_SECONDS:g} s or more")
    sys.exit(1 if slow or not refusals else 0)


if __name__ == "__main__":
    main()
