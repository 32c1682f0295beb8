"""If we interrupted, we say so, and only our own code stops."""

import pytest

TOOLS = ["positron_execute", "positron_evaluate"]


@pytest.mark.only("positron", "kernel")
@pytest.mark.parametrize("tool", TOOLS)
def test_code_that_catches_the_interrupt_has_still_timed_out(live, tool):
    live.call(tool, code="1")
    code = live.pick(
        r="tryCatch(Sys.sleep(20), interrupt = function(i) NULL)",
        python="import time\ntry: time.sleep(20)\nexcept KeyboardInterrupt: pass",
    )

    result = live.call(tool, code=code, timeout_ms=1500)

    assert (result["status"], result.code) == ("timed_out", "TIMED_OUT")
    reaches_children = live.in_positron and live.language == "python"
    assert ("child processes" in result.body.get("note", "")) == reaches_children


@pytest.mark.only("positron", "kernel", "python")
def test_a_shell_escape_that_was_interrupted_is_no_success(live):
    assert live.execute("!sleep 20\nprint('finished')", timeout_ms=1500)["status"] == "timed_out"


@pytest.mark.only("kernel", "kernel-oldest", "python")
def test_the_users_child_processes_outlive_our_interrupt(live):
    live.evaluate("1")
    live.type("import os, subprocess, time; job = subprocess.Popen(['sleep', '300'])")
    try:
        # `os.system` ignores the signal, so only stopping its child ends it.
        for run, code in (
            (live.execute, "os.system('sleep 300; true')"),
            (live.evaluate, "time.sleep(300)"),
        ):
            assert run(code, timeout_ms=1000)["status"] == "timed_out"
            live.wait_until_idle()
            assert live.type("print(job.poll())") == "None\n"
    finally:
        live.type("job.kill(); job.wait()")


@pytest.mark.only("kernel", "python")
def test_without_psutil_an_interrupt_that_reaches_all_children_says_so(live):
    live.type(
        "import os, sys; kept = sys.modules.pop('psutil', None); sys.modules['psutil'] = None"
    )
    try:
        result = live.execute("os.system('sleep 300')", timeout_ms=1000)
        live.wait_until_idle()
    finally:
        live.type("del sys.modules['psutil']; kept and sys.modules.update(psutil=kept)")

    assert result["status"] == "timed_out"
    assert "all child processes" in live.call("positron_output")["stderr"]
