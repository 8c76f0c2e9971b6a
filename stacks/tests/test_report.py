"""The verdict on two outcomes."""

import unittest
from dataclasses import replace

from stacks.outcome import Outcome
from stacks.report import Comparison

GOOD = Outcome(title="Shop 1", release=17, problem=None, results=["sum: 3"], jvms=1, seconds=1.5, peak_bytes=2 << 30)
FAILED = replace(GOOD, problem="exit status 1")


class Verdicts(unittest.TestCase):
    def test_only_equal_results_on_one_release_are_the_same(self) -> None:
        for hotspot, rjava, verdict, is_wrong in [
            (GOOD, replace(GOOD, seconds=9), "Same", False),
            (GOOD, replace(GOOD, results=["sum: 4"]), "Differs", True),
            (GOOD, FAILED, "Fails on rjava", True),
            (FAILED, FAILED, "Fails on HotSpot", True),
            (None, GOOD, "Not compared", False),
            (GOOD, replace(GOOD, release=25), "Not compared: the JDKs differ", False),
        ]:
            comparison = Comparison("Shop 1", "Sells", hotspot, rjava)
            self.assertEqual((comparison.verdict(), comparison.is_wrong()), (verdict, is_wrong))

    def test_a_warm_run_counts_its_last_third(self) -> None:
        warm = replace(GOOD, unit_seconds=[9, 9, 9, 9, 9, 9, 1, 7, 2])
        self.assertIn("| 2.00 s, 2,048 MiB |", Comparison("Shop 1", "Sells", warm, warm).row())

    def test_a_failure_has_no_figures(self) -> None:
        row = Comparison("Shop 1", "Sells", GOOD, FAILED).row()
        self.assertEqual(row, "| Shop 1 | 17 | Sells | Fails on rjava | 1.5 s, 2,048 MiB |  |\n")
