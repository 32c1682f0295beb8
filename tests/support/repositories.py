"""Package repositories that a test makes, and serves on loopback."""

import functools
import http.server
import io
import tarfile
import threading
import zipfile
from urllib.parse import urlsplit

BACKEND = """\
import shutil
{on_install}
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    shutil.copy({wheel!r}, wheel_directory)
    return {wheel!r}
"""
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


class Repositories:
    """`asked` lists the requests. It also answers as a proxy would, from its own files."""

    def __init__(self, folder):
        self.folder, self.asked = folder, []
        asked = self.asked

        class Handler(http.server.SimpleHTTPRequestHandler):
            def translate_path(self, path):
                asked.append(path)
                return super().translate_path(urlsplit(path).path)

            def log_message(self, *_):
                pass

        handler = functools.partial(Handler, directory=folder)
        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def add_r(self, name, code, imports=""):
        """Its top-level `code` runs as it is installed."""
        fields = f"Package: {name}\nVersion: 1.0\n" + (f"Imports: {imports}\n" if imports else "")
        about = "Title: T\nDescription: D.\nLicense: MIT\nAuthor: A\nMaintainer: A <a@b.invalid>\n"
        files = {"DESCRIPTION": fields + about, "NAMESPACE": 'exportPattern(".")', "R/a.R": code}
        self._write(f"r/src/contrib/{name}_1.0.tar.gz", _tarball(name, files))
        with (self.folder / "r/src/contrib/PACKAGES").open("a") as index:
            index.write(fields + "\n")

    def add_python(self, name, code, requires="", on_install=None):
        """A wheel or, with `on_install`, a source package that runs that as it is built."""
        wheel, info = f"{name}-1.0-py3-none-any.whl", f"{name}-1.0.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
        metadata += "".join(f"Requires-Dist: {each}\n" for each in requires.split())
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(f"{name}.py", code)
            archive.writestr(f"{info}/METADATA", metadata)
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            archive.writestr(f"{info}/RECORD", "")
        if on_install is None:
            return self._write(f"simple/{name}/{wheel}", content.getvalue())
        backend = BACKEND.format(on_install=on_install, wheel=wheel)
        files = {"pyproject.toml": PYPROJECT, "backend.py": backend, wheel: content.getvalue()}
        self._write(f"simple/{name}/{name}-1.0.tar.gz", _tarball(f"{name}-1.0", files))

    def configure(self, home):
        """As a user would, in their own start-up files."""
        (home / ".config/pip").mkdir(parents=True)
        (home / ".Rprofile").write_text(f'options(repos = c(CRAN = "{self.url}/r"))\n')
        (home / ".config/pip/pip.conf").write_text(f"[global]\nindex-url = {self.url}/simple\n")

    def _write(self, path, content):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(content)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def _tarball(top, files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for path, text in files.items():
            data = text if isinstance(text, bytes) else text.encode()
            entry = tarfile.TarInfo(f"{top}/{path}")
            entry.size, entry.mtime = len(data), 10**9
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()
