#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The headers' constants, ioctls, types and functions, and the library's symbols.

This compiles a variable for each constant and function, and runs itself in gdb to read them and
the types from the debugging information.
"""
import re
import subprocess
import sys
import tempfile

CC = ["gcc", "-std=gnu11", "-Iuserlib/include", "-include", "shmgc.h", "-x", "c"]
LIBRARY = "build/libshmgc.so"
RELEASE_NUMBERS = {"SHMGC_VERSION_MINOR", "SHMGC_VERSION_PATCH"}
FORMULAS = ["SHMGC_HEADER(0x1234, 0x56789abcde)",
            *(f"SHMGC_PAUSE_FLOOR_US({bucket})" for bucket in (0, 3, 4, 7, 8, 57, 111))]
# Besides the ioctls' structs and those with a struct_size. Only the library makes the first, and
# the others go through "_sized" calls.
GROWABLE = {"struct shmgc_type_info", "struct shmgc_cache_entry", "struct shmgc_cache_stats"}


def output(*command, text=""):
    return subprocess.check_output(command, input=text, text=True)


def macros():
    """The public macros, as their name, their parameters if any, and their body."""
    found = re.findall(r"^#define (shmgc_\w*[^\W_])(\(.*?\))? (.+)$",
                       output(*CC, "-dM", "-E", "-"), re.M | re.I)
    return sorted(macro for macro in found if macro[0] not in RELEASE_NUMBERS)


def ioctls():
    """Each ioctl's struct."""
    return {name: re.search(r"struct \w+", body)[0]
            for name, _, body in macros() if body.startswith("_IO")}


def symbols():
    """The exported functions, with their versions."""
    return re.findall(r" T (\w+)@@?(\S+)", output("nm", "-D", "--defined-only", LIBRARY))


def expressions():
    """The expression behind each constant and function, by the key of its fact."""
    found = {f"constant {name}": name for name, parameters, body in macros()
             if not parameters and not body.startswith("_IO")}
    found |= {f"constant {formula}": formula for formula in FORMULAS}
    # The module ignores the size in a command's number.
    found |= {f"ioctl {name}": f"{name} & ~IOCSIZE_MASK" for name in ioctls()}
    inline = re.findall(r"^static inline .*?\b(shmgc_\w*[^\W_])\(",
                        output(*CC, "-E", "-P", "-"), re.M)
    functions = sorted({*inline, *(name for name, _ in symbols())})
    return found | {f"function {name}": f"&{name}" for name in functions}


def print_struct(struct, growable):
    fields = struct.fields()
    grows = str(struct) in growable or fields[0].name == "struct_size"
    print(f"{struct} size = {'at least ' if grows else ''}{struct.sizeof}")
    print(f"{struct} alignment = {struct.alignof}")
    end = 0
    for field in [*fields, None]:
        offset = field.bitpos // 8 if field else struct.sizeof
        # Old programs leave junk in padding, so unlike a reserved field it can never be used.
        if offset > end:
            print(f"{struct} padding at {end} = {offset - end} bytes")
        if field:
            end = offset + field.type.sizeof
            # The members of an anonymous union all lie at its start.
            for member in [field] if field.name else field.type.fields():
                if not member.name.startswith("reserved"):
                    print(f"{struct}.{member.name} = {member.type} at {offset}")


def print_type(gdb, symbol, growable):
    kind = symbol.type
    if kind.code == gdb.TYPE_CODE_TYPEDEF:
        print(f"typedef {symbol.name} = {kind.target()}")
    elif kind.code == gdb.TYPE_CODE_ENUM:
        print(f"{kind} size = {kind.sizeof}")
        for field in kind.fields():
            print(f"{kind}.{field.name} = {field.enumval}")
    elif kind.sizeof:
        print_struct(kind, growable)


def print_values(gdb):
    structs = ioctls()
    for number, key in enumerate(expressions()):
        value = gdb.parse_and_eval(f"probe{number}")
        what, name = key.split(" ", 1)
        if what == "function":
            print(f"{key} = {value.type.target()}")
        elif what == "ioctl":
            print(f"{key} = {int(value):#010x} with {structs[name]}")
        elif value.type.code == gdb.TYPE_CODE_ARRAY:
            print(f'{key} = "{value.string()}"')
        else:
            print(f"{key} = {int(value)}")
    block = gdb.lookup_global_symbol("probe0").symtab.static_block()
    for symbol in sorted(block, key=lambda symbol: symbol.name):
        if symbol.addr_class == gdb.SYMBOL_LOC_TYPEDEF and re.match(r"shmgc_.*[^_]$", symbol.name):
            print_type(gdb, symbol, {*structs.values(), *GROWABLE})


def main():
    print("soname =", re.search(r"SONAME +(\S+)", output("objdump", "-p", LIBRARY))[1])
    for name, version in symbols():
        print(f"symbol {name}@{version} = exported")
    for name, parameters, _ in macros():
        if parameters:
            print(f"macro {name} =", re.sub(r"\w+", "_", parameters))
    source = "".join(f"__typeof__({text}) probe{number} = {text};\n"
                     for number, text in enumerate(expressions().values()))
    with tempfile.NamedTemporaryFile(suffix=".o") as file:
        output(*CC, "-g", "-fno-eliminate-unused-debug-types", "-c", "-o", file.name, "-",
               text=source)
        # A script that is given with -x could fail without changing gdb's exit status.
        script = f"python import runpy; runpy.run_path({__file__!r}, run_name='__main__')"
        print(output("gdb", "-nx", "-batch", "-ex", script, file.name), end="")


if "gdb" in sys.modules:
    print_values(sys.modules["gdb"])
else:
    main()
