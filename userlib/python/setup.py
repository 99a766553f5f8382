# SPDX-License-Identifier: MIT
"""Build the extension against an installed libshmgc, or else the one in this checkout."""
import glob
import os
import shlex
import subprocess

from setuptools import Extension, setup  # type: ignore[import]

CHECKOUT_LIBRARY = os.path.abspath("../../build/shmgc.pc")


def flags(option: str) -> list[str]:
    for package in ("shmgc", CHECKOUT_LIBRARY):
        try:
            answer = subprocess.run(["pkg-config", option, package], capture_output=True, text=True)
        except FileNotFoundError:
            raise SystemExit("pkg-config is missing; install it") from None
        if answer.returncode == 0:
            return shlex.split(answer.stdout)
    raise SystemExit("libshmgc was not found: install it with its headers, run make at the top of "
                     "the checkout, or set PKG_CONFIG_PATH to the directory that has shmgc.pc")


setup(ext_modules=[Extension(
    "shmgc._shmgc", sorted(glob.glob("src/*.c")), depends=glob.glob("src/*.h"),
    extra_compile_args=["-std=gnu11", "-fno-plt", "-fvisibility=hidden", *flags("--cflags")],
    extra_link_args=flags("--libs"))])
