"""Telling the VMs apart."""

import unittest
from pathlib import Path

from stacks.census import Jvm, vm_among
from stacks.errors import StackError
from stacks.trial import check_vms

HOME = Path("/opt/our home")
OURS = HOME / "lib/server/libjvm.so"
HOTSPOT = Path("/opt/jdk/lib/server/libjvm.so")
MODULES = Path("/opt/jdk/lib/modules")


def maps(*files: Path) -> str:
    return "1000-2000 rw-p 00000000 00:00 0 \n" + "".join(f"2000-3000 r--p 00000000 fe:00 7   {f}\n" for f in files)


class Vms(unittest.TestCase):
    def test_the_vm_is_the_library_or_else_the_command(self) -> None:
        java, python = HOME / "bin/java", Path("/usr/bin/python3")
        self.assertEqual(vm_among(maps(java, MODULES), java, HOME), java)
        self.assertEqual(vm_among(maps(python, OURS, MODULES), python, HOME), OURS)
        self.assertEqual(vm_among(maps(java, OURS, HOTSPOT, MODULES), java, HOME), HOTSPOT)
        self.assertIsNone(vm_among(maps(python), python, HOME))

    def test_a_run_needs_a_jvm_and_none_from_elsewhere(self) -> None:
        check_vms([Jvm(1, "java", OURS)], HOME)
        with self.assertRaisesRegex(StackError, "process 2 ran on /opt/jdk/"):
            check_vms([Jvm(1, "java", OURS), Jvm(2, "java", HOTSPOT)], HOME)
        with self.assertRaisesRegex(StackError, "no JVM"):
            check_vms([], HOME)
