"""R's tables that are no plain data frame in a variable: nested, Arrow's, and lazy ones."""

import pytest

from support.tools import query

pytestmark = pytest.mark.only("r")
both_backends = pytest.mark.only("kernel", "positron")

FRAME = (
    'df <- data.frame(id = 1:8, `a "b` = c("x", "it\'s", NA, "x", "5%", "y", "x", NA), '
    "n = c(0.1 + 0.2, 2, NA, 4, 0.3, NA, -7, 8), big = bit64::as.integer64(2^53) + 8:1, "
    "check.names = FALSE)"
)
# Kept for good, as a connection that is collected would warn in a later test.
CONNECT = (
    "con <- DBI::dbConnect(RSQLite::SQLite()); "
    "options(kept_connections = c(getOption('kept_connections'), con))"
)
LAZY = {
    "database": f'{CONNECT}; DBI::dbWriteTable(con, "df", df); '
    't <- dplyr::group_by(dplyr::tbl(con, "df"), id)',
    "dataset": "folder <- tempfile(); arrow::write_dataset(df, folder); "
    "t <- arrow::open_dataset(folder)",
    "arrow": "t <- arrow::arrow_table(df)",
}
TEXT = 'a "b'
# Each with the ids that pass.
FILTERS = [
    (TEXT, "eq", "it's", [2]),
    (TEXT, "ne", "x", [2, 5, 6]),
    (TEXT, "contains", "%", [5]),
    (TEXT, "in", ["y", "'); DROP TABLE df; --"], [6]),
    (TEXT, "in", [], []),
    (TEXT, "is_missing", None, [3, 8]),
    ("n", "eq", 0.1 + 0.2, [1]),
    ("n", "in", [-7, 8], [7, 8]),
    ("n", "le", 0.3, [5, 7]),
    ("big", "eq", str(2**53 + 1), [8]),
]


def summary(live, name="t", **arguments):
    return live.call("positron_table_summary", names=[name], **arguments)


@pytest.mark.only("kernel", "positron", "kernel-oldest")
def test_a_table_is_found_below_a_variable(live):
    live.type(
        "parts <- list(train = cars[1:2, ], list2env(list(m = diag(2)))); ran <- FALSE; "
        'makeActiveBinding("live", function() ran <<- TRUE, parts[[2]])'
    )
    train, unit = [[4, 2], [4, 10]], [[1, 0], [0, 1]]
    for name, path, rows in [
        ("parts", ["train"], train),
        ("parts", ["parts", "train"], train),
        ("parts$train", [], train),
        ('parts["train"]', [], train),
        ("parts", ["[[2]]", "m"], unit),
        ("parts[[2]]$m", [], unit),
    ]:
        assert query(live, name, path=path)["rows"] == rows, (name, path)
    [table] = summary(live, "parts", path=["train"])["tables"]
    assert (table["path"], table["num_rows"]) == (["train"], 2)
    assert "add one of `train` to `path`" in query(live, "parts").message
    assert "Did you mean `train`?" in query(live, "parts", path=["trian"]).message
    assert query(live, "parts", path=["2", "live"]).code == "NOT_A_TABLE"
    assert live.evaluate("ran")["result"] is False


@pytest.mark.only("kernel")
def test_a_matrix_may_be_sparse_or_hold_dates(live):
    live.type(
        "sparse <- Matrix::sparseMatrix(1:2, 2:1, x = c(5, 7), dimnames = list(c('p', 'q'), NULL));"
        'days <- structure(as.Date("2024-01-01") + 0:1, dim = 1:2)'
    )
    assert query(live, "sparse", sort={"column": "V2"})["rows"] == [["q", 7, 0], ["p", 0, 5]]
    assert query(live, "days")["rows"] == [["2024-01-01", "2024-01-02"]]


@both_backends
@pytest.mark.parametrize("kind", LAZY)
def test_an_engine_filters_groups_and_sorts_as_plain_r_does(live, kind):
    live.type(f"{FRAME}; {LAZY[kind]}")
    for column, op, value, ids in FILTERS:
        filters = [{"column": column, "op": op, "value": value}]
        rows = query(live, filters=filters, columns=["id"], sort={"column": "id"})["rows"]
        assert [row[0] for row in rows] == ids, filters

    by_n = [{"column": "n", "descending": True}, {"column": "id"}]
    last = query(live, columns=["id", "big"], sort=by_n, offset=5)
    assert last["rows"] == [[n, str(2**53 + 9 - n)] for n in (7, 3, 6)]
    assert (last["total_rows"], last["truncated"]) == (8, False)

    functions = ("count", "sum", "mean", "min", "sd", "distinct")
    aggregates = [{"fn": "count"}, *({"column": "n", "fn": fn} for fn in functions)]
    expected = live.evaluate(
        "unname(lapply(split(df$n, addNA(factor(df[[2]]))), function(n) {m <- na.omit(n); "
        "c(length(n), length(m), if (length(m)) c(sum(m), mean(m), min(m), sd(m)) "
        "else rep(NA, 4), length(unique(m)))}))"
    )["result"]
    groups = query(live, group_by=[TEXT], aggregates=aggregates)["rows"]
    assert [row[0] for row in groups] == ["5%", "it's", "x", "y", None]
    assert [row[1:] for row in groups] == [pytest.approx(row) for row in expected]


@both_backends
def test_an_endless_table_gives_its_columns_and_one_page(live):
    live.type(
        f"{CONNECT}; invisible(DBI::dbExecute(con, 'CREATE VIEW "
        "endless AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) "
        "SELECT n FROM c')); t <- dplyr::tbl(con, 'endless')"
    )
    result = summary(live)
    [table] = result["tables"]
    assert table["lazy"] and "num_rows" not in table and "were not read" in result["note"]
    assert [(s["column_name"], s["type_name"]) for s in table["column_schemas"]] == [
        ("n", "unknown")
    ]
    page = query(live, filters=[{"column": "n", "op": "gt", "value": 10}], limit=2, offset=1)
    assert (page["rows"], page["next_offset"]) == ([[12], [13]], 3)
    assert "total_rows" not in page.body
    median = query(live, aggregates=[{"column": "n", "fn": "median"}])
    assert median.code == "INVALID_ARGUMENT" and "`median` cannot be left" in median.message
    assert "`offset` above" in query(live, offset=10**9).message
    assert "dplyr::tbl" in query(live, "con").message
    live.type("DBI::dbDisconnect(con)")
    assert "its engine failed" in query(live).message


@pytest.mark.only("kernel")
def test_arrow_keeps_classes_and_wide_decimals_exact(live):
    live.type(
        "t <- arrow::arrow_table(q = haven::labelled_spss(c(4, 99, 6), c(No = 99), 99), "
        "key = arrow::Array$create(paste0('9007199254740992', 1:3))$cast(arrow::decimal128(20, 0)),"
        "day = as.Date('2024-01-01') + 0:2, size = ordered(c('s', 'l', 's'), c('s', 'l')), "
        "x = c(1, NaN, 3)); lazy <- dplyr::filter(t, !is.na(day))"
    )

    def mean(name, column):
        return query(live, name, aggregates=[{"column": column, "fn": "mean"}])

    assert mean("t", "q")["rows"] == [[5]]
    assert "on `q`, whose class the engine does not know" in mean("lazy", "q").message
    assert "on `size`" in query(live, "lazy", sort={"column": "size"}).message
    assert query(live, "t", group_by=["key"])["total_rows"] == 3
    for name in ("t", "lazy"):
        assert mean(name, "x")["rows"] == [[2]]
        late = query(live, name, filters=[{"column": "day", "op": "gt", "value": "2024-01-02"}])
        assert late["rows"] == [[6, "90071992547409923", "2024-01-03", "s", 3]]
    [table] = summary(live, "lazy", brief=True)["tables"]
    assert table["columns"][2:] == [["day", "Date"], ["size", "str"], ["x", "dbl"]]


@pytest.mark.only("kernel", "r")
def test_sums_of_64_bit_integers_are_exact_or_refused(live):
    groups = [[2**53 + 1, 1], [2**62 + 1, -(2**62)], [-(2**60), -7], [-1], [2**63 - 2, 1]]
    cells = [(group, f"'{it}'") for group, values in enumerate(groups) for it in values]
    keys, numbers = (", ".join(map(str, part)) for part in zip(*cells, (9, "NA"), strict=True))
    live.type(f"t <- data.frame(g = c({keys}), n = bit64::as.integer64(c({numbers})))")
    query = {"name": "t", "aggregates": [{"column": "n", "fn": "sum"}]}
    rows = live.call("positron_table_query", group_by=["g"], **query)["rows"]
    assert [total and int(total) for _, total in rows] == [*map(sum, groups), None]
    largest = [{"column": "g", "op": "in", "value": [0, 4]}]
    assert live.call("positron_table_query", filters=largest, **query).code == "UNSUPPORTED"
    nothing = [{"column": "g", "op": "lt", "value": 0}]
    assert live.call("positron_table_query", filters=nothing, **query)["rows"] == [[None]]
    assert live.call("positron_table_query", filters=nothing, group_by=["g"], **query)["rows"] == []
