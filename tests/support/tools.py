"""Short forms of the tool calls that several test files make."""


def query(live, name="t", **arguments):
    return live.call("positron_table_query", name=name, **arguments)


def where(column, op, value=None):
    return [{"column": column, "op": op, "value": value}]


def by_column(summary):
    """Each column's schema and profile in one."""
    [table] = summary["tables"]
    pairs = zip(table["column_schemas"], table["column_profiles"], strict=True)
    return {schema["column_name"]: schema | profile for schema, profile in pairs}


def undo(live, run, **arguments):
    return live.call("positron_undo", run_id=run["run_id"], **arguments)
