#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The command's subcommands, operands, options and exit statuses, as far as its man page shows."""
import re
import subprocess
from pathlib import Path

MAN_PAGE = Path("userlib/cli/shmgc.1").read_text()


def help_for(*words):
    return subprocess.check_output(["build/bin/shmgc", *words, "--help"], text=True,
                                   env={"ARGP_HELP_FMT": "rmargin=500"})


for command in re.findall(r"^  (\w+) ", help_for(), re.M):
    text = help_for(command)
    operands = re.search(r"\[OPTION\.\.\.\](.*)", text)[1].split()
    print(f"{command} needs = {sum(not word.startswith('[') for word in operands)} operands")
    for place, operand in enumerate(operands, 1):
        print(f"{command} operand {place} = {operand.strip('[]')}")
    for option, value in re.findall(r"^ +(?:-., )?(--[\w-]+)(?:=(\S+))?", text, re.M):
        if option.replace("-", "\\-") in MAN_PAGE:
            print(f"{command} {option} = {value or 'flag'}")

for name, number in re.findall(r"STATUS_(\w+) = (\d+)", Path("userlib/cli/cli.h").read_text()):
    print(f"exit status {name} = {number}")
