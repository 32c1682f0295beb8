"""Lazy frames, relations and datasets: described without running, and never collected whole."""

import pytest

from support.tools import query
from support.waiting import wait_for

pytestmark = pytest.mark.only("python")
both_backends = pytest.mark.only("positron", "kernel")
# Neither could ever be collected.
ENDLESS = (
    "import duckdb, polars as pl; side = pl.LazyFrame({'a': range(10**6)}); "
    "frame = side.join(side.rename({'a': 'b'}), how='cross'); "
    "database = duckdb.connect(); "
    "relation = database.sql('SELECT range AS a, range AS b FROM range(1000000000000)')"
)


@both_backends
def test_a_summary_gives_columns_and_types_without_running_the_plan(live, tmp_path):
    live.execute(
        "import os, duckdb, polars as pl, pyarrow.dataset as ds\n"
        "ran, database = [], duckdb.connect()\n"
        "frame = pl.LazyFrame({'x': [1]}).map_batches(lambda part: ran.append(1) or part)\n"
        "relation = database.sql(\"SELECT error('ran')::BIGINT AS x, now() AS at\")\n"
        f"file = {str(tmp_path / 't.parquet')!r}\n"
        "pl.DataFrame({'x': [1]}).write_parquet(file); dataset = ds.dataset(file); os.remove(file)"
    )
    names = ["frame", "relation", "dataset"]
    for table in live.call("positron_table_summary", names=names)["tables"]:
        schema = table["column_schemas"][0]
        assert (schema["column_name"], schema["type_display"]) == ("x", "integer")
        assert table["lazy"] and table.get("num_rows") is None
    assert live.evaluate("ran")["result"] == []


@both_backends
def test_the_limit_is_pushed_down_and_the_count_is_unknown(live):
    live.type(ENDLESS)
    for name in ["frame", "relation"]:
        odd = [{"column": "a", "op": "ne", "value": 0}]
        result = query(live, name, filters=odd, limit=3, offset=2)
        assert (len(result["rows"]), result["next_offset"]) == (3, 5)
        assert "total_rows" not in result.body and all(a for a, _ in result["rows"])


@both_backends
def test_a_query_that_would_not_end_is_stopped_at_the_timeout(live):
    live.type(ENDLESS + "; import threading, time")
    # The process is at rest once it uses next to no time while it sleeps.
    at_rest = "start = time.process_time(); time.sleep(0.2); time.process_time() - start < 0.02"
    for name in ["frame", "relation"]:
        with live.setting("execution_timeout_ms", 1500):
            result = query(live, name, aggregates={"column": "b", "fn": "sum"})
        assert result.code == "TIMED_OUT", result
        live.wait_until_idle()
        wait_for(lambda: live.evaluate(at_rest)["result"], "the query to stop")
        assert len(query(live, name, limit=1)["rows"]) == 1


@pytest.mark.only("kernel")
def test_a_dataset_of_many_batches_answers_as_the_whole_table_does(live, tmp_path):
    live.execute(
        "import numpy as np, pyarrow as pa, pyarrow.dataset as ds\n"
        "n = np.arange(600_000)\n"
        "whole = pa.table({'n': n, 'g': n * 7 % 11, 'x': pa.array(n * 13 % 1009, mask=n % 5 == 0),"
        " 'year': (2020 + n // 200_000).astype('int32')})\n"
        f"folder = {str(tmp_path / 'sales')!r}\n"
        "ds.write_dataset(whole, folder, format='parquet', partitioning=['year'],"
        " partitioning_flavor='hive', use_threads=False)\n"
        "dataset = ds.dataset(folder, partitioning='hive')"
    )

    def figures(*functions):
        return {"group_by": "g", "aggregates": [{"column": "x", "fn": fn} for fn in functions]}

    late = [{"column": "year", "op": "gt", "value": 2020}]
    for arguments in [
        figures("count", "sum", "mean", "min", "max", "distinct"),
        figures("median", "sd") | {"filters": late},
        {"aggregates": {"fn": "count"}},
        {"sort": {"column": "x", "descending": True}, "offset": 470},
        {"filters": late, "offset": 150_000},
    ]:
        assert (
            query(live, "dataset", **arguments)["rows"]
            == (query(live, "whole", **arguments)["rows"])
        ), arguments


@pytest.mark.only("kernel")
def test_names_and_texts_stay_data_in_a_relation(live):
    text = "'); DROP TABLE t; --\0"
    live.type(
        "import duckdb; database = duckdb.connect(); "
        'database.execute("""CREATE TABLE t AS SELECT ? AS "a"" --", '
        f"""'infinity'::DATE AS day, INTERVAL 14 MONTH AS term\"\"\", [{text!r}]); """
        "t = database.table('t')"
    )
    result = query(live, "t", filters=[{"column": 'a" --', "op": "eq", "value": text}])
    assert result["rows"] == [[text, "infinity", "1 year 2 months"]]
    assert live.evaluate("database.sql('SHOW TABLES').fetchall()")["result"] == [["t"]]
