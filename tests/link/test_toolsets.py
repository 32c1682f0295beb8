"""A toolset is reached by its name, over HTTP and stdio."""

from link.relay import Relay
from support.raw_http import fetch


def test_the_live_tools_are_the_toolset_named_session(app):
    tools = fetch(app).body["result"]["tools"]
    assert tools[0]["name"] == "positron_session"
    assert fetch(app, path="/mcp/session").body["result"]["tools"] == tools
    with Relay(app, "--toolset", "session") as relay:
        assert relay.request("tools/list")["tools"] == tools
    for transport in ("--http", "--stdio"):
        named = app.cli("setup", transport, "--toolset", "session")
        assert (named.returncode, named.stdout) == (0, app.cli("setup", transport).stdout)


def test_the_guard_covers_a_toolsets_route(app):
    assert fetch(app, headers={"Origin": "null"}, path="/mcp/session").status == 403
    app.configure("require_token", "true")
    assert fetch(app, path="/mcp/session").status == 401


def test_an_unknown_toolset_is_refused(app):
    assert fetch(app, path="/mcp/sesion").status == 404
    for command in ("setup", "stdio"):
        done = app.cli(command, "--toolset", "sesion")
        assert done.returncode != 0 and done.stdout == ""
        assert "no toolset `sesion`. The toolsets are: session" in done.stderr
