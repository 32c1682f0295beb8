"""What the real Codex CLI shows its model."""

import json

import pytest

from support.codex import CODE_MODE_MODEL, DIRECT_MODEL, Codex, script, tool_call

MODES = {"direct": DIRECT_MODEL, "code-mode": CODE_MODE_MODEL}
# The very line that positron_execute's description gives a code-mode model.
SHOW = 'for (const c of r.content) c.type === "image" ? image(c) : text(c.text)'


def step(mode, tool, **arguments):
    if mode == "direct":
        return tool_call(tool, **arguments)
    return script(f"const r = await tools.mcp__positron__{tool}({json.dumps(arguments)}); {SHOW}")


def codex_for(app):
    codex = Codex(app)
    codex.add_server(app.endpoint)
    return codex


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.only("positron")
def test_codex_lists_profiles_computes_on_changes_and_plots_live_data(live, mode):
    typed = live.pick(
        r="df <- airquality",
        python="import pandas as pd; df = pd.DataFrame({'Temp': range(1_000_000)})",
    )
    live.type(typed)
    mean = live.pick(r="mean(df$Temp)", python="df.Temp.mean()")
    change = live.pick(
        r="df$Hot <- df$Temp > 90; hist(df$Temp)",
        python="df['Hot'] = df.Temp > 90; df.Temp.plot.hist();",
    )
    steps = [
        step(mode, "positron_session"),
        step(mode, "positron_variables"),
        step(mode, "positron_table_summary", names=["df"]),
        step(mode, "positron_console_history", max_entries=1),
        step(mode, "positron_evaluate", code=mean),
        step(mode, "positron_execute", code=change),
    ]

    turn = codex_for(live.app).run(steps, MODES[mode])

    session, variables, summary, history, evaluated, executed = turn.shown
    rows, expected_mean = live.pick(r=(153, 77.88235), python=(1_000_000, 499_999.5))
    assert session.body["language"] == live.language
    [frame] = [variable for variable in variables.body["variables"] if variable["name"] == "df"]
    assert str(rows) in frame["display_value"] + frame["display_type"]
    [table] = summary.body["tables"]
    [profile] = [p for p in table["column_profiles"] if p["column_name"] == "Temp"]
    assert table["num_rows"] == rows
    assert float(profile["summary_stats"]["number_stats"]["mean"]) == pytest.approx(expected_mean)
    assert history.body["entries"][0]["input"] == typed
    assert evaluated.body["result"] == pytest.approx(expected_mean)
    assert executed.body["changes"]["changed"] == ["df"]
    [picture] = executed.images
    assert picture.startswith("data:image/png;base64,") and len(picture) > 5000
    assert "Hot" in live.type(r="names(df)", python="list(df)")
    shown = live.window.transcript("input")[-3:-1]
    assert [entry["code"] for entry in shown] == ["# From Codex:", change]


def test_the_first_request_tells_the_model_to_look_in_positron(app):
    first_request = json.dumps(codex_for(app).run([]).requests[0])

    assert "Look here first, before you ask for a value" in first_request
    assert "say that no session exists. Start with positron_session" in first_request
    tools = {tool["name"]: tool for tool in app.request("tools/list")["result"]["tools"]}
    assert SHOW in tools["positron_execute"]["description"]


@pytest.mark.only("positron", "r")
def test_without_approval_codex_can_look_but_not_run_code(live):
    live.type("df <- airquality")
    codex = Codex(live.app)
    codex.add_server(live.app.endpoint, extra="")

    looked, ran = codex.run(
        [
            tool_call("positron_table_query", name="df", limit=1),
            tool_call("positron_evaluate", code="rm(df)"),
        ]
    ).shown

    assert looked.body["rows"] == [[41, 190, 7.4, 67, 5, 1]]
    assert "approval" in ran.text and live.evaluate("nrow(df)")["result"] == 153


@pytest.mark.only("positron")
def test_a_job_outlives_its_timeout_is_polled_to_its_end_and_ran_once(live):
    live.type("runs = 0")
    gate = live.gate()
    job = f"runs = runs + 1\n{gate.code}\nfit = 42"

    def poll(shown):
        gate.wait_until_reached()
        gate.open()
        return tool_call("positron_output", run_id=shown[0].body["run_id"])

    started, polled, checked = (
        codex_for(live.app)
        .run(
            [
                tool_call("positron_execute", code=job, timeout_ms=2000, on_timeout="continue"),
                poll,
                tool_call("positron_evaluate", code="runs * 100 + fit"),
            ]
        )
        .shown
    )

    assert (started.body["status"], polled.body["status"]) == ("running", "success")
    assert checked.body["result"] == 142
