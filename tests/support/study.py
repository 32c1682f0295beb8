"""An analyst's git project, with the worker's tools turned on for it."""

import contextlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from support.app import read_result
from support.waiting import DEADLINE, wait_for

BROKEN = """\
raw <- read.csv("data/raw.csv")
clean <- raw[raw$Ozone != NA, ]
stopifnot(!anyNA(clean$Ozone))
write.csv(clean, "data/clean.csv", row.names = FALSE)
cat(nrow(clean), "rows\\n")
"""
FAULT, MENDED = "raw$Ozone != NA", "!is.na(raw$Ozone)"
FIXED = BROKEN.replace(FAULT, MENDED)
FIX = f"write('R/clean.R', {FIXED!r})\n"
RAW = "Ozone,Month\n41,5\nNA,5\n12,6\n"


def contract(*argv, **changes):
    """By default its check is a quick one that the fix passes."""
    argv = list(argv or ["grep", "-qF", MENDED, "R/clean.R"])
    return {
        "schema_version": 1,
        "objective": "Drop the rows with no ozone reading",
        "user_outcome": "The cleaning script runs to its end.",
        "verified_context": [{"path": "R/clean.R", "reason": "It compares with NA."}],
        "write_scope": ["R/**"],
        "forbidden_scope": ["R/model.R"],
        "invariants": [],
        "non_goals": [],
        "acceptance_criteria": [
            {"id": "runs", "requirement": "The script runs.", "evidence": "automated"},
            {"id": "small", "requirement": "No other step changes.", "evidence": "review"},
        ],
        "verification": [{"id": "script", "argv": argv, "proves": ["runs"]}],
        "pause_conditions": [],
        **changes,
    }


def executable(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)
    return file


class Study:
    def __init__(self, app, agent=None):
        """Without `agent`, a scripted one follows `plan`."""
        self.app, self.root = app, app.project
        self.plan_file = app.folder / "agent" / "plan.py"
        source = Path(__file__).with_name("scripted_agent.py").read_text()
        scripted = executable(app.folder / "agent" / "acp", f"#!{sys.executable} -S\n{source}")
        app.configure("worker_agent", agent or scripted)
        self.write("R/clean.R", BROKEN)
        self.write("R/model.R", "lm(Ozone ~ Month, read.csv('data/clean.csv'))\n")
        self.write(".gitignore", "data/\n.venv/\nrenv/library/\n")
        self.write("data/raw.csv", RAW)
        self.write("data/clean.csv", "from an earlier run\n")
        self.git("init", "--initial-branch", "main")
        self.git("config", "user.name", "Analyst")
        self.git("config", "user.email", "analyst@example.org")
        self.commit_all()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def commit_all(self):
        self.git("add", "--all")
        self.git("commit", "--no-verify", "--message", "Save")
        self.before = self.checkout()

    def git(self, *arguments):
        options = {"env": self.app.env, "cwd": self.root, "timeout": DEADLINE, "text": True}
        return subprocess.check_output(["git", *arguments], **options).strip()

    def hook(self, name, script):
        executable(self.root / ".git" / "hooks" / name, f"#!/bin/sh\n{script}\n")

    def checkout(self):
        """All of the user's that no task may change."""
        files = [file for file in self.root.rglob("*") if ".git" not in file.parts]
        files += [self.root / ".git" / name for name in ["HEAD", "index", "config"]]
        content = {file: file.read_bytes() for file in files if file.is_file()}
        return content, self.git("rev-parse", "HEAD")

    def commits(self):
        """Those that the user did not make."""
        return self.git("rev-list", "--all", "--not", "main").split()

    def assert_untouched(self):
        assert self.checkout() == self.before
        assert self.commits() == []
        assert self.git("fsck", "--unreachable") == ""

    def worktree(self, task_id="fix"):
        return self.app.home / "tasks" / task_id / "worktree"

    def plan(self, code):
        draft = self.plan_file.with_suffix(".draft")
        draft.write_text(textwrap.dedent(code))
        os.replace(draft, self.plan_file)

    def begin(self, tool, task_id="fix", **arguments):
        meta = {"codex/sandbox-state-meta": {"sandboxCwd": self.root.as_uri()}}
        tools = self.app.toolset("worker")
        return tools.begin_call(f"worker_{tool}", _meta=meta, task_id=task_id, **arguments)

    def call(self, tool, **arguments):
        return read_result(self.begin(tool, **arguments))

    def delegate(self, plan=FIX, task=None, **arguments):
        self.plan(plan)
        return self.call("delegate", contract=task or contract(), **arguments)

    def settled(self, **arguments):
        return self.call("inspect", wait_ms=DEADLINE * 900, **arguments)

    def reviewed(self, plan=FIX, task=None):
        started = self.delegate(plan, task)
        assert not started.is_error, started
        review = self.settled()
        assert review["state"] == "review_required", review
        return review

    def control(self, action, **arguments):
        return self.call("control", action=action, **arguments)

    def begin_finalize(self, tree, **arguments):
        approval = {"review_summary": "Only the filter.", "approved_review_criteria": ["small"]}
        arguments = {"expected_tree": tree, **approval, **arguments}
        return self.begin("control", action="finalize", **arguments)

    def finalize(self, tree, **arguments):
        return read_result(self.begin_finalize(tree, **arguments))

    def reaches(self, state):
        return wait_for(lambda: (it := self.call("inspect"))["state"] == state and it, state)

    def processes(self):
        """Of the sandboxes of this app's tasks."""
        found = []
        for mounts in Path("/proc").glob("[0-9]*/mountinfo"):
            with contextlib.suppress(OSError):
                if f"{self.app.home}/tasks/" in mounts.read_text():
                    found.append(int(mounts.parent.name))
        return found
