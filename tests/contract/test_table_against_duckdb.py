"""Random tables and queries: every library must answer as DuckDB does."""

import datetime
import random
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import duckdb
import pytest

ZONE = ZoneInfo("America/New_York")
AWKWARD_NAMES = [
    "my col",
    "a`b",
    'say "hi"',
    "it's",
    "back\\slash",
    "größe",
    "名前",
    "😀",
    "*",
    "^.*$",
    "1",
    "if",
    "NA",
    "line\nbreak",
    "x); quit(); (",
    "{0} %s",
]
TEXTS = ["", "a", "A", "b", "ab", "a.b", "a*", "(", "é", "Z", "日本", "😀", "NA", "it's", '"', "\\"]
# The clocks of ZONE went back an hour after the first of these.
INSTANTS = [1730611800, 1730615400, 1704067200, 1719835200.25, -86400, 0]
LEVELS = ["low", "mid", "high", "Top"]
POOLS = {
    "integer": [-3, -1, 0, 1, 2, 7, 2_000_000_000],
    "big": [-(2**53) - 1, -1, 0, 2**31, 2**53, 2**53 + 1, 2**63 - 1],
    "floating": [-2.5, -0.25, 0.0, 0.1, 1.0, 1.5, 1024.0],
    "boolean": [True, False],
    "string": TEXTS,
    "factor": TEXTS[1:9],
    "ordered": LEVELS,
    "date": [datetime.date(1969, 12, 31) + datetime.timedelta(n) for n in (0, 1, 2, 19782, 19783)],
    "datetime": [datetime.datetime.fromtimestamp(instant, ZONE) for instant in INSTANTS],
}
# Times are whole microseconds here, as DuckDB needs pytz to return one with a zone.
SQL_TYPES = {
    "integer": "INTEGER",
    "big": "BIGINT",
    "floating": "DOUBLE",
    "boolean": "BOOLEAN",
    "string": "VARCHAR",
    "factor": "VARCHAR",
    "ordered": f"ENUM{tuple(LEVELS)}",
    "date": "DATE",
    "datetime": "BIGINT",
}
SQL_OPS = {"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
SQL_FUNCTIONS = {
    "count": "count({})",
    "distinct": "count(DISTINCT {})",
    "min": "min({})",
    "max": "max({})",
    "sum": "sum({}::DOUBLE)",
    "mean": "avg({}::DOUBLE)",
    "median": "median({}::DOUBLE)",
    "sd": "stddev_samp({}::DOUBLE)",
}
LAZY = ("lazy frame", "relation", "dataset")
NUMBERS = ("integer", "floating", "boolean")


@dataclass
class Column:
    name: str
    sql: str
    kind: str
    values: list


@pytest.mark.only("kernel", "kernel-oldest")
@pytest.mark.parametrize("seed, size", [(1, 0), (2, 1), (3, 12), (4, 60), (5, 200)])
def test_queries_and_summaries_agree_with_duckdb(live, seed, size):
    rng = random.Random(seed)
    for flavour in flavours(live, LAZY if size in (0, 60) else ()):
        columns = random_table(rng, size, kinds_of(live, flavour))
        database = as_duckdb(columns)
        define(live, columns, flavour)
        if flavour not in LAZY:
            check_summary(live, database, columns, flavour)
        for _ in range(30):
            query, sql, parameters, kinds = random_query(rng, columns)
            expected = database.execute(sql, parameters).fetchall()
            page = expected[query["offset"] :][: query["limit"]]
            result = live.call("positron_table_query", name="t", **query)
            assert not result.is_error, (flavour, query, result)
            if flavour not in LAZY or "total_rows" in result.body:
                assert result["total_rows"] == len(expected), (flavour, query)
            rows = [list(map(from_json, row, kinds)) for row in result["rows"]]
            assert rows == [list(map(roughly, row)) for row in page], (flavour, query)


def flavours(live, lazy):
    if live.is_oldest:
        return live.pick(r=["data.frame", "matrix"], python=["pandas", "nullable"])
    return live.pick(
        r=["data.frame", "tibble", "data.table"],
        python=["pandas", "nullable", "arrow", "polars", *lazy],
    )


def kinds_of(live, flavour):
    if flavour == "matrix":
        return ["floating"] * 4
    lacks_bit64 = live.is_oldest and live.language == "r"
    return [kind for kind in POOLS if not (kind == "big" and lacks_bit64)]


def random_table(rng, size, kinds):
    columns = []
    for number, (name, kind) in enumerate(
        zip(rng.sample(AWKWARD_NAMES, len(kinds)), kinds, strict=True)
    ):
        gaps = rng.choice([0, 0.2, 0.2, 0.7])
        values = [None if rng.random() < gaps else rng.choice(POOLS[kind]) for _ in range(size)]
        columns.append(Column(name, f"c{number}", kind, values))
    return columns


def random_query(rng, columns):
    """The tool's arguments, the same in SQL with its parameters, and the kinds of its columns."""
    query = {"limit": rng.choice([1, 5, 40]), "offset": rng.choice([0, 0, 0, 3]), "filters": []}
    conditions, parameters = ["true"], []
    for column in rng.sample(columns, rng.choice([0, 1, 1, 2])):
        each, condition, values = random_filter(rng, column)
        query["filters"].append(each)
        conditions.append(condition)
        parameters += [to_sql(value) for value in values]

    if rng.random() < 0.5:
        keys = rng.sample(columns, rng.choice([0, 1, 1, 2]))
        figures = [random_aggregate(rng, column) for column in rng.sample(columns, 3)]
        figures.append(({"fn": "count"}, Column("count", "count(*)", "integer", [])))
        query["group_by"] = [key.name for key in keys]
        query["aggregates"] = [aggregate for aggregate, _ in figures]
        shown = keys + [column for _, column in figures]
        # Rounding errors could order two equal means either way.
        sortable = [column for column in shown if column.kind != "computed"]
        grouping, ties = " GROUP BY ALL", [key.sql for key in keys]
    else:
        shown, sortable, grouping, ties = rng.sample(columns, 3), columns, "", ["rowid"]
        query["columns"] = [column.name for column in shown]

    sort = [(column, rng.random() < 0.5) for column in rng.choices(sortable, k=rng.randrange(4))]
    query["sort"] = [{"column": column.name, "descending": down} for column, down in sort]
    order = [f"{column.sql} {'DESC' if down else 'ASC'}" for column, down in sort] + ties
    sql = (
        f"SELECT {', '.join(column.sql for column in shown)} FROM t "
        f"WHERE {' AND '.join(conditions)}{grouping} "
        f"ORDER BY {', '.join(f'{key} NULLS LAST' for key in order) or 1}"
    )
    return query, sql, parameters, [column.kind for column in shown]


def random_filter(rng, column):
    is_text = column.kind in ("string", "factor")
    op = rng.choice([*SQL_OPS, "in", "is_missing", "not_missing", *["contains"] * 3 * is_text])
    each = {"column": column.name, "op": op}
    if op.endswith("missing"):
        return each, f"{column.sql} IS {'NOT ' * (op == 'not_missing')}NULL", []
    pool = TEXTS if is_text else POOLS[column.kind] + [0.5, -1.5] * (column.kind == "integer")
    values = rng.choices(pool, k=rng.randint(1, 3) if op == "in" else 1)
    given = [to_json(value) for value in values]
    each["value"] = given if op == "in" else given[0]
    if op == "in":
        return each, f"{column.sql} IN ({', '.join('?' * len(values))})", values
    if op == "contains":
        return each, f"contains({column.sql}, ?)", values
    cast = f"::{SQL_TYPES['ordered']}" if column.kind == "ordered" else ""
    return each, f"{column.sql} {SQL_OPS[op]} ?{cast}", values


def random_aggregate(rng, column):
    function = rng.choice(list(SQL_FUNCTIONS)[: None if column.kind in NUMBERS else 4])
    kinds = {"count": "integer", "distinct": "integer", "min": column.kind, "max": column.kind}
    sql = SQL_FUNCTIONS[function].format(column.sql)
    result = Column(f"{function}_{column.name}", sql, kinds.get(function, "computed"), [])
    return {"column": column.name, "fn": function}, result


def check_summary(live, database, columns, flavour):
    [table] = live.call("positron_table_summary", names=["t"])["tables"]
    assert [each["column_name"] for each in table["column_profiles"]] == [c.name for c in columns]
    for column, profile in zip(columns, table["column_profiles"], strict=True):
        x, context = column.sql, (flavour, profile)
        tally = database.execute(
            f"SELECT {x}, count(*) FROM t WHERE {x} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
        ).fetchall()
        assert profile["missing"] == column.values.count(None), context
        assert profile["distinct"] == len(tally), context
        commonest = [(from_json(e["value"], column.kind), e["count"]) for e in profile["commonest"]]
        assert commonest == [pair for pair in tally if pair[1] > 1 or len(tally) <= 5][:5], context
        if column.kind in ("integer", "floating") and tally:
            quartiles, *figures = database.execute(
                f"SELECT quantile_cont({x}::DOUBLE, [0.25, 0.5, 0.75]), "
                f"min({x}), max({x}), avg({x}), median({x}::DOUBLE), stddev_samp({x}) FROM t"
            ).fetchone()
            stats = profile["summary_stats"]["number_stats"].values()
            assert [text and float(text) for text in stats] == list(map(roughly, figures)), context
            assert profile["quartiles"] == list(map(roughly, quartiles)), context


def roughly(value):
    return pytest.approx(value, rel=1e-8, abs=1e-9) if isinstance(value, float) else value


def to_json(value):
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value


def to_sql(value):
    return round(value.timestamp() * 1e6) if isinstance(value, datetime.datetime) else value


def from_json(cell, kind):
    if cell is not None and kind == "datetime":
        instant = datetime.datetime.fromisoformat(cell)
        assert instant.utcoffset() == instant.astimezone(ZONE).utcoffset()
        return to_sql(instant)
    readers = {"big": int, "date": datetime.date.fromisoformat}
    return readers[kind](cell) if cell is not None and kind in readers else cell


def as_duckdb(columns):
    database = duckdb.connect(config={"threads": 1})
    database.execute(
        f"CREATE TABLE t ({', '.join(f'{c.sql} {SQL_TYPES[c.kind]}' for c in columns)})"
    )
    lists = ", ".join(f"unnest(?::{SQL_TYPES[column.kind]}[])" for column in columns)
    database.execute(
        f"INSERT INTO t SELECT {lists}", [list(map(to_sql, c.values)) for c in columns]
    )
    return database


def define(live, columns, flavour):
    script = live.app.folder / "table-script"
    script.write_text(live.pick(r=r_script, python=python_script)(columns, flavour))
    path = script.as_posix()
    printed = live.type(r=f'source("{path}")', python=f"exec(open('{path}').read())")
    assert printed.strip() == ""


def r_script(columns, flavour):
    def literal(value):
        if isinstance(value, str):
            return "intToUtf8(c(" + ", ".join(str(ord(letter)) for letter in value) + "))"
        return {None: "NA", True: "1", False: "0"}.get(value, repr(value))

    def vector(column):
        write = {"big": str, "date": str, "datetime": lambda time: time.timestamp()}
        values = [v if v is None else write.get(column.kind, lambda v: v)(v) for v in column.values]
        return {
            "integer": "as.integer({})",
            "big": "bit64::as.integer64(as.character({}))",
            "floating": "as.double({})",
            "boolean": "as.logical({})",
            "string": "as.character({})",
            "factor": "local({{x <- as.character({}); factor(x, c('unused', unique(x)))}})",
            "ordered": f"ordered({{}}, c{tuple(LEVELS)})",
            "date": "as.Date(as.character({}))",
            "datetime": f".POSIXct(as.double({{}}), '{ZONE}')",
        }[column.kind].format("c(" + ",\n".join(map(literal, values)) + ")")

    convert = {
        "data.frame": "t",
        "matrix": "do.call(cbind, as.list(t))",
        "tibble": "tibble::as_tibble(t)",
        "data.table": "data.table::as.data.table(t)",
    }
    return (
        f"t <- list2DF(list({', '.join(map(vector, columns))}))\n"
        f"names(t) <- c({', '.join(literal(column.name) for column in columns)})\n"
        f"t <- {convert[flavour]}\n"
    )


def python_script(columns, flavour):
    data = [(c.name, c.kind, [to_json(to_sql(v)) for v in c.values]) for c in columns]
    return f"flavour, zone, levels, data = {(flavour, str(ZONE), LEVELS, data)!a}\n{PYTHON_TABLE}"


PYTHON_TABLE = """
import datetime
import pandas as pd

def series(kind, values):
    if kind == "datetime":
        instants = pd.to_datetime(pd.array(values, "Int64"), unit="us", utc=True)
        return pd.Series(instants.tz_convert(zone))
    if kind == "date":
        dates = [value and datetime.date.fromisoformat(value) for value in values]
        return pd.Series(dates, dtype=object if any(dates) else "datetime64[s]")
    if kind == "big":
        return pd.Series([None if value is None else int(value) for value in values], dtype="Int64")
    if kind == "ordered":
        return pd.Series(pd.Categorical(values, levels, ordered=True))
    if kind == "factor":
        return pd.Series(pd.Categorical(values, ["unused", *filter(None, dict.fromkeys(values))]))
    usual = {"integer": "float64" if None in values else "int32", "floating": "float64"}
    nullable = {"integer": "Int32", "floating": "Float64", "boolean": "boolean", "string": "string"}
    if flavour == "pandas" and (kind != "boolean" or True in values):
        return pd.Series(values, dtype=usual.get(kind))
    return pd.Series(values, dtype=nullable[kind])

t = pd.DataFrame({name: series(kind, values) for name, kind, values in data})
if flavour not in ("pandas", "nullable"):
    import duckdb, polars, pyarrow, pyarrow.dataset
    t = pyarrow.Table.from_pandas(t).replace_schema_metadata()
if flavour == "arrow":
    t = t.to_pandas(types_mapper=pd.ArrowDtype)
if flavour == "dataset":
    t = pyarrow.dataset.dataset(t.to_batches(25), t.schema)
if flavour == "relation":
    database = duckdb.connect(config={"threads": 1})
    database.execute(f"SET TimeZone = '{zone}'")
    t = database.from_arrow(t).project(", ".join(
        f"#{n}" + f"::ENUM{tuple(levels)}" * (kind == "ordered")
        + ' AS "' + name.replace('"', '""') + '"'
        for n, (name, kind, _) in enumerate(data, 1)
    ))
if flavour in ("polars", "lazy frame"):
    t = polars.DataFrame([
        column.cast(str).cast(polars.Enum(levels)) if kind == "ordered" else column
        for column, (_, kind, _) in zip(polars.from_arrow(t).get_columns(), data)
    ])
    t = t if flavour == "polars" else t.lazy()
"""
