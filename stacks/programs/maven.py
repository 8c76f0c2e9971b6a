"""A Maven build, whose tests run in a fork under the agents of JaCoCo and Mockito."""

from stacks.install import Installer
from stacks.program import Program
from stacks.programs import _shop
from stacks.run import Run

VERSION = "3.9.16"
JAR = "org.apache.maven.plugins:maven-jar-plugin:3.4.2:jar"


def install(installer: Installer) -> None:
    installer.unpack(installer.artifact(f"org.apache.maven:apache-maven:{VERSION}:tar.gz:bin"), "maven")
    # Each version of Maven adds libraries of its own choice to the plugins, so this one must do the fetching.
    maven = (installer.folder / "maven/bin/mvn", "--batch-mode", f"-Dmaven.repo.local={installer.libraries}")
    installer.call(*maven, "--file", installer.project, *_shop.FETCHING_GOAL, JAR)


def run(run: Run) -> None:
    maven = (run.installed / "maven/bin/mvn", "--batch-mode", "--offline", f"-Dmaven.repo.local={run.libraries}")
    run.call(*maven, "test", JAR, "-Dproject.build.outputTimestamp=2020-01-01T00:00:00Z")
    _shop.record_tests(run, run.folder / "target/surefire-reports")
    run.record("coverage", (run.folder / "target/site/jacoco/jacoco.csv").read_text())
    run.record_files("target/*.jar")


PROGRAM = Program(
    title=f"Maven {VERSION}",
    work="Compiles, tests in a fork with JaCoCo and Mockito, packs",
    releases=(17, 21, 25),
    install=install,
    run=run,
    fixture=_shop.PROJECT,
)
