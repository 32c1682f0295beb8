"""`positron-codex stdio`, and real MCP clients over it."""

import asyncio
import json
from contextlib import ExitStack

import mcp
import pytest

from link.mock_window import MockWindow
from link.relay import Relay
from support import PROGRAMS
from support.app import Result
from support.codex import Codex, tool_call
from support.live import Live
from support.waiting import DEADLINE, free_port, wait_for
from support.window import Window

PROGRAM = str(PROGRAMS / "positron-codex")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    with Live(tmp_path_factory.mktemp("stdio"), "kernel", "python") as live:
        yield live


def test_many_idle_relays_list_every_tool_and_start_nothing(offline, python):
    tools = python.app.request("tools/list")["result"]["tools"]
    with ExitStack() as stack:
        relays = [stack.enter_context(Relay(offline)) for _ in range(50)]
        assert all(relay.request("tools/list")["tools"] == tools for relay in relays)
        assert not offline.status()["running"]
        for relay in relays:
            relay.process.stdin.close()
        assert {relay.process.wait(DEADLINE) for relay in relays} == {0}


def test_it_ends_quietly_when_its_input_is_empty(offline):
    done = offline.cli("stdio")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_first_calls_start_one_app_that_outlives_the_relays(offline):
    with ExitStack() as stack:
        relays = [stack.enter_context(Relay(offline)) for _ in range(4)]
        calls = [(relay, relay.begin_call("positron_session")) for relay in relays]
        assert {relay.finish_call(call).code for relay, call in calls} == {"NO_ACTIVE_RUNTIME"}
        with MockWindow(offline, "late"):
            assert relays[0].call("positron_session")["session_id"] == "late-1"
    assert offline.status()["listening"]


def test_it_obeys_stop_and_quit_and_finds_the_next_app(app):
    with Relay(app) as relay:
        app.cli("stop")
        assert relay.call("positron_session").code == "SERVER_STOPPED"
        app.quit()
        refusal = relay.call("positron_session")
        assert refusal.code == "APP_NOT_RUNNING" and "quit" in refusal.message
        assert not app.status()["running"]
        app.close()
        app.start()
        assert relay.call("positron_session").code == "NO_ACTIVE_RUNTIME"


def test_it_ignores_proxies_and_needs_neither_path_nor_home(offline):
    proxies = dict.fromkeys(["HTTP_PROXY", "ALL_PROXY"], f"http://127.0.0.1:{free_port()}")
    with Relay(offline, env={"POSITRON_CODEX_HOME": str(offline.home), **proxies}) as relay:
        assert relay.call("positron_session").code == "NO_ACTIVE_RUNTIME"


def test_a_broken_line_does_not_end_it(python):
    with Relay(python.app) as relay:
        relay.write("{not json\n")
        call = relay.begin_call("positron_evaluate", code="1+1")
        reply = next(it for it in iter(relay.receive, None) if it.get("id") == call)
        assert Result(reply["result"])["result"] == 2


@pytest.mark.parametrize("leaving", ["cancels", "closes its input"])
def test_code_is_interrupted_when_the_client(python, leaving):
    gate = python.gate()
    with Relay(python.app) as relay:
        call = relay.begin_call("positron_execute", code=gate.code, timeout_ms=600_000)
        gate.wait_until_reached()
        if leaving == "cancels":
            relay.notify("notifications/cancelled", requestId=call)
        else:
            relay.process.stdin.close()
        wait_for(lambda: python.call("positron_output")["status"] == "interrupted")


def test_progress_reaches_a_client_that_asks(python):
    gate = python.gate()
    with Relay(python.app) as relay:
        call = relay.send(
            "tools/call",
            name="positron_execute",
            arguments={"code": gate.code},
            _meta={"progressToken": "mine"},
        )
        progress = relay.receive()
        gate.wait_until_reached()
        gate.open()
        assert progress["method"] == "notifications/progress"
        assert progress["params"]["progressToken"] == "mine"
        assert next(it for it in iter(relay.receive, None) if "id" in it)["id"] == call


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_the_official_python_client_works(python, transport, mode):
    relay = mcp.StdioServerParameters(command=PROGRAM, args=["stdio"], env=python.app.env)

    async def converse():
        async with mcp.Client(
            relay if transport == "stdio" else python.app.endpoint, mode=mode
        ) as client:
            listing = await client.list_tools()
            plot = "import matplotlib.pyplot as plt; plt.plot([1, 2]); print('drawn')"
            return (
                listing.tools,
                await client.call_tool("positron_execute", {"code": plot}),
                await client.call_tool("positron_session", {"session_id": "stale"}),
            )

    tools, drawn, refused = asyncio.run(converse())
    assert len(tools) == 20
    assert [block.type for block in drawn.content] == ["text", "image"]
    assert "drawn" in json.loads(drawn.content[0].text)["stdout"]
    assert refused.is_error and "SESSION_NOT_FOUND" in refused.content[0].text


def test_codex_that_starts_before_the_app_and_positron_gets_its_answer(offline):
    codex = Codex(offline)
    codex.add_config(
        f"[mcp_servers.positron]\ncommand = {json.dumps(PROGRAM)}\nargs = ['stdio']\n"
        f"env.POSITRON_CODEX_HOME = {json.dumps(str(offline.home))}\n"
        "default_tools_approval_mode = 'approve'"
    )
    with ExitStack() as stack:

        def the_user_opens_positron(_shown):
            stack.enter_context(Window(offline, "r")).type("only_here <- 7")

        steps = [
            tool_call("positron_session"),
            the_user_opens_positron,
            tool_call("positron_execute", code="plot(1:3); only_here * 6"),
        ]
        before, after = codex.run(steps).shown
    assert before.body["error"]["code"] == "NO_ACTIVE_RUNTIME"
    assert after.body["result"] == {"text/plain": "[1] 42"} and len(after.images) == 1
    assert offline.status()["running"]
