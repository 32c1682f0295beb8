# shellcheck shell=bash
# Sourced after install.sh. What it takes to build for Windows on Linux, and to run under Wine.

# shellcheck disable=SC2154 # install.sh sets `root` and `tools`.
wine_sources=$root/scripts/lib/wine
wine_tools=$tools/wine
WINDOWS_TARGET=x86_64-pc-windows-msvc
WINE_LIBRARIES=/usr/lib/x86_64-linux-gnu/wine/x86_64-windows

need_wine() {
  [ "$(uname -sm)" = "Linux x86_64" ] || fail "This needs Debian or Ubuntu on x86-64."
  need_debian_packages build-essential gcc-mingw-w64-x86-64-win32 llvm wine wine64
}

# Has cargo link the real Windows target, with stand-ins for the libraries of Visual Studio.
need_windows_linker() {
  need_environment cross
  export PATH=$tools/cross/bin:$PATH:$tools/cross/lib/rustlib/x86_64-unknown-linux-gnu/bin:$wine_sources
  export WINDOWS_LIBRARIES=$wine_tools/libraries
  export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER=wine-link
  export CC_x86_64_pc_windows_msvc=x86_64-w64-mingw32-gcc AR_x86_64_pc_windows_msvc=llvm-lib
  is_current "$wine_sources/start.c" "$WINDOWS_LIBRARIES/start.c" && return 0

  rm -rf "$WINDOWS_LIBRARIES"
  mkdir -p "$WINDOWS_LIBRARIES"
  local name
  for name in advapi32 bcrypt dbghelp kernel32 ntdll ole32 shell32 user32 userenv ws2_32; do
    import_library "$name" "$name"
  done
  # Wine's C library stands in for Microsoft's static one.
  import_library ucrtbase libcmt
  import_library ucrtbase legacy_stdio_definitions
  cp "$(x86_64-w64-mingw32-gcc -print-libgcc-file-name)" "$WINDOWS_LIBRARIES/gcc.lib"
  x86_64-w64-mingw32-gcc -O1 -c "$wine_sources/start.c" -o "$WINDOWS_LIBRARIES/start.o"
  cp "$wine_sources/start.c" "$WINDOWS_LIBRARIES/"
}

# import_library DLL NAME: makes NAME.lib, which offers all that Wine's DLL exports.
import_library() {
  local exports=$WINDOWS_LIBRARIES/$2.def
  {
    echo "LIBRARY $1.dll"
    echo EXPORTS
    llvm-readobj --coff-exports "$WINE_LIBRARIES/$1.dll" | awk '$1 == "Name:" && $2 { print $2 }' |
      grep -vx -e __chkstk -e _fltused
  } >"$exports"
  llvm-dlltool -m i386:x86-64 -d "$exports" -l "$WINDOWS_LIBRARIES/$2.lib"
}

# windows_cargo COMMAND [ARGUMENT...]: for all but the tray. No test here needs optimised code.
windows_cargo() {
  local package unoptimised=()
  for package in fdeflate image png simd-adler32; do
    unoptimised+=(--config "profile.dev.package.$package.opt-level=0")
  done
  cargo "${unoptimised[@]}" "$1" --locked --workspace --exclude positron-codex-tray --all-targets \
    --target "$WINDOWS_TARGET" "${@:2}"
}

# Python and Node for Windows. Node 24 does not start under Wine 8.
need_windows_programs() {
  need_environment windows win-64
  # Python would ask WMI for the system's version, and Wine's crashes it.
  rm -f "$tools/windows/DLLs/_wmi.pyd"
}

# Starts a Windows of our own, with no screen, which ends with this script.
start_wine() {
  export WINEPREFIX=$wine_tools/prefix WINEDEBUG=-all LANG=C.UTF-8
  # No offer to download .NET or a browser, no menu entries, and no dialog after a crash.
  export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
  unset DISPLAY WAYLAND_DISPLAY
  mkdir -p "$WINEPREFIX"
  wineserver --persistent || fail "Wine is running in $WINEPREFIX already. Wait for that run to end."
  trap 'wineserver --kill' EXIT
  # Wine's services would keep the output of whatever starts them open. It links the user's
  # folders to those in HOME.
  HOME=$WINEPREFIX wine wineboot >/dev/null 2>&1
  local random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  if [ ! -e "$WINEPREFIX/prepared" ]; then
    [ -e "$random" ] || x86_64-w64-mingw32-gcc -shared "$wine_sources/random.c" -o "$random"
    wine reg add 'HKCU\Software\Wine\Drivers' /v Graphics /d null /f >/dev/null
    wine winecfg -v win10
    touch "$WINEPREFIX/prepared"
  fi
  WINEPATH=$(wine winepath --windows "$tools/windows" "$tools/windows/Library/bin" | tr -s '\r\n' ';')
  export WINEPATH
}
