import json
import tempfile
from pathlib import Path

from support.app import App
from support.study import FIX, Study, contract
from support.waiting import wait_for

CALL = """
import json, urllib.request
def call(route):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
    headers = {"Content-Type": "application/json"}
    return urllib.request.urlopen(urllib.request.Request(ENDPOINT + route, body, headers)).read()
"""
# It leaves its parent, its group and its session, as a daemon does.
STRAY = """
import subprocess
subprocess.run("setsid sh -c 'while :; do echo x >> R/late.R; sleep 0.01; done' &", shell=True)
while not Path("R/late.R").exists(): pass
"""


def report(study, plan):
    """What the agent says, as JSON."""
    summary = study.reviewed(f"ENDPOINT = {study.app.endpoint!r}\n{plan}")["summary"]
    assert "Traceback" not in summary, summary
    return json.loads(summary)


def test_the_agent_can_write_only_to_its_worktree_and_its_own_state(study):
    task, home = study.worktree().parent, Path(study.app.env["HOME"])
    outside = [
        *(study.root / name for name in ["R/clean.R", "data/raw.csv", ".git/config", ".git/x"]),
        *(task / name for name in ["task.json", "worktree/.git"]),
        study.app.home / "settings.toml",
        home / ".Rprofile",
    ]
    plan = f"""
import os
places = {[str(it) for it in outside]!r} + ["R/new.R", os.environ["TMPDIR"] + "/x"]
tried = [attempt(lambda: open(place, "a").close()) for place in places]
say(json.dumps([tried, os.system("git commit -qam x") != 0, open("data/raw.csv").read(5)]))
"""

    tried, cannot_commit, data = report(study, FIX + plan)

    assert tried == ["refused"] * len(outside) + ["succeeded"] * 2
    assert cannot_commit and data == "Ozone"
    study.assert_untouched()


def test_the_agent_cannot_call_us_by_any_way_while_the_user_still_can(study):
    relay = study.app.programs / "positron-codex"
    plan = f"""{CALL}
import ctypes, os, subprocess
tried = [attempt(lambda: call(route)) for route in ["", "/worker"]]
reading, writing_end = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        ctypes.CDLL(None).prctl(4, 0)  # Hides its descriptors.
        os.write(writing_end, attempt(lambda: call("")).encode())
    os._exit(0)
tried.append(os.read(reading, 99).decode())
home = {{**os.environ, "POSITRON_CODEX_HOME": {str(study.app.home)!r}}}
linked = subprocess.run([{str(relay)!r}, "call", "positron_session"], env=home, capture_output=True)
ask("Go on?")
say(json.dumps([tried, linked.stdout.decode()]))
"""
    study.delegate(f"ENDPOINT = {study.app.endpoint!r}\n{plan}")
    (asked,) = study.settled()["interactions"]
    assert study.app.call("positron_session").code == "NO_ACTIVE_RUNTIME"
    study.control("respond", interaction_id=asked["interaction_id"], decision="allow")

    tried, linked = json.loads(study.settled()["summary"])

    assert tried == ["refused 403"] * 3
    assert json.loads(linked)["error"]["code"] != "NO_ACTIVE_RUNTIME"


def test_no_kernels_connection_file_can_be_read_even_a_later_one(tmp_path):
    with App(tmp_path) as app, tempfile.NamedTemporaryFile(prefix="connection_") as positrons:
        study = Study(app.start("--kernel", "python"))
        app.call("positron_session")
        (ours,) = app.home.glob("hosts/*/run/kernels/**/*.json")
        jupyters = Path(app.env["HOME"], ".local/share/jupyter/runtime/kernel-1.json")
        files = [str(ours), positrons.name, str(jupyters)]
        study.delegate(f"ask('Go on?'); say([attempt(lambda: open(it)) for it in {files!r}])")
        (asked,) = study.settled()["interactions"]
        jupyters.write_text("{}")

        study.control("respond", interaction_id=asked["interaction_id"], decision="allow")

        assert study.settled()["summary"] == str(["refused"] * 3)


def test_a_check_has_no_network_no_secrets_and_no_way_to_write_outside(tmp_path):
    with App(tmp_path, env={"DB_PASSWORD": "x"}) as app:
        study = Study(app.start())
        port = app.endpoint.split(":")[2].split("/")[0]
        probes = {
            "dial": f"import socket; socket.create_connection(('127.0.0.1', {port}))",
            "write": f"open({str(study.root / 'data/raw.csv')!r}, 'w')",
            "worktree": f"open({str(study.worktree() / 'R/x')!r}, 'w')",
            "secret": "import os; os.environ['DB_PASSWORD']",
        }
        checks = [
            {"id": name, "argv": ["python", "-c", code], "proves": ["runs"]}
            for name, code in probes.items()
        ]

        review = study.reviewed(task=contract(verification=checks))

        errors = [it["output"].splitlines()[-1].split(":")[0] for it in review["verification"]]
        assert errors == ["ConnectionRefusedError", "OSError", "FileNotFoundError", "KeyError"]
        study.assert_untouched()


def test_every_descendant_has_ended_before_the_work_is_judged(study):
    review = study.reviewed(FIX + STRAY)

    assert study.processes() == []
    written = (study.worktree() / "R/late.R").read_text().count("x")
    assert {"path": "R/late.R", "status": "A", "lines": [written, 0]} in review["changed_files"]


def test_nothing_is_written_or_committed_after_a_cancel(study):
    study.delegate(FIX + STRAY + "threading.Event().wait()")
    wait_for((study.worktree() / "R/late.R").exists, "the stray process")

    assert study.control("cancel")["state"] == "cancelled"

    assert study.processes() == []
    assert "has ended" in study.finalize("0" * 40).message
    assert study.control("steer", message="Go on.").is_error
    study.assert_untouched()
