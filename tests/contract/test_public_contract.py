"""Guards the promise that the contract only grows, and keeps the docs in step with it.

`public_contract.txt` has one line for each thing that users rely on. Running these tests with
UPDATE_GENERATED=1 adds the new lines. Nothing removes one.
"""

import json
import os
import re
from pathlib import Path

import pytest

from support import ROOT
from support.notebook import Document, code_cells
from support.study import FIX, Study

SNAPSHOT = Path(__file__).with_name("public_contract.txt")
REFERENCE = (ROOT / "docs" / "tools.md").read_text()


def test_the_interface_has_only_grown(app):
    compare("tool", tool_lines(app))
    for toolset in ["worker", "desktop"]:
        compare(toolset, tool_lines(app.toolset(toolset)))
    compare("error", error_codes())
    compare("command", command_lines(app))
    compare("setting", setting_lines(app))
    compare("status", app.status())
    compare("extension", extension_lines())


@pytest.mark.only("positron", "kernel")
def test_results_have_only_grown(fresh_live):
    results = list(each_kind_of_result(fresh_live))

    place = f"{fresh_live.backend}-{fresh_live.language}"
    found = [field for name, result in results for field in fields(result.body, name)]
    compare(f"type {place}", [f"{name} {json_type(value)}" for name, value in found])
    if place == "positron-r":
        compare("result", [name for name, _ in found if not name.endswith("[]")])


def test_the_workers_results_have_only_grown_on_linux(app):
    study = Study(app)
    started = study.delegate(FIX + "say(ask('Go on?'))")
    asking = study.settled()
    (asked,) = asking["interactions"]
    study.control("respond", interaction_id=asked["interaction_id"], decision="allow")
    done = study.finalize(study.settled()["tree"])
    listed = app.toolset("worker").request("tools/list")["result"]["tools"]
    parts = listed[-1]["inputSchema"]["properties"]["include"]["items"]["enum"]

    results = [started, asking, done, study.call("inspect", include=parts)]

    found = [field for result in results for field in fields(result.body, "worker")]
    compare("task", [f"{name} {json_type(value)}" for name, value in found])


def each_kind_of_result(live):
    live.type(
        r="df <- data.frame(n = c(1.5, NA), s = c('a', 'b')); stop('failed')",
        python="import pandas, matplotlib.pyplot as plt; "
        "df = pandas.DataFrame({'n': [1.5, None], 's': ['a', 'b']}); 1 / 0",
    )
    executed = live.execute(r="x <- 1; plot(x); x", python="x = 1; plt.plot([x]); plt.show(); x")
    run_id = executed["run_id"]
    yield "execute", executed
    yield "session", live.call("positron_session")
    yield "variables", live.call("positron_variables", name="df")
    yield "table_summary", live.call("positron_table_summary", names=["df"])
    yield "console_history", live.call("positron_console_history", max_entries=2)
    yield "evaluate", live.evaluate(r="stop('failed')", python="1 / 0")
    yield "evaluate", live.evaluate("1.5")
    yield "table_query", live.call("positron_table_query", name="df", limit=1)
    yield "script", live.call("positron_script", names=["x"], verify=True)
    live.evaluate("unheard = 1")
    yield "script", live.call("positron_script", names=["unheard"], verify=True)
    yield "output", live.call("positron_output", run_id=run_id)
    yield "plot", live.call("positron_plot")
    page = live.execute(
        r="htmltools::browsable(htmltools::p('a'))",
        python="display({'text/html': '<p>a'}, raw=True)",
    )
    yield "execute", page
    yield "plot", live.call("positron_plot")
    live.type(r="svg('a.svg'); plot(1); dev.off()", python="plt.figure().savefig('a.svg')")
    yield "view", live.call("positron_view", file="a.svg")
    yield "context", live.call("positron_context", include=["environment"])
    yield "help", live.call("positron_help", topic="abs")
    yield "interrupt", live.call("positron_interrupt", run_id=run_id)
    yield "undo", live.call("positron_undo", run_id=run_id)
    yield "snapshot", live.call("positron_snapshot", action="save", names=["df"])
    yield "snapshot", live.call("positron_snapshot", action="list")
    yield "snapshot", live.call("positron_snapshot", action="restore")
    yield "command", live.call("positron_command", id="positron.help.lookupHelpTopic", args=["abs"])
    yield "table_summary", live.call("positron_table_summary", names=["df"], brief=True)
    filtered = live.execute(
        r="df <- head(df, 1); options(digits = 3)",
        python="df = df.head(1); pandas.set_option('display.precision', 3)",
    )
    yield "execute", filtered
    yield "undo", live.call("positron_undo", run_id=filtered["run_id"], state=True)
    yield "execute", live.execute(r="big <- runif(1e6)", python="big = bytes(10**7)")
    yield "execute", live.execute(r="rm(big)", python="del big")
    if live.in_positron:
        cells = code_cells("print(1)", "2")
        with Document(live, "a.ipynb", cells=cells, kernel=live.language) as notebook:
            yield "session", live.call("positron_session")
            yield "notebook_edit", notebook.edit("replace", 1, source="3")
            yield "notebook_edit", notebook.edit("run", 0)
            yield "notebook", notebook.read(count=1)
    yield "stack", live.call("positron_stack")
    live.call("positron_variables")
    with live.user_is_busy():
        yield "session", live.call("positron_session")
        yield "refusal", live.call("positron_variables")
    yield "refusal", live.call("positron_variables", name="nope")
    yield (
        "execute",
        live.execute(
            r="for (n in 1:9999) print(n); stop('failed')",
            python="print(*range(9999), sep='\\n'); 1 / 0",
        ),
    )


def test_the_reference_has_each_tool_with_its_arguments_and_limits(app):
    sections = dict(re.findall(r"^### `(\w+)`\n(.*?)(?=^##)", REFERENCE, re.M | re.S))
    tools = app.request("tools/list")["result"]["tools"]

    assert set(sections) == {tool["name"] for tool in tools}
    for tool in tools:
        section, schema = sections[tool["name"]], tool["inputSchema"]
        table = re.search(r"^\| Argument.*?\n\n", section, re.M | re.S)
        rows = dict(re.findall(r"^\| `(\w+)` \|(.*)", table[0] if table else "", re.M))
        assert {*rows, "session_id"} == set(schema["properties"]), tool["name"]
        assert section.lstrip().startswith("Read-only") == tool["annotations"]["readOnlyHint"]
        for name, row in rows.items():
            argument = schema["properties"][name]
            assert ("Required" in row) == (name in schema.get("required", [])), name
            assert "maximum" not in argument or f"to {argument['maximum']:,}" in row, name
            assert all(f"`{choice}`" in row for choice in choices(argument)), name


def test_the_reference_has_each_error_code():
    assert set(re.findall(r"`([A-Z_]{4,})`", REFERENCE.split("## Errors")[1])) == set(error_codes())


def compare(kind, current):
    current = {f"{kind} {line}" for line in current}
    promised = set(SNAPSHOT.read_text().splitlines())
    if os.environ.get("UPDATE_GENERATED"):
        promised |= current
        SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(promised)))
    broken = {line for line in promised if line.startswith(f"{kind} ")} - current
    assert not broken, "Released programs rely on these"
    assert not current - promised, "If these are meant to be public, run with UPDATE_GENERATED=1"


def tool_lines(app):
    for tool in app.request("tools/list")["result"]["tools"]:
        yield f"{tool['name']} {json.dumps(tool['annotations'], sort_keys=True)}"
        yield from schema_lines(tool["inputSchema"], tool["name"])


def schema_lines(schema, place):
    limits = [f"{key} {schema[key]}" for key in ("minimum", "maximum", "required") if key in schema]
    yield " ".join([place, schema.get("type", "any"), *limits])
    yield from (f"{place} = {choice}" for choice in schema.get("enum", []))
    if "items" in schema:
        yield from schema_lines(schema["items"], f"{place}[]")
    for name, part in schema.get("properties", {}).items():
        yield from schema_lines(part, f"{place}.{name}")


def choices(schema):
    parts = [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]
    return [*schema.get("enum", []), *(choice for part in parts for choice in choices(part))]


def error_codes():
    generated = (ROOT / "src-tauri" / "crates" / "link" / "protocol.ts").read_text()
    return re.findall(r'"(\w+)"', re.search(r"type ErrorCode = (.*);", generated)[1])


def command_lines(app, *words):
    usage = app.cli(*words, "-h").stdout.split("Examples:")[0]
    yield " ".join(["positron-codex", *words])
    for flag in re.findall(r"^ +(?:-\w, )?(--[\w-]+)", usage, re.M):
        if flag != "--help":
            yield " ".join(["positron-codex", *words, flag])
    commands = re.search(r"^Commands:\n(.*?)\n\n", usage, re.M | re.S)
    for command in re.findall(r"^  (\S+)", commands[1] if commands else "", re.M):
        if command != "help":
            yield from command_lines(app, *words, command)


def setting_lines(app):
    generated = (ROOT / "src-tauri" / "crates" / "link" / "protocol.ts").read_text()
    no_settings = {**app.env, "POSITRON_CODEX_HOME": str(app.folder / "unused")}
    for key in re.findall(r"(\w+): ", re.search(r"type Settings = (.*?);", generated, re.S)[1]):
        yield f"{key} = {app.cli('config', 'get', key, env=no_settings).stdout.strip()}"


def extension_lines():
    contributes = json.loads((ROOT / "shim-extension" / "package.json").read_text())["contributes"]
    yield from (f"command {command['command']}" for command in contributes["commands"])
    yield from (f"setting {key}" for key in contributes["configuration"]["properties"])


def fields(value, place):
    if isinstance(value, list):
        children = [(f"{place}[]", item) for item in value]
    else:
        items = value.items() if isinstance(value, dict) else []
        children = [(f"{place}.{key}", item) for key, item in items]
    for name, child in children:
        yield name, child
        yield from fields(child, name)


def json_type(value):
    names = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
    return names.get(type(value), "number")
