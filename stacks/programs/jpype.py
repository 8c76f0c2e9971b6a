"""JPype, which looks for a `libjvm.so` under `JAVA_HOME` and loads it into Python."""

from stacks.install import Installer
from stacks.program import FIXTURES, Program
from stacks.run import Run

VERSION = "1.7.1"


def install(installer: Installer) -> None:
    installer.pip(f"jpype1=={VERSION}", "packaging==26.3")


def run(run: Run) -> None:
    run.record("output", run.call(run.installed / "python/bin/python", "bridge.py"))


PROGRAM = Program(
    title=f"JPype {VERSION}",
    work="Calls, proxies, threads and arrays between Python and Java",
    releases=(17, 21, 25),
    install=install,
    run=run,
    fixture=FIXTURES / "jpype",
)
