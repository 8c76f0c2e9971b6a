"""The Kotlin compiler, which must write the same class files on both VMs."""

from stacks.install import Installer
from stacks.program import FIXTURES, Program
from stacks.run import Run

VERSION = "2.3.20"


def install(installer: Installer) -> None:
    installer.conda(f"kotlin={VERSION}")


def run(run: Run) -> None:
    commands = run.installed / "conda/libexec/kotlin/bin"
    run.call(commands / "kotlinc", "Ledger.kt", "-d", "classes")
    run.record_files("classes/*.class")
    run.record("output", run.call(commands / "kotlin", "-classpath", "classes", "LedgerKt"))


PROGRAM = Program(
    title=f"kotlinc {VERSION}",
    work="Compiles a program and runs it",
    releases=(17, 21, 25),
    install=install,
    run=run,
    fixture=FIXTURES / "kotlin",
)
