import json
import signal

import pytest

from support.study import FIX, FIXED, contract
from support.waiting import wait_for

FOR_EVER = "threading.Event().wait()"


def test_a_permission_is_given_once_or_refused(study):
    study.delegate("say([ask('rm -r data'), ask('Rscript R/clean.R')])")
    for title, decision in [("rm -r data", "deny"), ("Rscript R/clean.R", "allow")]:
        waiting = study.settled()
        (asked,) = waiting["interactions"]
        assert (waiting["state"], asked["title"]) == ("waiting_permission", title)
        answer = {"interaction_id": asked["interaction_id"], "decision": decision}
        study.control("respond", **answer)

    assert study.settled()["summary"] == str(["id-reject_once", "id-allow_once"])
    assert "No request" in study.control("respond", **answer).message


def test_what_we_do_not_offer_or_know_holds_nothing_up(study):
    plan = """
        update("a_kind_from_the_future", size=1)
        sys.stdout.buffer.write(b"Neither JSON nor UTF-8: \\xe9\\n")
        say(request("fs/write_text_file", path="/x", content="")["error"]["code"])
    """

    assert study.reviewed(plan)["summary"] == "-32601"


def test_steering_ends_the_turn_and_reaches_the_same_agent(study):
    study.delegate("threading.first = ask('Rewrite it all?'); cancelled.wait()")
    study.settled()
    study.plan("say([threading.first, prompt])")

    study.control("steer", message="Only the filter.")

    assert study.reaches("review_required")["summary"] == str(["cancelled", "Only the filter."])


def test_time_tool_calls_and_turns_are_limited(study):
    study.app.configure("worker_timeout_ms", 1000)
    study.delegate(FIX + "while True: say('Nearly done. ')")
    assert "1 s" in study.settled()["reason"]
    assert study.processes() == []

    study.app.configure("worker_timeout_ms", 600_000)
    study.plan("while True: update('tool_call', toolCallId='t', title='Again')")
    study.control("steer", message="Go on.")
    assert "500 tool calls" in study.settled()["reason"]

    study.plan(FOR_EVER)
    codes = [study.control("steer", message="Go on.").code for _ in range(9)]
    assert codes == [None] * 8 + ["LIMIT_REACHED"]


def test_an_agent_that_dies_says_why_and_can_be_tried_again(study):
    study.delegate("import os; print('Not signed in', file=sys.stderr, flush=True); os._exit(3)")
    failed = study.settled()
    study.plan(FIX)
    study.control("steer", message="Go on.")

    assert failed["state"] == "failed" and "Not signed in" in failed["reason"]
    assert study.finalize(study.settled()["tree"])["state"] == "completed"


def test_pages_join_to_gits_own_diff(study):
    review = study.reviewed(FIX + "write('R/labels.R', '# \"Größe\" 数据\\n' * 400)")
    pages, cursor = [], {}
    while not pages or "next_cursor" in pages[-1].body:
        pages.append(study.call("inspect", include=["risks", "diff"], max_bytes=1500, **cursor))
        cursor = {"cursor": pages[-1].body.get("next_cursor")}
    commit = study.finalize(review["tree"])["commit"]

    assert len(pages) > 5 and all(len(page.text.encode()) <= 1500 for page in pages)
    assert {page["tree"] for page in pages} == {review["tree"]}
    whole = "".join(page["diff"] for page in pages).strip()
    assert whole == study.git("diff", "main", commit)
    stale = study.call("inspect", include=["events"], cursor=pages[0]["next_cursor"])
    assert stale.code == "INVALID_ARGUMENT"


def slow_checkout(study):
    """Holds the checkout of the worktree for as long as the file that it gives exists."""
    study.write(".gitattributes", "model.R filter=slow\n")
    hold = study.app.folder / "hold"
    wait = f"while [ -e '{hold}' ]; do sleep 0.05; done; cat"
    study.git("config", "filter.slow.smudge", wait)
    study.commit_all()
    hold.touch()
    return hold


@pytest.mark.parametrize(
    "state",
    ["provisioning", "running", "waiting_permission", "verifying", "review_required", "finalizing"],
)
def test_an_app_that_is_killed_leaves_the_task_paused_and_nothing_committed(study, state, request):
    hold = slow_checkout(study)
    holding = f"touch begun; while [ -e '{hold}' ]; do sleep 0.05; done"
    check = contract("sh", "-c", holding)
    if state != "provisioning":
        hold.unlink()
    plans = {"running": FOR_EVER, "waiting_permission": "ask('Go on?')"}
    if state == "verifying":
        study.git("config", "--unset", "filter.slow.smudge")
        study.before = study.checkout()
        hold.touch()
    study.delegate(FIX + plans.get(state, ""), check)
    if state == "finalizing":
        study.hook("pre-commit", "touch hooked; sleep 600")
        finalizing = study.begin_finalize(study.settled()["tree"])
        request.addfinalizer(finalizing.close)
        wait_for(lambda: list(study.worktree().parent.glob("scratch/**/hooked")), "the hook")
    else:
        study.reaches(state)
    under_way = {"provisioning": "worktree/R/clean.R", "verifying": "scratch/**/begun"}
    wait_for(
        lambda: list(study.worktree().parent.glob(under_way.get(state, "task.json"))), "its start"
    )

    study.app.process.send_signal(signal.SIGKILL)
    study.app.process.wait()

    wait_for(lambda: not study.processes(), "the sandbox to end")
    hold.unlink(missing_ok=True)
    study.hook("pre-commit", "true")
    study.app.start()
    paused = study.call("inspect")
    assert (paused["state"], paused["branch"]) == ("paused", "worker/fix")
    study.assert_untouched()
    if "tree" not in paused.body:
        study.plan(FIX)
        study.control("steer", message="Go on.")
    assert study.finalize(study.settled()["tree"])["state"] == "completed"
    assert len(study.commits()) == 1


def test_a_commit_that_was_made_just_before_a_crash_is_known(study):
    commit = study.finalize(study.reviewed()["tree"])["commit"]
    study.app.quit()
    file = study.worktree().parent / "task.json"
    file.write_text(json.dumps({**json.loads(file.read_text()), "state": "verifying"}))

    study.app.start()

    assert (study.call("inspect")["state"], study.call("inspect")["commit"]) == (
        "completed",
        commit,
    )


@pytest.mark.parametrize(
    "old, new, words",
    [('"version": 1', '"version": 2', "later positron-codex"), ('"R/**"', '"**"', "damaged")],
)
def test_a_file_of_a_later_version_or_an_edited_contract_is_left_alone(study, old, new, words):
    study.reviewed()
    study.app.quit()
    file = study.worktree().parent / "task.json"
    assert old in file.read_text()
    file.write_text(edited := file.read_text().replace(old, new))

    study.app.start()

    assert words in study.call("inspect").message
    assert "taken" in study.delegate().message
    assert file.read_text() == edited


def test_a_user_with_no_window_reviews_approves_and_removes(study):
    tree = study.reviewed(FIX + "say('Done.\\x1b[2K')")["tree"]
    study.delegate(task_id="unwanted")
    study.control("close", task_id="unwanted")
    cli = study.app.cli

    listed, shown = cli("task", "list").stdout, cli("task", "show", "fix").stdout
    approved = cli("task", "approve", "fix", tree)

    assert [line.split()[:2] for line in listed.splitlines()] == [
        ["unwanted", "closed"],
        ["fix", "review_required"],
    ]
    assert "| +clean <- raw[!is.na" in shown and "Done.<U+001B>" in shown
    assert f"task approve fix {tree}" in shown and "git merge worker/fix" in approved.stderr
    assert (study.worktree() / "R/clean.R").read_text() == FIXED
    assert "stays" in cli("task", "remove", "fix").stderr
    assert cli("task", "remove", "unwanted").returncode == 0
    assert study.git("branch", "--format=%(refname:short)").split() == ["main", "worker/fix"]
    assert len(study.git("worktree", "list").splitlines()) == 1
    assert list((study.app.home / "tasks").iterdir()) == []
    assert study.checkout() == study.before
    assert study.call("inspect").code == "TASK_NOT_FOUND"
