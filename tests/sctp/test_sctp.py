"""E2 over the kernel's SCTP: here if this kernel has it, or else in a virtual machine."""

import subprocess
import sys

import pytest

from honor.e2.transport.sctp import require_sctp
from honor.errors import InputError
from sctp import vm
from support import ROOT, program

GUEST_TESTS = [
    *(sys.executable, "-m", "pytest", ROOT / "tests/sctp/guest_loop.py", "--tb=short"),
    *("-v", "--color=no", "-p", "no:cacheprovider", "--disable-plugin-autoload", "--noconftest"),
    *("-p", "pytest_asyncio.plugin", "-p", "pytest_timeout", "--timeout=1500"),
]


def has_sctp():
    try:
        require_sctp("The test")
    except InputError:
        return False
    return True


@pytest.mark.timeout(1800)
def test_e2_over_kernel_sctp():
    if has_sctp():
        assert subprocess.run(GUEST_TESTS).returncode == 0
        return
    for name in vm.PROGRAMS:
        program(name)
    # The guest cannot keep bytecode, and compiles many times more slowly.
    subprocess.run([*GUEST_TESTS, "--collect-only"], check=True)
    assert vm.run_in_guest(GUEST_TESTS) == 0
