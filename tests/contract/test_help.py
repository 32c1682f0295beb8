import pytest


def test_help_is_plain_text_with_its_package_and_version(live):
    if live.language == "python":
        live.type("import pandas as pd")
    result = live.call("positron_help", topic=live.pick(r="lm", python="pd.DataFrame.merge"))
    version = live.evaluate(r="format(getRversion())", python="pd.__version__")["result"]
    assert (result["package"], result["version"]) == (
        live.pick(r="stats", python="pandas"),
        version,
    )
    assert live.pick(r="lm(formula, data", python="Merge DataFrame") in result["text"]
    assert "\b" not in result["text"]


@pytest.mark.only("kernel", "kernel-oldest")
def test_help_comes_from_a_package_that_stays_unloaded(live):
    package, topic, phrase = live.pick(
        r=("splines", "bs", "B-Spline Basis"),
        python=("wave", "Wave_read", "number of audio channels"),
    )
    assert phrase in live.call("positron_help", topic=topic, package=package)["text"]
    is_loaded = live.evaluate(
        r="isNamespaceLoaded('splines')", python="'wave' in __import__('sys').modules"
    )
    assert is_loaded["result"] is False


@pytest.mark.only("kernel")
def test_the_users_own_function_is_described(live):
    live.type(r="tidy_up <- function(rows) rows", python="def tidy_up(rows): return rows")
    assert "(rows)" in live.call("positron_help", topic="tidy_up")["text"]


@pytest.mark.only("kernel", "kernel-oldest")
def test_a_topic_is_never_run_and_a_wrong_one_gets_near_ones(live):
    code = live.pick(r="assign('ran', 1, globalenv())", python="globals().update(ran=1)")
    for arguments in ({"topic": code}, {"topic": "sum", "package": code}):
        assert live.call("positron_help", **arguments).is_error
    assert live.call("positron_variables")["variables"] == []
    wrong = live.call("positron_help", topic=live.pick(r="nchars", python="json.dumpss"))
    assert wrong.code == "HELP_NOT_FOUND"
    assert live.pick(r="`nchar`", python="`dumps`") in wrong.message


@pytest.mark.only("kernel", "kernel-oldest")
def test_the_environment_and_the_packages_are_the_live_ones(fresh_live, tmp_path):
    live = fresh_live
    folder = tmp_path.resolve().as_posix()
    live.type(
        r=f"setwd('{folder}'); library(splines)", python=f"import os, numpy; os.chdir('{folder}')"
    )
    result = live.call("positron_context", include=["environment", "packages"])
    assert result["environment"]["working_directory"] == folder
    used, unused = live.pick(r=("splines", "stats4"), python=("numpy", "pandas"))
    version = live.evaluate(r="format(getRversion())", python="numpy.__version__")["result"]
    packages = result["packages"]
    assert packages["loaded"][used] == packages["installed"][used] == version
    assert unused in packages["installed"] and unused not in packages["loaded"]


@pytest.mark.only("kernel", "python")
def test_help_follows_namespaces_results_and_wrappers(live):
    live.type(
        "import polars as pl, pandas as pd, xarray as xr, statsmodels.formula.api as smf; "
        "df = pd.DataFrame({'y': [1, 3, 2, 5], 'x': [1, 2, 3, 4]}); "
        "model = smf.ols('y ~ x', df).fit()"
    )
    for topic, real in {
        "polars.Expr.str.contains": "pl.col('a').str.contains",
        "pl.col('a').list.len": None,
        "pl.Series.dt.year": "pl.Series([1]).dt.year",
        "pl.DataFrame.lazy().sink_csv": "pl.LazyFrame.sink_csv",
        "df.groupby('x').mean": "df.groupby('x').mean",
        "pd.Series.str.split": "pd.Series(['a']).str.split",
        "xr.DataArray.str.contains": "xr.DataArray(['a']).str.contains",
        "model.get_prediction": "model.get_prediction",
    }.items():
        found = live.call("positron_help", topic=topic)
        if real is None:
            assert found.code == "HELP_NOT_FOUND" and "class" in found.message
            continue
        first = live.evaluate(f"{real}.__doc__.strip().splitlines()[0]")["result"]
        assert first in found["text"], topic
    assert "`get_prediction`" in live.call("positron_help", topic="model.get_predictions").message


@pytest.mark.only("positron", "kernel-oldest")
def test_the_users_own_code_comes_as_its_source(live):
    live.execute(
        r="tidy <- function(rows) {\n  rows[-1] # drop the header\n}\n"
        "box <- new.env(); box$peel <- function(n) n - 41",
        python="import functools\n@functools.cache\ndef tidy(rows):\n"
        "    return rows[1:]  # drop the header\n"
        "class Box:\n    def peel(self, n):\n        return n - 41\nbox = Box()",
    )
    assert "# drop the header" in live.call("positron_help", topic="tidy")["text"]
    for topic in live.pick(r=["box$peel"], python=["box.peel", "Box"]):
        assert "n - 41" in live.call("positron_help", topic=topic)["text"]


@pytest.mark.only("kernel")
def test_models_and_labelled_arrays_say_what_they_are(live):
    live.type(
        r="f <- Ozone ~ Wind; a <- lm(f, airquality); "
        "b <- glm(am ~ ., binomial, mtcars[c('am', 'wt')]); "
        "c <- survival::coxph(survival::Surv(time, status) ~ age, survival::lung)",
        python="import numpy as np, xarray as xr, statsmodels.formula.api as smf; "
        "a = xr.DataArray(np.zeros((3, 4)), {'lat': [5, 6, 7]}, ['lat', 'lon']); "
        "b = a.to_dataset(name='rain'); "
        "c = smf.ols('y ~ x', {'y': [1, 3, np.nan, 5], 'x': [1, 2, 3, 4]}).fit()",
    )
    listed = {it["name"]: it for it in live.call("positron_variables")["variables"]}
    expected = live.pick(
        r={"a": "n = 116; Ozone ~ Wind", "b": "n = 32; am ~ wt", "c": "n = 228"},
        python={"a": "(lat: 3, lon: 4)> float64", "b": "'rain'", "c": "n = 3; y ~ x"},
    )
    for name, part in expected.items():
        assert part in listed[name]["display_value"]
    if live.language == "python":
        assert listed["a"]["display_type"] == "DataArray [3x4]"
        [lat] = live.call("positron_variables", name="b", path=["lat", "values"])["variables"]
        assert lat["display_value"] == "[5, 6, 7]"
