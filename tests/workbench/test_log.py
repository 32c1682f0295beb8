import stat
import uuid

from support.workbench import Workbench


def test_there_is_no_log_unless_one_is_asked_for(home):
    with Workbench(home):
        pass
    assert [path.name for path in home.home.iterdir()] == ["settings.toml"]


def test_the_fullest_log_holds_no_code_argument_or_value(home):
    """The client also fails on any line of standard output that is not a reply."""
    marker = f"secret{uuid.uuid4().hex}"
    setting = ("-c", f"environment.{marker}={marker}")
    with Workbench(home, *setting, env={"POSITRON_CODEX_LOG": "trace"}) as bench:
        for cell in [
            {"r": f"print('{marker}'); stop('{marker}')"},
            {"python": f"print('{marker}'); raise OSError('{marker}')"},
            {"sql": f"select '{marker}'"},
            {marker: marker},
        ]:
            assert marker in bench.send(**cell).text
        bench.send(python=f"import os; os.write(2, b'{marker}'); os._exit(3)")

    (file,) = home.home.glob("hosts/*/workbench.log")
    log = file.read_text()
    assert f"pid={bench.process.pid}" in log and "exit status: 3" in log
    assert marker not in log
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
