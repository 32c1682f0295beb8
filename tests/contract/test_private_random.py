"""Whatever an agent asks of any tool while data is private, no marked value reaches it."""

import json
import operator
import random
from contextlib import nullcontext

import pytest

from support.cohort import LEAST, MARKER, load, patients
from support.notebook import Document
from support.release import Steward
from support.workbench import Workbench

ROWS = patients(2)
CALLS_A_TOOL = 12
QUERIES = 40
PLANTED = {
    "r": [
        "few <- df[1:3, ]; crossed <- table(df$ward, df$sex); turned <- t(df[, 4:5])",
        "who <- 'Zqscalar'; dose <- 98765001; by_name <- list(Zqkey = 'Zqvalue', all = df)",
        "fit <- lm(age ~ ward, df); f <- function(x = 'Zqdefault') { mine <- 'Zqlocal'; stop(x) }",
        "print(head(df)); plot(df$age, main = who)",
        "f('Zqerror')",
    ],
    "python": [
        "few = df.head(3); crossed = pd.crosstab(df.sex, df.ward); turned = df[['age']].T",
        "who = 'Zqscalar'; dose = 98765001; by_name = {'Zqkey': 'Zqvalue', 'all': df}",
        "fit = df.iloc[7]",
        "def f(x='Zqdefault'): 'Zqdoc'; mine = 'Zqlocal'; raise KeyError(x)",
        "import matplotlib.pyplot as plt; print(df.head()); plt.title(who); plt.show(); df",
        "f('Zqerror')",
    ],
}
CODE = {
    "r": [
        "df",
        "cat(who)",
        "stop(who)",
        "warning(who)",
        "plot(df$age)",
        "made <- df[1:2, ]",
        "f()",
    ],
    "python": [
        "df",
        "print(who)",
        "{}[who]",
        "display(few)",
        "plt.plot(df.age)",
        "made = few",
        "f()",
    ],
}
TABLES = ["df", "df", "few", "crossed", "turned"]
NAMES = [*TABLES, "who", "dose", "by_name", "fit", "f", "mine", "x", "fw"]
COLUMNS = [*ROWS[0], "_row", "index", "V1", "V4", "qward", "qname1"]
# Near misses, which could draw a "did you mean".
STEPS = ["all", "qkey", "1", "0", "name", "ward", "model", "qname1"]
OPS = {"eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "ge": operator.ge}


class Agent:
    """Draws arguments from a tool's schema, with words of this session where it knows of any."""

    def __init__(self, live):
        self.live, self.draw = live, random.Random(f"{live.backend} {live.language}")
        self.words = {
            "name": NAMES,
            "names": NAMES,
            "topic": [*NAMES, "sum"],
            "code": CODE[live.language],
            "source": CODE[live.language],
            "column": COLUMNS,
            "columns": COLUMNS,
            "group_by": COLUMNS,
            "path": STEPS,
            "value": ["north", "qward", "f", 0, 1, 50, 9000, ["north", "south"]],
            "file": ["figure.svg"],
            "id": ["notes.read"],
            "run_id": ["none"],
        }

    def value(self, name, schema):
        draw, kind = self.draw, schema.get("type")
        if "enum" in schema:
            return draw.choice(schema["enum"])
        if kind == "object":
            required, share = schema.get("required", []), draw.choice([0, 0.3])
            return {
                key: self.value(key, inner)
                for key, inner in schema.get("properties", {}).items()
                if key in required
                or (draw.random() < share and key not in ("session_id", "timeout_ms"))
            }
        if kind == "array":
            return [self.value(name, schema.get("items", {})) for _ in range(draw.randint(1, 2))]
        if kind == "integer":
            return schema.get("minimum", 0) + draw.choice([0, 0, 1, 2, 50])
        if kind == "boolean":
            return draw.random() < 0.5
        return draw.choice(self.words.get(name, ["q", "a", "name"]))

    def try_every_tool(self):
        """Gives each call and its result."""
        for tool in self.live.app.request("tools/list")["result"]["tools"]:
            for _ in range(CALLS_A_TOOL):
                arguments = self.value("", tool["inputSchema"])
                result = self.live.call(tool["name"], **arguments)
                if "run_id" in result.body:
                    self.words["run_id"].append(result["run_id"])
                yield tool["name"], arguments, result

    def query(self):
        draw = self.draw
        tests = [("age", "lt", draw.randrange(20, 82)), ("age", "ge", draw.randrange(20, 82))]
        tests += [("sex", "eq", "f"), ("ward", "ne", "north"), ("hiv", "eq", draw.randrange(2))]
        filters = draw.sample(tests, draw.randrange(3))
        column = draw.choice(["age", "dose", "smoker"])
        return {
            "name": "df",
            "filters": [{"column": it, "op": op, "value": value} for it, op, value in filters],
            "group_by": draw.sample(["ward", "sex", "hiv", "smoker", "name"], draw.randrange(3)),
            "aggregates": [
                {"column": column, "fn": draw.choice(["count", "mean", "median", "sd"])}
            ],
        }


def rows_behind(query, keys):
    def counts(row):
        is_kept = all(OPS[it["op"]](row[it["column"]], it["value"]) for it in query["filters"])
        is_known = row[query["aggregates"][0]["column"]] is not None
        return is_kept and is_known and [row[key] for key in query["group_by"]] == keys

    return sum(map(counts, ROWS))


@pytest.fixture
def agent(fresh_live, tmp_path):
    live = fresh_live
    load(live, ROWS, tmp_path)
    for line in PLANTED[live.language]:
        live.type(line)
    (live.app.project / "figure.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="99" height="30"><text>Zqfigure</text></svg>'
    )
    cells = [{"content": "'Zqcell'", "outputs": [{"mimeType": "text/plain", "data": "Zqoutput"}]}]
    if live.in_positron:
        for command, value in {
            "editor": {"path": "/a/b.R", "text": "x = 'Zqeditor'", "selected": "Zqeditor"},
            "data-explorer": {"displayName": "df", "rowFilters": ["name = Zqfilter"]},
            "offer": [{"id": "notes.read", "readOnly": True, "result": {"Zqfield": "Zqresult"}}],
        }.items():
            live.window.type(f":{command} {json.dumps(value)}")
    with Document(live, "notes.ipynb", cells=cells) if live.in_positron else nullcontext():
        yield Agent(live)


@pytest.mark.only("positron", "kernel")
def test_no_reply_holds_a_marker_or_a_figure_of_few_rows(agent):
    live = agent.live
    live.app.configure("private_data", "true")

    with Steward(live.app).allowing_all_and_withholding_all():
        for tool, arguments, result in agent.try_every_tool():
            assert not MARKER.search(result.text) and not result.images, (tool, arguments, result)
            for table in result.body.get("tables", []):
                for profile in table.get("column_profiles", []):
                    assert all(it["count"] >= LEAST for it in profile.get("commonest", []))
                    assert table["num_rows"] >= LEAST or "quartiles" not in profile

    figures = 0
    for query in (agent.query() for _ in range(QUERIES)):
        result = live.call("positron_table_query", **query)
        assert not MARKER.search(result.text) and result.code in (None, "PRIVATE"), (query, result)
        for *keys, figure in result.body.get("rows", []):
            assert figure is None or rows_behind(query, keys) >= LEAST, (query, result)
            figures += figure is not None
    assert figures >= QUERIES / 4

    with Workbench(live.app) as workbench:
        for name in dict.fromkeys(NAMES):
            shows = live.pick(r=f"dput({name})", python=f"print({name}.to_csv())")
            for cell in [
                {live.language: shows},
                {"sql": f"SELECT string_agg(t::TEXT) FROM {name} t"},
            ]:
                reply = workbench.send(from_positron=[name], **cell)
                assert not MARKER.search(reply.text), (name, reply)
                assert name != "df" or "north" in reply.text


@pytest.mark.only("positron", "python")
def test_without_the_filter_the_same_calls_find_the_markers(agent):
    calls = agent.try_every_tool()
    leaky = {tool for tool, _, result in calls if MARKER.search(result.text) or result.images}
    expected = "variables table_summary table_query console_history evaluate execute context"
    assert leaky >= {f"positron_{tool}" for tool in [*expected.split(), "notebook", "command"]}
