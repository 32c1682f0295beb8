"""Changes that hide: in models, closures and an object's own make-up, and beside large values."""

import pytest

from support import zoo
from support.tools import undo


@pytest.mark.only("kernel", "kernel-oldest")
def test_a_large_value_never_costs_a_small_one_its_undo(live):
    live.evaluate(
        r="groups <- lapply(1:200000, list); sales <- list2env(list(a = 1:2))\n"
        "registry <- list2env(setNames(as.list(1:20000), paste0('k', 1:20000)))\n"
        "for (i in 1:100) assign(paste0('e', i), list2env(list(registry = registry)))\n"
        "stack <- NULL; for (i in 1:50000) stack <- list(i, stack)\n"
        "clear <- function() sales$x <- 0",
        python="import collections, pandas as pd\n"
        "groups = collections.defaultdict(list, {i: [i] for i in range(200_000)})\n"
        "registry = dict.fromkeys(range(2_000_000)); stack = None\n"
        "for i in range(50_000): stack = [i, stack]\n"
        "sales = pd.DataFrame({'a': [1, 2]})\ndef clear(): sales['x'] = 0",
    )
    named = live.pick(r="sales$x <- 0", python="sales['x'] = 0")
    for code in (named, "clear()", f"groups; registry; stack; {named}"):
        run = live.execute(f"invisible({{{code}}})" if live.language == "r" else code)
        assert run["changes"]["changed"] == ["sales"], code
        assert {"groups", "registry", "stack"} <= set(run["changes"]["unchecked"])
        assert undo(live, run)["restored"] == ["sales"]
        assert live.evaluate(r="ls(sales)", python="''.join(sales)")["result"] == "a"


@pytest.mark.only("kernel")
def test_what_the_code_reached_is_listed_first_and_alone_in_the_console(live):
    live.type(
        r="aside <- textConnection('a'); used <- textConnection('a')",
        python="aside, used = iter('a'), iter('a')",
    )
    run = live.execute(r="got <- readLines(used)", python="got = next(used)")
    assert run["changes"]["unchecked"] == undo(live, run)["unchecked"] == ["used", "aside"]
    comment = live.call("positron_console_history", max_entries=1)["entries"][0]["input"]
    assert comment.endswith("Restored: got. Not checked: used.")
    live.type(r="close(aside); close(used)", python="del aside, used")


@pytest.mark.only("kernel", "python")
def test_a_model_a_chart_and_a_sparse_matrix_are_undone_in_the_same_object(live):
    live.evaluate(
        zoo.PYTHON_SETUP + "X, y = inputs(), labels()\n"
        "pipe = pipeline.make_pipeline(preprocessing.StandardScaler(), "
        "linear_model.LogisticRegression()).fit(X, y)\n"
        "fig, m, fit = go.Figure(go.Bar(y=[1])), sparse.csr_matrix(X), sm.OLS(y, X).fit()\n"
        "same, odds = (pipe, fig, m), pipe.predict_proba(X).tolist()"
    )
    run = live.execute(
        "pipe.fit(X[:20], y[:20]).set_params(logisticregression__C=9)\n"
        "fig.update_layout(title='k'); m[0, 0] = 9; fit = sm.OLS(y, X[:, :1]).fit()"
    )
    # Looking fills the libraries' caches, which is no change of the user's.
    live.type("fit.summary(); fig.layout.xaxis.title.text; m.sum(); pipe.predict(X)")
    assert undo(live, run)["restored"] == ["fig", "fit", "m", "pipe", "same"]
    facts = live.evaluate(
        "[same[0] is pipe and same[1] is fig and same[2] is m, fig.layout.title.text, pipe[1].C, "
        "pipe.predict_proba(X).tolist() == odds, bool(m[0, 0] == X[0, 0]), len(fit.params)]"
    )
    assert facts["result"] == [True, None, 1, True, True, 3]

    run = live.execute("fig.update_layout(title='k'); pipe.set_params(verbose=True)")
    live.type("fig.update_layout(width=300); pipe.set_params(memory='m'); None")
    assert undo(live, run)["restored"] == []
    assert live.evaluate("[fig.layout.width, pipe.memory]")["result"] == [300, "m"]

    run = live.execute("fresh = linear_model.Ridge(); bag = types.SimpleNamespace()")
    live.type("fresh.fit(X, y); bag.cache = {}")
    assert undo(live, run)["restored"] == []


@pytest.mark.only("kernel", "kernel-oldest", "r")
def test_a_closures_argument_is_undone_and_a_lock_is_named(live):
    live.type(
        "make <- function(store = new.env()) function(v) { if (!missing(v)) store$n <- v; store$n }"
        "; f <- make(); f(1); unused <- make(); box <- new.env()"
    )
    undone = undo(live, live.execute("f(2); rm(f); unused(2); rm(unused); lockEnvironment(box)"))
    assert (undone["restored"], undone["unchecked"]) == (["f"], ["unused"])
    assert [left["name"] for left in undone["not_restored"]] == ["box"]
    assert live.evaluate("f()")["result"] == 1


@pytest.mark.only("kernel", "r")
def test_a_data_table_is_undone_with_what_shares_its_columns_even_if_unnamed(live):
    live.type(
        "dt <- data.table::data.table(a = c(1, 2)); column <- dt$a; aside <- data.table::copy(dt); "
        "attach(list(clear = function() data.table::set(aside, 1L, 'a', 0)), name = 'helpers')"
    )
    run = live.execute("dt[1, a := 0]; clear()")
    live.type("detach('helpers')")
    assert undo(live, run)["restored"] == ["aside", "column", "dt"]
    assert live.evaluate("c(dt$a, column, aside$a)")["result"] == [1, 2] * 3


@pytest.mark.only("kernel", "kernel-oldest", "python")
def test_an_objects_own_make_up_is_undone_and_none_of_its_code_runs(live):
    live.evaluate(
        "import pandas as pd\ncalls = []\n"
        "class Box:\n"
        "    def load(self, d): self.__dict__ = d\n"
        "class Other: pass\n"
        "class Wary(dict):\n"
        "    def called(self, *_): calls.append(1)\n"
        "    __getattr__ = __eq__ = __len__ = __iter__ = __reduce_ex__ = __getstate__ = called\n"
        "    __sizeof__ = __deepcopy__ = keys = values = clear = called; size = property(called)\n"
        "b, c, w = Box(), Box(), Wary(k=1); b.n = 1\ndef f(n=1): return n\n"
        "s = pd.Series(1, pd.to_datetime(['2024-01-01', '2024-01-02', '2024-01-03']))"
    )
    run = live.execute(
        "b.load({'n': 2}); del b; c.__class__ = Other; f.__defaults__ = (2,)\n"
        "s.index.freq = 'D'; w['k'] = 2"
    )
    assert undo(live, run)["restored"] == ["b", "c", "f", "s", "w"]
    facts = live.evaluate("[b.n, type(c).__name__, f(), s.index.freq, w['k'], calls]")
    assert facts["result"] == [1, "Box", 1, None, 1, []]


@pytest.mark.only("kernel", "python")
def test_connections_and_lazy_tables_are_left_alone(live):
    live.evaluate(
        "import duckdb, polars as pl, queue, sqlalchemy\n"
        "engine, jobs = sqlalchemy.create_engine('sqlite://'), queue.Queue()\n"
        "lazy, relation = pl.LazyFrame({'a': [1]}), duckdb.sql('select 1')"
    )
    run = live.execute(
        "with engine.begin() as link: link.exec_driver_sql('create table t (a)')\n"
        "jobs.put(1); lazy, relation; del link; n = 1"
    )
    assert run["changes"]["unchecked"] == ["engine", "jobs", "lazy", "relation"]
    assert undo(live, run)["restored"] == ["n"]
    facts = live.evaluate("[sqlalchemy.inspect(engine).get_table_names(), jobs.get_nowait()]")
    assert facts["result"] == [["t"], 1]


def test_the_shapes_of_changed_tables_are_given(live):
    live.type(
        r="df <- airquality; aside <- df",
        python="import pandas as pd; df = pd.DataFrame({'a': [1, None, 3]}); aside = df.copy()",
    )
    run = live.execute(
        r="df <- na.omit(df); top <- head(df, 1); n <- 1",
        python="df.dropna(inplace=True); top = df.head(1); n = 1",
    )
    before, after = live.pick(r=([153, 6], [111, 6]), python=([3, 1], [2, 1]))
    assert run["shapes"] == {
        "df": {"before": before, "after": after},
        "top": {"after": [1, after[1]]},
    }
    assert {"shapes", "state_changes", "held_mb"}.isdisjoint(live.execute("n = 2").body)


@pytest.mark.only("kernel", "python")
def test_the_users_later_work_survives_in_what_we_see_only_in_part(live):
    live.evaluate(
        "import argparse, matplotlib.figure\n"
        "notes = []; report = matplotlib.figure.Figure(); report.notes = notes"
    )
    run = live.execute(
        "report = matplotlib.figure.Figure(); report.notes = notes\n"
        "job = argparse.Namespace(rows=iter('a'), rate=1)"
    )
    live.type("notes.append('mine'); job.rate = 2")
    assert undo(live, run)["restored"] == []
    assert live.evaluate("[notes, job.rate]")["result"] == [["mine"], 2]


@pytest.mark.only("kernel", "r")
def test_drawing_a_ggplot_does_not_change_it(live):
    live.evaluate("p <- ggplot2::ggplot(cars, ggplot2::aes(speed, dist)); 0")
    run = live.execute("p <- p + ggplot2::geom_point()")
    live.type("pdf(NULL); print(p); dev.off()")
    assert undo(live, run)["not_restored"] == []
    assert live.evaluate("length(p$layers)")["result"] == 0


@pytest.mark.only("kernel", "r")
def test_a_write_into_an_environments_vector_and_a_new_encoding_are_undone(live):
    live.type(r"loadNamespace('data.table'); e <- list2env(list(v = c(1, NA))); s <- '\u00e9'")
    run = live.execute(
        "data.table::setattr(e$v, 'unit', 'm'); e$n <- 1; s <- iconv(s, 'UTF-8', 'latin1')"
    )
    assert undo(live, run)["restored"] == ["e", "s"]
    facts = live.evaluate("list(length(attributes(e$v)), Encoding(s))")
    assert facts["result"] == [0, "UTF-8"]
