import pytest


@pytest.fixture(params=["shown", "hidden"])
def variables(request, live):
    """The tool, once with Positron's Variables view shown and once with it hidden."""
    is_hidden = request.param == "hidden" and live.in_positron
    if is_hidden:
        live.type(":hide-variables")
    yield lambda **arguments: live.call("positron_variables", **arguments)
    if is_hidden:
        live.type(":show-variables")


def names(items):
    return [item["name"] for item in items]


def children(result):
    [parent] = result["variables"]
    return parent["children"]


def test_variables_are_described_and_nothing_of_ours_is_listed(live, variables):
    live.evaluate("1")
    live.type(r="words <- c('a', 'b')", python="import os; words = ['a', 'b']")
    result = variables()
    assert (names(result["variables"]), result["total"], result["truncated"]) == (
        ["words"],
        1,
        False,
    )
    [words] = result["variables"]
    assert (words["length"], words["has_children"]) == (2, True)
    assert words["display_value"] == live.pick(r='"a" "b"', python="['a', 'b']")
    assert all(words[field] for field in ("access_key", "type", "display_type", "size"))
    by_key = variables(name=words["access_key"])
    assert (by_key["requested_name"], len(children(by_key))) == (words["access_key"], 2)


def test_a_path_leads_to_nested_children_and_wrong_names_get_near_ones(live, variables):
    live.type(
        r="config <- list(model = list(depth = 3, `my rate` = 0.5))",
        python="config = {'model': {'depth': 3, 'my rate': 0.5}}",
    )
    assert names(children(variables(name="config", path=["model"]))) == ["depth", "my rate"]
    [leaf] = variables(name="config", path=["model", "my rate"])["variables"]
    assert leaf["display_value"] == "0.5" and "children" not in leaf
    for wrong, near in [
        ({"name": "confg"}, "config"),
        ({"name": "config", "path": ["modle"]}, "model"),
    ]:
        result = variables(**wrong)
        assert result.code == "VARIABLE_NOT_FOUND" and f"Did you mean `{near}`?" in result.message
    assert variables(path=["model"]).code == "INVALID_ARGUMENT"


def test_children_past_the_backends_own_limit_are_reached(live):
    live.type(
        r="many <- setNames(as.list(0:1499), paste0('key', 0:1499))",
        python="many = {f'key{n}': n for n in range(1500)}",
    )
    last = live.call("positron_variables", name="many", offset=1498)
    assert (names(children(last)), last["total"]) == (["key1498", "key1499"], 1500)
    found = live.call("positron_variables", name="many", pattern="KEY149", max_variables=2)
    assert (names(children(found)), found["total"]) == (["key149", "key1490"], 11)
    [leaf] = live.call("positron_variables", name="many", path=["key1400"])["variables"]
    assert leaf["display_value"] == "1400"


@pytest.mark.only("positron", "kernel")
def test_a_crowded_session_shows_its_table_and_how_to_get_the_rest(live, variables):
    live.type(
        r="for (n in 1:498) assign(paste0('v', n), n); zones <- data.frame(a = 1:1e6, b = 0)",
        python="import pandas as pd; globals().update({f'v{n}': n for n in range(499)}); "
        "zones = pd.DataFrame({'a': range(10**6), 'b': 0})",
    )
    with live.setting("access", "ask"):
        page = variables()
    assert len(page.text) <= 24000 and (page["total"], page["truncated"]) == (500, True)
    assert page["variables"][0]["display_value"].startswith("[1000000 rows x 2 columns]")
    seen = names(page["variables"])
    while page["truncated"]:
        assert f"offset {len(seen)}" in page["note"]
        page = variables(offset=len(seen))
        seen += names(page["variables"])
    assert len(seen) == len(set(seen)) == 500


def test_looking_forces_no_promise_and_calls_no_property(live, variables):
    live.type(
        r="calls <- 0; box <- new.env(); for (scope in c(box, globalenv())) {"
        "delayedAssign('lazy', calls <<- calls + 1, assign.env = scope); "
        "makeActiveBinding('active', function() calls <<- calls + 1, scope)}",
        python="calls = []; count = property(lambda self: calls.append(1)); "
        "box = type('Box', (), {'lazy': count, 'active': count})(); box.plain = 1",
    )
    assert "box" in names(variables()["variables"])
    assert not variables(name="box").is_error
    for name in ("lazy", "active"):
        assert not variables(name="box", path=[name]).is_error
    assert live.evaluate(r="calls", python="len(calls)")["result"] == 0


def test_a_busy_session_is_refused(live):
    with live.user_is_busy():
        assert live.call("positron_variables").code == "RUNTIME_NOT_IDLE"


def previews(live, **arguments):
    result = live.call("positron_variables", **arguments)
    items = children(result) if arguments else result["variables"]
    return {item["name"]: item["display_value"] for item in items}


def test_a_listing_is_current_after_an_evaluation(live):
    live.type("old = 1")
    live.evaluate(r="rm(old); new <- 2", python="del old; new = 2")
    assert previews(live) == {"new": "2"}


@pytest.mark.only("positron", "kernel", "r")
def test_r_previews_mean_what_the_class_says(live):
    expected = {
        "lubridate::hm(c('7:30', '0:45'))": "7H 30M 0S 45M 0S",
        "survival::Surv(c(5, 8, 12), c(1, 0, 1))": "5 8+ 12",
        "haven::labelled_spss(c(4, 99), c(Refused = 99), na_values = 99, label = 'Hours')": (
            "(Hours) 4 99 (NA) [Refused]"
        ),
        "factor(c('low', NA), c('low', 'high'), ordered = TRUE)": '(2 levels: low < high) "low" NA',
        "units::set_units(1:2, 'kg')": "1 [kg] 2 [kg]",
        "as.difftime(41, units = 'days')": "41 days",
        "hms::hms(0, 30, 7)": "07:30:00",
        "bit64::as.integer64('9007199254740993')": '"9007199254740993"',
        "zoo::zoo(5, as.Date('2024-03-01'))": "2024-03-01 = 5",
        "table(c('a', 'b', 'a'))": "a = 2, b = 1",
        "c(TRUE, NA)": "TRUE NA",
        "I(c('a b', NA))": '"a b" NA',
        "c(dose = 2.5, 7)": "dose = 2.5, 7",
        "c(123456789, 1 / 3)": "123456789 0.3333333",
        "list(a = 1, list('x'))": '[a = 1, ["x"]]',
        "lm(mpg ~ wt, mtcars)": "<lm> lm(formula = mpg ~ wt, data = mtcars); n = 32",
        "Matrix::Matrix(0, 3, 2, sparse = TRUE)": "[3 rows x 2 columns] <dgCMatrix>",
    }
    live.type("; ".join(f"v{at} <- {code}" for at, code in enumerate(expected)))
    assert previews(live) == {f"v{at}": text for at, text in enumerate(expected.values())}
    assert previews(live, name="v0") == {"[1]": "7H 30M 0S", "[2]": "45M 0S"}
    assert previews(live, name="v1") == {"time": "5 8 12", "status": "1 0 1"}
    assert previews(live, name="v2") == {"[1]": "4", "[2]": "99 (NA) [Refused]"}
    assert previews(live, name="v3") == {"[1]": '"low"', "[2]": "NA"}
    assert previews(live, name="v0", path=["hour"]) == {"[1]": "7", "[2]": "0"}


@pytest.mark.only("kernel", "r")
def test_r_types_and_keys_are_those_of_arks_own_view(live):
    live.type(
        "arm <- factor(c('a', 'b', 'a')); code <- quote(a + b); name <- quote(a); "
        "time <- as.POSIXlt('2024-03-01'); slots <- Matrix::Diagonal(2); "
        "r6 <- R6::R6Class(private = list(z = 1), cloneable = FALSE)$new()"
    )
    listed = {it["name"]: it for it in live.call("positron_variables")["variables"]}
    for name, type in {"arm": "fct(2) [3]", "code": "language", "name": "symbol"}.items():
        assert listed[name]["type"] == listed[name]["display_type"] == type
    assert listed["time"]["length"] == 1
    for name, keys in {"slots": ["diag", "Dim", "Dimnames", "x"], "r6": ["<private>"]}.items():
        found = children(live.call("positron_variables", name=name))
        assert [child["access_key"] for child in found] == keys


@pytest.mark.only("positron", "kernel", "python")
def test_python_previews_mean_what_the_class_says(live):
    expected = {
        "pd.Series(pd.Categorical(['low'], ['low', 'high'], True))": (
            "(categories 'low' < 'high') ['low']"
        ),
        "pd.array([1, None])": "[1, <NA>]",
        "pd.Series([decimal.Decimal('0.10')])": "[Decimal('0.10')]",
        "np.ma.array([1, 2], mask=[0, 1])": "[1, --]",
        "pa.table({'a': [1]})": "[1 rows x 1 columns] Table",
        "collections.Counter('aab')": "{'a': 2, 'b': 1}",
        "collections.namedtuple('Pair', 'a b')(1, 2)": "(1, 2)",
        "enum.Enum('Arm', 'placebo').placebo": "Arm.placebo",
        "argparse.Namespace(n=1)": "Namespace(n=1)",
    }
    live.type(
        "import argparse, collections, decimal, enum, numpy as np, pandas as pd, pyarrow as pa"
    )
    live.type("; ".join(f"v{at} = {code}" for at, code in enumerate(expected)))
    assert previews(live) == {f"v{at}": text for at, text in enumerate(expected.values())}


def test_a_listing_runs_none_of_the_users_code(live):
    live.evaluate(
        r="""calls <- 0
        format.own <- length.own <- `[.own` <- dim.own <- function(x, ...) calls <<- calls + 1
        .S3method('format', 'registered', format.own)
        own <- structure(1:3, class = 'own'); other <- structure(1:3, class = 'registered')
        frame <- structure(list(a = own), row.names = 1:3, class = c('own', 'data.frame'))
        NULL""",
        python="""import dataclasses, enum, functools, numpy as np, pandas as pd
calls = []
def count(self, *_): calls.append(type(self)); return 'own'
own = type('Own', (), {'__repr__': count, '__str__': count, '__len__': count})()
def function(model: own = own, *, other=own): pass
class Choice(enum.Enum):
    a = own
    __repr__ = count
other = [Choice.a, functools.partial(function, own), dataclasses.make_dataclass('D', ['x'])(own)]
frame = type('Frame', (pd.DataFrame,), {'shape': property(count), '__repr__': count})({'a': [1]})
array = np.arange(3).view(type('Array', (np.ndarray,), {'__getitem__': count}))
calls.clear()""",
    )
    listed = previews(live)
    for name in listed:
        assert not live.call("positron_variables", name=name).is_error
    assert live.evaluate(r="calls", python="len(calls)")["result"] == 0
    assert listed["own"] == live.pick(r="<own> stored as 1 2 3", python="<Own>")
    assert listed["frame"].startswith(live.pick(r="[3 rows x 1 col", python="[1 rows x 1 col"))
    assert live.language == "r" or listed["function"] == "function(model=..., *, other=...)"


@pytest.mark.only("positron", "kernel", "python")
def test_no_more_of_an_object_is_shown_than_its_repr_shows(live):
    live.evaluate("""import dataclasses, sqlalchemy
url = sqlalchemy.make_url('postgresql://ana:HIDDEN@db.invalid/crm')
@dataclasses.dataclass
class Login:
    user: str
    code: str = dataclasses.field(repr=False)
class Account:
    def __init__(self): self.user, self.code = 'ana', 'HIDDEN'
    def __repr__(self): return self.user
class Vault(dict):
    def __repr__(self): return 'Vault()'
login, account, vault = Login('ana', 'HIDDEN'), Account(), Vault(code='HIDDEN')
nested = [url, login, account, vault]""")
    listed = previews(live)
    assert "HIDDEN" not in str(listed)
    assert listed["login"] == "Login(user='ana')" and "db.invalid/crm" in listed["url"]
    for name in ("url", "login", "account", "vault", "nested"):
        shown = str(previews(live, name=name))
        assert "HIDDEN" not in shown and (name == "vault" or "ana" in shown)


def test_a_very_deep_value_ends_nothing(fresh_live):
    live = fresh_live
    live.evaluate(
        r="stack <- NULL; sum <- 1\n"
        "for (i in 1:50000) { stack <- list(i, stack); sum <- call('+', sum, 1) }",
        python="stack = None\nfor i in range(50000): stack = [i + 1, stack]",
    )
    assert previews(live)["stack"].startswith("[50000, [49999, <list>]]")
    assert len(previews(live, name="stack")) == 2
    for returns in ("text", "json"):
        assert "nested too deeply" in live.evaluate("stack", returns=returns).text
    if live.in_positron and live.language == "r":
        # Ark dies of such values when it next updates the Variables pane, whoever runs code.
        live.evaluate("rm(stack, sum)")
    assert live.execute("1")["success"]
    assert live.evaluate("1")["result"] == 1


def test_a_pattern_is_found_in_a_huge_vector(live):
    live.type(r="huge <- 1:2e9", python="import pandas; huge = pandas.Series(range(10**7))")
    found = live.call("positron_variables", name="huge", pattern="9999999", max_variables=1)
    [child] = children(found)
    assert (child["name"].strip("[]"), child["display_value"]) == ("9999999", "9999999")
    assert live.call("positron_variables", name="huge", pattern="abc")["total"] == 0


@pytest.mark.only("kernel", "kernel-oldest", "r")
def test_looking_copies_and_materialises_nothing(live):
    live.type("delayedAssign('forced', numeric(2e7)); ids <- data.frame(id = 1:2e8); forced[1]")
    live.call("positron_variables")
    live.type("before <- gc(reset = TRUE)['Vcells', 'used']")
    assert previews(live)["forced"].startswith("0 0 0")
    assert previews(live, name="ids")["id"].startswith("1 2 3")
    assert live.call("positron_variables", name="forcd").code == "VARIABLE_NOT_FOUND"
    assert "TRUE" in live.type("gc()['Vcells', 'max used'] - before < 1e7")
