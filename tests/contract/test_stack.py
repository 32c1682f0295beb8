"""The frames of the user's last error, and of a debugger's prompt."""

import json
from contextlib import contextmanager

import pytest

from support.waiting import DEADLINE, wait_for

SECRET = "hunter2-Zq81xkP0w"


def stack(live, **arguments):
    return live.call("positron_stack", **arguments)


def locals_of(frame):
    return {local["name"]: local["value"] for local in frame["locals"]}


def names_of(result):
    return [frame["call"].partition("(")[0] for frame in result["frames"]]


def load(live, source):
    """The user loads a file of their own."""
    file = live.app.project / live.pick(r="analysis.R", python="analysis.py")
    file.write_text(source)
    path = json.dumps(file.as_posix())
    live.type(
        r=f"source({path}, keep.source = TRUE)",
        python=f"__import__('linecache').clearcache(); "
        f"exec(compile(open({path}).read(), {path}, 'exec'))",
    )
    return file.as_posix()


def test_the_users_error_is_seen_seven_frames_down_and_outlasts_ours(live):
    step = live.pick(
        r="f{0} <- function(n) {{\n  f{1}(n + 1)\n}}\n", python="def f{0}(n):\n    f{1}(n + 1)\n\n"
    )
    last = live.pick(
        r="f7 <- function(n) {\n  stop('no rows')\n}\n",
        python="def f7(n):\n    raise ValueError('no rows')\n",
    )
    file = load(live, "".join(step.format(n, n + 1) for n in range(1, 7)) + last)
    live.type("f1(1)")

    before = stack(live)

    assert before["of"] == "error" and "no rows" in before["raised"]["message"]
    frames = [frame for frame in before["frames"] if frame["call"].startswith("f")]
    assert [frame["call"][:2] for frame in frames] == [f"f{n}" for n in range(1, 8)]
    assert [frame["line"] for frame in frames[:6]] == [3 * n + 2 for n in range(6)]
    # rlang's tracebacks give only the end of a path.
    assert all(file.endswith(frame["file"]) for frame in frames[:6])
    if live.language == "python":
        assert [locals_of(frame) for frame in frames] == [{"n": str(n)} for n in range(1, 8)]
    else:
        assert "R drops the frames" in before["note"] and "locals" not in frames[0]

    for failing in live.execute("f6(0)"), live.execute("(1 +"), live.evaluate("f5(0)"):
        assert failing.code == "CODE_FAILED"
    assert stack(live).body == before.body

    live.type("f6(0)")
    assert [name for name in names_of(stack(live)) if name[0] == "f"] == ["f6", "f7"]


@pytest.mark.only("positron", "kernel")
def test_an_agents_error_is_never_taken_for_the_users(fresh_live):
    assert stack(fresh_live)["frames"] == []
    assert fresh_live.execute(r="(function() stop('ours'))()", python="1 / 0").is_error

    none = stack(fresh_live)

    assert none["frames"] == [] and "raised" not in none.body and "no error" in none["note"]


@pytest.mark.only("positron", "r")
def test_without_the_history_r_still_gives_its_calls(fresh_live):
    live = fresh_live
    live.type(":set console.historyApiEnabled false")
    live.type("inner <- function() stop('x'); outer <- function() inner(); outer()")
    assert names_of(stack(live))[:3] == ["outer", "inner", "stop"]

    live.execute("inner()")
    assert stack(live).code == "CONSOLE_HISTORY_DISABLED"


@pytest.mark.only("kernel", "kernel-oldest", "python")
def test_locals_are_bounded_and_masked_and_run_no_code_of_the_users(live):
    load(
        live,
        f"""
import pandas as pd
calls = []
class Loud:
    def __repr__(self):
        calls.append(1)
def total(rows):
    {"; ".join(f"spare{n} = {n}" for n in range(60))}
    password, loud, text, wanted = "{SECRET}", Loud(), "x" * 10**6, "Dose"
    return rows[wanted], password, loud, text
def report():
    try:
        total(pd.DataFrame({{"dose": [1.5, 2.5]}}))
    except KeyError as error:
        raise RuntimeError("no report") from error
def forever(n):
    return forever(n + 1)
""",
    )
    live.type("total(pd.DataFrame({'dose': [1.5, 2.5]}))")

    found = stack(live)

    _, own, library = found["frames"]
    assert own["code"] == "return rows[wanted], password, loud, text"
    assert locals_of(own)["wanted"] == "'Dose'" and "2 rows" in locals_of(own)["rows"]
    assert len(own["locals"]) + own["more_locals"] == 65 and len(found.text) < 5000
    assert "pandas" in library["file"] and library["frame"] > 3
    [hidden] = stack(live, frame=3)["frames"]
    assert "__getitem__" in hidden["call"] and locals_of(hidden)["key"] == "'Dose'"
    whole = stack(live, frame=2)
    assert len(whole["frames"][0]["locals"]) == 65
    [[rows]] = [frame["locals"] for frame in stack(live, name="rows")["frames"]]
    assert [(each["name"], each["value"]) for each in rows["children"]] == [("dose", "[1.5, 2.5]")]
    assert SECRET not in found.text + whole.text + stack(live, name="password").text
    assert live.evaluate("calls")["result"] == []
    assert "`wanted`" in stack(live, name="wantd").message
    assert stack(live, frame=99).code == "INVALID_ARGUMENT"

    live.type("report()")
    cause = stack(live)["frames"][-1]
    assert (cause["call"], cause["cause"]) == ("total(rows)", "KeyError: 'Dose'")

    live.type("forever(0)")
    deep = stack(live)
    assert deep["truncated"] and len(deep["frames"]) == 15
    assert int(locals_of(deep["frames"][-1])["n"]) == deep["frames"][-1]["frame"] - 2 > 500


@pytest.mark.only("r")
def test_r_gives_locals_at_its_prompt_and_stays_there(live):
    file = load(
        live,
        f"""fit <- function(rows, later, absent, ...) {{
  password <- "{SECRET}"; weight <- nrow(rows) / 0
  browser()
  weight <- 1
  weight
}}
each <- function(groups) {{
  lapply(groups, fit, later = assign("forced", 1, globalenv()))
}}""",
    )
    live.type("done <- each(list(cars))")
    try:
        found = stack(live)

        assert found["of"] == "debugger" and names_of(found) == ["each", "FUN"]
        outer, inner = found["frames"]
        assert (outer["file"], outer["line"]) == (file, 8)
        assert inner.get("line") == (3 if live.in_positron else None)
        kinds = {local["name"]: local["type"] for local in inner["locals"]}
        assert (kinds["later"], kinds["absent"]) == ("promise", "missing")
        assert locals_of(inner)["weight"] == "Inf" and SECRET not in found.text
        [rows] = stack(live, name="rows")["frames"][0]["locals"]
        assert [child["name"] for child in rows["children"]] == ["speed", "dist"]
        assert "positron_stack" in live.evaluate("1").message

        assert "Inf" in live.type("weight")
        for step in "n", "n":
            live.type(step)
        assert locals_of(stack(live)["frames"][-1])["weight"] == "1"
    finally:
        live.type("c")
    assert live.evaluate("c(done[[1]], exists('forced'))")["result"] == [1, 0]


@pytest.mark.only("r")
def test_looking_is_not_stepped_into(fresh_live):
    live = fresh_live
    live.type("h <- function(z) { z }; g <- function(i) { browser(); h(1); h(2) }; g(1)")
    for _ in range(3):
        live.type("s")
        found = stack(live)
        assert found["of"] == "debugger" and "positron_codex" not in found.text
    assert names_of(found) == ["g", "h"]


@contextmanager
def at_pdb(live, code):
    """Gives a function that types at the prompt and waits for the next one."""

    def is_at_prompt():
        return live.call("positron_session")["at_debugger_prompt"]

    def answer(line):
        if live.in_positron:
            return live.user.type(f":answer {line}")
        live.user.client.input(line)
        if line != "c":
            live.user.client.get_stdin_msg(timeout=DEADLINE)

    live.user.send(code)
    if not live.in_positron:
        live.user.client.get_stdin_msg(timeout=DEADLINE)
    try:
        wait_for(is_at_prompt, "the prompt")
        yield answer
    finally:
        answer("c")
        live.user.expect("done")
        live.wait_until_idle()


PAUSING = """def scale(values):
    factor = 0
    __import__("pdb").set_trace()
    return factor
def outer():
    return scale([1, 2])
"""


@pytest.mark.only("kernel", "kernel-oldest", "python")
def test_a_kernel_gives_locals_at_pdb_and_keeps_what_the_user_assigned_there(live):
    load(live, PAUSING)
    with at_pdb(live, "result = outer()") as answer:
        answer("!factor = 5")

        found = stack(live)

        assert found["of"] == "debugger" and names_of(found) == ["<module>", "outer", "scale"]
        assert locals_of(found["frames"][-1]) == {"values": "[1, 2]", "factor": "5"}
        assert "positron_stack" in live.evaluate("1").message
    assert live.evaluate("result")["result"] == 5


@pytest.mark.only("positron", "python")
def test_positron_gives_the_place_of_pdb_and_says_what_it_lacks(live):
    file = load(live, PAUSING)
    with at_pdb(live, "outer()"):
        found = wait_for(lambda: (it := stack(live))["frames"] and it, "the frame")

    [frame] = found["frames"]
    assert (frame["call"], frame["file"], frame["code"]) == (
        "scale()",
        file,
        PAUSING.splitlines()[2].strip(),
    )
    assert "no locals" in found["note"]
