"""The namespaces of a trial.

Its network has only `lo`, so a program can reach nothing, and be reached by nothing, whatever its defaults are. Its
user is an ordinary one with an empty home, since some servers refuse root and the JDK asks `/etc/passwd` for the home.
"""

import os
from collections.abc import Sequence
from pathlib import Path

# The name tells real users apart in `/tmp/hsperfdata_<name>`.
USER = f"stacks{os.getuid()}"

ENTER = """
ip link set lo up
hostname localhost
mount --bind "$0" /etc/passwd
exec unshare --map-user=1000 --map-group=1000 "$@"
"""


def enclose(command: Sequence[str], folder: Path) -> list[str]:
    """Returns the command that runs `command` in a new sandbox, whose user's home is `folder/home`."""
    home = folder / "home"
    home.mkdir()
    passwd = folder / "passwd"
    passwd.write_text(f"{USER}:x:1000:1000::{home}:/bin/sh\n")
    return ["unshare", "--map-root-user", "--net", "--uts", "--mount", "sh", "-ec", ENTER, str(passwd), *command]
