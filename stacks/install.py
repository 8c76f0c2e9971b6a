"""Fetches a program with the registries' own clients, which know the addresses. Nothing else uses the network."""

import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from stacks.errors import StackError, require

PATIENCE = 1800
DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"


@dataclass(frozen=True)
class Installer:
    folder: Path
    """Empty but for `project`. A run knows it as `Run.installed`."""
    libraries: Path
    """The Maven repository that all programs share."""
    jdk: Path
    oldest_release: int
    """Later runs may take any of the program's releases."""

    @property
    def project(self) -> Path:
        """The copy of the program's fixture."""
        return self.folder / "project"

    def conda(self, *packages: str) -> None:
        """Installs packages of conda-forge in `conda`, without their dependencies, since those include a JDK."""
        channel = ("--override-channels", "--channel", "conda-forge")
        self.call("micromamba", "create", "--yes", "--no-deps", "--prefix", self.folder / "conda", *channel, *packages)

    def pip(self, *packages: str) -> None:
        """Installs exactly these packages of PyPI in the virtual environment `python`."""
        self.call(sys.executable, "-m", "venv", self.folder / "python")
        self.call(self.folder / "python/bin/pip", "install", "--no-deps", *packages)

    def maven(self, *arguments: str | Path, env: Mapping[str, str] | None = None) -> None:
        self.call("mvn", "--batch-mode", f"-Dmaven.repo.local={self.libraries}", *arguments, env=env)

    def artifact(self, coordinates: str) -> Path:
        """Fetches one file of Maven Central, given as `group:name:version:type[:classifier]`."""
        group, name, version, extension, *classifier = coordinates.split(":")
        # The user's own Java fetches it, since an old JDK may not trust the registry's certificate.
        own_java = {"JAVA_HOME": os.environ.get("JAVA_HOME", "")}
        self.maven(f"{DEPENDENCY_PLUGIN}:get", f"-Dartifact={coordinates}", "-Dtransitive=false", env=own_java)
        file = "-".join([name, version, *classifier])
        return self.libraries.joinpath(*group.split("."), name, version, f"{file}.{extension}")

    def dependencies(self, version: str) -> Path:
        """Copies the jars that the fixture's `pom.xml` needs to `lib`. There, `version` is `${program.version}`."""
        goal = f"{DEPENDENCY_PLUGIN}:copy-dependencies"
        jars = self.folder / "lib"
        self.maven("-f", self.project, goal, f"-Dprogram.version={version}", f"-DoutputDirectory={jars}")
        return jars

    def compile(self, source: str, jars: Path) -> None:
        """Compiles a file of the fixture into `classes`."""
        (self.folder / "classes").mkdir(exist_ok=True)
        javac = (self.jdk / "bin/javac", "-source", str(self.oldest_release), "-target", str(self.oldest_release))
        self.call(*javac, "-proc:none", "-cp", f"{jars}/*", "-d", "classes", self.project / source)

    def unpack(self, archive: Path, name: str) -> None:
        """Unpacks the one folder of a tar archive as `name`."""
        (self.folder / name).mkdir()
        self.call("tar", "--extract", "--no-same-owner", "--strip-components=1", "-f", archive, "-C", name)

    def call(self, *command: str | Path, env: Mapping[str, str] | None = None) -> None:
        log = self.folder / "install.log"
        environment = {**os.environ, "JAVA_HOME": str(self.jdk), **(env or {})}
        with log.open("ab") as output:
            try:
                status = subprocess.call(
                    command,
                    cwd=self.folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=PATIENCE,
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                raise StackError(f"cannot run {command[0]}: {error}") from error
        require(status == 0, f"{command[0]} ended with status {status}: see {log}")
