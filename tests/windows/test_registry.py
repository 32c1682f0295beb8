"""What Windows keeps in its registry: the system's proxy, and where Python is installed."""

import shutil
import socket
import sys
from pathlib import Path

import pytest

from link.relay import Relay
from windows.system import registry_values

INTERNET_SETTINGS = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"
INSTALLED_PYTHON = r"Software\Python\PositronCodexTests\3.99\InstallPath"


@pytest.mark.parametrize(
    ("exceptions", "is_exempt"), [("localhost;127.*;<local>", False), ("127.0.0.1", True)]
)
def test_a_system_proxy_is_noticed_and_set_up_gives_stdio(offline, exceptions, is_exempt):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"127.0.0.1:{proxy.getsockname()[1]}"
        values = {"ProxyEnable": 1, "ProxyServer": address, "ProxyOverride": exceptions}
        with registry_values(INTERNET_SETTINGS, values):
            setup, doctor = offline.cli("setup"), offline.cli("doctor")
    assert ("A system proxy is set, so" in setup.stderr) != is_exempt
    assert " stdio" in setup.stdout or is_exempt
    assert "A system proxy is set" in doctor.stdout
    assert ("127.0.0.1 is exempt" in doctor.stdout) == is_exempt


def test_python_is_found_in_the_registry_and_the_stores_placeholder_is_passed_over(offline):
    store = Path(offline.env["LOCALAPPDATA"]) / "Microsoft" / "WindowsApps"
    store.mkdir(parents=True)
    # Like the placeholder, this program fails whatever Python code it is given.
    shutil.copy(offline.programs / "positron-codex.exe", store / "python.exe")
    offline.env["PATH"] = str(store)

    with registry_values(INSTALLED_PYTHON, {"": str(Path(sys.executable).parent)}):
        offline.start("--kernel", "python")
        with Relay(offline) as agent:
            found = agent.call("positron_evaluate", code="__import__('sys').executable")
    assert Path(found["result"]) == Path(sys.executable)
