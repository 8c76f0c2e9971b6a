"""One module for each program, which declares it as `PROGRAM`."""

import importlib
import pkgutil

from stacks.program import Program


def names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))


def load(name: str) -> Program:
    program: Program = importlib.import_module(f"{__name__}.{name}").PROGRAM
    return program
