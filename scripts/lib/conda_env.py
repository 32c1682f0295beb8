"""Builds a conda-forge environment without conda: conda_env.py SPECS_FILE FOLDER [PLATFORM]."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import (
    GenericVirtualPackage,
    PackageName,
    Subdir,
    Version,
    VirtualPackage,
    install,
    solve,
)
from rattler.package import BuildString

WINDOWS = GenericVirtualPackage(PackageName("__win"), Version("10"), BuildString("0"))


async def build(specs: list[str], folder: Path, platform: Subdir) -> None:
    system = [WINDOWS] if platform.is_windows else VirtualPackage.detect()
    platforms = [platform, Subdir("noarch")]
    records = await solve(["conda-forge"], specs, platforms=platforms, virtual_packages=system)
    cache = folder.parent / "packages"
    await install(records, folder, cache_dir=cache, platform=platform, show_progress=False)
    # The work is done, and rattler's threads can crash an interpreter that shuts down in order.
    os._exit(0)


if __name__ == "__main__":
    wanted = Subdir(sys.argv[3]) if sys.argv[3:] else Subdir.current()
    asyncio.run(build(Path(sys.argv[1]).read_text().split(), Path(sys.argv[2]), wanted))
