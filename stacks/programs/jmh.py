"""JMH, which runs each benchmark in forks. Times differ, so the results are what was measured, and the allocation."""

import json
import re

from stacks.errors import require
from stacks.install import Installer
from stacks.program import FIXTURES, Program
from stacks.run import Run


def install(installer: Installer) -> None:
    installer.maven("--file", installer.project, "compile", "dependency:copy-dependencies")


def run(run: Run) -> None:
    built = run.installed / "project/target"
    jmh = ("java", "-cp", f"{built}/classes:{built}/dependency/*", "org.openjdk.jmh.Main")
    log = run.call(*jmh, "-foe", "true", "-prof", "gc", "-rf", "json", "-rff", "scores.json")
    # On a VM that it does not know, JMH does without the compiler commands that keep measurements right.
    run.record("setup", sorted(set(re.findall(r"Blackhole mode: .*|.*not supported.*|.*hints are disabled.*", log))))
    for benchmark in json.loads((run.folder / "scores.json").read_text()):
        name, score = benchmark["benchmark"], benchmark["primaryMetric"]
        require(score["score"] > 0, f"{name} has no score")
        forks = score.get("rawData") or score["rawDataHistogram"]
        run.record(name, f"{score['scoreUnit']}, {benchmark['threads']} threads, iterations {list(map(len, forks))}")
        allocated = benchmark["secondaryMetrics"]["gc.alloc.rate.norm"]["score"]
        run.record(f"{name} allocates", allocated > 8)


PROGRAM = Program(
    title="JMH 1.37",
    work="Three benchmarks of fixed duration, in two forks each",
    releases=(17, 21, 25),
    install=install,
    run=run,
    fixture=FIXTURES / "jmh",
)
