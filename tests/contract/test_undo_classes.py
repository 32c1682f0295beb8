"""Objects of many classes among a hundred bystanders, judged by a hash of the test's own."""

import random

import pytest

from support import zoo

SEED = 1


def succeed(result):
    assert not result.is_error, result
    return result


@pytest.mark.only("kernel")
def test_a_change_in_place_is_seen_and_undone_whatever_the_class(fresh_live):
    live, chance = fresh_live, random.Random(SEED)
    session = live.pick(
        r=zoo.R_SETUP + zoo.R_HASH + zoo.R_BYSTANDERS + "invisible()",
        python=zoo.PYTHON_SETUP + zoo.PYTHON_HASH + zoo.PYTHON_BYSTANDERS,
    )
    succeed(live.execute(session, timeout_ms=300_000))
    kinds = live.pick(r=zoo.R_KINDS, python=zoo.PYTHON_KINDS)
    classes, missed = set(), []

    def fingerprint():
        return succeed(live.evaluate("fingerprint(it)"))["result"]

    for made, edits in chance.sample(kinds, len(kinds)):
        kind = live.pick(r="class(it)[[1]]", python="repr(type(it))")
        classes.add(succeed(live.evaluate(f"it = {made.format()}; {kind}"))["result"])
        code = chance.choice(edits).format(x="it", n=chance.randrange(2, 20))
        before = fingerprint()
        run = succeed(live.execute(code))
        assert fingerprint() != before, f"{code} must change {made}"
        assert "it" in run["changes"]["changed"] + run["changes"]["unchecked"], (made, code)
        undone = live.call("positron_undo", run_id=run["run_id"])
        is_restored = not undone.is_error and "it" in undone["restored"]
        assert not is_restored or fingerprint() == before, (made, code)
        if not is_restored:
            missed.append((made, code, undone))

    assert len(classes) >= live.pick(r=20, python=40)
    assert len(missed) <= 0.05 * len(kinds), missed
