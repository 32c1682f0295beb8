"""Output is what the screen would show, and a loss is always said."""

import re

import pytest

from support.app import read_result
from support.processes import frozen
from support.waiting import wait_for

BARS = {
    "r": [
        (
            "bar <- txtProgressBar(0, 400, style = 3)\n"
            "for (i in 1:400) { setTxtProgressBar(bar, i); if (i == 200) message('\\nhalfway') }\n"
            "close(bar)",
            r" +\|=+ +\| +50%\nhalfway\n +\|=+\| 100%\n",
        ),
        (
            "local({\n"
            "  old <- options(cli.dynamic = TRUE, cli.ansi = TRUE, cli.progress_show_after = 0)\n"
            "  cli::cli_progress_bar(total = 200, clear = FALSE, format = '{cli::pb_current}')\n"
            "  for (i in 1:200) {\n"
            "    cli::cli_progress_update(force = TRUE)\n"
            "    if (i == 100) cli::cli_progress_output('halfway')\n"
            "  }\n"
            "  invisible(options(old))\n"
            "})",
            r"halfway\s+200\s+",
        ),
        (r'cat("wait |"); for (s in c("/", "-", "done\n")) cat("\b", s, sep = "")', "wait done\n"),
        (r'cat("a,b\r\n1,2\r\n")', "a,b\n1,2\n"),
    ],
    "python": [
        (
            "from tqdm import tqdm\n"
            "for i in tqdm(range(12), 'outer', ncols=150, mininterval=0, miniters=1):\n"
            "    list(tqdm(range(12), leave=False, ncols=150, mininterval=0, miniters=1))\n"
            "    if i == 6: tqdm.write('halfway')",
            r"halfway\nouter: 100%[^\n]*12/12[^\n]*\n",
        ),
        (r'for s in "wait |", "\b/", "\bdone\n": print(s, end="", flush=True)', "wait done\n"),
        (r'print("a,b\r\n1,2\r")', "a,b\n1,2\n"),
    ],
}


@pytest.mark.only("positron", "kernel")
def test_a_progress_bar_is_its_last_state_and_every_message_survives(live):
    for code, shown in BARS[live.language]:
        result = live.execute(code)
        assert re.fullmatch(shown, result["stdout"] + result["stderr"]), result
        assert not result["output_truncated"]
        [entry] = live.call("positron_console_history", max_entries=1)["entries"]
        if live.in_positron and result["stderr"] and result["stdout"]:
            # Positron joins the streams as they come, so a message can land beside a bar.
            assert "halfway" in entry["output"] and entry["output"].count("%") <= 3, entry
        else:
            assert re.fullmatch(shown, entry["output"]), entry
        evaluated = live.evaluate(code)
        assert re.fullmatch(shown, evaluated["output"]), evaluated


@pytest.mark.only("positron", "kernel")
def test_a_bar_is_in_each_page_until_it_ends_and_offsets_stay_valid(live):
    first, second = live.gate(), live.gate()
    say = live.pick(r='cat("{}")', python='print("{}", end="", flush=True)').format
    code = [say(r"begun\n\r 10%"), first.code, say(r"\r 50%"), second.code, say(r"\r100%\nend\n")]
    run_id = live.execute("\n".join(code), timeout_ms=1000, on_timeout="continue")["run_id"]

    def page_with(text, offset):
        def read():
            page = live.call("positron_output", run_id=run_id, offset=offset, wait_ms=0)
            return page if page["stdout"] == text else None

        return wait_for(read, repr(text))

    first.wait_until_reached()
    offset = page_with("begun\n 10%", 0)["next_offset"]
    first.open()
    second.wait_until_reached()
    assert page_with(" 50%", offset)["next_offset"] == offset
    second.open()
    assert live.call("positron_output", run_id=run_id, offset=offset)["stdout"] == "100%\nend\n"
    assert live.call("positron_output", run_id=run_id)["stdout"] == "begun\n100%\nend\n"


@pytest.mark.only("positron", "kernel", "python")
def test_clear_output_leaves_the_last_frame(live):
    live.type("from IPython.display import clear_output; from PIL import Image")

    result = live.execute(
        "for epoch in range(1, 30):\n"
        "    print('epoch', epoch); display(Image.linear_gradient('L').resize((epoch, 9)))\n"
        "    clear_output(wait=True)"
    )

    assert (result["stdout"], len(result.images)) == ("epoch 29\n", 1)
    assert "plots_omitted" not in result.body
    assert live.execute("print('gone'); clear_output(); print('kept')")["stdout"] == "kept\n"
    if not live.in_positron:
        [entry] = live.call("positron_console_history", max_entries=1)["entries"]
        assert entry["output"] == "kept\n"


@pytest.mark.only("positron", "kernel", "python")
def test_one_huge_write_keeps_both_ends_and_counts_the_rest(live):
    result = live.execute("print('first' + 'x' * 20_000_000 + 'last')")

    head, count, tail = re.split(
        r"\n\[\.\.\. (\d+) characters left out \.\.\.\]\n", result["stdout"]
    )
    assert head.startswith("first") and tail.endswith("last\n")
    assert len(head) + int(count) + len(tail) == 20_000_010
    assert result["output_truncated"] and "was not kept" in result["note"]


@pytest.mark.only("kernel", "python")
@pytest.mark.parametrize("resumes_in_time", [True, False])
def test_what_the_kernel_drops_while_the_app_is_stopped_is_a_gap(live, resumes_in_time):
    before, after = live.gate(), live.gate()
    flood = "for n in range(1500): print(n, 'x' * 2000, flush=True)"
    code = [before.code, flood, after.code, "print('the end')"]
    call = live.app.begin_call("positron_execute", code="\n".join(code))
    before.wait_until_reached()
    with frozen(live.app.process):
        before.open()
        after.wait_until_reached()
        if not resumes_in_time:
            after.open()
            live.user.type("1")
    if resumes_in_time:
        wait_for(lambda: live.call("positron_output", wait_ms=0, offset=50_000)["stdout"], "text")
        after.open()

    result = read_result(call)

    assert result["status"] == "success" and "was not kept" in result["note"]
    with live.setting("max_output_characters", 1_000_000):
        pages = [live.call("positron_output", offset=0)]
        while "next_offset" in pages[-1].body:
            pages.append(live.call("positron_output", offset=pages[-1]["next_offset"]))
    assert "\n[... output was lost here ...]\n" in "".join(page["stdout"] for page in pages)
