"""What an agent can learn of a session that is running code."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.waiting import wait_for


def running(live, **arguments):
    return live.call("positron_session", **arguments).body.get("running")


def loop_then(live, gate):
    return live.pick(
        r=f'for (i in 1:3000) cat("fold", i, "\\n"); cat("10%\\r90%"); {gate.code}',
        python='[print("fold", i) for i in range(1, 3001)]; '
        f'print("10%\\r90%", end="", flush=True); {gate.code}',
    )


def test_the_users_loop_is_seen_and_waited_for(live):
    gate = live.gate()
    code = loop_then(live, gate)
    live.user.send(code)
    try:
        gate.wait_until_reached()
        wait_for(lambda: (running(live) or {}).get("output", "").endswith("90%"), "its output")
        first, later = running(live), running(live, wait_ms=300)

        assert (first["code"], first["by"]) == (code, "user")
        assert later["elapsed_ms"] >= first["elapsed_ms"] + 299
        marker, *folds, bar = first["output"].splitlines()
        assert "left out" in marker and bar == "90%"
        assert [line.strip() for line in folds] == [f"fold {i + 1}" for i in range(3000)][
            -len(folds) :
        ]

        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(live.call, "positron_session", wait_ms=600_000)
            assert "wait_ms" in live.evaluate("1").message and not waiting.done()
            gate.open()
            ended = waiting.result()
    finally:
        gate.open()
        live.user.expect("done")

    assert ended["state"] == "idle" and "running" not in ended.body
    assert live.evaluate("1")["result"] == 1


@pytest.mark.only("positron", "kernel")
def test_an_agents_run_is_named(live):
    gate = live.gate()
    run = live.execute(gate.code, timeout_ms=1000, on_timeout="continue")
    try:
        gate.wait_until_reached()
        seen = wait_for(lambda: running(live), "the run")
    finally:
        gate.open()

    assert (seen["code"], seen["run_id"]) == (gate.code, run["run_id"]) and seen["by"] != "user"
    assert running(live, wait_ms=600_000) is None
    assert live.call("positron_output", wait_ms=0)["status"] == "success"


@pytest.mark.only("positron", "kernel")
def test_a_refusal_has_the_variables_as_last_listed_without_their_values(live):
    live.type(r="doses <- c(4711, 2); n <- 1", python="doses = [4711, 2]; n = 1")
    listed = live.call("positron_variables")["variables"]
    live.call("positron_variables", pattern="doses")

    with live.user_is_busy():
        refusals = [live.call("positron_variables"), live.execute("1")]

    for refused in refusals:
        assert refused.code == "RUNTIME_NOT_IDLE" and "doses" not in refused.message
        assert refused["last_known"]["variables"] == [
            {"name": each["name"], "display_type": each["display_type"]} for each in listed
        ]
        assert refused["last_known"]["total"] == 2 and refused["last_known"]["age_ms"] > 0
        assert "4711, 2" not in refused.text and "4711 2" not in refused.text


@pytest.mark.only("positron")
def test_what_runs_is_as_private_as_the_history(live):
    with live.user_is_busy():
        live.user.type(":set console.historyApiEnabled false")
        try:
            seen = wait_for(lambda: "by" in (it := running(live)) and it, "the run")
        finally:
            live.user.type(":set console.historyApiEnabled true")

    assert set(seen) == {"by", "elapsed_ms", "note"} and "historyApiEnabled" in seen["note"]


@pytest.mark.only("positron")
def test_a_question_to_the_user_is_shown(live):
    live.user.send(live.pick(r='id <- readline("id? ")', python='id = input("id? ")'))
    try:
        wait_for(lambda: (running(live) or {}).get("prompt") == "id? ", "the prompt")
    finally:
        live.user.type(":answer 7")
        live.user.expect("done")
