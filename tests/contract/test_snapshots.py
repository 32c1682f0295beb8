"""Snapshots: what is saved comes back equal in a new interpreter, and a failed save spoils none."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.app import read_result
from support.live import Live
from support.view import View
from support.waiting import wait_for

PYTHON_SESSION = """\
import collections, dataclasses, enum, functools, sqlite3, xml.dom.minidom
import numpy as np, pandas as pd

class Arm(enum.Enum):
    PLACEBO = 1
    DRUG = 2
    def label(self): return self.name.title()

@dataclasses.dataclass
class Patient:
    age: int
    arm: Arm = Arm.DRUG
    visits: list = dataclasses.field(default_factory=list)
    @property
    def decade(self): return self.age // 10

class Child(Patient):
    def __init__(self): super().__init__(7)

class Slotted:
    __slots__ = ("x",)

def counter():
    count = 0
    def step():
        nonlocal count
        count += 1
        return count
    return step

@functools.lru_cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)

Point = collections.namedtuple("Point", "x y")
factor, scale = 3, lambda x, plus=1: x * factor + plus
tick = counter(); tick()
child, point, slotted = Child(), Point(1, 2), Slotted()
slotted.x = 5
df = pd.DataFrame({"arm": pd.Categorical(["a", None]), "größe": [1.5, np.nan]})
parts = {"train": df, "who": child}
same = parts
whole = Slotted(); part = whole.x = np.ones(2)
left, right = Slotted(), Slotted(); left.x, right.x = right, left
connection = sqlite3.connect(":memory:")
holder = [1, (n for n in range(3))]
"""
PYTHON_CHECK = """\
(repr(child), dataclasses.asdict(child)["visits"], child.decade, child.arm.label(),
 isinstance(child, Patient), child.arm is Arm.DRUG, scale(2), fib(20), slotted.x,
 point._replace(x=9), Point(3, y=4), tick.__closure__[0].cell_contents,
 df.to_dict("list"), str(df.arm.dtype), parts["train"] is df, same is parts, np.__name__,
 whole.x is part, left.x is right, right.x is left, xml.dom.minidom.Node.TEXT_NODE)"""

R_SESSION = """\
library(splines)
fit <- lm(mpg ~ bs(wt, 3), mtcars)
`größe x` <- data.frame(arm = factor(c("a", NA)), day = as.Date("2024-02-29") + 0:1)
tick <- local({ count <- 1; function() count })
scope <- new.env(); scope$n <- 1; same <- scope; parts <- list(scope = scope)
print.money <- function(x) cat("EUR", x)
price <- structure(5, class = "money")
setClass("Patient", representation(age = "numeric"))
setGeneric("decade", function(x) standardGeneric("decade"))
setMethod("decade", "Patient", function(x) x@age %/% 10)
patient <- new("Patient", age = 47)
Account <- setRefClass("Account", fields = list(total = "numeric"),
  methods = list(twice = function() 2 * total))
account <- Account$new(total = 4); joint <- account
nothing <- NULL
connection <- textConnection("a")
makeActiveBinding("holder", function() stop("it ran"), globalenv())
"""
R_CHECK = """\
str(list(predict(fit, data.frame(wt = 3)), exists("bs"), `größe x`, tick(), identical(same, scope),
  identical(parts$scope, scope), capture.output(print(price)), decade(patient), account$twice(),
  identical(as.environment(joint), as.environment(account)), Account$new(total = 1)$twice(),
  nothing))"""


def snapshot(live, action, **arguments):
    return live.call("positron_snapshot", action=action, **arguments)


def printed(live, **code):
    result = live.evaluate(returns="text", **code)
    assert result["success"], result
    return result["output"] + result["text"]


def start_anew(live):
    """Kills the interpreter, and has the user start another. Gives what was said to be left."""
    pid = live.evaluate(r="Sys.getpid()", python="__import__('os').getpid()")["result"]
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: live.call("positron_variables").code == "SESSION_ENDED", "the end")
    left = live.call("positron_variables")["left"]
    View(live.app).command("start_kernel", language=live.language)
    return left


@pytest.fixture
def saving(live):
    yield live
    for saved in snapshot(live, "list")["snapshots"]:
        snapshot(live, "delete", snapshot_id=saved["snapshot_id"])


@pytest.mark.only("kernel", "kernel-oldest")
def test_a_session_that_was_killed_comes_back_with_its_functions_and_classes(fresh_live):
    live = fresh_live
    assert live.execute(r=R_SESSION, python=PYTHON_SESSION)["success"]
    before = printed(live, r=R_CHECK, python=PYTHON_CHECK)
    saved = snapshot(live, "save")
    assert sorted(left["name"] for left in saved["skipped"]) == ["connection", "holder"]

    assert saved["snapshot_id"] in start_anew(live)
    restored = snapshot(live, "restore")
    assert (restored["restored"], restored["skipped"]) == (saved["saved"], saved["skipped"])
    assert printed(live, r=R_CHECK, python=PYTHON_CHECK) == before


@pytest.mark.only("kernel")
def test_what_changed_together_before_a_restore_does_so_after_it(saving):
    saving.type(
        r="one <- data.table::data.table(a = 1:3); other <- one",
        python="import matplotlib.figure as f; one = f.Figure(); other, _ = one.subplots(2)",
    )
    snapshot(saving, "save")
    saving.type(r="rm(one, other)", python="del one, other")
    snapshot(saving, "restore")
    saving.type(r="data.table::set(other, 2L, 'a', 77L)", python="other.set_xlim(77, 78);")
    assert saving.evaluate(r="one$a[2]", python="int(one.axes[0].get_xlim()[0])")["result"] == 77


@pytest.mark.only("kernel", "kernel-oldest", "python")
def test_an_array_that_takes_several_writes_comes_back_whole(saving):
    saving.type("import numpy as np; large = np.arange(10**7, dtype=float)")
    snapshot(saving, "save")
    saving.type("del large")
    snapshot(saving, "restore")
    assert saving.evaluate("np.array_equal(large, np.arange(10**7))")["result"] is True


@pytest.mark.only("positron", "kernel")
def test_some_names_are_restored_and_that_can_be_undone(saving):
    saving.type("x = 1; y = 2")
    saved = snapshot(saving, "save")
    saving.type("x = 10; y = 20")
    restored = snapshot(saving, "restore", snapshot_id=saved["snapshot_id"], names=["x"])
    assert (restored["restored"], restored["undoable"]) == (["x"], True)
    assert saving.evaluate("x + y")["result"] == 21
    assert saving.call("positron_undo", run_id=restored["run_id"])["restored"] == ["x"]
    assert saving.evaluate("x + y")["result"] == 30


@pytest.mark.only("kernel", "python")
def test_a_run_that_crashes_says_what_is_left(fresh_live):
    saved = snapshot(fresh_live, "save")
    crashed = fresh_live.execute("import os; os.kill(os.getpid(), 9)")
    assert crashed.code == "SESSION_ENDED" and saved["snapshot_id"] in crashed["left"]


@pytest.mark.only("kernel", "python")
def test_with_private_data_no_reason_reaches_the_agent(saving):
    saving.execute("class Shy:\n    def __reduce__(self): raise ValueError('Ada Quill')\nx = Shy()")
    assert "Ada Quill" in snapshot(saving, "save").text
    with saving.setting("private_data", "true"):
        view, results = View(saving.app), [snapshot(saving, "list")]
        for action in ("save", "restore"):
            call = saving.app.begin_call("positron_snapshot", action=action)
            view.command("answer", id=view.wait_for_request()["id"], decision="allow")
            (release,) = wait_for(lambda: view.snapshot()["releases"], "the offer")
            view.command("answer", id=release["id"], decision="deny")
            results.append(read_result(call))
    assert [result["skipped"] for result in results[1:]] == [[{"name": "x"}]] * 2
    assert not any("Quill" in result.text or '"bytes"' in result.text for result in results)


@pytest.mark.only("kernel", "python")
@pytest.mark.parametrize("victim", ["kernel", "app"])
def test_a_save_that_is_cut_off_leaves_only_the_earlier_snapshot(fresh_live, victim):
    live, gate = fresh_live, fresh_live.gate()
    live.type("x = [1, 2]")
    earlier = snapshot(live, "save")["snapshot_id"]
    pid = live.evaluate("__import__('os').getpid()")["result"]
    live.execute(f"class Slow:\n    def __reduce__(self): {gate.code}\nslow = Slow(); x = None")
    call = live.app.begin_call("positron_snapshot", action="save")
    gate.wait_until_reached()
    if victim == "kernel":
        os.kill(pid, signal.SIGKILL)
        assert read_result(call).code == "SESSION_ENDED"
    else:
        live.app.process.kill()
        live.app.process.wait()
        call.close()
        live.app.start()
    View(live.app).command("start_kernel", language="python")
    folder = live.app.home / "snapshots"
    wait_for(lambda: [each.name for each in folder.iterdir()] == [earlier], "the draft to go")
    assert snapshot(live, "restore")["restored"] == ["x"]
    assert live.evaluate("x")["result"] == [1, 2]


@pytest.mark.only("kernel")
def test_a_disk_that_fills_up_saves_nothing(fresh_live):
    import resource

    live = fresh_live
    live.type(r="a = 1; large = runif(1e6)", python="a = 1; large = bytes(8_000_000)")
    pid = live.evaluate(r="Sys.getpid()", python="__import__('os').getpid()")["result"]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    failed = snapshot(live, "save")
    assert "Nothing was saved" in failed.message
    assert list((live.app.home / "snapshots").iterdir()) == []


@pytest.mark.only("kernel", "python")
def test_a_full_allowance_is_refused_and_deletes_nothing(saving):
    saving.type("x = bytes(700_000)")
    with saving.setting("snapshot_disk_mb", 1):
        first = snapshot(saving, "save")["snapshot_id"]
        refused = snapshot(saving, "save")
    assert refused.code == "LIMIT_REACHED" and first in refused.message
    assert [saved["snapshot_id"] for saved in snapshot(saving, "list")["snapshots"]] == [first]


@pytest.mark.only("kernel", "python")
def test_a_long_save_needs_the_users_yes_even_with_full_access(saving):
    saving.type("import numpy; huge = numpy.empty(3 << 30, 'u1')")
    call, view = saving.app.begin_call("positron_snapshot", action="save"), View(saving.app)
    request = view.wait_for_request()
    assert "3072 MB" in request["action"]["code"]
    view.command("answer", id=request["id"], decision="deny")
    assert read_result(call).code == "DENIED"

    session_id = saving.call("positron_session")["session_id"]
    with saving.setting("access", "read-only"), ThreadPoolExecutor() as other:
        pressed = other.submit(view.command, "save_snapshot", session_id=session_id)
        view.command("answer", id=view.wait_for_request()["id"], decision="deny")
        assert "denied" in str(pressed.exception())


@pytest.mark.only("kernel", "python")
def test_bad_requests_and_damaged_files_say_what_is_wrong(saving):
    saving.type("total = 1; other = 2")
    name = snapshot(saving, "save")["snapshot_id"]
    assert "`total`" in snapshot(saving, "restore", names=["totl"]).message
    assert snapshot(saving, "save", names=["absent"]).code == "VARIABLE_NOT_FOUND"
    for action in ("restore", "delete"):
        assert "no snapshot" in snapshot(saving, action, snapshot_id="../hosts").message

    file = saving.app.home / "snapshots" / name / "snapshot.json"
    manifest = json.loads(file.read_text())
    first, second = manifest["contents"]["variables"]
    file.with_name(first["file"]).write_bytes(b"")
    restored = snapshot(saving, "restore")
    assert (restored["restored"], restored["skipped"][0]["name"]) == (
        [second["name"]],
        first["name"],
    )
    file.write_text(json.dumps({**manifest, "version": 2}))
    assert "Upgrade" in snapshot(saving, "restore", snapshot_id=name).message
    assert snapshot(saving, "delete", snapshot_id=name)["deleted"]


def test_the_user_saves_and_restores_in_any_access_mode(tmp_path):
    with Live(tmp_path, "kernel", "python", access="read-only") as live:
        view, session_id = View(live.app), live.call("positron_session")["session_id"]
        assert not (live.app.home / "snapshots").exists()
        live.type("x = 1")
        assert snapshot(live, "save").code == "READ_ONLY"
        assert (
            view.command("save_snapshot", session_id=session_id)["message"] == "Saved 1 variable."
        )
        (saved,) = wait_for(lambda: view.snapshot()["snapshots"], "the snapshot")
        assert saved["snapshot_id"] in live.app.cli("snapshot", "list").stdout
        live.type("del x")
        view.command("restore_snapshot", snapshot_id=saved["snapshot_id"], session_id=session_id)
        assert live.type("x") == "1"
        printed = json.loads(live.app.cli("snapshot", "delete", saved["snapshot_id"]).stdout)
        assert printed["error"]["code"] == "READ_ONLY"
        live.app.configure("access", "full")
        printed = json.loads(live.app.cli("snapshot", "restore", "--name", "x").stdout)
        assert printed["restored"] == ["x"]
        view.command("delete_snapshot", snapshot_id=saved["snapshot_id"])
        wait_for(lambda: view.snapshot()["snapshots"] == [], "the list to empty")
