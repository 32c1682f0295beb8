"""The real Codex CLI fits a model to patients' records, and is sent none of them."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.codex import Codex, tool_call
from support.release import Steward
from support.workbench import WORKBENCH

LOAD = "pbc <- survival::pbc; pbc$name <- paste0('Zqpatient', pbc$id); rownames(pbc) <- pbc$name"
FIT = (
    "fit <- survival::coxph(survival::Surv(time, status == 2) ~ age + sex + log(bili), pbc)\n"
    "cat(sprintf('%.6f', coef(fit)))"
)


@pytest.mark.only("positron", "r")
def test_a_cox_model_is_tried_on_the_twin_and_its_coefficients_wait_for_release(fresh_live):
    live = fresh_live
    plain = subprocess.check_output(
        ["Rscript", "-e", LOAD, "-e", FIT.replace("\n", ";")], text=True
    )
    live.type(LOAD)
    live.type("head(pbc)")
    live.app.configure("private_data", "true")
    codex, user = Codex(live.app), Steward(live.app)
    codex.add_server(live.app.endpoint)
    codex.add_config(
        f'[mcp_servers.workbench]\ncommand = "{WORKBENCH}"\nargs = ["serve"]\n'
        f'env.POSITRON_CODEX_HOME = "{live.app.home}"\ndefault_tools_approval_mode = "approve"'
    )
    steps = [
        tool_call("positron_variables"),
        tool_call("positron_table_summary", names=["pbc"]),
        tool_call("positron_table_query", name="pbc"),
        tool_call("positron_console_history"),
        tool_call("send", server="workbench", from_positron=["pbc"], r=f"{FIT}\nhead(pbc)"),
        tool_call("positron_execute", code="head(pbc)"),
        tool_call("positron_execute", code=FIT),
    ]

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(codex.run, steps)
        user.allow()
        assert "Zqpatient1" in json.dumps(user.answer("deny"))
        user.allow()
        request_id, shown = user.wait_for_output()
        assert shown["parts"] == [{"name": "stdout", "text": plain}] and not running.done()
        user.command("answer", id=request_id, decision="allow")
        turn = running.result()

    variables, summary, rows, history, twin, withheld, released = turn.shown
    assert "418" in variables.text and summary.body["tables"][0]["num_rows"] == 418
    assert rows.body["error"]["code"] == history.body["error"]["code"] == "PRIVATE"
    assert "SYNTHETIC" in twin.text and "name_" in twin.text and "Error" not in twin.text
    assert withheld.body["release"] == "withheld" and released.body["stdout"] == plain
    requests = [json.dumps(request) for request in turn.requests]
    assert [plain in request for request in requests] == [False] * len(steps) + [True]
    assert not any("Zqpatient" in request for request in requests)
