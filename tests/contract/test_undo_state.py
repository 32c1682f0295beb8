"""Options, the directory, packages and random streams."""

import pytest

from support.tools import undo

R_STATE = (
    "list(getOption('contrasts')[[1]], getwd(), search(), Sys.getenv('UNDO_TEST'), "
    "Sys.getlocale('LC_COLLATE'), sum(as.numeric(.Random.seed)))"
)
PYTHON_STATE = (
    "[pd.get_option('display.max_rows'), mpl.rcParams['font.size'], os.getcwd(), sys.path, "
    "os.environ.get('UNDO_TEST'), hash(random.getstate()[1]), np.random.get_state()[1].tolist()]"
)


def test_state_is_listed_and_put_back_only_on_request(live, tmp_path):
    live.type(
        r="set.seed(1)",
        python="import os, random, sys, matplotlib as mpl, numpy as np, pandas as pd",
    )

    def state():
        return live.evaluate(r=R_STATE, python=PYTHON_STATE)["result"]

    before, folder = state(), tmp_path.as_posix()
    code = live.pick(
        r=f"x <- 1; options(contrasts = c('contr.sum', 'contr.poly')); setwd('{folder}'); "
        "library(splines); Sys.setenv(UNDO_TEST = 'a')",
        python=f"x = 1; pd.set_option('display.max_rows', 3); os.chdir('{folder}'); "
        "mpl.rcParams['font.size'] = 3; sys.path.append('a'); os.environ['UNDO_TEST'] = 'a'; "
        "random.seed(9); np.random.seed(9)",
    )
    names = live.pick(
        r="env:UNDO_TEST option:contrasts package:splines working_directory",
        python="env:UNDO_TEST option:matplotlib.font.size option:pandas.display.max_rows "
        "random_seed:numpy random_seed:random sys.path working_directory",
    ).split()
    run = live.execute(code)
    assert run["state_changes"] == names
    undone = undo(live, run, state=True)
    assert (undone["restored"], undone["state_restored"], state()) == (["x"], names, before)

    run = live.execute(code)
    after = state()
    undone = undo(live, run)
    assert (undone["restored"], undone["not_restored"], state()) == (["x"], [], after)
    assert all(name in undone["note"] for name in names)
    assert undo(live, run).code == "NOTHING_TO_UNDO"
    assert (undo(live, run, state=True)["state_restored"], state()) == (names, before)
    assert undo(live, run, state=True).code == "NOTHING_TO_UNDO"


@pytest.mark.only("kernel", "kernel-oldest")
def test_a_lone_seed_is_undone(live):
    live.type(r="set.seed(1)", python="import random; random.seed(1)")
    run = live.execute(r="set.seed(99)", python="random.seed(99)")
    assert run["undoable"]
    assert undo(live, run, state=True)["state_restored"] == run["state_changes"]
    drawn = live.type(r="runif(1)", python="random.random()")
    assert live.pick(r="0.2655087", python="0.13436424411240122") in drawn


@pytest.mark.only("kernel")
def test_what_the_user_has_set_since_stays_and_is_named(live):
    live.type(r="invisible()", python="import os")
    run = live.execute(
        r="Sys.setenv(UNDO_A = 1, UNDO_B = 1)", python="os.environ.update(UNDO_A='1', UNDO_B='1')"
    )
    live.type(r="Sys.setenv(UNDO_B = 2)", python="os.environ['UNDO_B'] = '2'")
    undone = undo(live, run, state=True)
    assert undone["state_restored"] == ["env:UNDO_A"]
    assert [left["name"] for left in undone["not_restored"]] == ["env:UNDO_B"]
    assert live.evaluate(r="Sys.getenv('UNDO_B')", python="os.environ['UNDO_B']")["result"] == "2"


@pytest.mark.only("kernel")
def test_what_a_package_sets_as_it_loads_is_not_the_runs(fresh_live):
    live = fresh_live
    run = live.execute(
        r="library(data.table); options(digits = 3)",
        python="import sklearn, pandas as pd; pd.set_option('display.width', 30)",
    )
    assert run["state_changes"] == live.pick(
        r=["option:digits", "package:data.table"], python=["option:pandas.display.width"]
    )
    assert undo(live, run, state=True)["state_restored"] == run["state_changes"]
    kept = live.evaluate(
        r="c(getOption('digits'), getOption('datatable.print.nrows'))",
        python="[__import__('pandas').get_option('display.width'), "
        "__import__('os').environ['KMP_DUPLICATE_LIB_OK']]",
    )
    assert kept["result"] == live.pick(r=[7, 100], python=[80, "True"])


@pytest.mark.only("kernel", "kernel-oldest", "r")
def test_the_locale_and_a_detached_package_come_back_in_their_place(live):
    facts = "list(search(), Sys.getlocale('LC_TIME'))"
    before = live.evaluate(facts)["result"]
    other = "C.UTF-8" if before[1] == "C" else "C"
    run = live.execute(
        f"detach('package:datasets'); attach(list(a = 1), name = 'survey'); "
        f"Sys.setlocale('LC_TIME', '{other}')"
    )
    assert run["state_changes"] == ["attached:survey", "locale:LC_TIME", "package:datasets"]
    assert undo(live, run, state=True)["not_restored"] == []
    assert live.evaluate(facts)["result"] == before


@pytest.mark.only("kernel", "kernel-oldest", "r")
def test_the_kind_of_generator_and_a_swapped_attachment_are_seen(live):
    live.type("set.seed(1); rm(.Random.seed); attach(list(a = 1), name = 'wave')")
    run = live.execute("RNGkind('Wichmann-Hill'); detach('wave'); attach(cars, name = 'wave')")
    undone = undo(live, run, state=True)
    live.type("detach('wave')")
    assert undone["state_restored"] == ["random_seed"]
    assert [left["name"] for left in undone["not_restored"]] == ["attached:wave"]
    assert live.evaluate("RNGkind()[[1]]")["result"] == "Mersenne-Twister"


@pytest.mark.only("kernel", "python")
def test_a_deleted_directory_is_left_and_numpys_formatter_comes_back(live):
    live.type("import os, tempfile, numpy as np; np.set_printoptions(formatter={'int': hex})")
    facts = "[os.getcwd(), str(np.arange(1)), np.get_printoptions()['precision']]"
    before = live.evaluate(facts)["result"]
    run = live.execute(
        "np.set_printoptions(precision=2)\nwith tempfile.TemporaryDirectory() as t: os.chdir(t)"
    )
    assert "working_directory" in undo(live, run, state=True)["state_restored"]
    assert live.evaluate(facts)["result"] == before
    live.type("np.set_printoptions()")
