"""Other accounts are kept out, and the user is not."""

import json
import re
import socket
import subprocess
from urllib.parse import urlsplit

import pytest

from link.relay import Relay
from support.app import MCP_HEADERS
from support.waiting import DEADLINE, wait_for
from windows.system import IS_WINE, access_list, set_access_list

OPEN_TO_EVERYONE = "D:(A;OICI;FA;;;WD)"
LINUX_CLIENT = 'exec 3<>"/dev/tcp/127.0.0.1/$1"; cat request >&3; cat <&3 >part; mv part reply'


def ping(**headers):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    headers |= {**MCP_HEADERS, "Host": "127.0.0.1", "Connection": "close"}
    lines = [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join(["POST /mcp HTTP/1.1", *lines, f"Content-Length: {len(body)}", "", body])


def reply_to_linux(app, request):
    """A Linux program's socket is in Wine's TCP table, but belongs to no process there."""
    (app.project / "client").write_text(LINUX_CLIENT)
    (app.project / "request").write_text(request, newline="")
    reply = app.project / "reply"
    reply.unlink(missing_ok=True)
    port = str(urlsplit(app.endpoint).port)
    subprocess.run(["start.exe", "/d", app.project, "/unix", "/bin/bash", "client", port])
    wait_for(reply.exists, "the reply")
    return reply.read_text()


def test_the_user_is_recognised_and_needs_no_token(offline):
    app = offline.start()
    with socket.socket() as client:
        # Wine names a socket's process only once that has used it.
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        client.settimeout(DEADLINE)
        client.connect(("127.0.0.1", urlsplit(app.endpoint).port))
        client.sendall(ping().encode())
        assert client.makefile().readline() == "HTTP/1.1 200 OK\n"


def test_a_caller_whose_account_is_not_known_needs_the_token(offline):
    assert IS_WINE, "Only Wine can start a Linux program."
    app = offline.start()
    refusal = reply_to_linux(app, ping())
    assert refusal.startswith("HTTP/1.1 403") and "setup --stdio" in refusal

    app.configure("require_token", "true")
    assert reply_to_linux(app, ping()).startswith("HTTP/1.1 401")
    token = app.cli("token", "show").stdout.strip()
    assert reply_to_linux(app, ping(Authorization=f"Bearer {token}")).startswith("HTTP/1.1 200")


@pytest.mark.parametrize("is_running", [False, True], ids=["before", "while-it-runs"])
def test_our_folder_is_made_private_when_a_sandbox_has_opened_it(offline, is_running):
    folders = [offline.home, offline.home / "hosts", offline.home / "hosts" / "local"]
    folders[-1].mkdir(parents=True)
    # Wine adds the parent's entries even to a protected list, and lets everyone read a new folder.
    set_access_list(offline.folder, re.sub(r"\([^(]*;WD\)", "", access_list(offline.folder)))
    if is_running:
        offline.start()
    for folder in folders:
        set_access_list(folder, OPEN_TO_EVERYONE)
        assert ";WD)" in access_list(folder)

    with Relay(offline) as relay:
        assert relay.call("positron_session").code == "NO_ACTIVE_RUNTIME"
    assert [folder for folder in folders if ";WD)" in access_list(folder)] == []


def test_a_shared_folder_that_was_not_made_for_us_is_refused_and_left_alone(offline):
    shared = offline.folder / "team"
    shared.mkdir()
    set_access_list(shared, OPEN_TO_EVERYONE)
    done = offline.cli("serve", env={**offline.env, "POSITRON_CODEX_HOME": str(shared)})
    assert "Another account can write to" in done.stderr
    assert ";WD)" in access_list(shared)
