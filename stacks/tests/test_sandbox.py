"""What a program finds in a sandbox, and that nothing of it is left."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from stacks import sandbox

END_A_DAEMON = """
import pathlib, subprocess
from stacks.census import Census
census = Census(pathlib.Path("/"))
daemon = int(subprocess.check_output("setsid sleep 600 >/dev/null 2>&1 & echo $!", shell=True))
before = census.is_alive(daemon)
census.end_all()
print(before, census.is_alive(daemon))
"""


class Sandbox(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def output_of(self, script: str) -> str:
        command = sandbox.enclose([sys.executable, "-c", script], self.folder)
        return subprocess.check_output(command, text=True, timeout=300).strip()

    def test_has_only_loopback_and_an_ordinary_user(self) -> None:
        script = "import os, pwd, socket; print(socket.if_nameindex(), os.getuid(), pwd.getpwuid(os.getuid()).pw_dir)"
        self.assertEqual(self.output_of(script), f"[(1, 'lo')] 1000 {self.folder}/home")

    def test_a_daemon_is_ended_and_a_stranger_is_not(self) -> None:
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
            self.assertEqual(self.output_of(END_A_DAEMON), "True False")
            self.assertIsNone(stranger.poll())
