"""Compares the outcomes on the two VMs."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from stacks.outcome import Outcome

HEAD = """\
| Program | JDK | Work | Result | HotSpot | rjava |
|---|--:|---|---|--:|--:|
"""


@dataclass(frozen=True)
class Comparison:
    title: str
    work: str
    hotspot: Outcome | None
    rjava: Outcome | None

    def verdict(self) -> str:
        for vm, outcome in (("HotSpot", self.hotspot), ("rjava", self.rjava)):
            if outcome and outcome.problem:
                return f"Fails on {vm}"
        if not self.hotspot or not self.rjava:
            return "Not compared"
        if self.hotspot.release != self.rjava.release:
            return "Not compared: the JDKs differ"
        return "Same" if self.hotspot.results == self.rjava.results else "Differs"

    def is_wrong(self) -> bool:
        return self.verdict().startswith(("Fails", "Differs"))

    def differences(self) -> list[str]:
        if not self.hotspot or not self.rjava or self.verdict() != "Differs":
            return []
        return list(difflib.unified_diff(self.hotspot.results, self.rjava.results, "HotSpot", "rjava", lineterm=""))

    def row(self) -> str:
        either = self.rjava or self.hotspot
        release = str(either.release) if either else ""
        cells = [self.title, release, self.work, self.verdict(), cost(self.hotspot), cost(self.rjava)]
        return f"| {' | '.join(cells)} |\n"


def table(comparisons: Sequence[Comparison]) -> str:
    return HEAD + "".join(comparison.row() for comparison in comparisons)


def cost(outcome: Outcome | None) -> str:
    if not outcome or outcome.problem:
        return ""
    if units := outcome.unit_seconds:
        return f"{median(units[2 * len(units) // 3 :]):.2f} s, {outcome.peak_bytes >> 20:,} MiB"
    return f"{outcome.seconds:.1f} s, {outcome.peak_bytes >> 20:,} MiB"
