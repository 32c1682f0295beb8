"""Secrets are masked wherever the agent did not ask for them."""

import json

import pytest

MASK = "[masked secret]"
KEY = "sk-" + "Fake0Key1" * 4
URL = "postgresql://ana:FAKEurl@db.invalid/crm"


@pytest.fixture
def cluttered(live):
    live.type(
        r=f"API_KEY <- 'FAKEkey'; llm <- '{KEY}'; url <- '{URL}'; db.password <- 'FAKE two'; "
        "config <- list(user = 'ana', password = 'FAKEnested'); key <- 'customer_id'; "
        "login <- c(user = 'ana', pwd = 'FAKEnamed'); secrets <- list(mail = 'FAKEchild'); "
        "users <- data.frame(name = c('ana', 'bo'), password = c('FAKE (cell)', 'FAKE (cell)')); "
        "glued <- list(secret = noquote('FAKEclass'))",
        python=f"API_KEY = 'FAKEkey'; llm = '{KEY}'; url = '{URL}'; db_password = 'FAKE two'; "
        "config = {'user': 'ana', 'password': 'FAKEnested'}; key = 'customer_id'; "
        "login = dict(user='ana', pwd='FAKEnamed'); secrets = {'mail': 'FAKEchild'}; "
        "import pandas as pd; "
        "users = pd.DataFrame({'name': ['ana', 'bo'], 'password': ['FAKE (cell)'] * 2})",
    )
    return live


def has_secret(result):
    return "FAKE" in result.text or "Fake0Key1" in result.text


def test_no_preview_shows_a_secret(cluttered):
    listing = cluttered.call("positron_variables")
    names = [variable["name"] for variable in listing["variables"]]
    looks = [cluttered.call("positron_variables", name=name) for name in names]
    looks += [cluttered.call("positron_variables", name="config", path=["password"])]
    looks += [cluttered.call("positron_variables", name="users", path=["password"])]
    looks += [cluttered.call("positron_table_summary", names=["users"])]
    looks += [cluttered.call("positron_table_summary", names=["users"], brief=True)]

    assert [look for look in [listing, *looks] if look.is_error or has_secret(look)] == []
    shown = {it["name"]: it["display_value"].strip("'\"") for it in listing["variables"]}
    assert shown["url"] == f"postgresql://ana:{MASK}@db.invalid/crm"
    assert (shown["API_KEY"], shown["llm"], shown["key"]) == (MASK, MASK, "customer_id")


@pytest.mark.only("kernel", "r")
def test_a_table_of_settings_is_masked_by_its_rows(live):
    live.type("t <- data.frame(x = c('user', 'password', 'secret'), y = c('ana', 'FAKEpw', 'no'))")
    rows = live.call("positron_table_query", name="t")["rows"]
    assert rows == [["user", "ana"], ["password", MASK], ["secret", "no"]]


def test_history_hides_what_was_typed_and_what_was_printed(live):
    live.type(r="password <- 'FAKEplain'", python="password = 'FAKEplain'")
    live.type(f"print('{KEY}')")
    live.type(r=f"stop('cannot reach {URL}')", python=f"raise OSError('cannot reach {URL}')")
    assert not has_secret(live.call("positron_console_history", max_entries=3))

    live.type("print(password)")
    (entry,) = live.call("positron_console_history", max_entries=1)["entries"]
    assert MASK in entry["output"] and "FAKE" not in entry["output"]


def test_what_the_agent_asks_for_is_given_but_not_in_an_error(cluttered):
    assert cluttered.evaluate("llm")["result"] == KEY
    assert KEY in cluttered.execute("print(llm)")["stdout"]
    asked = cluttered.call("positron_table_query", name="users", columns=["password"])
    assert asked["rows"] == [["FAKE (cell)"]] * 2
    assert cluttered.call("positron_table_query", name="users")["rows"][0] == ["ana", MASK]

    for run in (cluttered.evaluate, cluttered.execute):
        failed = run(r="stop(url)", python="raise OSError(url)")
        assert MASK in failed.message and not has_secret(failed)


@pytest.mark.only("kernel", "python")
def test_the_mask_is_never_written_back(cluttered):
    for run in (cluttered.evaluate, cluttered.execute):
        refused = run(f"API_KEY = '{MASK}'")
        assert refused.code == "INVALID_ARGUMENT" and "Nothing ran" in refused.message
    assert cluttered.evaluate("API_KEY")["result"] == "FAKEkey"


@pytest.mark.only("kernel", "python")
def test_masking_can_be_turned_off(cluttered):
    with cluttered.setting("mask_secrets", "false"):
        assert KEY in cluttered.call("positron_variables").text


@pytest.mark.only("kernel", "python")
def test_masking_keeps_a_full_page_within_its_budget_and_loses_no_variable(live):
    live.type("globals().update({f'db{n:02}_password': 'FAKE' for n in range(40)})")
    names = []
    with live.setting("max_output_characters", 2000):
        while len(names) < 40:
            page = live.call("positron_variables", pattern="password", offset=len(names))
            names += [variable["name"] for variable in page["variables"]]
            assert len(page.text) <= 2000 and not has_secret(page)
            assert len(names) == 40 or f"offset {len(names)}," in page["note"]


@pytest.mark.only("positron", "r")
def test_the_editor_is_masked_and_excluded_files_are_left_out(live):
    def seen(part, state):
        live.window.type(f":{part} {json.dumps(state)}")
        result = live.call("positron_context", include=[part])
        live.window.type(f":{part} null")
        return result

    text = f"con <- dbConnect(password = 'FAKEpw')\nllm <- '{KEY}'"
    script = seen("editor", {"path": "/project/a.R", "text": text, "selected": "FAKEpw"})
    assert script["editor"]["text"] == f"con <- dbConnect(password = '{MASK}')\nllm <- '{MASK}'"
    assert not has_secret(script)

    patterns = ["**/.Renviron", "*.private.R", "**/my data/**"]
    live.window.type(f":set positron.assistant.aiExcludes {json.dumps(patterns)}")
    notebook = {"uri": "file:///project/my%20data/a.ipynb", "cells": [{"content": "HIDDEN"}]}
    paths = ["/home/.ana/.Renviron", "/project/a.private.R", "C:\\Users\\ana\\.Renviron"]
    results = [seen("editor", {"path": path, "text": "HIDDEN"}) for path in paths]
    for result in [*results, seen("notebook", notebook)]:
        assert "aiExcludes" in result.message and "HIDDEN" not in result.text
    assert seen("editor", {"path": "/project/a.R", "text": "x"})["editor"]["text"] == "x"
    live.window.type(":set positron.assistant.aiExcludes []")
