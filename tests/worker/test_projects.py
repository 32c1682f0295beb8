"""What real projects hold besides their tracked files."""

import os
import subprocess
import sys

from support.app import App
from support.study import FIX, RAW, Study, contract
from support.waiting import wait_for


def passes(study, *argv, plan=FIX):
    """Commits, and gives what the check printed."""
    review = study.reviewed(plan, contract(*argv))
    assert study.finalize(review["tree"])["state"] == "completed", review
    assert study.git("diff", "--name-only", "main", "worker/fix") == "R/clean.R"
    assert study.checkout() == study.before
    return review["verification"][0]["output"]


def test_checks_find_the_projects_venv_and_r_library(study):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", study.root / ".venv"], check=True
    )
    (site,) = study.root.glob(".venv/lib/*/site-packages")
    for number in range(600):
        (site / f"tidy{number}.py").write_text("print('in the venv')")
    study.write("renv/library/linux/helpers/DESCRIPTION", "Package: helpers\n")
    read = "cat(read.dcf('renv/library/linux/helpers/DESCRIPTION'))"
    checks = [
        {"id": "python", "argv": ["python", "-c", "import tidy7"], "proves": ["runs"]},
        {"id": "r", "argv": ["Rscript", "-e", read], "proves": []},
    ]

    review = study.reviewed(task=contract(verification=checks))

    assert [it["output"] for it in review["verification"]] == ["in the venv", "helpers"]


def test_ignored_data_is_not_committed_when_the_worker_stops_ignoring_it(study):
    review = study.reviewed(FIX + "write('.gitignore', '')", contract(write_scope=["**"]))

    assert [it["path"] for it in review["changed_files"]] == [".gitignore", "R/clean.R"]


def test_a_check_has_submodules_empty_folders_and_data_on_another_drive(study):
    library, drive = study.app.folder / "library", study.app.folder / "drive"
    study.git("clone", "--quiet", study.root, library)
    study.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library, "lib")
    (study.root / "data").rename(drive)
    (study.root / "data").symlink_to(drive)
    (study.root / "output").mkdir()
    study.write(".gitignore", "data\n*.png\n")
    study.commit_all()
    script = "test -e lib/R/model.R && touch output/a.png && Rscript R/clean.R"

    assert passes(study, "sh", "-c", script) == "2 rows"
    assert (drive / "clean.csv").read_text() == "from an earlier run\n"


def test_a_file_in_git_lfs_that_did_not_change_is_no_obstacle(study):
    study.git("lfs", "install", "--local", "--skip-repo")
    study.git("lfs", "track", "*.rds")
    study.write("model.rds", RAW)
    study.commit_all()

    assert passes(study, "cat", "model.rds", plan=FIX + "Path('model.rds').touch()") == RAW.strip()


def test_a_check_can_plot_quietly_and_start_a_cluster(study):
    code = "png('a.png'); plot(1); cat(unlist(parallel::clusterEvalQ(parallel::makeCluster(1), 7)))"

    assert passes(study, "Rscript", "-e", code) == "7"


def test_a_sparse_checkout_is_worked_on_whole(study):
    study.write("reports/a.qmd", "")
    study.commit_all()
    study.git("sparse-checkout", "set", "reports")
    study.before = study.checkout()

    assert passes(study, "ls", "R") == "clean.R\nmodel.R"


def test_read_only_folders_hold_up_neither_a_commit_nor_the_removal(tmp_path):
    with App(tmp_path) as app:
        # Root may write anywhere, unless it gives that up.
        humble = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        serve = [*humble, app.programs / "positron-codex", "serve"]
        app.process = subprocess.Popen(serve, env=app.env, stderr=subprocess.DEVNULL)
        wait_for(lambda: app.status()["listening"], "the app")
        study = Study(app)
        lock = "import os; write(os.environ['TMPDIR'] + '/a/b', ''); os.system('chmod 0 $TMPDIR/a')"

        passes(study, "chmod", "-R", "a-w", "data", plan=FIX + lock)

        assert app.cli("task", "remove", "fix").returncode == 0
        assert list((app.home / "tasks").iterdir()) == []


def test_the_user_can_switch_to_the_branch_once_it_has_its_commit(study):
    passes(study)

    study.git("switch", "--quiet", "worker/fix")

    assert "is.na" in (study.root / "R/clean.R").read_text()


def test_a_project_that_was_moved_is_said_to_be(study):
    tree = study.reviewed()["tree"]
    study.root.rename(study.app.folder / "moved")
    study.root.mkdir()

    assert "was moved" in study.finalize(tree).message
    assert "not its branch" in study.app.cli("task", "remove", "fix").stderr
