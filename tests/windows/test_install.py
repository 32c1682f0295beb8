"""Where the installer puts the programs, and what they need of the system."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import PROGRAMS
from support.waiting import DEADLINE
from windows.system import IS_WINE

LOCAL = Path(os.environ["LOCALAPPDATA"])
BESIDE_SETTINGS = LOCAL / "positron-codex" / "positron-codex.exe"
APART = LOCAL / "Programs" / "positron-codex" / "positron-codex.exe"


@pytest.fixture(params=[[], ["/S"]], ids=["with-pages", "silent"])
def install(request):
    assert IS_WINE, "This would replace an installed app."
    command = [PROGRAMS / "test-installer.exe", *request.param]
    yield lambda: subprocess.run(command, check=True, timeout=DEADLINE)
    for program in (BESIDE_SETTINGS, APART):
        shutil.rmtree(program.parent, ignore_errors=True)


def test_the_programs_are_installed_apart_from_the_settings(install):
    install()
    assert APART.exists() and not BESIDE_SETTINGS.exists()


def test_an_upgrade_leaves_the_programs_where_agents_were_told_they_are(install):
    BESIDE_SETTINGS.parent.mkdir(exist_ok=True)
    BESIDE_SETTINGS.write_text("old")
    install()
    assert BESIDE_SETTINGS.read_text() == "new" and not APART.exists()


@pytest.mark.parametrize("name", ["positron-codex.exe", "positron-workbench.exe"])
def test_a_program_needs_no_visual_cpp_runtime(name):
    libraries = set(re.findall(rb"([\w-]+)\.dll\0", (PROGRAMS / name).read_bytes().lower()))
    assert b"kernel32" in libraries
    assert not [it for it in libraries if re.search(rb"vcruntime|msvcp", it)]
