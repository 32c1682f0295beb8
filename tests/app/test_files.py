"""What the app writes to disk, and what it does when it cannot."""

import errno
import fcntl
import json
import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from support.account import as_root, require_root
from support.app import App, read_result
from support.live import Live
from support.raw_http import fetch, tool_call
from support.view import CommandError, View
from support.waiting import wait_for


def content(file):
    """Nothing for the draft of an atomic write that has just ended."""
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return b""


def journal(view):
    return (view.host_folder / "activity.jsonl").read_text().splitlines()


@pytest.fixture
def traced_live(pairing, tmp_path):
    with Live(tmp_path, *pairing, env={"POSITRON_CODEX_LOG": "trace"}) as live:
        yield live


@pytest.mark.only("kernel", "positron")
def test_no_code_argument_value_or_error_reaches_a_file_or_a_diagnostic(traced_live):
    live = traced_live
    app, view, marker = live.app, View(live.app), f"secret{uuid.uuid4().hex}"
    live.execute(f"{marker} = '{marker}'; print({marker})")
    assert live.evaluate(marker)["result"] == marker
    for run in (live.execute, live.evaluate):
        assert marker in run(r=f"stop('{marker}')", python=f"raise OSError('{marker}')").text
        run(f"{marker} ((")
    for tool, argument in [
        ("positron_variables", "name"),
        ("positron_table_summary", "names"),
        ("positron_console_history", "search"),
        ("positron_help", "topic"),
        ("positron_session", "session_id"),
        ("positron_output", "run_id"),
        ("positron_command", "id"),
        ("positron_session", marker),
    ]:
        live.call(tool, **{argument: marker})
    app.cli("call", marker)
    fetch(app, tool_call(marker, request_id=marker))
    fetch(app, f'{{"{marker}": ')
    fetch(app, {"jsonrpc": "2.0", "id": 1, "method": marker}, path=f"/mcp?{marker}")
    fetch(app, headers={"Origin": marker})
    with live.setting("access", "ask"):
        call = app.begin_call("positron_execute", code=marker)
        view.command("answer", id=view.wait_for_request()["id"], decision="deny")
        assert read_result(call).code == "DENIED"

    files = [app.stderr, *(path for path in app.home.rglob("*") if path.is_file())]
    assert {"app.log", "activity.jsonl"} <= {path.name for path in files}
    assert " TRACE " in (view.host_folder / "app.log").read_text()
    assert [path for path in files if marker.encode() in content(path)] == []
    for diagnostic in (app.cli("doctor"), app.cli("doctor", "--json"), app.cli("status")):
        assert diagnostic.stdout
        assert marker not in diagnostic.stdout + diagnostic.stderr
    assert marker not in json.dumps(view.snapshot())


@pytest.mark.parametrize(
    "level, expected",
    [
        ("", {"INFO"}),
        (" Debug ", {"INFO", "DEBUG"}),
        ("off", set()),
        # A filter would let in libraries, which log what passes through them.
        ("rmcp=trace", {"WARN", "INFO"}),
    ],
)
def test_the_log_has_the_level_that_was_asked_for(tmp_path, level, expected):
    with App(tmp_path, env={"POSITRON_CODEX_LOG": level}) as app:
        fetch(app.start(), path="/elsewhere")
        log = content(View(app).host_folder / "app.log").decode()
    assert {line.split()[1] for line in log.splitlines()} == expected
    assert ("POSITRON_CODEX_LOG must be" in log) == ("WARN" in expected)


def test_the_activity_file_is_private_metadata_and_survives_a_torn_line(app, view):
    app.call("positron_evaluate", code="1")
    (first,) = journal(view)
    line = json.loads(first)
    assert line.pop("when") > 1_700_000_000_000
    assert line.pop("duration_ms") >= 0
    assert line == {
        "version": 1,
        "client": "Tester",
        "tool": "positron_evaluate",
        "session_id": None,
        "language": None,
        "outcome": "NO_ACTIVE_RUNTIME",
    }
    file = view.host_folder / "activity.jsonl"
    for private in (file, view.host_folder / "app.log"):
        assert private.stat().st_mode & 0o777 == 0o600

    app.close()
    file.write_text(f"{first}\n{first[:20]}")
    app.start().call("positron_session")
    *earlier, last = journal(view)
    assert (earlier, json.loads(last)["tool"]) == ([first, first[:20]], "positron_session")


@pytest.fixture
def small_disk(tmp_path):
    require_root("mount a small file system")
    disk = tmp_path / "disk"
    disk.mkdir()
    owner = tmp_path.stat()
    options = f"size=1m,mode=0700,uid={owner.st_uid},gid={owner.st_gid}"
    as_root("mount", "-t", "tmpfs", "-o", options, "tmpfs", disk)
    yield disk
    as_root("umount", "--lazy", disk)


def fill(disk):
    filler = disk / "filler"
    with filler.open("ab", buffering=0) as file, pytest.raises(OSError) as full:
        while True:
            file.write(bytes(4096))
    assert full.value.errno == errno.ENOSPC
    return filler


def test_a_full_disk_costs_no_call_and_no_setting(small_disk):
    with App(small_disk) as app:
        view = View(app.start("--kernel", "python"))
        app.call("positron_execute", code="kept = 41")
        settings = (app.home / "settings.toml").read_text()
        filler = fill(small_disk)

        # More lines than fit in what is left of the activity file's last block.
        assert {app.call("positron_session")["language"] for _ in range(40)} == {"python"}
        flood = app.call("positron_execute", code="kept += 1; print('x' * 2_000_000, 'end')")
        assert (flood["status"], flood["output_truncated"]) == ("success", True)
        assert flood["stdout"].endswith("end\n")
        with pytest.raises(CommandError, match="No space left"):
            view.command("set_setting", key="access", value="ask")
        assert (app.home / "settings.toml").read_text() == settings
        view.command("restart")

        filler.unlink()
        assert app.call("positron_evaluate", code="kept")["result"] == 42
        assert json.loads(journal(view)[-1])["tool"] == "positron_evaluate"

        app.close()
        fill(small_disk)
        app.start()
        assert app.call("positron_session").code == "NO_ACTIVE_RUNTIME"


def has_open(app, file):
    with suppress(FileNotFoundError):
        return file in [link.readlink() for link in Path(f"/proc/{app.process.pid}/fd").iterdir()]


def test_a_save_that_waits_for_the_lock_holds_nobody_up_and_gives_up_in_the_end(app, view):
    path = (app.home / ".lock").resolve()
    with ThreadPoolExecutor() as pool, path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        first = pool.submit(view.command, "set_setting", key="access", value="read-only")
        wait_for(lambda: has_open(app, path), "the save to wait")
        assert fetch(app).status == 200
        assert not first.done()
        with pytest.raises(CommandError, match="Nothing was changed"):
            first.result()

        second = pool.submit(view.command, "set_setting", key="access", value="ask")
        wait_for(lambda: has_open(app, path), "the save to wait")
        lock.close()
        second.result()
    assert view.snapshot()["settings"]["access"] == "ask"


def test_a_token_that_is_slow_to_read_holds_up_only_its_own_request(app, view):
    app.configure("require_token", "true")
    token = "a" * 64
    os.mkfifo(app.home / "token", 0o600)
    with ThreadPoolExecutor() as pool:
        request = pool.submit(fetch, app, headers={"Authorization": f"Bearer {token}"})
        # This opens once the app has begun to read.
        with (app.home / "token").open("w") as slow_file:
            assert view.snapshot()["settings"]["require_token"]
            slow_file.write(token)
        assert request.result().status == 200
