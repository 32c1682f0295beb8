"""Positron's commands for agents: who may run which, on what session, and what comes back."""

import base64
import io
import json

import pytest
from PIL import Image

from support.app import read_result
from support.view import View
from support.waiting import wait_for
from support.window import Window

pytestmark = pytest.mark.only("positron", "r")

RUNTIME = "workbench.action.language.runtime"
RESTART = f"{RUNTIME}.restartActiveSession"
INTERRUPT = "workbench.action.languageRuntime.interrupt"
CLEAR = "workbench.action.positronConsole.clearConsole"
DANGEROUS = [RESTART, INTERRUPT, CLEAR, "positronPackages.updateAllPackages"]
HELP = {"id": "positron.help.lookupHelpTopic", "args": ["lm"]}


def commands_run(window):
    return [entry["command"] for entry in window.transcript("ide_command")]


def answer(app, decision):
    view = View(app)
    request = view.wait_for_request()
    view.command("answer", id=request["id"], decision=decision)
    return request["action"]


@pytest.mark.parametrize("access", ["read-only", "ask"])
def test_only_read_only_commands_need_no_leave(live, access):
    before = commands_run(live.window)
    with live.setting("access", access):
        listed = live.call("positron_command", id=f"{RUNTIME}.getActiveSessions")
        call = live.app.begin_call("positron_command", **HELP)
        if access == "ask":
            answer(live.app, "deny")
        assert read_result(call).code == {"ask": "DENIED", "read-only": "READ_ONLY"}[access]

    assert listed["session_id"] in [session["sessionId"] for session in listed["result"]]
    assert commands_run(live.window) == [*before, f"{RUNTIME}.getActiveSessions"]


def test_the_dangerous_ones_say_what_they_lose(live):
    listed = live.call("positron_context", include=["commands"])["commands"]

    warnings = {it["id"]: it["warning"] for it in listed if "warning" in it}
    assert set(warnings) == set(DANGEROUS) and "variables" in warnings[RESTART]


def test_they_need_the_users_yes_while_the_users_code_runs(live):
    before = commands_run(live.window)
    with live.user_is_busy():
        for command in DANGEROUS:
            call = live.app.begin_call("positron_command", id=command)
            assert "Your own code is running" in answer(live.app, "deny")["code"]
            assert read_result(call).code == "DENIED"
        assert commands_run(live.window) == before

        call = live.app.begin_call("positron_command", id=INTERRUPT)
        answer(live.app, "allow")
        assert read_result(call)["status"] == "success"
        live.wait_until_idle()


def test_an_agents_own_run_needs_no_yes(live):
    gate = live.gate()
    run = live.execute(gate.code, timeout_ms=1000, on_timeout="continue")
    gate.wait_until_reached()
    wait_for(lambda: live.call("positron_output", wait_ms=0)["status"] == "running")

    assert live.call("positron_command", id=INTERRUPT)["status"] == "success"

    assert live.call("positron_output", run_id=run["run_id"])["status"] == "interrupted"


def test_images_come_as_images(live):
    def picture(width):
        Image.new("RGB", (width, 20), "red").save(png := io.BytesIO(), "PNG")
        data = base64.b64encode(png.getvalue()).decode()
        return {"kind": "image", "mimeType": "image/png", "data": data, "note": f"{width} wide"}

    many = {"cells": [{"outputs": [picture(width)]} for width in range(10, 16)]}
    offers = [{"id": "shot.one", "result": picture(3200)}, {"id": "shot.many", "result": many}]
    live.window.type(f":offer {json.dumps(offers)}")

    one, several = (live.call("positron_command", id=offer["id"]) for offer in offers)

    widths = [Image.open(io.BytesIO(image)).width for image in one.images + several.images]
    assert widths == [1600, 10, 11, 12, 13]
    assert one["result"]["note"] == "3200 wide" and "iVBOR" not in one.text + several.text
    assert several.text.count("Only 4 images") == 2


def test_a_long_install_goes_on_and_is_followed(live):
    install = {"id": "positronPackages.installPackage", "args": ["gt", "latest"]}
    live.window.type(":hold-packages")
    with live.setting("execution_timeout_ms", 1000):
        started = live.call("positron_command", **install)
    assert started["status"] == "running" and not started.is_error
    follow = {"run_id": started["run_id"]}
    assert live.call("positron_output", wait_ms=0, **follow)["status"] == "running"

    live.window.type(":release-packages")

    ended = live.call("positron_output", **follow)
    assert (ended["status"], ended["result"]) == ("success", {"name": "gt"})


def test_with_no_session_the_list_is_searched_and_paged_and_the_first_is_started(app):
    with Window(app, "none") as window:
        offers = [{"id": f"many.n{n}", "description": "Long. " * 100} for n in range(100)]
        window.type(f":offer {json.dumps(offers)}")
        pages = [app.call("positron_context", search="MANY long")]
        while offset := pages[-1].body.get("next_offset"):
            pages.append(app.call("positron_context", search="MANY long", offset=offset))
        listed = [command for page in pages for command in page["commands"]]
        assert [{key: it[key] for key in ("id", "description")} for it in listed] == offers
        assert len(pages) > 2 and pages[0]["total_commands"] == 100
        assert app.call("positron_context")["editor"] is None
        assert app.call("positron_command", id=RESTART).code == "NO_ACTIVE_RUNTIME"

        app.configure("access", "ask")
        [r] = app.call("positron_command", id=f"{RUNTIME}.getRegisteredRuntimes", args=["r"])[
            "result"
        ]
        [start] = app.call("positron_context", search="start new session")["commands"]
        call = app.begin_call("positron_command", id=start["id"], args=[r["runtimeId"]])
        window.type(":press Allow")

        assert (
            read_result(call)["result"]["sessionId"] == app.call("positron_session")["session_id"]
        )


def test_a_session_command_hits_the_session_named_or_none(app, window):
    first = app.call("positron_session")["session_id"]
    window.type("kept <- 1")
    window.type(":console r")
    second = app.call("positron_session")["session_id"]
    for command in [*DANGEROUS, "positronPackages.getPackages"]:
        refused = app.call("positron_command", id=command, session_id=first)
        assert refused.code == "INVALID_ARGUMENT" and second in refused.message

    app.configure("access", "ask")
    call = app.begin_call("positron_command", id=RESTART)
    View(app).wait_for_request()
    window.type(":foreground 1")
    assert answer(app, "allow")["session"]["session_id"] == second
    assert read_result(call).code == "INVALID_ARGUMENT" and commands_run(window) == []

    # A grant does not cover the user's running code.
    call = app.begin_call("positron_command", session_id=first, **HELP)
    answer(app, "allow_for15_minutes")
    assert read_result(call)["status"] == "success"
    window.type(":start Sys.sleep(600)")
    call = app.begin_call("positron_command", id=RESTART)
    View(app).wait_for_request()
    app.configure("access", "full")
    answer(app, "deny")
    assert read_result(call).code == "DENIED"
    window.type(":interrupt")

    assert app.call("positron_command", id=RESTART, session_id=first)["status"] == "success"
    assert app.call("positron_variables")["variables"] == []
