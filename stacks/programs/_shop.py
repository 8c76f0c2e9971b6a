"""The project that Maven and Gradle build: JUnit and Mockito in a forked JVM."""

from pathlib import Path
from xml.etree import ElementTree

from stacks.errors import require
from stacks.program import REPOSITORY
from stacks.run import Run

PROJECT = REPOSITORY / "tests/ecosystem/shop"
# Surefire fetches its JUnit provider only when a test runs.
FETCHING_GOAL = ("test", "-Dtest=TillTest#mocksAFinalClass")


def record_tests(run: Run, reports: Path) -> None:
    cases = [case for file in reports.glob("TEST-*.xml") for case in ElementTree.parse(file).iter("testcase")]
    require(cases, f"no test is reported in {reports}")
    for case in sorted(cases, key=lambda case: case.attrib["name"]):
        verdicts = [child.tag for child in case if child.tag in ("failure", "error", "skipped")]
        run.record(case.attrib["name"], verdicts or "passed")
