"""Two Gradle builds in one daemon, which forks a worker for the tests."""

from stacks.install import Installer
from stacks.program import Program
from stacks.programs import _shop
from stacks.run import Run

VERSION = "9.3.1"


def install(installer: Installer) -> None:
    installer.conda(f"gradle={VERSION}")
    installer.maven("--file", installer.project, *_shop.FETCHING_GOAL)


def run(run: Run) -> None:
    run.env["RJAVA_TEST_LIBRARIES"] = run.libraries
    gradle = run.installed / "conda/bin/gradle"
    for build in ("first build", "second build"):
        log = run.call(gradle, "--offline", "--no-scan", "--console=plain", "build")
        # A slow task is named again when it prints more.
        run.record(build, "\n".join(sorted({line for line in log.splitlines() if line.startswith("> Task")})))
        run.record(f"{build} starts a daemon", "Starting a Gradle Daemon" in log)
    _shop.record_tests(run, run.folder / "build/test-results/test")
    run.record_files("build/libs/*.jar")
    run.record("stop", run.call(gradle, "--stop"))


PROGRAM = Program(
    title=f"Gradle {VERSION}",
    work="Builds twice in a daemon, tests in a worker",
    releases=(17, 21, 25),
    install=install,
    run=run,
    fixture=_shop.PROJECT,
)
