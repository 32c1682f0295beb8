"""Loaded into the Python worker as the module `positron_workbench`."""

import ast
import contextlib
import functools
import glob
import importlib
import os
import pkgutil
import re
import site
import sys
from typing import Any

from IPython.core.getipython import get_ipython

ROWS_SHOWN = 20
WIDTH_SHOWN = 160


def prepare() -> str:
    if sys.platform != "win32":
        # An interrupt reaches subprocesses only if the kernel leads their group.
        with contextlib.suppress(OSError):
            os.setpgid(0, 0)
        os.register_at_fork(after_in_child=print_directly)
    return ""


def print_directly() -> None:
    """A forked child would send its output over a socket, which the sandbox refuses."""
    sys.stdout = open(1, "w", buffering=1, closefd=False)
    sys.stderr = open(2, "w", buffering=1, closefd=False)


def connection() -> Any:
    """DuckDB's default one, so that `duckdb.sql` in a Python cell sees the same tables."""
    import duckdb

    return configured(duckdb.connect(":default:"))


@functools.lru_cache(maxsize=1)
def configured(database: Any) -> Any:
    import tempfile

    database.execute("SET autoinstall_known_extensions = false")
    with contextlib.suppress(Exception):  # Without ipywidgets there is no bar to turn off.
        database.execute("SET enable_progress_bar = false")
    spill = os.path.join(tempfile.gettempdir(), f"duckdb-{os.getpid()}")
    with contextlib.suppress(Exception):  # It cannot move once it has been used.
        database.execute("SET temp_directory = ?", [spill])
    return database


def wanted_from_r(query: str, frames: str) -> str:
    """Those of R's frames, one a line, that the query reads and that nothing here provides."""
    return "\n".join(
        name for name in frames_read(query, frames.split("\n")) if name not in variables()
    )


def frames_read(query: str, names: list[str]) -> list[str]:
    """Those of `names` that the query reads, and that no table of SQL's own comes before."""
    lead = r"(\b(from|join|describe|summarize|pivot|unpivot)\s|,)\s*"
    named = [it for it in names if re.search(rf'{lead}"?{re.escape(it)}(?!\w)', query, re.I)]
    tables = {table.lower() for (table,) in connection().execute("SHOW TABLES").fetchall()}
    return [name for name in named if name.lower() not in tables]


def tell_of_renamed_columns(query: str, frames: dict[str, Any]) -> None:
    for name in frames_read(query, [name for name in frames if is_frame(frames[name])]):
        frame = frames[name]
        labels = [str(it) for it in (frame.column_names if is_arrow(frame) else frame.columns)]
        if len({label.lower() for label in labels}) < len(labels):
            renamed = zip(labels, connection().sql("FROM frame").columns)
            pairs = ", ".join(f"`{old}` is renamed `{new}`" for old, new in renamed if old != new)
            print(f"[in `{name}`, {pairs}, as SQL ignores case]")


def sql(query: str, borrowed: list[str], missing_table_hint: str) -> None:
    """`borrowed` names the variables that were copied from R for this query alone."""
    # DuckDB looks for data frames among the variables of the code that calls it.
    local = {name: variables().pop(name) for name in borrowed}
    try:
        tell_of_renamed_columns(query, {**variables(), **local})
        rows = eval(
            "_sql(_query)", variables(), {**local, "_sql": connection().sql, "_query": query}
        )
        if rows is not None:
            rows.show(max_rows=ROWS_SHOWN, max_width=WIDTH_SHOWN)
    except ModuleNotFoundError as error:
        install = f'"{sys.executable}" -m pip install {error.name}'
        advice = f"Add it with `requirements`, or ask the user to run: {install}"
        print(f"SQL needs the Python package {error.name}. {advice}")
    except Exception as error:
        print(error)
        if re.match(r"Catalog Error: Table with name .* does not exist", str(error)):
            print(missing_table_hint)


def variables() -> Any:
    shell: Any = get_ipython()
    return shell.user_ns


def is_a(value: Any, module: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def is_arrow(value: Any) -> bool:
    return is_a(value, "pyarrow", "Table")


def is_frame(value: Any) -> bool:
    return is_arrow(value) or any(is_a(value, it, "DataFrame") for it in ("pandas", "polars"))


class PythonTables:
    """For `tables.rs`."""

    seen: dict[str, Any] = {}

    @staticmethod
    def uses(name: str, code: str) -> str:
        shell: Any = get_ipython()
        try:
            nodes = ast.walk(ast.parse(shell.transform_cell(code)))
        except SyntaxError:
            return "no"
        return "yes" if any(isinstance(it, ast.Name) and it.id == name for it in nodes) else "no"

    @classmethod
    def look(cls, name: str) -> str:
        earlier, now = cls.seen.pop(name, None), variables().get(name)
        if not is_frame(now):
            return "no table" if name in variables() else "absent"
        if is_a(now, "pandas", "DataFrame"):
            # Since pandas 3, a shallow copy does not follow changes in place.
            cls.seen[name] = now.copy(deep=int(sys.modules["pandas"].__version__.split(".")[0]) < 3)
        else:
            cls.seen[name] = now if is_arrow(now) else now.clone()
        with contextlib.suppress(Exception):
            if type(earlier) is type(now) and now.equals(earlier):
                return "same"
        return "changed"

    @staticmethod
    def remove(name: str) -> str:
        variables().pop(name, None)
        return ""


class SqlTables:
    """For `tables.rs`. Only DuckDB's own tables count, not the frames that it can read."""

    seen: dict[str, Any] = {}

    @staticmethod
    def uses(name: str, code: str) -> str:
        return "yes" if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code, re.I) else "no"

    @classmethod
    def look(cls, name: str) -> str:
        earlier = cls.seen.pop(name, None)
        if not cls.exists(name):
            return "absent"
        table = in_memory(name)
        columns = connection().execute(f"DESCRIBE {table}").fetchall()
        rows = connection().execute(f'SELECT sum(hash("a row")) FROM {table} "a row"').fetchall()
        cls.seen[name] = (columns, rows)
        return "same" if cls.seen[name] == earlier else "changed"

    @staticmethod
    def exists(name: str) -> bool:
        # Never one in a database file that the code has attached.
        query = """FROM duckdb_tables() WHERE lower(table_name) = lower(?) AND schema_name = 'main'
            AND database_name = 'memory'"""
        return "duckdb" in sys.modules and bool(connection().execute(query, [name]).fetchall())

    @classmethod
    def remove(cls, name: str) -> str:
        cls.seen.pop(name, None)
        if cls.exists(name):
            connection().execute(f"DROP TABLE {in_memory(name)}")
        return ""

    @staticmethod
    def fetch(name: str, variable: str) -> str:
        variables()[variable] = connection().execute(f"FROM {in_memory(name)}").df()
        return ""


def in_memory(name: str) -> str:
    return 'memory.main."' + name.replace('"', '""') + '"'


added_paths: list[str] = []
loaded_extensions: list[str] = []


def use_libraries(packages: str, extensions: str) -> str:
    """Each has a folder a line, newest first. Gives what the agent should know."""

    def found(folders: str, pattern: str) -> list[str]:
        within = [os.path.join(glob.escape(it), pattern) for it in folders.split("\n") if it]
        return [path for each in within for path in glob.glob(each)]

    rest = [path for path in sys.path if path not in added_paths]
    sys.path[:] = rest
    for folder in found(packages, "lib/*/site-packages"):
        site.addsitedir(folder)
    new = [path for path in sys.path if path not in rest]
    fresh = [path for path in new if path not in added_paths]
    names = {module.name for module in pkgutil.iter_modules(fresh)}
    added_paths[:] = new
    sys.path[:] = new + rest
    importlib.invalidate_caches()
    for file in found(extensions, "*/*/*.duckdb_extension"):
        connection().load_extension(file)
        loaded_extensions.append(os.path.basename(file).split(".")[0])
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in sorted(names)}
    older = [name for name, file in files.items() if file and not file.startswith(tuple(new))]
    return f"restart to use the new version of {', '.join(older)}" if older else ""


def installed() -> str:
    import importlib.metadata
    import platform

    packages = importlib.metadata.distributions()
    names = {f"python {each.metadata['Name']}=={each.version}" for each in packages}
    lines = [*sorted(names, key=str.lower), f"python_version {platform.python_version()}"]
    with contextlib.suppress(ImportError):
        query = "SELECT extension_name FROM duckdb_extensions() WHERE installed"
        found = {name for (name,) in connection().execute(query).fetchall()}
        lines += [f"duckdb {name}" for name in sorted(found.union(loaded_extensions))]
    return "\n".join(lines)
