"""An agent's work in a Windows Python, through the relay and the named pipe."""

import json
import subprocess

from support.waiting import DEADLINE

CHILD = (
    "import os, subprocess, sys; child = lambda code: subprocess.run([sys.executable, '-c', code])"
)


def test_code_runs_and_is_looked_at_and_undone(agent):
    agent.call("positron_execute", code="größe = ['José', '李']")
    changed = agent.call("positron_execute", code="größe.append('x'); print(*größe)")
    assert changed["stdout"] == "José 李 x\n"
    assert "größe" in json.dumps(agent.call("positron_variables").body, ensure_ascii=False)

    assert not agent.call("positron_undo", run_id=changed["run_id"]).is_error
    assert agent.call("positron_evaluate", code="größe")["result"] == ["José", "李"]


def test_the_command_line_calls_a_tool(python_app):
    done = python_app.cli("call", "positron_evaluate", '{"code": "6 * 7"}')
    assert json.loads(done.stdout)["result"] == 42


def test_a_loop_is_interrupted(agent):
    run = agent.call(
        "positron_execute", code="while True: pass", timeout_ms=1000, on_timeout="continue"
    )
    agent.call("positron_interrupt", run_id=run["run_id"])
    ended = agent.call("positron_output", run_id=run["run_id"], wait_ms=DEADLINE * 1000)
    assert ended["status"] == "interrupted"


def test_what_child_processes_and_c_code_print_is_in_the_run_that_caused_it(agent):
    agent.call("positron_execute", code=CHILD)
    for code, stream, text in [
        ("_ = os.system('echo from cmd')", "stdout", "from cmd\n"),
        ("""_ = child('import sys; print("oh", file=sys.stderr)')""", "stderr", "oh\n"),
        ("""_ = child('print("Jos\\\\xe9")')""", "stdout", "José\n"),
        ("_ = os.write(1, 'José 李'.encode())", "stdout", "José 李"),
    ]:
        assert agent.call("positron_execute", code=code)[stream] == text


def test_an_evaluation_gives_what_its_child_printed(agent):
    answer = agent.call("positron_evaluate", code="__import__('os').system('echo from cmd')")
    assert (answer["result"], answer["output"].strip()) == (0, "from cmd")


def test_a_child_may_print_more_than_a_pipe_holds(agent):
    code = f"""{CHILD}; _ = child('print("x" * 3_000_000); print("the end")')"""
    run = agent.call("positron_execute", code=code, timeout_ms=DEADLINE * 1000)
    assert run["stdout"].endswith("the end\n")


def test_doctor_finds_nothing_wrong_with_a_live_python(python_app):
    checks = json.loads(python_app.cli("doctor", "--live", "--json").stdout)["checks"]
    live = {check["name"]: check["status"] for check in checks if "python." in check["name"]}
    assert {name for name, status in live.items() if status != "ok"} <= {
        "python.plot",
        "python.tables",
        "python.view",
    }
    assert live["python.interrupt"] == live["python.console_history"] == "ok"


def test_the_workbench_runs_a_cell_and_its_child(offline):
    client = {"name": "Tester", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    cell = {"name": "send", "arguments": {"python": "import os; os.system('echo from cmd') + 42"}}
    command = [offline.programs / "positron-workbench", "serve", "--no-sandbox"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env=offline.env, cwd=offline.project, **pipes) as workbench:
        for method, params in [("initialize", hello), ("tools/call", cell)]:
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            print(json.dumps(request), file=workbench.stdin, flush=True)
            reply = json.loads(workbench.stdout.readline())
    assert reply["result"]["content"][0]["text"] == "from cmd\n42\n"
