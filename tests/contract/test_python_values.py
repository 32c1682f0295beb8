"""What evaluate's `result` makes of Python's classes."""

import json

import pytest

pytestmark = pytest.mark.only("python")
everywhere = pytest.mark.only("positron", "kernel", "kernel-oldest")
EXACT = {
    "pd.Timedelta(1)": "PT0.000000001S",
    "dt.timedelta.max": "PT86399999999999.999999S",
    "np.timedelta64(3, 'M')": "3 months",
    "np.timedelta64(-2, 'D')": "-PT172800S",
    "Decimal(90071992547410010)": "90071992547410010",
    "[Decimal('0.10'), Decimal('sNaN')]": [0.1, "NaN"],
    "np.array([(1, 'a')], [('n', 'i4'), ('s', 'U1')])": [{"n": 1, "s": "a"}],
    "np.ma.array([(1, 2)], dtype='i4, i4', mask=[(0, 1)])": [{"f0": 1, "f1": None}],
    "np.ma.masked_equal([4, 99], 99)": [4, None],
    "pd.Series(pd.period_range('2024Q1', periods=1, freq='Q'))": ["2024Q1"],
}
EXACT_IN_ARROW = {
    "pl.Series([0.1], dtype=pl.Float32)": [0.1],
    "pl.Series([1], dtype=pl.Datetime('ns', 'Asia/Tokyo'))": [
        "1970-01-01T09:00:00.000000001+09:00"
    ],
    "pl.Series([{}, None])": [{}, None],
    "pl.Series([2**100], dtype=pl.Int128)": [str(2**100)],
    "pa.table({'d': [Decimal('1.5'), None], 'l': [[1], []]})": {"d": [1.5, None], "l": [[1], []]},
}
HIDING = """
import collections, dataclasses, time
@dataclasses.dataclass
class Account:
    user: str
    word: str = dataclasses.field(repr=False)
class Login(collections.namedtuple('Login', 'user pin')):
    def __repr__(self): return f'Login({self.user!r})'
class Vault(dict):
    def __repr__(self): return f'<Vault of {len(self)}>'
class Veiled(str):
    def __repr__(self): return '<veiled>'
class Rounded(dict):
    def __repr__(self): return ', '.join(f'{key}: {value:.4g}' for key, value in self.items())
held = [Account('ana', 'FAKEpw'), Login('ana', 4711), Vault(a='FAKEpw'), Veiled('FAKEpw')]
"""


@everywhere
def test_values_are_as_exact_as_their_classes(live):
    live.type("import datetime as dt, numpy as np, pandas as pd; from decimal import Decimal")
    expected = EXACT
    if not live.is_oldest:
        live.type("import polars as pl, pyarrow as pa")
        expected = EXACT | EXACT_IN_ARROW
    assert {code: live.evaluate(code)["result"] for code in expected} == expected


@everywhere
def test_an_object_is_shown_no_further_than_its_own_repr_goes(live):
    live.execute(HIDING + "import pandas as pd; t = pd.DataFrame({'x': held})")
    shown = ["Account(user='ana')", "Login('ana')", "<Vault of 1>", "<veiled>"]
    assert live.evaluate("held")["result"] == shown
    assert live.call("positron_table_query", name="t")["rows"] == [[each] for each in shown]
    assert live.evaluate("Rounded(p=1 / 3)")["result"] == {"p": 1 / 3}
    assert live.evaluate("time.gmtime(0)")["result"][:3] == [1970, 1, 1]


@pytest.mark.only("positron", "kernel")
def test_a_database_url_keeps_its_password(live):
    live.type("import sqlalchemy; url = sqlalchemy.make_url('postgresql://ana:FAKEpw@db/crm')")
    assert live.evaluate("{'db': url}")["result"] == {"db": "postgresql://ana:***@db/crm"}


@everywhere
def test_the_preview_of_a_large_value_is_small(live):
    for code in ["list(range(10**6))", "'\\U0001f600' * 10**6", "['\"\\\\'] * 10**6"]:
        result = live.evaluate(code)["result"]
        size = len(json.dumps(result, ensure_ascii=False, separators=(",", ":")).encode())
        assert result["truncated"] and 400 < size <= 500


@everywhere
def test_a_value_of_any_depth_is_survived(live):
    for wrap in ["[n, x]", "(x,)", "{'next': x}", "types.SimpleNamespace(next=x)"]:
        result = live.evaluate(f"import types\nx = None\nfor n in range(50_000): x = {wrap}\nx")
        assert "nested too deeply" in result.text or "RecursionError" in result["result"]
    assert live.evaluate("del x; 1 + 1")["result"] == 2


@pytest.mark.only("kernel")
def test_a_number_or_a_librarys_result_is_given_whatever_its_repr(live):
    live.execute(
        "import re, scipy.optimize, scipy.stats\n"
        "class Share(float):\n"
        "    def __repr__(self): return f'{float(self):.0%}'\n"
        "tested = scipy.stats.ttest_ind([1, 2, 3], [2, 3, 4])\n"
        "def fit(data, rate=0.5, *, loss='huber', start=[]): pass"
    )
    assert live.evaluate("Share(0.256), re.IGNORECASE")["result"] == [0.256, 2]
    solved = live.evaluate("scipy.optimize.linprog([1, 2], A_ub=[[-1, -1]], b_ub=[-1])")["result"]
    assert (solved["x"], solved["slack"]) == ([1, 0], [0])
    listed = {x["name"]: x["display_value"] for x in live.call("positron_variables")["variables"]}
    assert listed["tested"] == live.evaluate("repr(tested)")["result"]
    assert listed["fit"] == "fit(data, rate=0.5, *, loss='huber', start=...)"


@pytest.mark.only("positron", "kernel")
def test_what_is_printed_under_a_progress_bar_of_rich_comes_once(live):
    code = "import rich.progress\nfor n in rich.progress.track(range(2)): print(f'step {n}')"
    result = live.evaluate(code)
    assert result["success"], result
    assert [result["output"].count(f"step {n}") for n in range(2)] == [1, 1]
