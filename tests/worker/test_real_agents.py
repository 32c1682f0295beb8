import json
from pathlib import Path

from support.app import App
from support.chat_model import ChatModel
from support.codex import Codex, tool_call
from support.study import FAULT, FIXED, MENDED, Study, contract, executable
from support.waiting import DEADLINE


def delegate_from_codex(study, setup=("--stdio",)):
    """Real Codex delegates, reads the diff and finalizes. Gives what its model was shown."""
    codex = Codex(study.app)
    applied = study.app.cli("setup", "--toolset", "worker", *setup, "--apply", "--yes")
    assert applied.returncode == 0, applied.stderr
    codex.add_config('default_tools_approval_mode = "approve"')

    def step(tool, **arguments):
        return tool_call(f"worker_{tool}", server="positron_worker", task_id="fix", **arguments)

    def finalize(shown):
        assert "tree" in shown[-1].body, shown
        approval = {"review_summary": "One line.", "approved_review_criteria": ["small"]}
        return step("control", action="finalize", expected_tree=shown[-1].body["tree"], **approval)

    wait = step("inspect", wait_ms=DEADLINE * 1000, include=["summary", "diff", "verification"])
    steps = [step("delegate", contract=contract("Rscript", "R/clean.R")), wait, finalize]
    _, review, done = (shown.body for shown in codex.run(steps).shown)

    assert f"+clean <- raw[{MENDED}, ]" in review["diff"]
    assert [(it["passed"], it["output"]) for it in review["verification"]] == [(True, "2 rows")]
    assert study.commits() == [done["commit"]]
    assert study.git("show", "worker/fix:R/clean.R") == FIXED.strip()
    assert study.checkout() == study.before
    return review


def test_codex_has_reasonix_fix_an_r_script(tmp_path):
    steps = [
        ("read_file", {"path": "R/clean.R"}),
        ("edit_file", {"path": "R/clean.R", "old_string": FAULT, "new_string": MENDED}),
        ("bash", {"command": "Rscript R/clean.R"}),
    ]
    with App(tmp_path, env={"DO_NOT_TRACK": "1"}) as app, ChatModel(steps) as model:
        config = Path(app.env["HOME"], ".reasonix", "config.toml")
        config.parent.mkdir()
        config.write_text(
            'default_model = "scripted"\n[[providers]]\nname = "scripted"\nkind = "openai"\n'
            f'base_url = "{model.url}"\nmodel = "scripted"\ncontext_window = 100000\n'
        )
        study = Study(app.start(), "reasonix")
        checks = json.loads(app.cli("doctor", "--json").stdout)["checks"]
        assert [it["status"] for it in checks if it["name"] == "worker"] == ["ok"]
        assert model.requests == []

        review = delegate_from_codex(study, ["--http"])

        assert review["summary"] == "The filter now uses is.na()."
        assert "2 rows" in model.shown()[2]
        assert list(config.parent.iterdir()) == [config]


def test_a_reasonix_that_reports_no_sandbox_is_given_no_work(study):
    scripted = (study.plan_file.parent / "acp").read_text()
    study.app.configure("worker_agent", executable(study.plan_file.with_name("reasonix"), scripted))

    study.delegate()

    assert "does not report an enforced sandbox" in study.settled()["reason"]
    assert study.git("-C", study.worktree(), "status", "--porcelain") == ""
