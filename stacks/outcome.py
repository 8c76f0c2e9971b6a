"""What a trial leaves in its folder."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

FILE = "outcome.json"


@dataclass(frozen=True)
class Outcome:
    title: str
    release: int
    problem: str | None
    results: list[str]
    jvms: int
    seconds: float
    peak_bytes: int
    unit_seconds: list[float] | None = None
    """Of a warm run: the processor time of each unit."""

    def store(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(asdict(self), indent=2))

    @staticmethod
    def stored_in(folder: Path) -> "Outcome | None":
        file = folder / FILE
        return Outcome(**json.loads(file.read_text())) if file.exists() else None
