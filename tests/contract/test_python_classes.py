"""Random columns of real classes: we must show, miss, order, group and add them as they do."""

import json
import random
import statistics
from fractions import Fraction
from pathlib import Path

import pytest

CLASSES = Path(__file__).parents[1] / "support" / "python_classes.py"


@pytest.mark.only("kernel", "kernel-oldest", "python")
@pytest.mark.parametrize("seed", [1])
def test_columns_mean_what_their_classes_say(live, seed):
    report = live.app.folder / "said.json"
    printed = live.type(
        f"import json, pathlib, runpy; classes = runpy.run_path({str(CLASSES)!r}); "
        f"tables, said = classes['build']({seed}); "
        f"_ = pathlib.Path({str(report)!r}).write_text(json.dumps(said))"
    )
    assert printed == ""
    said = json.loads(report.read_text())
    assert len(said) >= (30 if live.is_oldest else 80)
    chance = random.Random(seed)
    for name, says in said.items():
        try:
            check(live, name, says, chance)
        except AssertionError as error:
            error.add_note(f"The class: {name}")
            raise


def check(live, name, says, chance):
    def rows(**arguments):
        result = live.call("positron_table_query", name="tables", path=[name], **arguments)
        assert not result.is_error, result
        return result["rows"]

    def ids(op, value):
        return [row for [row] in rows(columns="id", filters={"column": "x", "op": op, **value})]

    shown = [said and meaning(*said) for said in says["shown"]]
    groups, order = says["groups"], says["order"]
    [sort] = {said[0] for said in says["shown"] if said} - {"plain"} or {"plain"}
    missing = [row for row, group in enumerate(groups) if group is None]
    present = [row for row in range(len(groups)) if row not in missing]

    def read(cell):
        return cell if cell in (None, "Inf") else meaning(sort, cell)

    cells = [cell for [cell] in rows(columns="x")]
    assert list(map(read, cells)) == shown
    assert ids("is_missing", {}) == missing

    chosen = chance.choice(present)
    value = {"value": cells[chosen]}
    assert ids("eq", value) == [row for row in present if groups[row] == groups[chosen]]

    firsts = {groups[row]: shown[row] for row in order or present}
    expected = [[key, groups.count(group)] for group, key in firsts.items()]
    counted = [[read(key), n] for key, n in rows(group_by="x", aggregates={"fn": "count"})]
    assert counted.pop() == [None, len(missing)]
    assert counted == (expected if order else sorted(expected))

    if not name.startswith("lazy"):
        [table] = live.call("positron_table_summary", names="tables", path=[name])["tables"]
        profile = table["column_profiles"][1]
        assert (profile["missing"], profile["distinct"]) == (len(missing), len(firsts)), profile
    if not order:
        return

    assert [row for [row] in rows(columns="id", sort={"column": "x"})] == order + missing
    before = order[: [groups[row] for row in order].index(groups[chosen])]
    assert ids("lt", value) == sorted(before)

    numbers = [shown[row] for row in present]
    is_exact = sort != "plain" and "Inf" not in numbers and "float" not in name
    functions = ["min", "max", *["sum", "median", "sd"] * is_exact]
    [[least, most, *figures]] = rows(aggregates=[{"column": "x", "fn": fn} for fn in functions])
    assert (read(least), read(most)) == (shown[order[0]], shown[order[-1]])
    if is_exact:
        total, median, sd = map(read, figures)
        assert total == sum(numbers)
        assert float(median) == pytest.approx(float(statistics.median(numbers)))
        assert float(sd) == pytest.approx(float(statistics.stdev(numbers)), rel=1e-9, abs=1e-6)


def meaning(sort, value):
    if sort == "plain":
        return value
    return Fraction(str(value).replace("PT", "").removesuffix("S"))
