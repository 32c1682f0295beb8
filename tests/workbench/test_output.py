import re

from support.waiting import wait_for


def test_a_progress_bar_is_its_last_state(bench):
    nested = bench.send(
        python="from tqdm import tqdm\n"
        "for i in tqdm(range(4), 'outer', mininterval=0, miniters=1):\n"
        "    for j in tqdm(range(4), 'inner', leave=False, mininterval=0, miniters=1): pass\n"
        "    print('message', i)"
    )
    bar, *messages = sorted(nested.text.splitlines(), reverse=True)
    assert bar.startswith("outer: 100%") and len(messages) == 4
    assert bench.send(r=r'for (i in 1:5000) cat("\r", i); cat("\r\n")').text == " 5000\n"


def test_a_poll_shows_the_bar_as_it_stands(bench):
    code = r"import time; print('\r1/9\r2/9', end='', flush=True); time.sleep(300)"
    bench.send(python=code, timeout_ms=0)
    running = "2/9\n[running; poll with an empty send]"
    wait_for(lambda: bench.send(timeout_ms=0).text == running, "the bar")
    assert bench.send(control="interrupt").text == "2/9\nKeyboardInterrupt\n"


def test_an_escape_that_is_split_between_writes_is_stripped(bench):
    code = r"print('\x1b[3', end='', flush=True); print('1mred')"
    assert bench.send(python=code).text == "red\n"


def test_clear_output_wipes_the_cells_output_and_not_our_notices(bench):
    code = (
        "from IPython.display import clear_output\n"
        "for n in range(3): clear_output(wait=True); print(n, 'x' * 9000 * (n < 2))"
    )
    text = bench.send(control="restart", python=code).text
    assert text == "[worker stopped: in-memory state lost]\n[starting new worker]\n2 \n"


def test_a_huge_write_is_counted_whole(bench):
    text = bench.send(python="print('é' * 10_000_000)").text
    head, count, tail = re.split(r"\n\[output omitted: (\d+) UTF-8 bytes; .*\]\n", text)
    assert len((head + tail).encode()) + int(count) == 20_000_001
