"""The parts of Windows that the tests set up or look at, through its own API."""

import ctypes
import subprocess
import sys
import winreg
from contextlib import contextmanager, suppress
from ctypes import byref, wintypes

from support.waiting import DEADLINE, end_process

kernel32, advapi32, user32 = map(ctypes.WinDLL, ["kernel32", "advapi32", "user32"])
IS_WINE = hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")

KILL_ON_CLOSE, BREAKAWAY_OK = 0x2000, 0x800
EXTENDED_LIMITS, EXTENDED_LIMITS_BYTES, LIMIT_FLAGS_AT = 9, 144, 16
FILE_OBJECT, ACCESS_LIST = 1, 4
SYNCHRONIZE = 0x100000

DESKTOP = """
import ctypes, sys
user32 = ctypes.windll.user32
window = user32.CreateWindowExW(0, "STATIC", None, 0, 0, 0, 0, 0, None, None, None, None)
print(bool(user32.SetShellWindow(window)), flush=True)
sys.stdin.read()
"""


@contextmanager
def job_around(process, allows_breakaway):
    """As an agent holds a stdio server: all that is in the job is killed at the end."""
    job = kernel32.CreateJobObjectW(None, None)
    limits = ctypes.create_string_buffer(EXTENDED_LIMITS_BYTES)
    flags = KILL_ON_CLOSE | (BREAKAWAY_OK if allows_breakaway else 0)
    wintypes.DWORD.from_buffer(limits, LIMIT_FLAGS_AT).value = flags
    assert kernel32.SetInformationJobObject(job, EXTENDED_LIMITS, limits, len(limits))
    assert kernel32.AssignProcessToJobObject(job, int(process._handle))
    try:
        yield
    finally:
        kernel32.CloseHandle(job)


def wait_until_gone(process_id):
    if process := kernel32.OpenProcess(SYNCHRONIZE, False, process_id):
        try:
            assert kernel32.WaitForSingleObject(process, DEADLINE * 1000) == 0, "It still runs."
        finally:
            kernel32.CloseHandle(process)


@contextmanager
def desktop():
    """Where no Explorer runs, a process takes its place as the owner of the shell's window."""
    if user32.GetShellWindow():
        yield
        return
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", DESKTOP], **pipes) as shell:
        try:
            assert shell.stdout.readline() == "True\n"
            yield
        finally:
            end_process(shell)


def set_access_list(path, text):
    descriptor = wintypes.LPVOID()
    convert = advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW
    assert convert(text, 1, byref(descriptor), None)
    assert advapi32.SetFileSecurityW(str(path), ACCESS_LIST, descriptor)


def access_list(path):
    """In the text form, where `WD` is everyone."""
    descriptor, text = wintypes.LPVOID(), wintypes.LPWSTR()
    unwanted = [None] * 4
    assert not advapi32.GetNamedSecurityInfoW(
        str(path), FILE_OBJECT, ACCESS_LIST, *unwanted, byref(descriptor)
    )
    convert = advapi32.ConvertSecurityDescriptorToStringSecurityDescriptorW
    assert convert(descriptor, 1, ACCESS_LIST, byref(text), None)
    return text.value


@contextmanager
def registry_values(path, values):
    """Sets values of the current user's, and then puts back what was there."""
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, path) as key:
        before = {}
        for name, value in values.items():
            with suppress(FileNotFoundError):
                before[name] = winreg.QueryValueEx(key, name)
            kind = winreg.REG_DWORD if isinstance(value, int) else winreg.REG_SZ
            winreg.SetValueEx(key, name, 0, kind, value)
        try:
            yield
        finally:
            for name in values:
                winreg.DeleteValue(key, name)
            for name, (value, kind) in before.items():
                winreg.SetValueEx(key, name, 0, kind, value)
