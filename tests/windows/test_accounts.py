"""Other accounts are kept out, and the user is not."""

import pytest

from link.relay import Relay
from windows.system import IS_WINE, access_list, set_access_list

OPEN_TO_EVERYONE = "D:(A;OICI;FA;;;WD)"


def test_a_caller_whose_account_is_not_known_needs_the_token(offline):
    assert IS_WINE, "Only Wine's TCP table names no processes."
    app = offline.start()
    refusal = app.send("ping").getresponse()
    assert (refusal.status, b"setup --stdio" in refusal.read()) == (403, True)

    app.configure("require_token", "true")
    assert app.send("ping").getresponse().status == 401
    token = app.cli("token", "show").stdout.strip()
    assert app.request("ping", headers={"Authorization": f"Bearer {token}"})["result"] == {}


@pytest.mark.parametrize("is_running", [False, True], ids=["before", "while-it-runs"])
def test_our_folder_is_made_private_when_a_sandbox_has_opened_it(offline, is_running):
    folders = [offline.home, offline.home / "hosts", offline.home / "hosts" / "local"]
    folders[-1].mkdir(parents=True)
    if is_running:
        offline.start()
    for folder in folders:
        set_access_list(folder, OPEN_TO_EVERYONE)
        assert ";WD)" in access_list(folder)

    with Relay(offline) as relay:
        assert relay.call("positron_session").code == "NO_ACTIVE_RUNTIME"
    assert [folder for folder in folders if ";WD)" in access_list(folder)] == []


def test_a_shared_folder_that_was_not_made_for_us_is_refused_and_left_alone(offline):
    shared = offline.folder / "team"
    shared.mkdir()
    set_access_list(shared, OPEN_TO_EVERYONE)
    done = offline.cli("serve", env={**offline.env, "POSITRON_CODEX_HOME": str(shared)})
    assert "Another account can write to" in done.stderr
    assert ";WD)" in access_list(shared)
