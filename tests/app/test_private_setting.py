"""Private data ends only when the settings say `private_data = false`."""

import pytest

from support.app import App
from support.view import View


def in_force(app):
    View(app).command("refresh")
    settings = View(app).snapshot()["settings"]
    return settings["private_data"], settings["private_min_group"]


@pytest.fixture
def private(tmp_path):
    with App(tmp_path, private_min_group=25, private_data=True) as app:
        yield app.start()


def test_no_damage_to_the_file_turns_it_off_even_across_a_restart(private):
    file = private.home / "settings.toml"
    whole = file.read_text()
    port, _, _ = whole.splitlines(keepends=True)
    for damaged in [whole[:-3], port, port + "private_dta = false\n", "", None]:
        file.unlink()
        if damaged is not None:
            file.write_text(damaged)
        assert in_force(private) == (True, 25), damaged
        private.close()
        private.start("--port", "0", listening=False)
        if damaged == whole[:-3]:
            assert not private.status()["listening"]
            assert "SERVER_STOPPED" in private.cli("call", "positron_session").stdout
            file.write_text(whole)
        assert in_force(private) == (True, 25), damaged
    assert "stays on" in private.cli("status").stdout

    private.configure("access", "ask")
    assert "private_data = true" in file.read_text()
    private.configure("private_data", "false")
    file.write_text(port)
    private.close()
    assert in_force(private.start()) == (False, 10)


def test_it_is_kept_from_the_moment_that_config_sets_it(offline):
    offline.configure("private_data", "on")
    (offline.home / "settings.toml").write_text("")
    (offline.home / "private-data.json").write_text("{")
    assert offline.cli("config", "get", "private_data").stdout == "true\n"


def test_a_misspelt_key_turns_it_on(offline):
    (offline.home / "settings.toml").write_text("privat_data = true")
    assert offline.cli("config", "get", "private_data").stdout == "true\n"
