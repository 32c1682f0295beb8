"""Each test has a session of its own, since its history is what is tested."""

import json
import os
import signal
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from support.app import read_result
from support.script import code_of, printed_by, reasons, script
from support.tools import undo
from support.view import View
from support.waiting import wait_for

ANALYSIS = {
    "r": [
        "library(dplyr)",
        "cars <- mtcars |>\n  filter(cyl > 4) # é\n\tlabel <- 'é\\u00e9'; unused <- 1",
        "summary(cars)",
        "other <- cars %>% mutate(z = 1)",
        "options(contrasts = c('contr.sum', 'contr.poly'))",
        "fit <- lm(mpg ~ factor(cyl), cars)",
        "table <- data.table::as.data.table(cars); alias <- table; alias[, z := 1]",
        "format.money <- function(x, ...) paste0(unclass(x), unit)",
        "unit <- '$'",
        "price <- format(structure(2, class = 'money'))",
    ],
    "python": [
        "import numpy as np, pandas as pd",
        "cars = (pd.DataFrame({'n': [1, 2, None], 's': list('abé')})\n  .dropna()); unused = 1",
        "cars.describe()",
        "other = cars.assign(z=1); other['y'] = 2",
        "%time label = 'é'",
        "fit = np.random.default_rng(1).normal(size=(2, 2)); view = fit[0]; view[:] = 0",
        "table = cars.copy(); alias = table; alias.rename(columns=str.upper, inplace=True)",
        "import dataclasses\n@dataclasses.dataclass\nclass Money:\n    n: int\n"
        "    def add(self): self.n += unit",
        "unit = 3",
        "price = Money(2); price.add()",
    ],
}


def type_all(live, *lines, **by_language):
    *first, last = lines or live.pick(**by_language)
    for line in first:
        live.user.type(line)
    live.type(last)


@pytest.mark.only("kernel")
def test_an_analysis_is_cut_to_what_each_object_needs_and_reproduced(fresh_live):
    live = fresh_live
    type_all(live, **ANALYSIS)
    names = ["cars", "fit", "label", "price", "table"]

    result = script(live, *names, verify=True)

    assert (result["reproduced"], result["not_reproduced"]) == (names, [])
    assert "note" not in result.body
    for dead_end in "unused", "other", "summary", "describe":
        assert dead_end not in result["script"]
    version = live.evaluate(r="format(packageVersion('dplyr'))", python="pd.__version__")["result"]
    assert f"{live.pick(r='dplyr', python='pandas')} {version}" in result["script"]
    assert script(live, verify=True)["not_reproduced"] == []
    assert "reproduced" not in script(live, "fit").body

    missing = script(live, "carss")
    assert missing.code == "VARIABLE_NOT_FOUND" and "`cars`" in missing.message
    assert script(live, format="word").code == "INVALID_ARGUMENT"


@pytest.mark.only("kernel-oldest", "positron")
def test_of_what_failed_or_was_undone_only_what_stayed_done_is_kept(fresh_live):
    live = fresh_live
    live.type("total = 20")
    live.execute(
        r="total = total + 1\nstop('no')\ntotal = 0", python="total += 1\n1 / 0\ntotal = 0"
    )
    live.execute("total = total * 2; total = missing_one")
    live.execute("total = (")
    undo(live, live.execute("total = 0"))
    live.type("total = missing_one")

    result = script(live, verify=True)

    assert result["reproduced"] == ["total"]
    assert not {"total = 0", "total = missing_one"} & {line.strip() for line in code_of(result)}
    assert printed_by(live, result["script"] + "print(total)").split()[-1] == "42"


@pytest.mark.only("kernel", "positron", "r")
def test_what_was_typed_in_the_debugger_is_left_out(fresh_live):
    live = fresh_live
    type_all(
        live, "x <- 1", "f <- function(x) { browser(); x }", "y <- f(2)", "x <- 5", "Q", "z <- x"
    )

    result = script(live, verify=True)

    assert code_of(result) == ["x <- 1", "f <- function(x) { browser(); x }", "z <- x"]
    assert result["reproduced"] == ["f", "x", "z"] and "debugger" in result["note"]
    if live.in_positron:
        # As at a breakpoint, nothing in the code says that it stops.
        type_all(live, "g <- function(x) do.call('browser', list())", "w <- g(1)", "x <- 6", "Q")
        assert code_of(script(live, "x")) == ["x <- 1"]


class Seven(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.calls += 1
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"7\n")


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Seven) as server:
        server.calls = 0
        Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


@pytest.mark.only("kernel")
def test_a_difference_says_its_cause_and_the_replay_reaches_nothing(fresh_live, server):
    live, address = fresh_live, f"http://127.0.0.1:{server.server_port}/"
    data, written = live.app.project / "data.txt", live.app.project / "written.txt"
    data.write_text("old\n")
    live.evaluate("early = 1")
    type_all(
        live,
        r=[
            "read <- readLines('data.txt')",
            f"fetched <- readLines('{address}')",
            "wrote <- cat('a', file = 'written.txt')",
            "late <- early + 1; now <- Sys.time(); silent <- 1; open <- file('data.txt')",
            "p <- tempfile(); writeLines('a', p); same <- readLines(p); rm(p)",
        ],
        python=[
            "import tempfile, time, urllib.request; read = open('data.txt').read()",
            f"fetched = urllib.request.urlopen('{address}').read()",
            "wrote = open('written.txt', 'w').close()",
            "late = early + 1; now = time.time(); silent = 1; handle = open('data.txt')",
            "p = tempfile.mktemp(); open(p, 'w').close(); same = open(p).read(); del p",
        ],
    )
    live.evaluate("silent = 2")
    data.write_text("new\n")
    written.unlink()

    result = script(live, verify=True)

    causes = {
        "read": "changed since it was read: `data.txt`",
        "fetched": "uses the network",
        "wrote": "only temporary files",
        "early": "`early` came from code before our history",
        "late": "`early` came from code before our history",
        "now": "clock",
        "silent": "silent evaluation",
        live.pick(r="open", python="handle"): "cannot be compared",
    }
    assert result["reproduced"] == ["same"] and set(reasons(result)) == set(causes)
    for name, cause in causes.items():
        assert cause in reasons(result)[name]
    assert server.calls == 1 and not written.exists()


@pytest.mark.only("kernel")
def test_equal_code_is_not_reproduced_if_what_it_reads_differs(fresh_live):
    live = fresh_live
    type_all(
        live,
        r=[
            "k <- as.numeric(Sys.time()); timed <- function(x) x * k; zero <- timed(0)",
            "n <- 2; twice <- function(x) x * n",
            "1 + 41",
            "last <- .Last.value",
        ],
        python=[
            "import time; k = time.time(); timed = lambda x: x * k; zero = timed(0)",
            "n = 2; twice = lambda x: x * n",
            "1 + 41",
            "last = _",
        ],
    )

    result = script(live, "timed", "zero", "twice", "last", verify=True)

    assert result["reproduced"] == ["zero", "twice"]
    assert "reads what is not: `k`. It reads the clock." in reasons(result)["timed"]
    assert "last value" in reasons(result)["last"]


@pytest.mark.only("kernel")
def test_plotting_is_kept_where_an_object_depends_on_it(fresh_live):
    live = fresh_live
    type_all(
        live,
        r=[
            "library(ggplot2); set.seed(1); plain <- 1",
            "p <- ggplot(mtcars, aes(cyl, mpg)) + geom_jitter()",
            "p",
            "wanted <- sample(100, 3)",
        ],
        python=[
            "import matplotlib.pyplot as plt",
            "fig, ax = plt.subplots(); plt.title('T'); ax.plot([1, 2]); plain = 1",
            "wanted = ax.get_title(), len(ax.lines)",
        ],
    )
    show = live.pick(r="print(wanted)", python="print(wanted)")
    assert printed_by(live, script(live, "wanted")["script"] + show) == live.type(show)
    assert not [line for line in code_of(script(live, "plain")) if "plot(" in line]


@pytest.mark.only("kernel")
def test_the_whole_history_is_given_if_the_cut_lost_something(fresh_live):
    live = fresh_live
    live.app.project.joinpath("helper").write_text(
        live.pick(r="twice <- function() 2 * x", python="def twice(): return 2 * x")
    )
    type_all(live, live.pick(r="source('helper')", python="%run -i helper"), "x = 4", "y = twice()")

    result = script(live, "y", verify=True)

    assert result["reproduced"] == ["y"] and "x = 4" in code_of(result)
    assert "all the code" in result["note"]


@pytest.mark.only("kernel", "positron")
def test_there_is_a_script_after_a_crash(fresh_live):
    live = fresh_live
    type_all(live, "x = 6", "unused = 1", "y = x * 7")
    process = live.evaluate(r="Sys.getpid()", python="__import__('os').getpid()")["result"]
    session_id = live.call("positron_session")["session_id"]
    os.kill(process, signal.SIGKILL)
    wait_for(lambda: live.evaluate("1", session_id=session_id).code == "SESSION_ENDED", "the end")

    assert code_of(script(live, "y")) == ["x = 6", "y = x * 7"]
    refused = script(live, "y", verify=True)
    assert refused.code == "SESSION_ENDED" and "Without `verify`" in refused.message
    if live.in_positron:
        live.type(":restart")
        live.type("z = 1")
        assert code_of(script(live)) == ["z = 1"]
        assert code_of(script(live, "y")) == ["x = 6", "y = x * 7"]
        assert "nothing to compare" in reasons(script(live, "y", verify=True))["y"]


@pytest.mark.only("kernel", "python")
def test_a_long_replay_is_followed_and_stopped(fresh_live):
    live, gate = fresh_live, fresh_live.app.project / "gate"
    type_all(
        live, "import os, time", "x = 0\nwhile os.path.exists('gate'): time.sleep(0.02); x = 0"
    )
    gate.touch()
    with live.setting("execution_timeout_ms", 3000):
        first, second = script(live, verify=True), script(live, verify=True)
        assert script(live, verify=True).code == "LIMIT_REACHED"

    def follow(job, wait_ms):
        return live.call("positron_output", run_id=job["run_id"], wait_ms=wait_ms)

    assert first["status"] == "running" and "reproduced" not in first.body
    wait_for(lambda: "at line 6 of 6" in follow(first, 0)["note"], "the loop")
    assert live.execute("y = 1")["success"]
    assert live.call("positron_interrupt", run_id=first["run_id"])["status"] == "interrupted"
    assert follow(first, 0).code == "INTERRUPTED"
    gate.unlink()
    assert follow(second, 60_000)["reproduced"] == ["x"]


@pytest.mark.only("kernel", "python")
def test_formats_pages_and_the_command_line(fresh_live):
    live = fresh_live
    type_all(live, 'text = """\n```\né"""', *(f"v{n} = '{'é' * 90}'" for n in range(12)))
    whole = script(live)

    notebook = json.loads(script(live, format="notebook")["script"])
    cells = ["".join(cell["source"]) for cell in notebook["cells"]]
    assert "\n".join(cells[1:]).splitlines() == code_of(whole)
    assert f"````{{python}}\n{cells[1]}\n````\n" in script(live, format="quarto")["script"]
    with live.setting("max_output_characters", 1000):
        assert script(live)["next_offset"] < 1000
        printed = live.app.cli("script", "--verify")
    assert (printed.returncode, printed.stdout) == (0, whole["script"])
    assert "Reproduced: text, v0" in printed.stderr
    live.evaluate("v1 = 0")
    printed = live.app.cli("script", "v1", "--verify")
    assert printed.returncode == 1 and "Not reproduced: v1." in printed.stderr


@pytest.mark.only("positron", "python")
def test_the_users_settings_hold_for_an_agent_but_not_for_the_palette(fresh_live):
    live, secret = fresh_live, "Zk3v9Qp7Lm2Xw8Rt"
    type_all(live, f'password = "{secret}"', f"rows = {list(range(400))}")

    masked = script(live, format="notebook")
    assert secret not in masked.text and "masked" in masked["note"]
    with live.setting("access", "read-only"):
        assert "rows" in script(live)["script"]
        assert script(live, verify=True).code == "READ_ONLY"
    with live.setting("access", "ask"):
        call, view = live.app.begin_call("positron_script", verify=True), View(live.app)
        view.command("answer", id=view.wait_for_request()["id"], decision="deny")
        assert read_result(call).code == "DENIED"
    live.type(":set console.historyApiEnabled false")
    assert script(live).code == "CONSOLE_HISTORY_DISABLED"
    live.type(":set console.historyApiEnabled true")
    with live.setting("max_output_characters", 1000):
        run_id = script(live)["run_id"]

    live.app.configure("private_data", "true")
    refusals = [
        script(live),
        script(live, verify=True),
        live.call("positron_output", run_id=run_id),
    ]
    assert [refusal.code for refusal in refusals] == ["PRIVATE"] * 3
    assert live.app.cli("script").stdout == ""
    live.type(":command positronCodexMcp.openVerifiedScript")
    opened = wait_for(
        lambda: [it for it in live.window.transcript("document") if "language" in it], "it"
    )
    assert opened[0]["language"] == "python" and secret in opened[0]["text"]
    wait_for(
        lambda: "reproduces 2 of 2" in json.dumps(live.window.transcript("message")), "the verdict"
    )


def test_on_linux_nothing_is_replayed_without_a_sandbox(offline, tmp_path):
    broken = tmp_path / "bwrap"
    broken.write_text("#!/bin/sh\necho 'no user namespaces' >&2; exit 1\n")
    broken.chmod(0o755)
    swap = ["/usr/bin/bwrap", "--dev-bind", "/", "/", "--ro-bind", broken, "/usr/bin/bwrap"]
    serve = [*swap, offline.programs / "positron-codex", "serve", "--kernel", "python"]
    offline.process = subprocess.Popen(serve, env=offline.env, cwd=offline.project)
    wait_for(lambda: offline.status()["listening"], "the app")
    offline.call("positron_execute", code="n = open('ran', 'a').write('x')")

    refused = offline.call("positron_script", verify=True)

    assert refused.code == "UNSUPPORTED" and "no user namespaces" in refused.message
    assert "--no-sandbox" not in refused.message
    assert "open('ran'" in offline.call("positron_script")["script"]
    assert (offline.project / "ran").read_text() == "x"
