# SPDX-License-Identifier: MIT
"""A build backend for pip (PEP 517). It needs no other package, so it works without an index.

It runs `make install` for all but the module, and packs the result. pip unpacks that into the
environment's bin/, lib/ and include/, where the parts find each other by relative paths.
"""

import base64
import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

SOURCES = ["CHANGELOG.md", "COPYING", "LICENSES", "Makefile", "README.md", "daemon", "kmod",
           "packaging", "pyproject.toml", "uapi", "userlib"]
# From bin/, and from lib/pythonX.Y/site-packages/shmgc/. It passes through make and a shell.
RUN_PATH = r"-Wl,-rpath,\$$ORIGIN/../lib:\$$ORIGIN/../../../../lib"
NEEDS = ("the build failed. It needs C and C++ compilers, make, and the headers of Python,"
         " RapidJSON, Dragonbox and xxHash; on Debian, install g++ make python3-dev rapidjson-dev"
         " libdragonbox-dev libxxhash-dev")


def version() -> str:
    header = Path("userlib/include/shmgc/base.h").read_text()
    return ".".join(re.findall(r"^#define SHMGC_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", header, re.M))


def tag() -> str:
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    return f"{python}-{python}{sys.abiflags}-{re.sub(r'[-.]', '_', sysconfig.get_platform())}"


def metadata() -> str:
    return f"""\
Metadata-Version: 2.1
Name: shmgc
Version: {version()}
Summary: One copy of nested data for all of a program's processes
License: MIT, and GPL-2.0 for the separate program shmgcd
Requires-Python: >=3.9
Provides-Extra: numpy
Requires-Dist: numpy; extra == "numpy"
"""


def install(build: Path, root: Path) -> None:
    command = ["make", "-s", f"-j{len(os.sched_getaffinity(0))}", "install-library",
               "install-python", "install-daemon", f"BUILD={build}", f"DESTDIR={root}", "PREFIX=",
               f"PYTHON={sys.executable}", "PYTHONDIR=/python", f"INSTALL_RPATH={RUN_PATH}"]
    if (not shutil.which("make")
            or subprocess.run(command, env={**os.environ, "MAKEFLAGS": ""}).returncode
            or not (root / "python/shmgc").exists()):
        sys.exit(f"shmgc: {NEEDS}")


def make_relocatable(lib: Path) -> None:
    """A wheel can hold no symbolic link, and does not know where it will be unpacked."""
    soname = os.readlink(lib / "libshmgc.so")
    (lib / os.readlink(lib / soname)).replace(lib / soname)
    (lib / "libshmgc.so").unlink()
    (lib / "libshmgc.so").write_text(f"INPUT({soname})\n")
    (lib / "libshmgc.a").unlink()
    (lib / "pkgconfig/shmgc.pc").write_text(f"""\
Name: shmgc
Description: A garbage-collected heap shared between processes
Version: {version()}
Cflags: -I${{pcfiledir}}/../../include
Libs: -L${{pcfiledir}}/.. -Wl,-rpath,${{pcfiledir}}/.. -lshmgc -pthread
""")


def members(root: Path) -> Iterator[tuple[str, bytes, int]]:
    """The name, contents and mode of each file in the wheel but the record."""
    data, info = f"shmgc-{version()}.data", f"shmgc-{version()}.dist-info"
    for path in sorted(path for path in root.rglob("*") if path.is_file()):
        top, _, rest = path.relative_to(root).as_posix().partition("/")
        folder = {"python": "", "bin": f"{data}/scripts/"}.get(top, f"{data}/data/{top}/")
        yield folder + rest, path.read_bytes(), path.stat().st_mode
    texts = {
        **{f"licenses/{path}": path.read_text()
           for path in [Path("COPYING"), *sorted(Path("LICENSES").iterdir())]},
        "METADATA": metadata(),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: shmgc\nRoot-Is-Purelib: false\nTag: {tag()}\n",
    }
    for name, text in texts.items():
        yield f"{info}/{name}", text.encode(), 0o100644


def pack(root: Path, target: Path) -> None:
    record_name, record = f"shmgc-{version()}.dist-info/RECORD", ""
    with zipfile.ZipFile(target, "w") as wheel:
        for name, contents, mode in members(root):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=")
            record += f"{name},sha256={digest.decode()},{len(contents)}\n"
        wheel.writestr(record_name, f"{record}{record_name},,\n")


def build_wheel(wheel_directory: str, config_settings: object = None,
                metadata_directory: object = None) -> str:
    name = f"shmgc-{version()}-{tag()}.whl"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        install(Path(scratch, "build"), root)
        make_relocatable(root / "lib")
        pack(root, Path(wheel_directory, name))
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    stem = f"shmgc-{version()}"
    with tarfile.open(Path(sdist_directory, f"{stem}.tar.gz"), "w:gz", dereference=True) as archive:
        for source in SOURCES:
            archive.add(source, f"{stem}/{source}",
                        filter=lambda entry: None if "__pycache__" in entry.name else entry)
        with tempfile.NamedTemporaryFile("w") as file:
            print(metadata(), end="", file=file, flush=True)
            archive.add(file.name, f"{stem}/PKG-INFO")
    return f"{stem}.tar.gz"
