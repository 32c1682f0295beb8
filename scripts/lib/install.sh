# shellcheck shell=bash
# Sourced by the scripts. Each need_* function installs one thing if it is missing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=${POSITRON_CODEX_TOOLS:-$root/.tools}
RATTLER_VERSION=0.30.0

fail() {
  echo "$*" >&2
  exit 1
}

step() {
  echo "[${SECONDS}s] $*" >&2
  "$@"
}

# True if the stamp file is a copy of its source, so that the install it stands for is current.
is_current() { cmp -s "$1" "$2"; }

need_debian_packages() {
  [ "$(uname)" = Linux ] || return 0
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here. If the next step fails, install your system's equivalents of: $*" >&2
    return 0
  fi
  local missing=() package sudo=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing system packages: ${missing[*]}" >&2
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_rust() {
  command -v cargo >/dev/null || fail "Rust is missing. Install it from https://rustup.rs and run this again."
}

need_tray_libraries() {
  need_debian_packages build-essential pkg-config libwebkit2gtk-4.1-dev \
    libayatana-appindicator3-dev librsvg2-dev libxdo-dev
}

# A private display with its tools, a browser, the sandbox, git, locales, and Debian's R as the oldest that we support.
need_test_desktop() {
  need_debian_packages bubblewrap chromium dbus-bin dbus-daemon dunst fonts-dejavu-core git git-lfs imagemagick \
    libglib2.0-bin locales openbox r-base-core systemd trayer webkit2gtk-driver xclip xdotool xvfb
}

# need_environment NAME [PLATFORM]: the conda-forge packages of environments/NAME.txt, in $tools/NAME.
need_environment() {
  local specs=$root/scripts/lib/environments/$1.txt stamp=$tools/$1/specs.txt
  is_current "$specs" "$stamp" && return 0
  if [ ! -e "$tools/bootstrap/rattler-$RATTLER_VERSION" ]; then
    python3 -c 'import ensurepip' 2>/dev/null || need_debian_packages python3 python3-venv
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
      fail "This needs Python 3.10 or later as python3. Install it from https://www.python.org and run this again."
    python3 -m venv --clear "$tools/bootstrap"
    "$tools/bootstrap/bin/pip" install --quiet --disable-pip-version-check "py-rattler==$RATTLER_VERSION" >&2
    touch "$tools/bootstrap/rattler-$RATTLER_VERSION"
  fi
  echo "Installing the $1 environment from conda-forge" >&2
  "$tools/bootstrap/bin/python" "$root/scripts/lib/conda_env.py" "$specs" "$tools/$1" "${@:2}"
  cp "$specs" "$stamp"
}

need_main_environment() {
  [[ $(uname) != MINGW* ]] || fail "On Windows, install Node 24 from https://nodejs.org to build. The other scripts need WSL."
  need_environment main
  PATH=$tools/main/bin:$PATH
}

# Puts Node and the npm tools on PATH. With the system's own Node 24, a build needs no R or Python.
need_node() {
  [[ $(node --version 2>/dev/null) == v24.* ]] || need_main_environment
  export PATH=$root/node_modules/.bin:$PATH
  if ! is_current "$root/package-lock.json" "$root/node_modules/.installed"; then
    (cd "$root" && npm ci --no-audit --no-fund --loglevel error >&2)
    cp "$root/package-lock.json" "$root/node_modules/.installed"
  fi
}

# Puts R, Ark, Python, Node and codex on PATH.
need_toolbox() {
  need_main_environment
  need_node
  local requirements=$root/scripts/lib/requirements.txt
  if ! is_current "$requirements" "$tools/main/requirements.txt"; then
    python -m pip install --quiet --root-user-action ignore -r "$requirements" >&2
    cp "$requirements" "$tools/main/requirements.txt"
  fi
}
