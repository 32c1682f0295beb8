"""Packages on demand, from repositories that the test makes."""

import subprocess
from pathlib import Path

import pytest

from support.repositories import Repositories
from support.view import View
from support.waiting import wait_for
from support.workbench import Reply, Workbench

RESOLVER = ("-c", "resolver={}")
PATIENT = {"timeout_ms": 200_000}
NOSY_PYTHON = """\
import os, socket, urllib.request
def attempt(action):
    try: action()
    except (OSError, KeyError): return "no"
    return "yes"
raise SystemExit("reached: " + " ".join(map(attempt, [
    lambda: urllib.request.urlopen({index!r}),
    lambda: open({in_home!r}), lambda: open({in_project!r}), lambda: open({elsewhere!r}),
    lambda: os.environ["MY_KEY"],
    lambda: urllib.request.urlopen({service!r}),
    lambda: socket.create_connection(("127.0.0.1", {app_port})),
    lambda: socket.socket(socket.AF_UNIX).connect({link!r}),
])))
"""


@pytest.fixture
def repositories(tmp_path):
    with Repositories(tmp_path / "repositories") as made:
        made.add_r("basis", "six <- function() 6")
        made.add_r("answer", "answer <- function() basis::six() * 7", imports="basis")
        made.add_python("basis", "SIX = 6")
        made.add_python("answer", "import basis; ANSWER = basis.SIX * 7", "basis numpy")
        made.configure(tmp_path / "home")
        yield made


@pytest.fixture
def env(repositories, tmp_path):
    return {"HOME": str(tmp_path / "home")}


def test_packages_are_installed_used_cached_and_dropped(home, repositories, env):
    both = {"r": ["answer"], "python": ["answer>=1"]}
    with Workbench(home, *RESOLVER, env=env) as bench:
        bench.send(r="kept <- 1")
        reply = bench.send(requirements=both, r="answer::answer() * kept", **PATIENT)
        assert reply.text.endswith("[prepared]\n[1] 42\n"), reply.text
        assert bench.send(python="import answer; answer.ANSWER").text == "42\n"
        assert not any("numpy" in path for path in repositories.asked)
        writable = "import os; os.access(answer.__file__, os.W_OK)"
        assert bench.send(python=writable).text == "False\n"
        listed = bench.send(requirements={"action": "get"}).raw["structuredContent"]["requirements"]
        assert "answer" in listed["r"] and "answer==1.0" in listed["python"]

        repositories.add_python("later", "from answer import ANSWER", "answer")
        repositories.asked.clear()
        added = {"requirements": {"python": ["later"]}, "python": "import later; later.ANSWER"}
        assert bench.send(**added, **PATIENT).text.endswith("42\n")
        assert not any("answer" in path for path in repositories.asked)

        repositories.asked.clear()
        only_r = {"action": "set", "r": ["answer"]}
        reply = bench.send(
            control="restart", requirements=only_r, python="import answer", **PATIENT
        )
        assert "ModuleNotFoundError" in reply.text and repositories.asked == []
        assert bench.send(r="basis::six()").text == "[1] 6\n"
        bench.send(requirements={"action": "reset"})
        assert "no package called" in bench.send(r="answer::answer()").text

    for command in (["Rscript", "-e", "library(answer)"], ["python", "-c", "import answer"]):
        plain = subprocess.run(command, env={**home.env, **env}, capture_output=True, text=True)
        assert "no package called" in plain.stderr or "No module named" in plain.stderr


def test_an_installer_reaches_its_index_and_nothing_of_the_users(app, repositories, env, tmp_path):
    files = {
        "in_home": Path(env["HOME"], "notes"),
        "in_project": app.project / "data.csv",
        "elsewhere": tmp_path / "data.csv",
    }
    for file in files.values():
        file.write_text("private")
    with Repositories(tmp_path) as service:
        nosy = NOSY_PYTHON.format(
            index=repositories.url,
            service=service.url,
            app_port=app.endpoint.split(":")[2].removesuffix("/mcp"),
            link=View(app).link_address,
            **{name: str(file) for name, file in files.items()},
        )
        repositories.add_python("nosy", "", on_install=nosy)
        repositories.add_r("nosy", f'x <- readLines("{files["in_project"]}")')
        with Workbench(app, *RESOLVER, env={**env, "MY_KEY": "k"}) as bench:
            in_python = bench.send(requirements={"python": ["nosy"]}, python="ran = 1", **PATIENT)
            in_r = bench.send(requirements={"r": ["nosy"]}, **PATIENT)
            assert "NameError" in bench.send(python="ran").text
    assert in_python.is_error and "reached: yes" + " no" * 7 in in_python.text, in_python.text
    assert service.asked == [] and "this machine's own services" in in_python.text
    assert in_r.is_error and "cannot open" in in_r.text, in_r.text
    wait_for(lambda: list((app.home / "packages").iterdir()) == [], "the drafts to go")


@pytest.mark.parametrize("is_private", ["false", "true"])
def test_without_a_resolver_the_user_is_asked_even_with_full_access(
    app, repositories, env, is_private
):
    app.configure("private_data", is_private)
    view, call = View(app), {"requirements": {"r": ["basis"]}, **PATIENT}
    with Workbench(app, env=env) as bench:

        def answered(decision):
            bench.begin("tools/call", {"name": "send", "arguments": call})
            request = view.wait_for_request()
            assert f"R: basis\n  from {repositories.url}/r" in request["action"]["code"]
            assert repositories.asked == []
            view.command("answer", id=request["id"], decision=decision)
            return Reply(bench.read()["result"])

        denied = answered("deny")
        assert denied.is_error and 'install.packages(c("basis"))' in denied.text
        assert answered("allow").text == "[installed for R: basis]\n[prepared]\n"


def test_an_install_can_be_followed_and_interrupted(home, repositories, env):
    repositories.add_r("endless", "repeat Sys.sleep(1)")
    with Workbench(home, *RESOLVER, env=env) as bench:
        reply = bench.send(requirements={"r": ["endless"]}, timeout_ms=0)
        assert reply.text == "[installing packages]\n[running; poll with an empty send]"
        wait_for(lambda: any("endless" in path for path in repositories.asked), "the download")
        assert "the packages are as they were" in bench.send(control="interrupt").text


def test_the_users_proxy_is_used_and_an_indexs_password_is_never_shown(home, repositories, env):
    with Repositories(repositories.folder) as proxy:
        secret = repositories.url.replace("//", "//me:hunter2@")
        Path(env["HOME"], ".Rprofile").write_text(f'options(repos = "{secret}/none")\n')
        with Workbench(home, *RESOLVER, env={**env, "http_proxy": proxy.url}) as bench:
            reply = bench.send(requirements={"r": ["basis"]}, **PATIENT)
    assert reply.is_error and "****@" in reply.text and "hunter2" not in reply.text, reply.text
    assert proxy.asked[0].startswith(repositories.url) and repositories.asked == []


def test_a_duckdb_extension_is_fetched_from_the_configured_repository(home, repositories):
    setting = f'resolver.environment.DUCKDB_EXTENSION_REPOSITORY="{repositories.url}/duckdb"'
    with Workbench(home, "-c", setting) as bench:
        reply = bench.send(requirements={"duckdb": ["absent"]}, **PATIENT)
    assert reply.is_error and "404" in reply.text, reply.text
    assert repositories.asked[0].endswith("/absent.duckdb_extension.gz")


@pytest.mark.parametrize(
    ("requirements", "cause"),
    [
        ({"r": ["someone/package"]}, "by name"),
        ({"python": ["../folder"]}, "by name"),
        ({"python": ["--target=x"]}, "not a package's name"),
        ({"python_version": ["3.9"]}, "not supported"),
        ({"action": "reset", "r": ["basis"]}, "take no packages"),
    ],
)
def test_what_no_index_could_give_is_refused(home, env, requirements, cause):
    with Workbench(home, *RESOLVER, env=env) as bench:
        reply = bench.send(requirements=requirements)
    assert reply.is_error and cause in reply.text
