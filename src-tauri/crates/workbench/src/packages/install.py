"""`describe KIND` prints the user's settings for `installer.rs`.

`install KIND LIBRARY NAME...` is given them.
"""

from __future__ import annotations

import ast
import glob
import importlib.util
import os
import site
import subprocess
import sys
import sysconfig
import urllib.parse
import urllib.request
from collections.abc import Iterable

PIP_INDEXES = ("index-url", "extra-index-url", "find-links")
PIP_FILES = ("cert", "client-cert")
PIP_OTHERS = ("no-index", "trusted-host", "timeout", "retries", "only-binary", "prefer-binary")
UV_VARIABLES = {
    "UV_INDEX_URL": "index-url",
    "UV_DEFAULT_INDEX": "index-url",
    "UV_EXTRA_INDEX_URL": "extra-index-url",
    "UV_FIND_LINKS": "find-links",
}
CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
EXTENSION_REPOSITORY = "DUCKDB_EXTENSION_REPOSITORY"


def tell(fact: str, values: Iterable[object]) -> None:
    for value in values:
        print(f"\npositron-workbench {fact} {value}")


def describe(kind: str) -> None:
    settings = {name: os.environ[name] for name in CERTIFICATES if name in os.environ}
    files = list(settings.values())
    if kind == "DuckDB":
        indexes = os.environ.get(EXTENSION_REPOSITORY, "").split()
        if indexes:
            settings[EXTENSION_REPOSITORY] = indexes[0]
    else:
        pip = pip_settings()
        indexes = [index for key in PIP_INDEXES for index in pip.get(key, "").split()]
        files += [pip[key] for key in PIP_FILES if key in pip]
        settings.update({f"PIP_{key.upper().replace('-', '_')}": pip[key] for key in pip})
    sites = site_folders()
    settings["WORKBENCH_SITES"] = os.pathsep.join(sites)
    # A virtual environment's program is a link, which may lead through another.
    linked = os.path.dirname(os.path.dirname(getattr(sys, "_base_executable", sys.executable)))
    tell("read", [sys.base_prefix, sys.prefix, linked, *sites, *files, *map(on_disk, indexes)])
    tell("fingerprint", [sys.version, *sites, *map(os.path.getmtime, sites)])
    tell("index", indexes)
    tell("set", [f"{name}={value}" for name, value in settings.items()])


def site_folders() -> list[str]:
    own = [site.getusersitepackages(), *site.getsitepackages()]
    return [folder for folder in sys.path if folder in own and os.path.isdir(folder)]


def on_disk(index: str) -> str:
    parts = urllib.parse.urlsplit(index)
    return urllib.request.url2pathname(parts.path) if parts.scheme in ("file", "") else ""


def pip_settings() -> dict[str, str]:
    """Those that say where packages come from. pip's own win over uv's."""
    found = {key: os.environ[name] for name, key in UV_VARIABLES.items() if name in os.environ}
    command = [*pip_command(sys.executable), "config", "list"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    listed = dict(line.split("=", 1) for line in lines.splitlines() if "=" in line)
    for section in ("global", "install", ":env:"):
        for key in (*PIP_INDEXES, *PIP_FILES, *PIP_OTHERS):
            if f"{section}.{key}" in listed:
                found[key] = ast.literal_eval(listed[f"{section}.{key}"]).replace("\n", " ")
    return found


def pip_command(python: str) -> list[str]:
    """An environment that uv made has no pip, but Python carries one."""
    spec = importlib.util.find_spec("pip")
    if spec and spec.origin:
        return [python, os.path.dirname(spec.origin)]
    folders = [
        os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"),
        sysconfig.get_config_var("WHEEL_PKG_DIR"),
    ]
    for folder in filter(None, folders):
        for wheel in glob.glob(os.path.join(glob.escape(folder), "pip-*.whl")):
            return [python, os.path.join(wheel, "pip")]
    sys.exit(f"{sys.executable} has no pip. Ask the user to install it.")


def sites_in(library: str) -> list[str]:
    return glob.glob(os.path.join(glob.escape(library), "lib", "*", "site-packages"))


def install_packages(library: str, names: list[str]) -> None:
    """Into a virtual environment that sees the user's packages, so that their versions stay."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", library], check=True)
    below = filter(None, os.environ["WORKBENCH_LIBRARIES"].split("\n"))
    seen = [folder for each in below for folder in sites_in(each)] + users_sites()
    links = os.path.join(sites_in(library)[0], "workbench.pth")
    with open(links, "w") as file:
        file.write("\n".join(seen))
    pip = pip_command(os.path.join(library, "bin", "python"))
    options = ["--quiet", "--no-input", "--disable-pip-version-check", "--no-cache-dir"]
    if subprocess.run([*pip, "install", *options, "--", *names]).returncode:
        sys.exit(1)
    os.remove(links)


def users_sites() -> list[str]:
    return os.environ["WORKBENCH_SITES"].split(os.pathsep)


def install_extensions(library: str, names: list[str]) -> None:
    import duckdb

    settings = {"extension_directory": library, "http_proxy": os.environ["http_proxy"]}
    if EXTENSION_REPOSITORY in os.environ:
        settings["custom_extension_repository"] = os.environ[EXTENSION_REPOSITORY]
    database = duckdb.connect(config={**settings})
    try:
        for name in names:
            database.install_extension(name)
            # This checks its signature.
            database.load_extension(name)
    except duckdb.Error as error:
        sys.exit(str(error))


if sys.argv[1] == "describe":
    describe(sys.argv[2])
else:
    # The user's own site folder is found by the home, which is now another.
    sys.path += users_sites()
    (install_extensions if sys.argv[2] == "DuckDB" else install_packages)(sys.argv[3], sys.argv[4:])
