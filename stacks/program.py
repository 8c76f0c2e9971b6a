"""What a module of `programs` declares."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from stacks.install import Installer
from stacks.run import Run

REPOSITORY = Path(__file__).resolve().parent.parent
FIXTURES = REPOSITORY / "stacks/fixtures"


@dataclass(frozen=True)
class Program:
    title: str
    """Its name and pinned version. It is installed again when this changes."""
    work: str
    """What a run does, in a few words for the table."""
    releases: tuple[int, ...]
    """The JDK releases that it runs on, the preferred one first."""
    install: Callable[[Installer], None]
    run: Callable[[Run], None]
    fixture: Path | None = None
    """A folder that is copied to `Installer.project` and `Run.folder`. It is installed again when this changes."""
    warm: "Warm | None" = None


@dataclass(frozen=True)
class Warm:
    """A long run, for `--warm`."""

    unit: str
    """The work that it repeats, in a few words for the table."""
    run: Callable[[Run], list[float]]
    """Gives the server's processor time for each unit, in seconds."""
