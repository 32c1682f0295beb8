"""A copy gives in the workbench what the original gives in the session."""

import re

import pytest

from support.workbench import Workbench

R_SESSION = """\
library(data.table); library(dplyr)
options(contrasts = c("contr.sum", "contr.poly"), my.password = "hunter2")
Sys.setenv(TZ = "Asia/Tokyo")
df <- transform(mtcars, cyl = factor(cyl))
per_ton <- function(x) x / 2
fit_model <- function(d) lm(mpg ~ cyl + w, mutate(select(d, mpg, cyl, wt), w = per_ton(wt)))
setClass("Dose", representation(mg = "numeric")); dose <- new("Dose", mg = 2)
setMethod("length", "Dose", function(x) 42L)
hoard <- (function(held) { force(held); function() length(held) })(runif(2e6))
"""
R_RESULT = """\
cat(coef(fit_model(df)), length(dose), format(.POSIXct(0)), find("between"))"""
PYTHON_SESSION = """\
import dataclasses, numpy as np, pandas as pd
from statistics import median
pd.set_option("future.infer_string", False)

@dataclasses.dataclass
class Dose:
    mg: float
    def double(self): return Dose(twice(self.mg))

class Large(Dose): pass
def twice(x): return 2 * x
def middle(d): return twice(median(np.sqrt(d.x)))
hoard = (lambda held: lambda: len(held))(bytes(2 * 10**7))
df, dose, half = pd.DataFrame({"x": [1, 4, 9]}), Large(2), lambda x: x / 2
"""
PYTHON_RESULT = """\
print(middle(df), dose.double(), isinstance(dose, Dose), half(3), pd.Series(["a"]).dtype, end="")"""


def sent(bench, *names, **cell):
    """The workbench's bracketed notes, and what the cell printed."""
    reply = bench.send(from_positron=names, timeout_ms=200_000, **cell)
    assert not reply.is_error, reply.text
    found = re.fullmatch(r"((?:\[[a-z`][^\n]*\]\n)*)(.*)", reply.text, re.S)
    return found[1], found[2].strip()


@pytest.mark.only("kernel")
def test_a_copy_brings_packages_options_and_functions(fresh_live):
    live, own = fresh_live, fresh_live.language
    assert live.execute(r=R_SESSION, python=PYTHON_SESSION)["success"]
    result = live.pick(r=R_RESULT, python=PYTHON_RESULT)
    names = ["df", "dose", *live.pick(r=["fit_model"], python=["middle", "half", "Dose"])]
    helper = live.pick(r="per_ton", python="twice")
    with Workbench(live.app) as bench:
        if own == "r":
            sent(bench, r="library(dplyr); library(data.table)")
        notes, text = sent(bench, *names, **{own: result})
        assert text == live.execute(result)["stdout"]
        assert re.search(f"defined [^;]*`{helper}`", notes), notes
        assert re.search("(left out|could not bring)[^;]*`hoard`", notes), notes
        assert live.pick(r="`contrasts`", python="`pandas.future.infer_string`") in notes
        if own == "r":
            assert sent(bench, r='getOption("my.password")')[1] == "NULL"

        assert helper not in sent(bench, "df", **{own: "1"})[0]
        live.execute(r="per_ton <- function(x) 7", python="def twice(x): return 7")
        assert sent(bench, "df", **{own: f"{helper}(1)"})[1].endswith("7")
        sent(bench, **{own: live.pick(r="per_ton <- function(x) 8", python="twice = lambda x: 8")})
        notes, text = sent(bench, "df", **{own: f"{helper}(1)"})
        assert text.endswith("8") and re.search(f"own `{helper}`[;\\]]", notes), notes


@pytest.mark.only("kernel", "r")
def test_one_name_is_one_table_in_all_three_languages(live):
    live.type("cars <- datasets::cars; both <- data.frame(A = 101, a = 202, a_1 = 303)")

    def in_plain_r(condition):
        return live.evaluate(f"nrow(subset(cars, {condition}))")["result"]

    with Workbench(live.app) as bench:

        def counts():
            cells = {
                "sql": "SELECT count(*) AS n FROM cars",
                "r": "nrow(cars)",
                "python": "len(cars)",
            }
            texts = [sent(bench, **{language: code})[1] for language, code in cells.items()]
            return {int(re.findall(r"\d+", text)[-1]) for text in texts}

        sent(bench, "cars", sql="SELECT 1")
        sent(bench, "cars", python="cars = cars[cars.speed > 10]")
        assert counts() == {in_plain_r("speed > 10")}
        sent(bench, r="cars <- cars[cars$dist > 30, ]")
        assert counts() == {in_plain_r("speed > 10 & dist > 30")}
        sent(bench, python="cars.drop(cars.index[cars.dist > 80], inplace=True)")
        assert counts() == {in_plain_r("speed > 10 & dist > 30 & dist <= 80")}
        sent(bench, "cars", sql="DELETE FROM cars WHERE speed > 20")
        assert "brought `cars` from SQL" in sent(bench, r="nrow(cars)")[0]
        assert counts() == {in_plain_r("speed <= 20")}
        assert sent(bench, r="nrow(cars)")[0] == ""

        sent(bench, "cars", r="1")
        sent(bench, python="cars = 'mine'")
        assert sent(bench, r="nrow(cars)")[1] == "[1] 50"
        assert sent(bench, python="cars")[1] == "'mine'"

        for language, cell in [("sql", "SELECT 1"), ("python", "1")]:
            notes = sent(bench, "both", **{language: cell})[0]
            notes += sent(bench, sql='FROM "both"')[0]
            (renamed,) = re.findall(r"`a` is renamed `(\w+)`", notes)
            assert "202" in sent(bench, sql=f'SELECT {renamed} FROM "both"')[1]


@pytest.mark.only("kernel", "python")
def test_a_result_comes_back_through_a_file(live):
    save = "import os; path = os.environ['TMPDIR'] + '/n'; open(path, 'w').write(str(6 * 7)); path"
    with Workbench(live.app) as bench:
        path = sent(bench, python=save)[1]
        live.execute(f"n = int(open({path}).read())")
    assert live.evaluate("n")["result"] == 42


@pytest.mark.only("kernel")
def test_with_private_data_packages_and_options_come_but_no_function(fresh_live):
    live = fresh_live
    live.execute(
        r='library(dplyr); options(digits = 3); df <- mtcars; who <- function() "Ada Quill"',
        python="import pandas as pd; df = pd.DataFrame({'x': range(30)}); "
        "who, add = lambda: 'Ada Quill', ['Ada Quill'].append",
    )
    live.app.configure("private_data", "true")
    cell = live.pick(
        r='cat(is.function(mutate), pi, exists("who"))',
        python="print(pd.__name__, {'who', 'add'} & {*globals()})",
    )
    with Workbench(live.app) as bench:
        reply = bench.send(from_positron=["df"], **{live.language: cell})
    assert reply.text.strip().endswith(live.pick(r="TRUE 3.14 FALSE", python="pandas set()"))
