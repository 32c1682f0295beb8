"""The real Codex CLI shows its model a formatted table and an interactive chart as pictures."""

import base64

import pytest

from support.codex import Codex, tool_call
from support.rich import BLUE, GT, PLOTLY, bar_heights, pixels_of


@pytest.mark.only("positron", "r")
def test_the_model_is_shown_a_gt_table_and_a_plotly_chart(live):
    codex = Codex(live.app)
    codex.add_server(live.app.endpoint)

    _, table, _, chart = codex.run(
        [
            tool_call("positron_execute", code=GT["r"]),
            tool_call("positron_view"),
            tool_call("positron_execute", code=PLOTLY["r"]),
            tool_call("positron_view"),
        ]
    ).shown

    [table_image], [chart_image] = (
        [base64.b64decode(url.split(",")[1]) for url in shown.images] for shown in (table, chart)
    )
    assert table.body["source"] == "viewer" and "North | 300" in table.body["text"]
    assert pixels_of(BLUE, table_image) > 1000
    # Positron shows a chart in the Plots pane, while the Viewer still holds the table.
    assert chart.body["source"] == "output" and bar_heights(chart_image) == [1, 0.25, 0.5]
