"""Chooses a JDK for a program."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from stacks.errors import StackError


def installed() -> list[Path]:
    """The JDKs that the tests use too."""
    named = [Path(home) for home in os.environ.get("RJAVA_TEST_JDKS", "").split(":") if home]
    return [home for home in [*sorted(Path("/usr/lib/jvm").glob("*")), *named] if (home / "bin/javac").exists()]


def release_of(jdk: Path) -> int | None:
    # Some builds of 8 have no `release`.
    if (jdk / "jre/lib/rt.jar").exists():
        return 8
    file = jdk / "release"
    version = re.search(r'^JAVA_VERSION="(\d+)', file.read_text(), re.MULTILINE) if file.exists() else None
    return int(version[1]) if version else None


def choose(jdks: Sequence[Path], releases: Sequence[int]) -> Path:
    for release in releases:
        for jdk in jdks:
            if release_of(jdk) == release:
                return jdk.resolve()
    raise StackError(f"it needs JDK {' or '.join(map(str, releases))}: name one with --jdk")
