import json
import shutil
import subprocess

import pytest

from support.app import App, read_result
from support.study import FIX, FIXED, Study, contract, executable
from support.waiting import wait_for
from support.window import Window

CHECK = {"id": "script", "argv": ["true"], "proves": ["runs"]}


def test_the_worker_is_listed_but_off_until_its_agent_is_named(app):
    tools = app.toolset("worker")
    listed = tools.request("tools/list")["result"]["tools"]

    refusal = tools.call("worker_inspect", task_id="fix")

    hints = {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in listed}
    assert hints == {"worker_delegate": False, "worker_control": False, "worker_inspect": True}
    assert refusal.code == "UNSUPPORTED" and "worker_agent" in refusal.message
    assert not (app.home / "tasks").exists()


def test_a_fix_that_runs_on_the_ignored_data_becomes_one_commit(study):
    task = contract("Rscript", "R/clean.R")
    review = study.reviewed(FIX + "say('Used is.na().')", task)
    study.assert_untouched()

    done = study.finalize(review["tree"], commit_message="Use is.na\n\n# `$(no shell)`")

    assert review["summary"] == "Used is.na()."
    assert review["changed_files"] == [{"path": "R/clean.R", "status": "M", "lines": [1, 1]}]
    assert [(it["passed"], it["output"]) for it in review["verification"]] == [(True, "2 rows")]
    assert (done["state"], study.commits()) == ("completed", [done["commit"]])
    shown = study.git("show", "--no-patch", "--format=%T %P %an%n%B", done["branch"])
    assert shown == f"{review['tree']} {study.before[1]} Analyst\nUse is.na\n\n# `$(no shell)`"
    assert study.git("show", f"{done['branch']}:R/clean.R") == FIXED.strip()
    assert study.git("-C", study.worktree(), "status", "--porcelain") == ""
    assert study.git("fsck", "--unreachable") == ""
    assert study.checkout() == study.before
    evidence = study.call("inspect", include=["acceptance_evidence"])["acceptance_evidence"]
    assert [(it["id"], it["result"]) for it in evidence] == [
        ("runs", "passed"),
        ("small", "approved"),
    ]
    assert study.finalize(review["tree"]).is_error and len(study.commits()) == 1


def test_a_faulty_contract_is_refused_with_its_fault(study):
    faults = [
        ({"schema_version": 2}, "schema_version"),
        ({"write_scope": []}, "write_scope"),
        ({"write_scope": ["../other"]}, "../other"),
        ({"write_scope": ["/etc/**"]}, "/etc/**"),
        ({"write_scope": ["!R"]}, "!R"),
        ({"write_scope": ["R\\clean.R"]}, "with `/`"),
        ({"forbidden_scope": ["*.{csv,rds}"]}, "no glob"),
        ({"verification": []}, "no command proves `runs`"),
        ({"verification": [CHECK, CHECK]}, "used twice"),
        ({"verification": [{**CHECK, "proves": ["runs", "x"]}]}, "`x`"),
        ({"verification": [{**CHECK, "cwd": ".."}]}, "`..`"),
        ({"verification": [{**CHECK, "timeout_seconds": 1801}]}, "1800"),
        ({"repository": "/elsewhere"}, "no argument `contract.repository`"),
    ]
    for changes, words in faults:
        refusal = study.delegate(task=contract(**changes))
        assert refusal.code == "INVALID_ARGUMENT" and words in refusal.message, changes
    for task_id in ["../up", "a b", "-x", "a..b", "x.lock"]:
        assert study.delegate(task_id=task_id).code == "INVALID_ARGUMENT", task_id
    assert "names no commit" in study.delegate(base_ref="--all").message
    assert study.git("branch", "--format=%(refname:short)") == "main"


def test_a_contract_is_frozen_and_repeating_it_starts_nothing(study):
    study.reviewed()

    again = study.delegate()
    other = study.delegate(task=contract(write_scope=["**"]))

    assert again["state"] == "review_required"
    assert "frozen" in other.message
    assert study.call("inspect", include=["usage"])["usage"]["turns"] == 1


def test_a_dirty_or_missing_repository_is_refused_with_the_next_step(study):
    study.write("notes é.md", "")
    dirty = study.delegate()
    shutil.rmtree(study.root / ".git")
    missing = study.delegate()
    study.git("init", "--quiet")
    empty = study.delegate()

    assert {dirty.code, missing.code, empty.code} == {"REPOSITORY_NOT_READY"}
    assert "notes é.md" in dirty.message and "commit or stash" in dirty.message
    assert "git init" in missing.message
    assert "no commit yet" in empty.message


def test_what_would_fail_only_at_the_end_is_refused_at_the_start(study):
    from_subfolder = json.dumps({"task_id": "fix", "contract": contract(write_scope=["clean.R"])})
    misplaced = study.app.cli("call", "worker_delegate", from_subfolder, cwd=study.root / "R")
    study.git("config", "user.useConfigOnly", "true")
    study.git("config", "--unset", "user.email")

    assert "Write `clean.R` as `R/clean.R`" in misplaced.stdout
    assert "user.email" in study.delegate().message


def test_calls_at_once_keep_to_the_limit_and_start_no_task_twice(study):
    study.plan("cancelled.wait()")

    def delegate(names):
        calls = [study.begin("delegate", name, contract=contract()) for name in names]
        return sorted(str(read_result(call).code) for call in calls)

    assert delegate("aaa") == ["None"] * 3
    assert delegate("bcdef") == ["LIMIT_REACHED"] * 2 + ["None"] * 3


def test_the_users_branch_of_that_name_is_left_alone(study):
    study.git("branch", "worker/fix")

    assert "already exists" in study.delegate().message
    assert not study.worktree().parent.exists()


def test_the_work_can_start_from_an_earlier_commit(study):
    study.write("later.txt", "")
    study.commit_all()
    study.delegate(base_ref="HEAD~1")

    commit = study.finalize(study.settled()["tree"])["commit"]

    assert study.git("rev-parse", f"{commit}^") == study.git("rev-parse", "HEAD~1")


def test_the_repository_is_the_relays_folder_or_else_positrons_workspace(study):
    study.plan(FIX)
    arguments = {"task_id": "fix", "contract": contract()}
    tools = study.app.toolset("worker")
    unknown = tools.call("worker_delegate", **arguments)
    with Window(study.app, "python"):
        from_window = tools.call("worker_delegate", **arguments)
    given = json.dumps({**arguments, "task_id": "other"})
    from_folder = study.app.cli("call", "worker_delegate", given, cwd=study.root / "R")

    assert unknown.code == "REPOSITORY_NOT_READY"
    assert from_window["repository"] == json.loads(from_folder.stdout)["repository"]
    assert from_window["repository"] == str(study.root)


def test_without_a_sandbox_nothing_starts(tmp_path):
    broken = executable(tmp_path / "bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1\n")
    with App(tmp_path) as app:
        # The system's own is always preferred, so it is covered up for this app alone.
        cover = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", broken, shutil.which("bwrap")]
        serve = [*cover, "--die-with-parent", app.programs / "positron-codex", "serve"]
        app.process = subprocess.Popen(serve, env=app.env, stderr=subprocess.DEVNULL)
        wait_for(lambda: app.status()["listening"], "the app")
        study = Study(app)

        refusal = study.delegate()

        assert refusal.code == "UNSUPPORTED" and "no namespaces" in refusal.message
        assert study.git("branch", "--format=%(refname:short)") == "main"


def test_the_access_mode_holds_and_stopping_needs_no_leave(study):
    tree = study.reviewed()["tree"]
    study.app.configure("access", "ask")
    waiting = study.begin_finalize(tree)
    (request,) = wait_for(lambda: study.app.status()["pending"], "the request")
    study.app.cli("deny", request["id"])
    assert read_result(waiting).code == "DENIED"

    study.app.configure("access", "read-only")
    assert study.finalize(tree).code == "READ_ONLY"
    assert study.control("steer", message="More.").code == "READ_ONLY"
    assert study.delegate(task_id="other").code == "READ_ONLY"
    assert study.control("cancel")["state"] == "cancelled"
    study.assert_untouched()


@pytest.mark.parametrize(
    "off, on",
    [
        ("config set private_data true", "config set private_data false"),
        ("config set access read-only", "config set access full"),
        ("stop", "start"),
    ],
)
def test_what_closes_the_tools_also_ends_the_agent(study, off, on):
    study.delegate("write('R/begun.R', ''); cancelled.wait()")
    wait_for((study.worktree() / "R/begun.R").exists, "the agent")

    study.app.cli(*off.split())

    assert study.processes() == []
    if "private" in off:
        assert {study.call("inspect").code, study.control("cancel").code} == {"PRIVATE"}
    study.app.cli(*on.split())
    assert study.call("inspect")["state"] == "paused"


def test_doctor_opens_a_session_and_sends_no_prompt(study):
    def check():
        checks = json.loads(study.app.cli("doctor", "--json").stdout)["checks"]
        return next(it for it in checks if it["name"] == "worker")

    study.plan("import os; os._exit(3)")
    assert check()["status"] == "ok"
    study.app.configure("worker_agent", shutil.which("false"))
    assert "opened no session" in check()["detail"]
    study.app.configure("worker_agent", study.root / "missing")
    assert "not found" in check()["detail"] and str(study.root) not in json.dumps(check())
