import pytest


def test_a_run_gives_its_output_its_value_and_its_changes(live):
    result = live.execute(
        r='x <- 1; cat("out\\n"); warning("careful"); x + 1',
        python='import sys; x = 1; print("out"); print("careful", file=sys.stderr); x + 1',
    )

    assert result.raw["isError"] is False and "structuredContent" not in result.raw
    body = result.body
    assert body.pop("run_id") and body.pop("session_id") and body.pop("elapsed_ms") >= 0
    assert "careful" in body.pop("stderr") and "x" in body.pop("changes")["added"]
    assert body == {
        "success": True,
        "status": "success",
        "language": live.language,
        "mode": "non-interactive",
        "started": True,
        "stdout": "out\n",
        "result": {"text/plain": live.pick(r="[1] 2", python="2")},
        "plots": [],
        "undoable": True,
        "output_truncated": False,
    }


@pytest.mark.only("positron", "positron-flipped")
def test_execute_shows_under_the_agents_name_and_evaluate_does_not_show(live):
    before = len(live.window.transcript("input"))

    live.evaluate("'unseen'")
    live.execute("'seen'")

    shown = live.window.transcript("input")[before:]
    assert [entry["code"] for entry in shown] == ["# From Tester:", "'seen'"]


def test_each_value_appears_once(live):
    for code in live.pick(
        r=["7:9", "print(7:9)", '7:9; message("m"); print(1)'],
        python=["'7 8 9'", "print('7 8 9')", "print('7 8 9'); 1"],
    ):
        assert live.execute(code).text.count("7 8 9") == 1, code


@pytest.mark.only("python")
def test_output_after_the_value_is_kept(live):
    live.type("late = lambda: print('after the value')")
    live.type("get_ipython().events.register('post_execute', late)")
    try:
        result = live.execute("1 + 1")
    finally:
        live.type("get_ipython().events.unregister('post_execute', late)")

    assert (result["result"], result["stdout"]) == ({"text/plain": "2"}, "after the value\n")


def test_an_error_keeps_its_message_its_traceback_and_the_output_before_it(live):
    result = live.execute(
        r='cat("before\\n"); inner <- function() stop("column cancelled"); inner()',
        python='print("before")\ndef inner(): raise KeyError("column cancelled")\ninner()',
    )

    assert result.is_error and (result["status"], result.code) == ("error", "CODE_FAILED")
    assert result["error"]["name"] == live.pick(r="Error", python="KeyError")
    assert "column cancelled" in result.message and "inner" in result["error"]["traceback"]
    assert (result["stdout"], result["result"]) == ("before\n", {})
    assert "\\u001b" not in result.text


def test_incomplete_code_runs_nothing_and_leaves_nothing_pending(live):
    for code in "z = 5; (1 +", "z = 5; 1 +* 2)", "z = 5\n'open":
        assert live.execute(code).code == "CODE_FAILED", code
        assert live.evaluate(code).code == "CODE_FAILED", code

    assert live.call("positron_variables")["variables"] == []
    loop = live.execute(
        r="for (k in 1:2)\n  cat(k, '\\n')", python="for k in (1, 2):\n    print(k)"
    )
    assert loop["stdout"].split() == ["1", "2"]
    assert live.execute(r="cat('next\\n')", python="print('next')")["stdout"] == "next\n"


def test_terminal_codes_are_stripped_and_text_is_kept(live):
    result = live.execute(
        r='cat("\\033[31mrød\\033[0m\\t日本😀\\n")', python='print("\\033[31mrød\\033[0m\\t日本😀")'
    )

    assert result["stdout"] == "rød\t日本😀\n"


@pytest.mark.parametrize("tool", ["positron_execute", "positron_evaluate"])
def test_a_timeout_interrupts_the_code_and_keeps_its_output(live, tool):
    code = live.pick(
        r='kept <- 1; cat("so far\\n"); repeat {}',
        python='kept = 1; print("so far", flush=True)\nwhile True: pass',
    )

    # The first call installs the probes, and that would count against the timeout.
    live.call(tool, code="1")

    result = live.call(tool, code=code, timeout_ms=2000)

    assert result.is_error and (result["status"], result.code) == ("timed_out", "TIMED_OUT")
    assert result["error"]["name"] == "ExecutionTimeoutError" and '"continue"' in result.message
    assert result["stdout" if tool == "positron_execute" else "output"].startswith("so far\n")
    live.wait_until_idle()
    assert live.evaluate("kept")["result"] == 1


@pytest.mark.only("positron", "positron-flipped")
def test_evaluate_works_past_positrons_own_limit_and_runs_once(live):
    live.type("runs = 0")

    result = live.evaluate(
        r="runs <- runs + 1; Sys.sleep(5.5); runs",
        python="runs += 1; __import__('time').sleep(5.5); runs",
    )

    assert (result["status"], result["result"]) == ("success", 1)


@pytest.mark.parametrize("tool", ["positron_execute", "positron_evaluate"])
def test_a_client_that_leaves_interrupts_its_run(live, tool):
    gate = live.gate()
    connection = live.app.begin_call(tool, code=f"{gate.code}\nfinished = 1")
    gate.wait_until_reached()
    run_id = live.call("positron_output", wait_ms=0)["run_id"]

    connection.close()

    ended = live.call("positron_output", run_id=run_id, wait_ms=45_000)
    # A silent run is forgotten as soon as it has ended.
    is_forgotten = tool == "positron_evaluate" and ended.code == "RUN_NOT_FOUND"
    assert is_forgotten or ended["status"] == "interrupted"
    live.wait_until_idle()
    assert live.call("positron_variables")["variables"] == []


def test_long_output_keeps_its_head_and_its_tail_and_can_be_paged(live):
    lines = "".join(f'line {number} "é"\n' for number in range(1, 8001))

    result = live.execute(
        r="cat(sprintf('line %d \"é\"\\n', 1:8000), sep = '')",
        python="for n in range(1, 8001): print(f'line {n} \"é\"')",
    )

    assert 20_000 < len(result.text.encode()) <= 24_000 and result["output_truncated"]
    assert result["stdout"][:1000] == lines[:1000] and result["stdout"][-1000:] == lines[-1000:]
    assert "positron_output" in result["note"]
    pages, page = [], result
    while "next_offset" in page.body:
        page = live.call("positron_output", run_id=result["run_id"], offset=page["next_offset"])
        assert len(page.text.encode()) <= 24_000
        pages.append(page["stdout"])
    assert "".join(pages) == lines


@pytest.mark.only("positron", "kernel")
def test_a_flood_keeps_its_very_end(live):
    result = live.execute(
        r='for (i in 1:140) cat(strrep("x", 1e5), "\\n"); cat("the end\\n")',
        python='for i in range(140): print("x" * 100_000)\nprint("the end")',
    )

    assert result["status"] == "success" and result["stdout"].endswith("the end\n")
    assert "was not kept" in result["note"] and len(result.text) <= 24_000


@pytest.mark.only("kernel")
def test_every_part_of_a_result_shares_the_smallest_budget(live):
    noisy = live.pick(
        r='cat(strrep("o", 5000)); warning(strrep("w", 900)); ',
        python='import sys; print("o" * 5000); print("w" * 5000, file=sys.stderr); ',
    )
    endings = live.pick(
        r=['strrep("v", 5000)', 'stop(strrep("e", 5000))'],
        python=['"v" * 5000', 'raise ValueError("e" * 5000)'],
    )
    with live.setting("max_output_characters", 1000):
        for ending in endings:
            for result in live.execute(noisy + ending), live.evaluate(noisy + ending):
                assert len(result.text) <= 1000 and result["output_truncated"], result
        assert len(live.call("positron_console_history").text) <= 1000
