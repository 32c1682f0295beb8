import re
from pathlib import Path

import pytest

from support.waiting import wait_for
from support.workbench import Reply

RUNNING = "[running; poll with an empty send]"
STATE_LOST = "[worker stopped: in-memory state lost]\n[starting new worker]\n"
LOOPS = {
    "r": '{ cat("began\\n"); repeat Sys.sleep(0.02) }; after <- 1',
    "python": 'import time\nprint("began\\n", end="")\nwhile True: time.sleep(0.02)',
}


def start_loop(bench, language, setup=""):
    text = bench.send(**{language: setup + LOOPS[language]}, timeout_ms=0).text
    wait_for(lambda: "began" in text + bench.send(timeout_ms=50).text, "the loop")


def test_lists_one_tool_with_plain_types(bench):
    (tool,) = bench.request("tools/list")["tools"]
    types = {name: field["type"] for name, field in tool["inputSchema"]["properties"].items()}
    assert tool["name"] == "send" and "no network" in tool["description"]
    assert types == {
        "r": "string",
        "python": "string",
        "sql": "string",
        "from_positron": "array",
        "stdin": "string",
        "timeout_ms": "integer",
        "control": "string",
        "requirements": "object",
    }


def test_each_language_keeps_its_state(bench):
    assert bench.send(r="kept <- 20").text == "[done]"
    assert bench.send(python="kept = 30").text == "[done]"
    assert bench.send(sql="CREATE TABLE kept_rows AS SELECT 41 AS n").text == "[done]"
    assert bench.send(r="kept; kept + 1").text == "[1] 20\n[1] 21\n"
    assert bench.send(python="kept\nkept + 1").text == "31\n"
    assert " 42 " in bench.send(sql="SELECT n + 1 FROM kept_rows").text
    assert bench.send().text == "[idle]"


def test_an_error_in_the_code_is_plain_text(bench):
    replies = [
        bench.send(r='cat("before\\n"); stop("boom")'),
        bench.send(python='print("before")\nraise ValueError("boom")'),
        bench.send(sql="SELECT error('boom')"),
    ]
    for reply in replies:
        assert "boom" in reply.text and "\x1b" not in reply.text and not reply.is_error
    assert all(reply.text.startswith("before\n") for reply in replies[:2])


def test_an_r_syntax_error_runs_nothing(bench):
    assert "Error" in bench.send(r="never <- 5; (1 +").text
    assert bench.send(r='exists("never")').text == "[1] FALSE\n"


def test_sql_sees_the_frames_of_both_workers_by_name(bench):
    bench.send(r='cars_r <- data.frame(id = 1:2, make = factor(c("Ax", "By")))')
    bench.send(python='import pandas\nprices = pandas.DataFrame({"id": [2], "price": [975]})')
    query = "SELECT make || ':' || price FROM cars_r JOIN prices USING (id)"
    assert "By:975" in bench.send(sql=query).text
    bench.send(r='cars_r$make <- c("Cx", "Dy")')
    assert "Dy:975" in bench.send(sql=query).text
    assert bench.send(python='"cars_r" in globals()').text == "False\n"


def test_sql_shows_twenty_rows(bench):
    text = bench.send(sql="SELECT 'row' || range AS label FROM range(500)").text
    assert len(re.findall(r"row\d+", text)) == 20 and "500 rows" in text


@pytest.mark.parametrize("language", LOOPS)
def test_waiting_never_stops_the_code_and_an_interrupt_keeps_objects(bench, language):
    bench.send(**{language: "held = 7"})
    start_loop(bench, language)
    assert bench.send(timeout_ms=50).text == RUNNING
    refused = bench.send(**{language: "held = 8"})
    assert refused.is_error and "already evaluating" in refused.text
    assert "interrupt" in bench.send(control="interrupt").text.lower()
    assert bench.send(**{language: "held"}).text.endswith("7\n")
    assert bench.send(r='exists("after")').text == "[1] FALSE\n"


def test_a_pending_call_can_be_interrupted_by_another(bench):
    start_loop(bench, "python")
    calls = [{}, {"control": "interrupt"}]
    sent = {bench.begin("tools/call", {"name": "send", "arguments": call}) for call in calls}
    replies = [bench.read(), bench.read()]
    assert {reply["id"] for reply in replies} == sent
    assert "".join(Reply(r["result"]).text for r in replies).count("KeyboardInterrupt") == 1


def test_a_cancelled_call_leaves_its_output_for_the_next(bench, tmp_path):
    wait = f"while not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.02)"
    cell = {"python": f'import os, time\nprint("early")\n{wait}\nprint("late")'}
    bench.cancel(bench.begin("tools/call", {"name": "send", "arguments": cell}))
    # Messages are read in order, so the answer shows that the cancellation has arrived.
    bench.request("ping")
    (tmp_path / "go").touch()
    assert bench.send().text == "early\nlate\n"


@pytest.mark.parametrize(
    ("cell", "answer"),
    [({"r": 'readline("id? ")'}, '[1] "ab"\n'), ({"python": 'input("id? ")'}, "'ab'\n")],
)
def test_stdin_answers_a_prompt_once_its_line_is_whole(bench, cell, answer):
    asked = '[input requested: "id? "]\n'
    assert bench.send(**cell).text == asked + "[waiting for stdin]"
    assert bench.send(stdin="a").text == "[waiting for stdin]"
    assert bench.send(stdin="b\n").text == answer
    assert bench.send(**cell, stdin="ab\n").text == asked + answer
    bench.send(**cell)
    assert "interrupt" in bench.send(control="interrupt").text.lower()


def test_stdin_drives_the_r_debugger(bench):
    waiting = '[input requested: "Browse[1]> "]\n[waiting for stdin]'
    assert bench.send(r="f <- function(n) { browser(); n * 2 }; f(4)").text == waiting
    assert bench.send(stdin="n + 1\n").text == "[1] 5\n" + waiting
    assert bench.send(stdin="c\n").text == "[1] 8\n"


def test_plots_are_images(bench):
    drawn = bench.send(r='plot(1:3); lines(1:3); cat("drawn")')
    many = bench.send(python="import matplotlib.pyplot as p\nfor _ in range(10): p.figure().gca()")
    assert (drawn.text, len(drawn.images), len(many.images)) == ("drawn", 1, 8)
    assert "2 earlier plots omitted" in many.text
    assert all(image.startswith(b"\x89PNG") for image in drawn.images + many.images)


def test_r_help_is_text(bench):
    assert "Arithmetic Mean" in bench.send(r="?mean").text


def test_subprocesses_and_forks_can_print(bench):
    code = "import multiprocessing as m\np = m.Process(target=print, args=['child'])\np.start()"
    text = bench.send(python=code + "\np.join()").text
    wait_for(lambda: "child" in text + bench.send().text, "the child's output")


def test_long_output_is_cut_and_kept_in_a_bounded_file(bench):
    text = bench.send(python='print("first", "é" * 20_000, "last")').text
    path = re.search(r"\[output omitted: \d+ UTF-8 bytes; raw log: (.+)\]", text)[1]
    assert len(text.encode()) <= 8192 and text.startswith("first") and text.endswith("last\n")
    assert Path(path).read_text() == f"first {'é' * 20_000} last\n"
    assert bench.send(python=f"len(open({path!r}).read())").text == "20012\n"

    text = bench.send(python='print("x" * 17_000_000, "last")').text
    path = re.search(r"cut at 16 MiB: (.+)\]", text)[1]
    assert text.endswith("last\n") and Path(path).stat().st_size == 16 << 20


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"r": "1", "python": "safe = 0"}, "only one of"),
        ({"pyton": "safe = 0"}, "Did you mean `python`"),
        ({"python": "safe = 0", "timeout_ms": -1}, "`timeout_ms`"),
        ({"python": 5}, "`python`"),
        ({"control": "stop"}, "`interrupt` or `restart`"),
        ({"from_positron": ["df"]}, "with `r`, `python` or `sql`"),
        ({"python": "safe = 0", "from_positron": ["df"]}, "APP_NOT_RUNNING"),
        ({"control": "restart", "requirements": {"python": ["torch"]}}, "pip install torch"),
        ({"requirements": {"r": ["sf", "terra"]}}, 'install.packages(c("sf", "terra"))'),
        ({"requirements": {"python": ["$(date)"]}}, "not a package's name"),
        ({"python": "safe = 0", "requirements": {"action": "get"}}, "alone"),
    ],
)
def test_bad_input_is_named_and_keeps_the_state(bench, arguments, cause):
    bench.send(python="safe = 1")
    refused = bench.send(**arguments)
    assert refused.is_error and cause in refused.text
    assert bench.send(python="safe").text == "1\n"


def test_requirements_lists_what_is_installed(bench):
    reply = bench.send(requirements={"action": "get"})
    installed = reply.raw["structuredContent"]["requirements"]
    assert "data.table" in installed["r"] and "json" in installed["duckdb"]
    assert any(name.startswith("pandas==") for name in installed["python"])
    assert len(reply.text.encode()) <= 8192


def test_a_crash_names_the_signal_and_loses_that_workers_state(bench):
    bench.send(r="survivor <- 1")
    bench.send(python="lost = 1")
    crashed = bench.send(python="import os; os.kill(os.getpid(), 9)")
    assert crashed.is_error and crashed.text.startswith("[worker terminated by signal 9]\n")
    assert crashed.text.endswith(STATE_LOST + "[idle]")
    assert "NameError" in bench.send(python="lost").text
    assert bench.send(r="survivor").text == "[1] 1\n"


def test_a_restart_ends_a_loop_that_ignores_interrupts(bench):
    deaf = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"
    bench.send(r="gone <- 1")
    start_loop(bench, "python", deaf)
    assert bench.send(control="interrupt", timeout_ms=300).text == RUNNING
    assert bench.send(control="restart", r='exists("gone")').text == STATE_LOST + "[1] FALSE\n"


def test_a_missing_table_says_where_the_users_objects_are(bench):
    assert "from_positron" in bench.send(sql="SELECT * FROM only_in_the_session").text
    assert "from_positron" not in bench.send(sql="SELECT no_such_function()").text


def test_a_whole_number_with_a_point_is_a_timeout(bench):
    assert bench.send(python="1", timeout_ms=60000.0).text == "1\n"


def test_too_many_copies_are_refused_by_the_fields_name(bench):
    refused = bench.send(python="1", from_positron=[f"x{n}" for n in range(26)])
    assert refused.is_error and "`from_positron` takes at most 25" in refused.text
