"""The command line."""

import argparse
import hashlib
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from stacks import jdks, programs, report, trial
from stacks.errors import StackError, require
from stacks.install import Installer
from stacks.outcome import Outcome
from stacks.program import REPOSITORY, Program
from stacks.run import Setting

VMS = ("hotspot", "rjava")
MARK = ".compare-stacks"


@dataclass(frozen=True)
class Options:
    folder: Path
    programs: list[str]
    only: str | None
    rjava: Path
    jdks: list[Path]
    is_warm: bool

    def runs_of(self, name: str) -> Path:
        return self.folder / ("warm-runs" if self.is_warm else "runs") / name

    def vms(self) -> list[str]:
        return [vm for vm in VMS if self.only in (None, vm)]


def main() -> int:
    options = parse()
    trial.exit_on_signals()
    try:
        # The tools look at HotSpot too.
        for file in (options.rjava, options.rjava.with_name("rjps")) if options.vms() else ():
            require(file.is_file(), f"there is no {file}: run `cargo build --release`, or see --rjava")
        claim(options.folder)
    except (StackError, OSError) as error:
        say(str(error))
        return 2

    failed = False
    for name in options.programs:
        try:
            exercise(name, options)
        except (StackError, OSError) as error:
            say(f"{name}: {error}")
            failed = True
    comparisons = [compare(name, options) for name in options.programs]
    for comparison in comparisons:
        if differences := comparison.differences():
            say("\n".join([f"{comparison.title} differs:", *differences]))
    print(report.table(comparisons), end="")
    return int(failed or any(comparison.is_wrong() for comparison in comparisons))


def parse() -> Options:
    parser = argparse.ArgumentParser(
        prog="scripts/compare-stacks",
        description="Runs real programs on HotSpot and on rjava, and compares results, time and peak memory.",
    )
    names = programs.names()
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where the programs, logs and results are kept")
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument(
        "--only",
        choices=[*VMS, "install"],
        help="run on one VM and keep the other's results, or just install and print the stored results",
    )
    parser.add_argument("--rjava", type=Path, metavar="FILE", help="with the tools beside it (default: target/release)")
    parser.add_argument(
        "--jdk",
        type=Path,
        action="append",
        dest="jdks",
        metavar="HOME",
        help="a JDK to choose from; may be repeated (default: those in /usr/lib/jvm and RJAVA_TEST_JDKS)",
    )
    parser.add_argument(
        "--warm", action="store_true", help="repeat some work, and compare its processor time in the end"
    )
    given = parser.parse_intermixed_args()
    names = [name for name in names if programs.load(name).warm or not given.warm]
    for name in given.programs:
        if name not in names:
            parser.error(f"there is no program {name}: choose from {', '.join(names)}")
    return Options(
        folder=given.folder.resolve(),
        programs=given.programs or names,
        only=given.only,
        rjava=(given.rjava or REPOSITORY / "target/release/rjava").resolve(),
        jdks=given.jdks or jdks.installed(),
        is_warm=given.warm,
    )


def claim(folder: Path) -> None:
    """Folders inside it are replaced, so it must not be one with the user's own files."""
    folder.mkdir(parents=True, exist_ok=True)
    require((folder / MARK).exists() or not any(folder.iterdir()), f"{folder} has other files: name an empty folder")
    (folder / MARK).touch()


def exercise(name: str, options: Options) -> None:
    program = programs.load(name)
    runs = options.runs_of(name)
    for vm in options.vms():
        remove(runs / vm)
    jdk = jdks.choose(options.jdks, program.releases)
    installer = Installer(options.folder / "programs" / name, options.folder / "libraries", jdk, min(program.releases))
    if not is_installed(program, installer):
        say(f"{name}: installing")
        remove(runs)
        install(program, installer)
    for vm in options.vms():
        say(f"{name}: running on {vm}")
        folder = runs / vm
        folder.mkdir(parents=True)
        java_home = jdk
        if vm == "rjava":
            java_home = folder / "java-home"
            installer.call(options.rjava, "--make-home", java_home)
        setting = Setting(installer.folder, installer.libraries, java_home, jdk, options.rjava.parent, folder)
        trial.conduct(name, setting, options.is_warm)
        if (outcome := Outcome.stored_in(folder)) and outcome.problem:
            say(f"{name} on {vm}: {outcome.problem}")


def is_installed(program: Program, installer: Installer) -> bool:
    return (installer.folder / stamp(program)).exists()


def install(program: Program, installer: Installer) -> None:
    remove(installer.folder)
    installer.folder.mkdir(parents=True)
    if program.fixture:
        shutil.copytree(program.fixture, installer.project)
    program.install(installer)
    (installer.folder / stamp(program)).touch()


def stamp(program: Program) -> str:
    digest = hashlib.sha256(program.title.encode())
    for file in sorted(program.fixture.rglob("*")) if program.fixture else []:
        if file.is_file():
            digest.update(file.read_bytes())
    return f"installed-{digest.hexdigest()[:16]}"


def compare(name: str, options: Options) -> report.Comparison:
    program = programs.load(name)
    hotspot, rjava = (Outcome.stored_in(options.runs_of(name) / vm) for vm in VMS)
    work = program.warm.unit if options.is_warm and program.warm else program.work
    return report.Comparison(program.title, work, hotspot, rjava)


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def say(message: str) -> None:
    print(message, file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
