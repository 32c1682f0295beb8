"""Everything that a run shows: each plot, and HTML, Markdown, charts and widgets as text."""

import json

import pytest

from support.rich import GT, PLOTLY, SALES


def only_display(result):
    [display] = result["displays"]
    assert result["success"] and (result["stdout"], result["result"]) == ("", {})
    return display["kind"], display["text"]


@pytest.mark.only("r")
def test_each_plot_of_a_run_comes_once(live):
    images = live.execute("plot(1); plot(2); plot(3)").images

    assert len(images) == len(set(images)) == 3


@pytest.mark.only("positron", "kernel", "kernel-oldest", "r")
def test_pages_turn_without_a_prompt_and_the_users_setting_stays(live):
    live.type("plot(0); grDevices::devAskNewPage(TRUE)")
    try:
        diagnostics = live.execute("plot(lm(mpg ~ wt, mtcars))")
        grid = live.execute("for (n in 1:2) { grid::grid.newpage(); grid::grid.text(n) }")
        hooks = "unlist(lapply(c('before.plot.new', 'grid.newpage'), getHook))"
        state = live.type(f"cat(devAskNewPage(), any(sapply({hooks}, inherits, 'positron_codex')))")
    finally:
        live.type("grDevices::devAskNewPage(FALSE)")

    assert diagnostics["success"] and len(set(diagnostics.images)) == 4
    assert grid["success"] and len(set(grid.images)) == 2
    assert state == "TRUE FALSE"


@pytest.mark.only("positron", "kernel")
def test_a_formatted_table_comes_as_its_rows(live):
    result = live.execute(**GT)

    rows = [f"{region} | {sales:,}" for region, sales in SALES.items()]
    assert only_display(result) == ("html", "\n".join(["Sales & <costs>", "region | sales", *rows]))
    assert "positron_view" in result["note"] and len(result.text) < 900


@pytest.mark.only("positron", "kernel")
def test_a_chart_is_described_and_an_earlier_plot_is_called_older(live):
    plot = {"r": "plot(cars)", "python": "import matplotlib.pyplot as p; p.plot([1]); p.show()"}
    live.type(**plot)

    kind, text = only_display(live.execute(**PLOTLY))

    assert kind == "chart" and text.startswith("plotly chart: By region")
    assert "bar" in text and json.dumps(list(SALES), separators=(",", ":")) in text
    older = live.call("positron_plot")
    assert older["older"] and "positron_view" in older["note"]
    live.execute(**plot)
    assert "older" not in live.call("positron_plot").body


@pytest.mark.only("positron", "kernel", "r")
def test_an_interactive_table_gives_its_first_rows(live):
    kind, text = only_display(live.execute("DT::datatable(mtcars[1:2])"))

    lines = text.splitlines()
    assert (kind, lines[:2]) == ("html", ["| mpg | cyl", "Mazda RX4 | 21 | 6"])
    assert lines[-1] == "[the first 20 of 32 rows]"


@pytest.mark.only("positron", "kernel", "python")
def test_each_kind_of_display_comes_in_order_and_plain_text_stays_where_it_was(live):
    result = live.execute(
        "import altair, ipywidgets, pandas\n"
        "from IPython.display import JSON, Markdown, Math\n"
        "df = pandas.DataFrame({'a': [0.5, 0.25]})\n"
        "display(Markdown('**Done**'), df, df.style.format('{:.0%}'), Math('x^2'), JSON([1]))\n"
        "display(altair.Chart(df, title='Spread').mark_bar().encode(x='a', y='count()'))\n"
        "display(ipywidgets.IntSlider(3))\n"
        "df"
    )

    assert [tuple(display.values()) for display in result["displays"]] == [
        ("markdown", "**Done**"),
        ("html", "| a\n0 | 50%\n1 | 25%"),
        ("latex", r"$\displaystyle x^2$"),
        ("json", "[1]"),
        ("chart", "Vega chart: Spread\ndata: 2 rows\nbar: x a, y count()"),
        ("widget", "IntSlider(value=3)"),
    ]
    frame = "      a\n0  0.50\n1  0.25"
    assert (result["stdout"].rstrip("\n"), result["result"]) == (frame, {"text/plain": frame})


@pytest.mark.only("positron", "kernel", "python")
def test_a_display_that_is_updated_or_cleared_is_its_last_state(live):
    result = live.execute(
        "from IPython.display import HTML, clear_output\n"
        "display(HTML('<p>loading')); clear_output(wait=True)\n"
        "progress = display(HTML('<p>0'), display_id=True)\n"
        "for step in range(1, 31): progress.update(HTML(f'<p>{step}'))"
    )

    assert only_display(result) == ("html", "30")


@pytest.mark.only("positron", "kernel", "python")
def test_many_long_displays_fit_the_reply_and_can_be_paged(live):
    result = live.execute(
        "from IPython.display import Markdown\n"
        "for n in range(20): display(Markdown(f'{n} ' + 'word ' * 5000))"
    )

    def numbers(page):
        return [int(display["text"].split()[0]) for display in page.body.get("displays", [])]

    assert numbers(result) == list(range(12, 20)) and result["output_truncated"]
    seen, page = [], result
    while "next_offset" in page.body:
        page = live.call("positron_output", run_id=result["run_id"], offset=page["next_offset"])
        assert len(page.text) <= 24_000
        seen += numbers(page)
    assert seen == list(range(20))


@pytest.mark.only("positron", "kernel", "r")
def test_the_users_page_is_not_the_next_runs(live):
    live.type("htmltools::browsable(htmltools::p('theirs'))")

    assert "displays" not in live.execute("frame <- data.frame(a = 1)").body
