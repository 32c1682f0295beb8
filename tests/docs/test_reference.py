from support.live import Live
from support.manual import Example, Reader, blocks
from support.notebook import Document, code_cells


def test_each_tool_has_an_example_that_gives_what_it_shows(tmp_path):
    with Live(tmp_path, "positron", "r") as live:
        reader, shown = Reader(live), set()
        for block in blocks("docs/tools.md"):
            match block:
                case ("r", code):
                    reader.type(code)
                case Example(tool) if tool.startswith("positron_notebook"):
                    with Document(live, "air.ipynb", cells=code_cells("air <- airqualty")):
                        reader.call(block)
                    shown.add(tool)
                case Example(tool):
                    reader.call(block)
                    shown.add(tool)
        tools = live.app.request("tools/list")["result"]["tools"]
        assert shown == {tool["name"] for tool in tools}
