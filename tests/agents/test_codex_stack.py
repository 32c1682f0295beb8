"""The real Codex CLI finds the local that broke the user's function."""

import pytest

from support.codex import Codex, tool_call


@pytest.mark.only("positron")
def test_the_model_can_name_the_local_that_broke_the_function(live):
    live.type(
        r="rate <- function(events, weeks) { days <- sum(weeks) * 7; rate <- events / days; "
        "if (!is.finite(rate)) browser(); rate }",
        python="def rate(events, weeks): days = sum(weeks) * 7; return events / days",
    )
    live.type(
        r="rates <- Map(rate, c(4, 9), list(c(1, 2), numeric()))",
        python="rates = [rate(*site) for site in [(4, [1, 2]), (9, [])]]",
    )
    codex = Codex(live.app)
    codex.add_server(live.app.endpoint)

    def look_at_the_zero(shown):
        frame = shown[-1].body["frames"][-1]
        [name] = [local["name"] for local in frame["locals"] if local["value"] == "0"]
        return tool_call("positron_stack", frame=frame["frame"], name=name)

    try:
        # A wrong guess of its own comes first: it fails, or at R's prompt is refused.
        guess, _, culprit = codex.run(
            [
                tool_call("positron_execute", code="rate()"),
                tool_call("positron_stack"),
                look_at_the_zero,
            ]
        ).shown
    finally:
        if live.language == "r":
            live.type("Q")

    assert guess.body["success"] is False
    [frame] = culprit.body["frames"]
    assert [(local["name"], local["value"]) for local in frame["locals"]] == [("days", "0")]
