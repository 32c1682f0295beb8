from desktop.page import Page, automation_env, field
from desktop.tray import Tray
from support.study import BROKEN, FIX, FIXED, Study, contract

MARKUP = "<img src=x><b>R&amp;D"


def test_a_task_is_answered_repaired_approved_and_removed_in_the_window(screen, tmp_path):
    with Tray(screen, tmp_path, env=automation_env()) as tray:
        study = Study(tray.start())
        tray.notification("Connect Codex to Positron")
        screen.run("dunstctl", "close-all")
        careless = f"write('R/clean.R', {BROKEN + '# ' + MARKUP!r})"
        plan = f"say(ask('Rscript R/clean.R')); {careless}"
        study.delegate(plan, contract("Rscript", "R/clean.R"))
        tray.notification("The worker asks for a permission")
        screen.press("Open Tasks")
        with Page(tray) as page:
            page.shows("Rscript R/clean.R", within=".preview")
            page.press("Allow")

            tray.notification("The worker's changes are ready for review")
            page.shows("id-allow_once")
            page.shows("!anyNA(clean$Ozone) is not TRUE", within="details[open]")
            assert MARKUP in page.text(".diff .added") and page.count(".task img, .task b") == 0
            study.plan(FIX + "say(prompt.split('The reviewer says: ')[1].splitlines()[0])")
            page.press("Ask for Changes…")
            page.fill(field("What should change"), "Use is.na")
            page.press("Send to the Worker")
            page.shows("+clean <- raw[!is.na(raw$Ozone), ]", within=".diff")
            page.shows("Use is.na", within="dl")
            study.assert_untouched()

            page.press("Approve")
            page.shows("git merge worker/fix", within=".task")
            assert study.git("show", "worker/fix:R/clean.R") == FIXED.strip()

            study.delegate("cancelled.wait()", task_id="unwanted")
            page.shows("Working")
            page.press("Tasks")
            page.shows("No steps yet.")
            for label in ["Cancel…", "End the Task", "Remove…", "Delete Worktree and Evidence"]:
                page.press(label)
            page.shows("Removed, with its worktree and branch.")
            assert study.processes() == [] and not study.worktree("unwanted").exists()
            assert study.checkout() == study.before
