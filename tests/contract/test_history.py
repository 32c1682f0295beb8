import time

import pytest


def history(live, **arguments):
    return live.call("positron_console_history", **arguments)


def test_history_holds_the_users_and_the_agents_runs_but_no_silent_ones(live):
    live.type("40 + 2")
    live.evaluate("'silent'")
    live.execute("print('visible')")

    result = history(live, max_entries=2)

    first, second = result["entries"]
    assert (first["input"], second["input"]) == ("40 + 2", "print('visible')")
    assert "42" in first["output"] and "visible" in second["output"]
    assert abs(first["when"] / 1000 - time.time()) < 600 and "error" not in first
    assert result["truncated"] is False


def test_history_is_searched_and_filtered_for_errors(live):
    failing = live.pick(r='stop("Needle broke")', python='raise ValueError("Needle broke")')
    for line in "'needle'", failing, *map(str, range(6)):
        live.type(line)

    found = history(live, search="NEEDLE", max_entries=2)["entries"]
    assert [entry["input"] for entry in found] == ["'needle'", failing]
    failed = history(live, errors_only=True, max_entries=1)
    [entry] = failed["entries"]
    assert entry["error"]["name"] and "Needle broke" in entry["error"]["message"]
    assert isinstance(entry["error"]["traceback"], list) and "\\u001b" not in failed.text


@pytest.mark.only("positron", "kernel")
def test_history_favours_the_newest_entries(live):
    for number in range(8):
        live.type(r=f'cat(strrep("{number}", 9000))', python=f'print("{number}" * 9000)')
    live.type("'the newest'")

    with live.setting("max_output_characters", 3000):
        result = history(live, max_entries=9)

    assert result["truncated"] and len(result.text) <= 3000
    *older, newest = result["entries"]
    assert "the newest" in newest["output"] and older[-1]["output"].startswith("7" * 200)


@pytest.mark.only("positron")
def test_history_honours_the_users_setting(live):
    live.type(":set console.historyApiEnabled false")
    try:
        refused = history(live)
        assert live.execute("x = 1")["undoable"]
    finally:
        live.type(":set console.historyApiEnabled true")

    assert refused.code == "CONSOLE_HISTORY_DISABLED"
    assert "console.historyApiEnabled" in refused.message


@pytest.mark.only("positron", "kernel")
def test_pages_add_up_to_all_that_was_run(live):
    lines = [f"paged = {number}" for number in range(130)]
    for line in lines[:-1]:
        live.user.type(line)
    live.type(lines[-1])

    newest = history(live, max_entries=100, inputs_only=True)
    older = history(live, max_entries=30, offset=newest["next_offset"])

    assert newest["truncated"] and "output" not in newest["entries"][0]
    assert [entry["input"] for entry in older["entries"] + newest["entries"]] == lines
    found = history(live, search="paged = 12", max_entries=8, offset=3)
    assert [entry["input"] for entry in found["entries"]] == [lines[12], *lines[120:127]]
    assert "next_offset" not in found.body


@pytest.mark.only("positron", "kernel")
def test_code_is_whole_however_long(live):
    codes = ["\n".join(f"x = 'é {n}'" for n in range(count)) for count in (5000, 800, 801, 802)]
    for code in codes:
        live.execute(code)

    read, offset = [], 0
    while len(read) < len(codes):
        page = history(live, offset=offset, max_entries=len(codes) - len(read))
        inputs = [entry["input"] for entry in page["entries"]]
        while start := page.body.get("next_input_offset"):
            page = history(live, offset=offset, input_offset=start)
            inputs[0] += page["entries"][0]["input"]
        read, offset = inputs + read, page.body.get("next_offset")

    assert read == codes
    assert history(live, input_offset=10**6).code == "INVALID_ARGUMENT"


def test_each_entry_has_its_author_and_says_if_it_was_undone(live):
    live.type("x = 1")
    kept, undone = live.execute("x = 1"), live.execute("y = 2")
    live.call("positron_undo", run_id=undone["run_id"])
    live.type("y = 2")

    entries = [it for it in history(live, max_entries=6)["entries"] if it["by"] != "positron-codex"]

    assert [(it["by"] == "user", it.get("run_id"), it["undone"]) for it in entries[-4:]] == [
        (True, None, False),
        (False, kept["run_id"], False),
        (False, undone["run_id"], True),
        (True, None, False),
    ]


@pytest.mark.only("positron")
def test_what_ran_before_a_restart_is_marked_and_is_no_longer_the_last_error(fresh_live):
    live = fresh_live
    live.type(r="stop('old')", python="1 / 0")
    live.type(":restart")
    live.type(":reload")
    live.type("x = 2")

    assert [it.get("before_restart") for it in history(live)["entries"]] == [True, None]
    assert "raised" not in live.call("positron_stack").body
