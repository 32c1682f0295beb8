import json
import socket
import subprocess
import sys

import pytest

from support.app import MCP_HEADERS, read_result
from support.raw_http import LIST_TOOLS, connect, fetch, port_of, read, tool_call
from support.waiting import DEADLINE, wait_for

OLD_REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "dns-rebinding-protection",
    "server-sse-multiple-streams",
]


@pytest.mark.parametrize("revision", OLD_REVISIONS)
def test_an_older_revision_initializes_with_no_session(shared_app, revision):
    client = {"name": "old", "version": "1"}
    params = {"protocolVersion": revision, "capabilities": {}, "clientInfo": client}
    response = fetch(shared_app, {**LIST_TOOLS, "method": "initialize", "params": params})
    assert response.body["result"]["protocolVersion"] == revision
    assert "Mcp-Session-Id" not in response.headers

    version = {"MCP-Protocol-Version": revision}
    accepted = fetch(shared_app, {"jsonrpc": "2.0", "method": "notifications/initialized"}, version)
    assert (accepted.status, accepted.text) == (202, "")
    tools = fetch(shared_app, headers=version).body["result"]["tools"]
    assert tools[0]["name"] == "positron_session"


def test_the_newest_revision_needs_no_handshake(shared_app):
    def ask(method, name=None, revision="2026-07-28"):
        meta = {
            "io.modelcontextprotocol/protocolVersion": revision,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        headers = {"MCP-Protocol-Version": revision, "Mcp-Method": method}
        params = {"_meta": meta}
        if name:
            headers["Mcp-Name"] = params["name"] = name
        return fetch(shared_app, {**LIST_TOOLS, "method": method, "params": params}, headers)

    versions = ask("server/discover").body["result"]["supportedVersions"]
    assert set(versions) >= {*OLD_REVISIONS, "2026-07-28"}
    listing = ask("tools/list").body["result"]
    assert {"tools", "resultType", "ttlMs", "cacheScope"} <= set(listing)
    assert "NO_ACTIVE_RUNTIME" in ask("tools/call", "positron_session").text
    unknown = ask("tools/list", revision="2099-01-01")
    assert (unknown.status, unknown.body["error"]["code"]) == (400, -32022)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(shared_app, scenario, tmp_path):
    command = ["conformance", "server", "--url", shared_app.endpoint, "--scenario", scenario]
    done = subprocess.run(
        command, env=shared_app.env, cwd=tmp_path, capture_output=True, text=True, timeout=DEADLINE
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert " 0 failed" in done.stdout


def test_a_session_header_from_before_a_restart_is_harmless(app):
    app.close()
    app.start()
    call = {"name": "positron_session"}
    result = read_result(app.send("tools/call", call, {"Mcp-Session-Id": "from-another-life"}))
    assert result.code == "NO_ACTIVE_RUNTIME"


@pytest.mark.parametrize("path, status", [("/mcp/", 200), ("/mcp//", 200), ("/mcp/x", 404)])
def test_only_slashes_may_follow_the_path(shared_app, path, status):
    assert fetch(shared_app, path=path).status == status


def test_curls_default_accept_header_will_do(shared_app):
    assert fetch(shared_app, headers={"Accept": "*/*"}).status == 200


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux routes all of 127.0.0.0/8")
def test_it_listens_on_one_loopback_address_only(shared_app):
    with socket.socket() as neighbour:
        neighbour.bind(("127.0.0.2", port_of(shared_app)))
        assert neighbour.getsockname() == ("127.0.0.2", port_of(shared_app))


@pytest.mark.parametrize(
    "path",
    [
        "/.well-known/oauth-authorization-server",
        "/.well-known/oauth-protected-resource/mcp",
        "/mcp/.well-known/openid-configuration",
    ],
)
def test_oauth_discovery_gets_a_typed_404(shared_app, path):
    response = fetch(shared_app, None, method="GET", path=path)
    assert (response.status, response.headers["Content-Type"]) == (404, "application/json")


@pytest.mark.parametrize("method", ["GET", "DELETE", "OPTIONS"])
def test_only_post_is_served(shared_app, method):
    response = fetch(shared_app, None, method=method)
    assert (response.status, response.headers["Allow"]) == (405, "POST")


@pytest.mark.parametrize(
    "body, code, cause",
    [
        ('{"jsonrpc": "2.0",\n "id": }', -32700, "line 2 column 8"),
        ("", -32700, "not valid JSON"),
        (b'{"a": "\xff"}', -32700, "not valid JSON"),
        (json.dumps([LIST_TOOLS]), -32600, "batches"),
        ({"id": 1, "method": "ping"}, -32600, "`jsonrpc`"),
        ({"jsonrpc": "2.0", "id": 1}, -32600, "`method`"),
        ({**LIST_TOOLS, "id": 1.5}, -32600, "`id`"),
        ({**LIST_TOOLS, "params": [1]}, -32602, "`params`"),
        ({**LIST_TOOLS, "method": "tools/call"}, -32602, "`params.name`"),
        ({**tool_call("x"), "params": {"name": "x", "arguments": "{}"}}, -32602, "arguments`"),
        pytest.param("[" * 65 + "]" * 65, -32600, "more than 64 levels", id="just too deep"),
        pytest.param("[" * 100_000, -32600, "more than 64 levels", id="deep"),
    ],
)
def test_a_bad_message_is_told_its_fault(shared_app, body, code, cause):
    response = fetch(shared_app, body)
    assert (response.status, response.body["error"]["code"]) == (400, code)
    assert cause in response.message


def test_the_deepest_allowed_message_reaches_the_tool(shared_app):
    nested = json.loads("[" * 61 + "]" * 61)
    assert shared_app.call("positron_evaluate", code=nested).code == "INVALID_ARGUMENT"


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_request_is_refused(shared_app, chunked):
    body = json.dumps(tool_call("positron_execute", code="x" * (5 << 20))).encode()
    response = fetch(shared_app, iter([body]) if chunked else body)
    assert response.status == 413
    assert "4 MiB" in response.message


def test_oversized_headers_are_refused(shared_app):
    assert fetch(shared_app, headers={"Padding": "x" * (128 << 10)}).status == 431


def test_slow_senders_are_cut_off_and_hold_nobody_up(shared_app):
    silent, slow_headers, slow_body = (connect(shared_app) for _ in range(3))
    slow_headers.send(b"POST /mcp HTTP/1.1\r\nHost: 127.0")
    slow_body.request("POST", "/mcp", "{", {**MCP_HEADERS, "Content-Length": "100"})
    assert fetch(shared_app).status == 200

    assert read(slow_body).status == 408
    for connection in (silent, slow_headers):
        assert connection.sock.recv(100) == b""
        connection.close()


def test_past_the_connection_limit_a_client_is_told_so(app):
    held = [connect(app) for _ in range(128)]
    refused = fetch(app)
    for connection in held:
        connection.close()
    assert refused.status == 503
    assert "Too many connections" in refused.message
    wait_for(lambda: fetch(app).status == 200, "a free connection")
