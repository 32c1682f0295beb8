"""What an evaluation returns, and that it hears all output while it leaves no trace."""

import random
import re
import subprocess

import numpy
import pytest

from support.live import Live


def test_returns_picks_the_forms_and_skips_the_work_for_the_other(live):
    code = live.pick(r="c(a = 1)", python="{'a': 1}")
    printed = live.pick(r="a \n1 ", python="{'a': 1}")

    def forms(**arguments):
        body = live.evaluate(code, **arguments).body
        return {key: body[key] for key in ("text", "result") if key in body}

    assert forms() == forms(returns="both") == {"text": printed, "result": {"a": 1}}
    assert forms(returns="text") == {"text": printed}
    assert forms(returns="json") == {"result": {"a": 1}}
    with live.setting("evaluate_returns", "text"):
        assert forms() == {"text": printed}
    assert live.evaluate(code, returns="html").code == "INVALID_ARGUMENT"

    live.type(
        r="print.odd <- function(x, ...) stop('unprintable'); odd <- structure(7, class = 'odd')",
        python="odd = type('Odd', (), {'__repr__': lambda self: int('unprintable')})()",
    )
    for returns in ("text", "both"):
        failed = live.evaluate("odd", returns=returns)
        assert failed.code == "CODE_FAILED" and "unprintable" in failed.message
    assert not live.evaluate(r="odd", python="type(odd).__name__", returns="json").is_error


@pytest.mark.only("positron", "kernel", "r")
def test_text_is_what_the_console_prints(live):
    for code in ("summary(lm(mpg ~ wt, mtcars))", "head(iris); str(iris); 1:3"):
        result = live.evaluate(code, returns="text")
        assert (result["output"] + result["text"]).split() == plain_r(code).split()
    bad = live.evaluate("ggplot2::ggplot(mtcars, ggplot2::aes(nope, wt)) + ggplot2::geom_point()")
    assert bad.code == "CODE_FAILED" and "'nope' not found" in bad.message


def plain_r(code):
    return subprocess.check_output(["Rscript", "-e", code], text=True)


def test_a_value_that_is_too_large_has_a_short_preview(live):
    code = live.pick(r="invisible(strrep('é', 1:400))", python="['é' * n for n in range(400)]")
    for result in live.evaluate(code, returns="json"), live.evaluate(code):
        assert result["result"]["truncated"]
        assert len(result["result"]["preview"].encode()) <= 500
    whole = live.evaluate(r="invisible(1:3000)", python="list(range(1, 3001))", returns="json")
    assert whole["result"] == list(range(1, 3001))


def test_a_progress_bar_crowds_out_no_message(live):
    result = live.evaluate(
        r="for (n in 1:20000) { cat('\\r', strrep('=', 60), n); if (n == 9000) message('\\nodd') }",
        python="for n in range(1, 20001):\n"
        "    print('\\r', '=' * 60, n, end='')\n    if n == 9000: print('\\nodd')",
    )
    assert result["output"].split() == ["=" * 60, "9000", "odd", "=" * 60, "20000"]
    assert not result["output_truncated"]


def test_children_and_the_users_loggers_are_heard_in_order(live):
    live.type(
        r="note <- local({console <- stdout(); function(text) writeLines(text, console)})",
        python="import logging, os, subprocess, sys; log = logging.Logger('own'); "
        "log.addHandler(logging.StreamHandler()); note = log.warning",
    )
    result = live.evaluate(
        r="cat('1\\n'); system2('echo', '2'); note('3'); system('echo 4 >&2')\n"
        "cat('5\\n', file = '|cat')\n"
        "system('echo 6 >&2; echo kept', intern = TRUE)",
        python="print(1); os.system('echo 2'); note('3'); os.write(2, b'4\\n')\n"
        "subprocess.run(['echo', '5'], stdout=sys.stdout)\n"
        "subprocess.check_output('echo 6 >&2; echo kept', shell=True, text=True).strip()",
    )
    assert (result["output"].split(), result["result"]) == (list("123456"), "kept")
    assert "later" in live.type("note('later')")
    if live.language == "r":
        failed = live.evaluate("system('exit 3', intern = TRUE)")
        assert "running command 'exit 3' had status 3" in failed["output"]


@pytest.mark.only("python")
def test_c_code_and_forked_workers_are_heard(live):
    result = live.evaluate(
        "import ctypes, multiprocessing\n"
        "worker = multiprocessing.get_context('fork').Process(target=print, args=['forked'])\n"
        "worker.start(); worker.join()\n"
        "ctypes.CDLL(None).printf(b'from C')"
    )
    assert re.search("forked\n.*from C$", result["output"], re.DOTALL)
    cleared = (
        "from IPython.display import clear_output\nfor n in 'ab': print(n); clear_output(True)"
    )
    assert live.evaluate(cleared)["output"] == "b\n"


@pytest.mark.only("python")
def test_a_child_that_outlives_the_evaluation_can_still_print(live):
    live.evaluate(
        "import subprocess\n"
        "child = subprocess.Popen('read line; yes | head -n 600000', shell=True, stdin=-1)"
    )
    assert live.evaluate("child.communicate(b'go\\n'); child.returncode")["result"] == 0


@pytest.mark.only("python")
def test_logging_that_an_evaluation_set_up_reaches_the_console(fresh_live):
    live = fresh_live
    code = "import logging, sys; from getpass import getpass as secret\n"
    code += "logging.warning('first'); out, source, ask = sys.stdout, sys.stdin, input"
    assert live.evaluate(code)["output"] == "WARNING:root:first\n"
    assert "WARNING:root:second" in live.type("logging.warning('second')")
    assert live.evaluate("logging.warning('third')")["output"] == "WARNING:root:third\n"
    held = "logging.root.handlers[0].stream is sys.stderr, out is sys.stdout, source is sys.stdin"
    ours = "'positron_codex' in repr([ask, secret, vars(sys.stdout), vars(sys.stderr)])"
    assert "True True True False" in live.type(f"print({held}, {ours})")


@pytest.mark.only("r")
def test_no_function_or_connection_of_ours_stays_behind(live):
    live.type("before <- mget(ls(baseenv()), baseenv()); before$.Last.value <- NULL")
    live.evaluate("ask <- readline; out <- stdout(); kept <- list(seed = set.seed, cat = cat)")
    live.execute("1")
    same = "identical(ask, readline), out == stdout(), "
    same += "identical(before, mget(names(before), baseenv()))"
    assert "TRUE TRUE TRUE" in live.type(f"kept$cat({same}, '\\n')")


def test_the_users_random_stream_moves_only_when_the_code_sets_a_seed(live):
    if live.language == "r":
        streams = [("set.seed({})", "runif(1)", r_draws)]
    else:
        live.type("import random, numpy as np")
        streams = [
            ("random.seed({})", "random.random()", python_draws),
            ("np.random.seed({})", "np.random.rand()", numpy_draws),
        ]
    for seed, draw, draws in streams:
        one, two = (pytest.approx(draws(number)) for number in (1, 2))

        def ours(draw=draw):
            return live.evaluate(draw)["result"]

        def theirs(draw=draw):
            return live.type(f"drawn = {draw}") or live.evaluate("drawn")["result"]

        live.type(seed.format(1))
        first, second = ours(), ours()
        assert [first, second] == one
        live.type(seed.format(1))
        assert ours() == first
        assert [theirs(), ours()] == one
        assert theirs() == second
        assert [live.evaluate(f"{seed.format(2)}; {draw}")["result"], theirs()] == two


def r_draws(seed):
    return [*map(float, plain_r(f"set.seed({seed}); cat(format(runif(2), digits = 15))").split())]


def python_draws(seed):
    stream = random.Random(seed)
    return [stream.random(), stream.random()]


def numpy_draws(seed):
    return list(numpy.random.RandomState(seed).rand(2))


@pytest.mark.only("kernel", "r")
def test_a_seed_that_a_package_sets_for_itself_is_not_the_users(live):
    assert live.evaluate("sample(3); 1")["result"] == 1
    assert "FALSE" in live.type("exists('.Random.seed')")
    live.type("set.seed(1)")
    live.evaluate("runif(1); withr::with_seed(5, runif(1)); runif(1)")
    assert "0.2655087" in live.type("runif(1)")


@pytest.mark.only("positron", "kernel", "python")
def test_the_users_display_hooks_change_no_answer(fresh_live):
    live = fresh_live
    live.type("%precision 2")
    assert live.evaluate("1 / 3")["text"] == "0.33"
    for hook in (
        "from rich import pretty, traceback; pretty.install(); _ = traceback.install()",
        "get_ipython().display_formatter.active_types = ['text/html']",
        "get_ipython().display_formatter.formatters['text/html'].for_type(object, lambda _: 1 / 0)",
    ):
        live.type(hook)
        assert live.evaluate("[1, 'a']")["text"] == "[1, 'a']"
        assert live.execute("fresh = object()")["undoable"]
        assert live.call("positron_variables", name="fresh")["total"] == 0


@pytest.mark.parametrize("backend", ["positron", "kernel"])
def test_a_decimal_comma_breaks_no_answer(backend, tmp_path):
    source = tmp_path / "comma.txt"
    source.write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3;3\nEND LC_NUMERIC\n'
    )
    # It complains of the categories that are left out.
    subprocess.run(["localedef", "-c", "-i", source, tmp_path / "comma"], capture_output=True)
    with Live(tmp_path / "live", backend, "r") as live:
        live.type("d <- data.frame(x = c(0.5, 1.25), t = as.difftime(c(0.5, 1), units = 'secs'))")
        locale = f"Sys.setenv(LOCPATH = '{tmp_path}'); Sys.setlocale('LC_NUMERIC', 'comma')"
        for setting in (locale, "Sys.setlocale('LC_NUMERIC', 'C'); options(OutDec = ',')"):
            live.evaluate(setting)
            assert "0,5" in live.type("1 / 2")
            half = live.evaluate("1 / 2")
            assert (half["result"], half["text"]) == (0.5, "[1] 0,5")
            rows = live.call("positron_table_query", name="d")["rows"]
            assert rows == [[0.5, "PT0.5S"], [1.25, "PT1S"]]
            assert not live.call("positron_table_summary", names=["d"]).is_error
            [column] = live.call("positron_variables", name="d", path=["x"])["variables"]
            assert column["display_value"] == "0.5 1.25"


@pytest.mark.only("kernel", "r")
def test_a_data_table_update_prints_nothing_and_spares_the_users_next_print(live):
    live.type("visits <- data.table::data.table(id = 4711)")
    assert live.evaluate("visits[, n := 1]", returns="text")["text"] == ""
    assert "4711" in live.evaluate("for (i in 1:2) visits[, n := i]; visits")["text"]
    for code in ("visits[, n := 2]", "{visits[, n := 3]; stop('late')}"):
        live.evaluate(code, returns="json")
        assert "4711" in live.type("visits")


@pytest.mark.only("kernel", "r")
def test_code_that_ends_our_sink_is_told_that_output_may_be_lost(live):
    for ending in ("sink()", "closeAllConnections()"):
        output = live.evaluate(f"cat('before'); {ending}; print('after')")["output"]
        assert output.startswith("before") and "may be lost" in output
