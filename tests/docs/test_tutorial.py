import shlex

from support.app import read_result
from support.live import Live
from support.manual import Example, Reader, blocks
from support.view import View


def test_the_tutorial_gives_what_it_shows(tmp_path):
    with Live(tmp_path, "positron", "r") as live:
        reader, results, asks = Reader(live), [], False
        for block in blocks("docs/tutorial.md"):
            match block:
                case ("r", code):
                    reader.type(code)
                case ("sh", command):
                    assert live.app.cli(*shlex.split(command)[1:]).returncode == 0
                    asks = True
                case Example(tool, arguments) if asks:
                    call, view = live.app.begin_call(tool, **arguments), View(live.app)
                    request = view.wait_for_request()
                    assert request["action"]["code"] == arguments["code"]
                    view.command("answer", id=request["id"], decision="allow")
                    reader.check(block, read_result(call))
                case Example():
                    results.append(reader.call(block))
        assert [len(result.images) for result in results] == [0, 0, 0, 1, 0, 0]
        assert "116" in live.type("nrow(air)")
