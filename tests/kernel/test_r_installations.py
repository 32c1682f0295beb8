"""R and Ark as other installers lay them out."""

import os
import shutil
from pathlib import Path

import pytest

from support.app import App
from support.waiting import wait_for


def evaluate_in_new_r(app, code):
    app.start("--kernel", "r")
    wait_for(lambda: app.status()["sessions"], "the kernel")
    return app.call("positron_evaluate", code=code)["result"]


@pytest.mark.parametrize("version_folder", ["", "3f1b96ecbe"])
def test_ark_is_found_in_positrons_folder_for_windows(tmp_path, version_folder):
    positron = tmp_path / "local/Programs/Positron" / version_folder / "resources/app"
    ark = positron / "extensions/positron-r/resources/ark/windows-x64/ark"
    ark.parent.mkdir(parents=True)
    ark.symlink_to(shutil.which("ark"))
    with App(tmp_path, {"PATH": os.defpath, "LOCALAPPDATA": str(tmp_path / "local")}) as app:
        assert evaluate_in_new_r(app, "R.home()") == "/usr/lib/R"


def test_rs_own_libraries_come_before_the_inherited_ones(tmp_path):
    code = 'c(R.home("lib"), strsplit(Sys.getenv("LD_LIBRARY_PATH"), ":")[[1]])'
    with App(tmp_path, {"LD_LIBRARY_PATH": str(tmp_path)}) as app:
        own, first, *rest = evaluate_in_new_r(app, code)
    assert first == own and str(tmp_path) in rest


def test_the_r_that_positron_is_set_to_comes_before_the_one_on_path(tmp_path):
    with App(tmp_path) as app:
        settings = Path(app.env["HOME"], ".config/Positron/User/settings.json")
        settings.parent.mkdir(parents=True)
        settings.write_text('{"positron.r.interpreters.default": "/usr/bin/R", /* Debian\'s */}')
        assert evaluate_in_new_r(app, "R.home()") == "/usr/lib/R"


@pytest.mark.parametrize("locale", [{"LANG": ""}, {"LC_ALL": "C"}, {"LANG": "xx_XX.UTF-8"}])
def test_text_is_stored_whole_whatever_locale_the_app_has(tmp_path, locale):
    with App(tmp_path, locale) as app:
        code = 'größe <- data.frame(name = c("José", "李")); nchar(größe$name)'
        assert evaluate_in_new_r(app, code) == [4, 1]
