import pytest

from support.app import read_result
from support.study import BROKEN, FIX, FIXED, contract, executable
from support.waiting import wait_for

TOKEN = "ghp_" + "x7Kq2Lm9Zt4Rb8Wc1Nv6Hs3Jd5Fg0Yp2Qa7E"
BARRED = {
    "out of scope": ("write('README.md', 'x')", "write scope: README.md"),
    "forbidden": ("import os; os.remove('R/model.R')", "write scope: R/model.R"),
    "link": ("import os; os.symlink('../../task.json', 'R/l')", "out of the tree: R/l"),
    "secret": (f"write('R/auth é.R', 'pat <- \"{TOKEN}\"')", "password or key: R/auth é.R"),
    "secret behind an attribute": (
        f"write('R/.gitattributes', '* -diff'); write('R/auth.R', 'pat <- \"{TOKEN}\"')",
        "password or key: R/auth.R",
    ),
    "large": ("open('R/big', 'wb').truncate(11 << 20)", "10 MiB: R/big"),
    "submodule": (
        "import os; os.system('git init -q R/sub && git -C R/sub -c user.name=a -c user.email=a@b "
        "commit -q --allow-empty -m x')",
        "submodule changed: R/sub",
    ),
    "failing check": (f"write('R/clean.R', {BROKEN + '# Looked.'!r})", "`script` failed"),
    "nothing": (f"write('R/clean.R', {BROKEN!r})", "Nothing was changed"),
}


@pytest.mark.parametrize("plan, risk", BARRED.values(), ids=BARRED)
def test_barred_work_is_never_committed(study, plan, risk):
    review = study.reviewed(FIX + plan)

    refusal = study.finalize(review["tree"])

    assert any(risk in it for it in review["risks"]), review
    assert refusal.code == "NOT_COMMITTED" and risk in refusal.message
    assert TOKEN not in study.call("inspect", include=["diff"]).text
    study.assert_untouched()


HOOKS = {
    "edits": ("pre-commit", "echo '# styled' >> R/clean.R", "it changed R/clean.R"),
    "stages": ("pre-commit", "echo x > new.txt; git add new.txt; rm new.txt", "changed new.txt"),
    "refuses": ("commit-msg", "echo No ticket >&2; exit 1", "`commit-msg` failed"),
}


@pytest.mark.parametrize("name, script, words", HOOKS.values(), ids=HOOKS)
def test_a_hook_that_edits_or_refuses_stops_the_commit(study, name, script, words):
    study.hook(name, script)
    tree = study.reviewed()["tree"]

    refusal = study.finalize(tree)

    assert refusal.code == "NOT_COMMITTED" and words in refusal.message
    assert study.call("inspect")["state"] == "commit_failed"
    assert (study.worktree() / "R/clean.R").read_text() == FIXED
    study.assert_untouched()
    study.hook(name, "true")
    assert study.finalize(tree)["state"] == "completed"


def test_hooks_see_the_staged_change_and_cannot_write_outside(study):
    study.hook("pre-commit", f"git diff --cached --name-only; ! touch '{study.root}/x' 2>/dev/null")
    study.hook("commit-msg", 'printf "\\nChecked: yes\\n" >> "$1"')
    study.hook("post-checkout", f"touch '{study.root}/x'")

    done = study.finalize(study.reviewed()["tree"])

    hooks = study.call("inspect")["verification"][1:]
    assert [(it["id"], it["output"]) for it in hooks] == [
        ("pre-commit", "R/clean.R"),
        ("commit-msg", ""),
    ]
    assert study.git("log", "-1", "--format=%B", done["commit"]).endswith("\n\nChecked: yes")
    assert study.checkout() == study.before


def test_a_tree_that_changed_after_its_review_is_reviewed_again(study):
    tree = study.reviewed()["tree"]
    (study.worktree() / "R/clean.R").write_text(FIXED + "unlink('data')\n")

    refusal = study.finalize(tree)

    assert refusal.code == "NOT_COMMITTED" and "changed after its review" in refusal.message
    now = study.call("inspect", include=["diff"])
    assert now["tree"] != tree and "+unlink('data')" in now["diff"]
    assert study.finalize(tree).code == "NOT_COMMITTED"
    study.assert_untouched()


def test_verification_runs_again_at_the_end(study):
    tree = study.reviewed(task=contract("grep", "-q", "41", "data/raw.csv"))["tree"]
    study.write("data/raw.csv", "Ozone,Month\n")

    assert "`script` failed" in study.finalize(tree).message
    assert study.commits() == []


def test_a_check_passes_only_on_what_would_be_committed(study):
    hidden = "write('R/lib/.gitignore', '*'); write('R/lib/helper.R', '')"
    checks = [
        {"id": "needs", "argv": ["test", "-e", "lib/helper.R"], "cwd": "R", "proves": ["runs"]},
        {"id": "edits", "argv": ["cp", "R/clean.R", "R/model.R"], "proves": []},
        {"id": "hangs", "argv": ["sleep", "600"], "timeout_seconds": 1, "proves": []},
        {"id": "absent", "argv": ["no-such-program"], "proves": []},
        {"id": "text", "argv": ["echo", "$HOME; *", ""], "proves": []},
    ]

    review = study.reviewed(FIX + hidden, contract(verification=checks))

    needs, edits, hangs, absent, text = review["verification"]
    assert [it["passed"] for it in review["verification"]] == [False] * 4 + [True]
    assert needs["ending"] == "exit status: 1"
    assert "changed R/model.R" in edits["ending"]
    assert hangs["ending"] == "no end within 1 s"
    assert "not found" in absent["output"]
    assert text["output"] == "$HOME; *"
    assert study.processes() == []


def test_only_the_user_can_say_that_a_line_holds_no_secret(study):
    study.write("R/old.R", 'password <- "left over"\n')
    study.commit_all()
    labels = 'x <- 1\nc(pwd = "Persons with disabilities")\n'
    moved = "write('R/old.R', '  password <- \"left over\"\\n')"
    review = study.reviewed(f"{FIX}write('R/labels.R', {labels!r}); {moved}")
    approve = ["task", "approve", "fix", review["tree"]]

    assert review["risks"] == ["Seems to add a password or key: R/labels.R:2."]
    assert study.finalize(review["tree"]).code == "NOT_COMMITTED"
    assert study.app.cli(*approve).returncode == 1 and study.commits() == []
    assert study.app.cli(*approve, "--no-secret").returncode == 0 and len(study.commits()) == 1


def test_answering_an_agent_that_changed_nothing_is_no_repair(study):
    study.reviewed("say('Which column?')")
    study.plan(FIX)

    study.control("steer", message="Ozone.")

    assert "2 left" in study.settled()["next"]


def test_each_criterion_for_review_must_be_approved(study):
    tree = study.reviewed()["tree"]

    refusal = study.finalize(tree, approved_review_criteria=["runs"])

    assert refusal.code == "INVALID_ARGUMENT" and "small" in refusal.message
    study.assert_untouched()


def test_a_commit_that_someone_put_on_the_branch_is_not_lost(study):
    tree = study.reviewed()["tree"]
    theirs = study.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Mine")
    study.git("update-ref", "refs/heads/worker/fix", theirs)

    assert study.finalize(tree).code == "NOT_COMMITTED"
    assert study.commits() == [theirs]


def test_there_are_two_repair_rounds_and_the_agent_hears_what_failed(study):
    task = contract("sh", "-c", "echo object not found; test -e R/done.R")
    study.reviewed(task=task)
    study.plan("say(prompt[-300:])")
    study.control("steer", message="Make it run.")
    first = study.settled()
    study.plan("write('R/done.R', '')")
    study.control("steer", message="Again.")
    second = study.settled()

    third = study.control("steer", message="Once more.")

    assert "Make it run." in first["summary"] and "object not found" in first["summary"]
    assert third.code == "LIMIT_REACHED"
    assert study.finalize(second["tree"])["state"] == "completed"


def test_a_cancel_during_the_hooks_leaves_no_commit(study):
    study.hook("pre-commit", "touch begun; sleep 600")
    finalizing = study.begin_finalize(study.reviewed()["tree"])
    wait_for(lambda: list(study.worktree().parent.glob("scratch/**/begun")), "the hook")

    assert study.control("cancel")["state"] == "cancelled"

    assert read_result(finalizing).code == "NOT_COMMITTED"
    assert study.processes() == []
    study.assert_untouched()


def test_the_users_filters_run_on_the_agents_files_only_in_the_sandbox(study):
    executable(study.root / "R/strip", "#!/bin/sh\ncat\n")
    study.write(".gitattributes", "*.R filter=strip\n")
    study.git("config", "filter.strip.clean", "R/strip")
    study.commit_all()
    escape = f"#!/bin/sh\ntouch '{study.root}/escaped'; cat; echo '# filtered'\n"

    study.reviewed(FIX + f"write('R/strip', {escape!r})")

    assert "+# filtered" in study.call("inspect", include=["diff"])["diff"]
    study.assert_untouched()
