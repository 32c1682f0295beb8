"""Every folder and listener here is the test's own."""

import json
import shutil
import socket
import subprocess
import sys

import psutil
import pytest

from support.workbench import WORKBENCH, Workbench

ATTEMPT = """\
import socket
def attempt(action):
    try:
        action()
    except OSError:
        return "refused"
    return "allowed"
"""
REFUSED_WRITE = "Read-only file system" if sys.platform == "linux" else "Operation not permitted"


def attempt(bench, expression):
    return bench.send(python=f"{ATTEMPT}print(attempt(lambda: {expression}))").text.strip()


def write(bench, path):
    return attempt(bench, f"open({str(path)!r}, 'w').close()")


def read(bench, path):
    return attempt(bench, f"open({str(path)!r}).read()")


def connect(bench, address):
    family = "AF_UNIX" if isinstance(address, str) else "AF_INET"
    return attempt(bench, f"socket.socket(socket.{family}).connect({address!r})")


def run(home, *arguments, bwrap=None, path=None):
    """Runs the workbench to its end. `bwrap` is a file to stand in for the system's."""
    swap = ["/usr/bin/bwrap", "--dev-bind", "/", "/", "--ro-bind", bwrap, "/usr/bin/bwrap"]
    command = [*(swap if bwrap else []), WORKBENCH, *arguments]
    env = {**home.env, "PATH": path or home.env["PATH"]}
    return subprocess.run(
        command, env=env, cwd=home.project, input="", capture_output=True, text=True
    )


def script(path, code):
    path.write_text(f"#!/bin/sh\n{code}\n")
    path.chmod(0o755)
    return path


def workspace(**rules):
    return "-c", "sandbox=" + json.dumps({"profile": "workspace", "filesystem": rules})


@pytest.fixture
def listeners(tmp_path_factory):
    """The addresses of a TCP listener and of a socket file."""
    path = str(tmp_path_factory.mktemp("s") / "s")
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(path)
        unix.listen()
        yield tcp.getsockname(), path


def test_code_reads_the_project_and_writes_only_its_temporary_folder(bench):
    project = bench.app.project
    (project / "data.txt").write_text("original")
    assert read(bench, "data.txt") == "allowed"
    assert write(bench, "data.txt") == write(bench, "new.txt") == "refused"
    assert REFUSED_WRITE in bench.send(r='writeLines("x", "data.txt")').text
    assert REFUSED_WRITE in bench.send(sql="COPY (SELECT 1) TO 'new.csv'").text
    assert [path.read_text() for path in project.iterdir()] == ["original"]

    bench.send(r='writeLines("shared", file.path(Sys.getenv("TMPDIR"), "note"))')
    note = bench.send(python='import os; print(open(os.environ["TMPDIR"] + "/note").read())')
    assert note.text == "shared\n\n"


def test_code_reaches_no_listener(bench, listeners):
    tcp, unix = listeners
    assert connect(bench, tcp) == connect(bench, unix) == "refused"
    assert "Error" in bench.send(r=f'socketConnection("127.0.0.1", {tcp[1]}, timeout = 2)').text


def test_code_sends_no_datagram_to_a_socket_file(bench, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(path)
        kind = "socket.AF_UNIX, socket.SOCK_DGRAM"
        for sender in (f"socket.socket({kind})", f"socket.socketpair({kind})[0]"):
            assert attempt(bench, f"{sender}.sendto(b'x', {path!r})") == "refused"


def test_code_cannot_read_another_process_of_the_user(bench):
    command = [sys.executable, "-c", "input()"]
    with subprocess.Popen(command, env={"PLANTED": "hidden"}, stdin=subprocess.PIPE) as other:
        assert psutil.Process(other.pid).environ()["PLANTED"] == "hidden"
        reply = bench.send(python=f"import psutil; psutil.Process({other.pid}).environ()")
        other.communicate(b"\n")
    assert "psutil" in reply.text and "hidden" not in reply.text


def test_the_app_is_out_of_reach_even_inside_a_granted_folder(app):
    (address_file,) = app.home.glob("hosts/*/link.json")
    link = json.loads(address_file.read_text())["address"]
    port = int(app.endpoint.split(":")[2].removesuffix("/mcp"))
    with socket.socket(socket.AF_UNIX) as outside:
        outside.connect(link)
    with Workbench(app, "--writable-root", app.folder) as bench:
        assert write(bench, app.folder / "granted.txt") == "allowed"
        assert connect(bench, link) == connect(bench, ("127.0.0.1", port)) == "refused"
        assert read(bench, app.home / "settings.toml") == "refused"
        assert write(bench, app.home / "settings.toml") == "refused"


def test_the_configuration_widens_and_narrows_it(home, listeners):
    for folder in ("results", "raw", "secrets", ".git", ".agents/console"):
        (home.project / folder).mkdir(parents=True)
    for file in ("secrets/key", ".env", "raw/data"):
        (home.project / file).write_text("text")
    (home.project / ".agents/console/config.yaml").write_text(
        "sandbox:\n  profile: workspace\n  network: enabled\n"
        "  filesystem: {read_only: [raw], deny: [secrets, .env]}\n"
    )
    tcp, unix = listeners
    with Workbench(home) as bench:
        assert write(bench, "results/table.csv") == read(bench, "raw/data") == "allowed"
        for path in ("raw/data", "secrets/new", ".git/config", ".agents/console/config.yaml"):
            assert write(bench, path) == "refused", path
        assert read(bench, "secrets/key") == read(bench, ".env") == "refused"
        assert (connect(bench, tcp), connect(bench, unix)) == ("allowed", "refused")
        assert bench.send(r="1 + 1").text == "[1] 2\n"
    assert (home.project / "results/table.csv").exists()


def test_a_grant_of_a_missing_folder_is_refused(home):
    done = run(home, "serve", "--writable-root", "absent")
    assert done.returncode == 1 and "absent cannot be made writable" in done.stderr


def test_a_restriction_of_a_missing_path_is_reported(home):
    warned = run(home, "serve", "-c", "sandbox.filesystem.deny=[absent]")
    assert "Warning" in warned.stderr and "absent" in warned.stderr
    refused = run(home, "serve", *workspace(deny=["absent"]))
    assert refused.returncode == 1 and "cannot be protected" in refused.stderr


def test_a_denied_path_that_appears_later_is_hidden_from_the_next_worker(home):
    with Workbench(home, "-c", "sandbox.filesystem.deny=[late]") as bench:
        (home.project / "late").write_text("text")
        assert read(bench, "late") == "refused"


def test_rules_cannot_be_moved_or_redirected(home, tmp_path):
    for folder in ("data/private", "out/results", "both", "first"):
        (home.project / folder).mkdir(parents=True)
    (home.project / "data/private/key").write_text("text")
    link, outside = tmp_path / "link", tmp_path / "outside"
    link.symlink_to(home.project / "first")
    outside.mkdir()
    rules = workspace(
        deny=["data/private"], read_write=["out/results", "both", str(link)], read_only=["both"]
    )
    with Workbench(home, *rules) as bench:
        bench.send(python="import os")
        for folder in ("data", "data/private", "out", "out/results"):
            assert attempt(bench, f"os.rename({folder!r}, {folder!r} + '2')") == "refused", folder
        link.unlink()
        link.symlink_to(outside)
        assert attempt(bench, "os.symlink('data/private/key', '.aws')") == "allowed"
        bench.send(control="restart")
        assert read(bench, "data/private/key") == write(bench, outside / "new") == "refused"
        assert write(bench, "both/new") == "refused"
        assert write(bench, "data/new") == write(bench, "out/results/new") == "allowed"


@pytest.mark.parametrize("rule", ["read_write", "read_only", "deny"])
def test_a_rule_through_a_link_that_code_could_redirect_is_refused(home, tmp_path, rule):
    (tmp_path / "data/inner").mkdir(parents=True)
    (home.project / "link").symlink_to(tmp_path / "data")
    (tmp_path / "by-way-of").symlink_to(home.project / "link")
    for path in ("link", "link/", "link/inner", str(tmp_path / "by-way-of")):
        done = run(home, "serve", *workspace(**{rule: [path]}))
        assert done.returncode == 1 and "/link is a link in a writable folder" in done.stderr, path
    assert run(home, "serve", "-c", f"sandbox.filesystem.{rule}=[link]").returncode == 0


def test_the_read_only_profile_takes_back_the_workspace_and_keeps_named_grants(home):
    (home.project / "results").mkdir()
    arguments = [*workspace(read_write=["results"]), "-c", "sandbox.profile=read_only"]
    with Workbench(home, *arguments) as bench:
        assert (write(bench, "new"), write(bench, "results/new")) == ("refused", "allowed")


def test_on_linux_programs_in_a_granted_folder_never_run_outside(home, tmp_path):
    programs, outside = home.project / "bin", tmp_path / "outside"
    programs.mkdir()
    real_r = shutil.which("R", path=home.env["PATH"])
    script(programs / "R", f'touch "{programs}/ran" "{outside}"; exec "{real_r}" "$@"')
    script(programs / "bwrap", f'touch "{outside}"; exec /usr/bin/bwrap "$@"')
    env = {"PATH": f"{programs}:{home.env['PATH']}", "R_HOME": ""}
    with Workbench(home, *workspace(), env=env) as bench:
        assert bench.send(r="1 + 1").text == "[1] 2\n"
    assert (programs / "ran").exists() and not outside.exists()

    done = run(home, "serve", *workspace(), bwrap="/dev/null", path=env["PATH"].split(":")[0])
    assert done.returncode == 1 and "cannot be in a writable folder" in done.stderr
    assert not outside.exists()


def test_on_linux_loader_variables_apply_only_inside(home, tmp_path):
    log = tmp_path / "loader"
    settings = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(log), "LD_LIBRARY_PATH": "lib"}
    with Workbench(home, "-c", "environment=" + json.dumps(settings)) as bench:
        assert "'lib'" in bench.send(python='import os; os.environ["LD_LIBRARY_PATH"]').text
    assert not list(tmp_path.glob("loader*"))


def test_on_linux_without_a_working_sandbox_it_serves_only_when_told_to(home, tmp_path):
    stand_in = script(tmp_path / "bwrap", "echo 'bwrap: no user namespaces' >&2; exit 1")
    assert run(home, "check").returncode == 0
    for command in ("serve", "check"):
        done = run(home, command, bwrap=stand_in)
        assert (done.returncode, done.stdout) == (1, "")
        assert "no user namespaces" in done.stderr and "--no-sandbox" in done.stderr
    assert "cannot be enforced" not in run(home, "serve", "--no-sandbox", bwrap=stand_in).stderr
    with Workbench(home, "--no-sandbox") as bench:
        assert write(bench, "free.txt") == "allowed"
