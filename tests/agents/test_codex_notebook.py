"""The real Codex CLI mends a notebook."""

import statistics

import pytest

from support.codex import Codex, tool_call
from support.notebook import Document, code_cells

SALES = [120.5, 98.0, 143.25]


@pytest.mark.only("positron", "python")
def test_it_fixes_cell_3_and_runs_it(live):
    cells = [{"type": "markdown", "content": "# Sales"}] + code_cells(
        "import pandas as pd",
        f"df = pd.DataFrame({{'sales': {SALES}}})",
        "print(df['Sales'].mean())\ndf.plot();",
    )
    codex = Codex(live.app)
    codex.add_server(live.app.endpoint)

    def fix(shown):
        cell = shown[-1].body["cells"][3]
        source = cell["source"].replace("Sales", "sales")
        arguments = {"index": 3, "expected_id": cell["id"], "source": source}
        return tool_call("positron_notebook_edit", action="replace", **arguments)

    def run(shown):
        cell_id = shown[-1].body["cell"]["id"]
        return tool_call("positron_notebook_edit", action="run", index=3, expected_id=cell_id)

    with Document(live, "sales.ipynb", cells=cells, kernel="python") as notebook:
        notebook.user(run=[1, 2, 3])
        read = tool_call("positron_notebook")
        before, _, ran, after = codex.run([read, fix, run, read], prompt="Fix cell 3.").shown
        assert notebook.sources[3] == "print(df['sales'].mean())\ndf.plot();"

    [error] = before.body["cells"][3]["outputs"]
    assert error["type"] == "error" and "KeyError: 'Sales'" in error["text"]
    assert float(ran.body["stdout"]) == pytest.approx(statistics.mean(SALES))
    assert [output["type"] for output in after.body["cells"][3]["outputs"]] == ["stdout", "image"]
    assert len(ran.images) == 1 and after.images == ran.images
