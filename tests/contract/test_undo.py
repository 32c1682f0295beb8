import pytest

from support.tools import undo


def outcome(undone):
    left = [variable["name"] for variable in undone["not_restored"]]
    return undone["restored"], left, undone["unchecked"]


def test_removing_everything_is_undone_with_the_values_identical(live):
    live.type(
        r="df <- airquality; fit <- lm(Ozone ~ Wind, df); f <- function(x) x; for (i in 1:2) {}",
        python="import pandas as pd; df = pd.DataFrame({'a': [1.5, None]}); fit = [{'b': 2}]; "
        "f = lambda x: x; i = 2; kept = (df, fit, f)",
    )
    run = live.execute(r="rm(list = ls(all.names = TRUE))", python="del df, fit, f, i")
    assert (run["changes"]["removed"], run["undoable"]) == (["df", "f", "fit", "i"], True)
    assert outcome(undo(live, run)) == (["df", "f", "fit", "i"], [], [])
    is_identical = live.evaluate(
        r="identical(df, airquality) && f(i) == 2 && "
        "identical(coef(fit), coef(lm(Ozone ~ Wind, df)))",
        python="df is kept[0] and fit is kept[1] and f is kept[2] and i == 2",
    )
    assert is_identical["result"] is True
    assert undo(live, run).code == "NOTHING_TO_UNDO"


@pytest.mark.only("python")
def test_a_reset_is_undone(live):
    live.type("import json; rows = [1]")
    run = live.execute("%reset -f")
    assert outcome(undo(live, run)) == (["json", "rows"], [], [])
    assert live.evaluate("json.dumps(rows)")["result"] == "[1]"


def test_what_the_user_changed_since_is_left_alone_and_named(live):
    live.type(r="a <- 1; b <- 1; box <- new.env()", python="a = b = 1; box = {}")
    run = live.execute(
        r="a <- 2; b <- 2; box$n <- 2; new <- 2", python="a = b = box['n'] = new = 2"
    )
    assert run["changes"] == {
        "added": ["new"],
        "changed": ["a", "b", "box"],
        "removed": [],
        "unchecked": [],
    }
    live.type(r="b <- 3; box$n <- 3; mine <- 3", python="b = box['n'] = mine = 3")
    undone = undo(live, run)
    assert outcome(undone) == (["a", "new"], ["b", "box"], [])
    assert "changed since" in undone["not_restored"][0]["reason"]
    values = live.evaluate(r="c(a, b, box$n, mine)", python="[a, b, box['n'], mine]")
    assert values["result"] == [1, 3, 3, 3]


def test_runs_are_undone_in_turn_and_a_failed_one_too(live):
    live.type(r="x <- 1", python="x = [1]")
    first = live.execute(r="x <- c(x, 2)", python="x.append(2)")
    second = live.execute(r="x <- c(x, 3); stop('late')", python="x.append(3); 1 / 0")
    assert [undo(live, run)["restored"] for run in (second, first)] == [["x"], ["x"]]
    assert live.evaluate(r="list(x)", python="x")["result"] == [1]


@pytest.mark.only("r")
def test_promises_stay_unforced_and_bindings_keep_their_kind(live):
    live.type(
        "calls <- 0; delayedAssign('lazy', calls <<- calls + 1); fixed <- 1; "
        "makeActiveBinding('active', function() calls <<- calls + 1, globalenv()); "
        "lockBinding('fixed', globalenv()); set.seed(1)"
    )
    run = live.execute("rm(lazy, active, fixed); drawn <- runif(1)")
    assert outcome(undo(live, run)) == (["active", "drawn", "fixed"], [], ["lazy"])
    facts = live.evaluate(
        "list(calls, lazy, bindingIsActive('active', globalenv()), "
        "bindingIsLocked('fixed', globalenv()), runif(1) == {set.seed(1); runif(1)})"
    )
    assert facts["result"] == [0, 1, True, True, True]


@pytest.mark.only("kernel", "kernel-oldest")
def test_what_cannot_be_looked_into_is_never_called_restored(live):
    live.type(r="lines <- textConnection(c('a', 'b'))", python="lines = iter('ab')")
    read = live.execute(r="first <- readLines(lines, 1)", python="first = next(lines)")
    assert read["changes"]["unchecked"] == ["lines"]
    removed = live.execute(r="rm(lines)", python="del lines")
    assert outcome(undo(live, removed)) == ([], [], ["lines"])
    rest = live.evaluate(r="rest <- readLines(lines); close(lines); rest", python="next(lines)")
    assert rest["result"] == "b"


@pytest.mark.only("kernel")
def test_a_change_in_place_to_what_is_too_large_to_copy_is_named(live):
    live.type(
        r="big <- data.table::data.table(a = numeric(9e6))",
        python="import numpy as np; big = np.zeros(9_000_000)",
    )
    run = live.execute(r="big[, b := 1L]; small <- 1", python="big[5] = small = 1")
    assert run["changes"]["changed"] == ["big"]
    undone = undo(live, run)
    assert outcome(undone) == (["small"], ["big"], [])
    assert "too large" in undone["not_restored"][0]["reason"]


@pytest.mark.only("kernel", "kernel-oldest", "python")
def test_a_checkpoint_keeps_no_file_open_and_no_database_locked(live, tmp_path):
    live.type(f"import csv, pathlib, sqlite3; folder = pathlib.Path('{tmp_path.as_posix()}')")
    live.execute(
        "plain, listed = open(folder / 'a', 'w'), [open(folder / 'b', 'w')]\n"
        "rows = csv.writer(open(folder / 'c', 'w'), lineterminator='')\n"
        "database = sqlite3.connect(folder / 'd'); database.execute('begin exclusive')\n"
        "plain.write('a'); listed[0].write('b'); rows.writerow('c'); small = 1"
    )
    run = live.execute(
        "del plain, listed, rows, database, small; import gc; gc.collect()\n"
        "sqlite3.connect(folder / 'd', timeout=0).execute('begin exclusive').connection.close()\n"
        "print([(folder / name).read_text() for name in 'abc'])"
    )
    assert run["stdout"] == "['a', 'b', 'c']\n"
    assert outcome(undo(live, run)) == (
        ["gc", "small"],
        ["database", "listed", "plain", "rows"],
        [],
    )


@pytest.mark.only("kernel", "kernel-oldest", "python")
def test_labels_classes_and_closures_are_undone_in_place(live):
    live.evaluate(
        "import pandas as pd\ndf = pd.DataFrame({'a': [1]})\n"
        "class Config: rate = 1; items = [1]\n"
        "add = (lambda seen: lambda n: seen.append(n) or seen)([])"
    )
    run = live.execute(
        "df.columns.values[0] = 'z'; Config.rate = 9; Config.items.append(2); add(1); add = None"
    )
    assert outcome(undo(live, run)) == (["Config", "add", "df"], [], [])
    values = live.evaluate("[list(df), Config.rate, Config.items, add(0)]")
    assert values["result"] == [["a"], 1, [1], [0]]


@pytest.mark.only("kernel")
def test_memory_behind_a_small_looking_value_counts_against_the_limit(live):
    live.type(
        r="buffer <- strrep('x', 2e7); view <- list(strrep('y', 2e7))",
        python="import array, numpy; buffer = array.array('b', bytes(2 * 10**7)); "
        "view = numpy.ones(3 * 10**6)[:5]",
    )
    with live.setting("checkpoint_memory_mb", 10):
        assert live.execute(r="rm(buffer, view)", python="del buffer, view")["undoable"] is False


@pytest.mark.only("kernel")
def test_old_values_are_kept_within_the_memory_limit_oldest_dropped_first(fresh_live):
    # Once an earlier test has loaded data.table, R vectors are also copied and count twice.
    live = fresh_live
    live.type(
        r="a <- numeric(1e6); b <- numeric(1e6); huge <- numeric(4e6)",
        python="a, b, huge = bytes(8 * 10**6), bytes(8 * 10**6), bytes(32 * 10**6)",
    )
    with live.setting("checkpoint_memory_mb", 12):
        first, second, third = (live.execute(f"{name} = 0") for name in ("a", "b", "huge"))
        assert [run["undoable"] for run in (first, second, third)] == [True, True, False], first
        assert undo(live, first).code == "NOTHING_TO_UNDO"
        assert undo(live, second)["restored"] == ["b"]
    with live.setting("checkpoint_memory_mb", 0):
        run = live.execute("a = 1")
    assert (run["changes"]["changed"], run["undoable"]) == (["a"], False)


@pytest.mark.only("kernel")
def test_a_run_that_is_undone_out_of_order_keeps_its_old_values(live):
    live.type("x = 0")
    first, second = live.execute("x = 1; y = 1"), live.execute("x = 2")
    early = live.call("positron_undo", run_id=first["run_id"])
    assert early["restored"] == ["y"] and "later run" in early["not_restored"][0]["reason"]
    for run in (second, first):
        undone = live.call("positron_undo", run_id=run["run_id"])
        assert (undone["restored"], undone["not_restored"]) == (["x"], [])
    assert live.evaluate("x")["result"] == 0
    assert live.call("positron_undo", run_id=first["run_id"]).code == "NOTHING_TO_UNDO"
