"""Python's less plain columns, copied to R and to SQL."""

import json

import pytest

from support.workbench import Workbench

pytestmark = pytest.mark.only("kernel", "python")
TABLES = """
import datetime as dt, uuid, numpy as np, pandas as pd, polars as pl, pyarrow as pa
from decimal import Decimal as D
frame = pd.DataFrame({
    'key': [D(90071992547409921), D(90071992547409922), None],
    'paid': [D('0.10'), D('0.20'), None],
    'fine': [D('1.00000000000000000001'), D('1.00000000000000000002'), None],
    'hash': pd.array(np.array([2**64 - 1, 2**64 - 2, None]), 'UInt64'),
    'took': pd.Series([dt.timedelta(hours=7.5), dt.timedelta(0), None], dtype=object),
})
arrow = pa.Table.from_pandas(frame)
polar = pl.from_arrow(arrow)
named = pd.DataFrame({'id': [uuid.UUID(int=1)], 'gaps': pd.arrays.SparseArray([np.nan])},
                     pd.period_range('2024Q1', periods=1, freq='Q', name='quarter'))
stays = np.ma.array(np.array([41, 5], 'timedelta64[D]'), mask=[0, 1])
waits = pd.DataFrame({'x': pd.array([dt.timedelta(400), dt.timedelta(-45, 0, -1), None], 'm8[ns]')})
lazy = polar.lazy()
"""


def test_copies_keep_what_their_classes_mean(live):
    live.execute(TABLES)
    with Workbench(live.app) as bench:

        def send(name, **cell):
            reply = bench.send(from_positron=[name], timeout_ms=200_000, **cell)
            assert not reply.is_error, reply.text
            notes, _, printed = reply.text.partition("]\n")
            return notes, printed.strip()

        def from_sql(query):
            code = f"import duckdb, json; print(json.dumps(duckdb.sql({query!r}).fetchall()))"
            return json.loads(bench.send(python=code).text)

        for name in ["frame", "arrow", "polar"]:
            send(name, sql="SELECT 1")
            assert from_sql(f"SELECT sum(COLUMNS(* EXCLUDE took))::VARCHAR FROM {name}") == [
                ["180143985094819843", "0.30", "2.00000000000000000003", str(2**65 - 3)]
            ]
            notes, printed = send(
                name,
                r=f"with({name}, cat(format(key[2]), paid[2], fine[2], hash[2], format(took[1])))",
            )
            assert printed == f"90071992547409922 0.2 1.00000000000000000002 {2**64 - 2} 27000 secs"
            assert "`paid` is now floating-point" in notes and "`fine` is now text" in notes

        notes, printed = send("named", r="cat(unlist(named))")
        assert printed == "2024Q1 00000000-0000-0000-0000-000000000001 NA"
        assert "UUID column `id` is now text" in notes
        assert send("stays", r='cat(as.numeric(stays$V1, units = "days"))')[1] == "41 NA"
        send("waits", sql="SELECT 1")
        assert from_sql("SELECT (TIMESTAMP '2024-01-01' + x)::VARCHAR FROM waits") == [
            ["2025-02-04 00:00:00"],
            ["2023-11-16 23:59:59.999999"],
            [None],
        ]
        refused = bench.send(from_positron=["lazy"], sql="SELECT 1")
        assert refused.is_error and "never collected whole" in refused.text
