# SPDX-License-Identifier: MIT
"""The output and the exit status of each subcommand, on the module or on shmgcd."""

import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import tempfile

USAGE, NOT_FOUND, EXISTS, DENIED, FULL, DAMAGED, BAD_DATA, NO_MODULE, TIMED_OUT = range(2, 11)
NODE = 24
NOBODY = 65534
HOSTILE = 'a"\\\n\x1b[2J\x9b\u202eé'
HOSTILE_ESCAPED = r'a"\\\x0a\x1b[2J\xc2\x9b\xe2\x80\xaeé'
ON_DAEMON = bool(os.environ.get("SHMGC_SOCKET"))
SCRATCH = tempfile.mkdtemp() if ON_DAEMON else "/run/cli"
children = []


def module_only(needs):
    """On shmgcd the test is neither run nor counted."""
    def declare(test):
        test.needs = needs
        return test
    return declare


def daemon_only(test):
    """For the part of a module's test that shmgcd can pass."""
    test.only_on_daemon = True
    return test


def run(*words, status=0, wrapper=(), **options):
    done = subprocess.run([*wrapper, "shmgc", *words], capture_output=True, encoding="utf-8",
                          **options)
    assert done.returncode == status, done
    return done


def text(*words, **options):
    return run(*words, **options).stdout


def data(*words, **options):
    return json.loads(text(*words, "--json", **options))


def error(status, *words, **options):
    return run(*words, status=status, **options).stderr


def rows(*words):
    return [line.split() for line in text(*words).splitlines()]


def load(root, document, heap="h"):
    run("load", heap, root, "-", input=document)


def start(*command):
    children.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                     encoding="utf-8"))
    return children[-1]


def tenant(*actions, heap="h"):
    child = start("build/tests/cli/tenant", heap, *actions)
    assert child.stdout.readline() == "ready\n"
    return child


def has(record, **fields):
    assert {key: record[key] for key in fields} == fields, record


@module_only("root")
def test_create_set_and_stat():
    has(data("create", "new", "--max-size", "1.5G", "--stall-size=0", "--mode=640",
             "--owner=nobody", "--pause-goal=500us", "--auto-evict=yes"),
        name="new", max_size=3 << 29, stall_size=0, mode="0640", uid=NOBODY,
        pause_goal_ns=500_000, auto_evict=True, state="ok", damage=None, straggler=None,
        host="module")
    assert "exists" in error(EXISTS, "create", "new")
    assert text("set", "new", "--max-size=2G", "--young-enabled=no") == ""
    shown = dict(rows("stat", "new"))
    has(shown, max_size="2G", auto_evict="yes", young_enabled="no", owner="nobody",
        pause_goal="500us")
    settings = re.findall(r"--([a-z-]+)=(\S+)", text("set", "--help"))
    keys = {name.replace("-", "_") + "_ns" * (kind == "TIME") for name, kind in settings}
    assert keys - set(data("stat", "new")) == {"owner", "group"}, keys
    assert data("stat", "new")["young_enabled"] is False
    assert data("stat", "--id", shown["id"])["name"] == "new"
    assert "max_size" in error(USAGE, "set", "new", "--max-size=100T")
    assert '"absent"' in error(NOT_FOUND, "stat", "absent")


def test_a_slip_is_no_death_in_a_section():
    load("document", '{"a": 1}')
    error(NOT_FOUND, "get", "h", "document", "/b")
    error(BAD_DATA, "keys", "h", "document")
    has(data("stat", "h"), clients=0, deaths_in_section=0)


@module_only("a second user")
def test_ls_and_rm():
    run("create", "mine", "--owner=nobody", "--max-size=1M")
    header, first, second = rows("ls")
    assert header == "ID MODE OWNER GROUP LIVE COMMITTED MAX CLIENTS STATE NAME".split()
    has(dict(zip(header, first)), MODE="0600", OWNER="root", MAX="16M", STATE="ok", NAME="h")
    has(data("ls", user=NOBODY)[0], name="h", live_bytes=None, state=None)
    error(DENIED, "stat", "h", user=NOBODY)
    error(DENIED, "rm", "h", user=NOBODY)
    assert data("rm", "--all", user=NOBODY) == ["mine"]
    tenant()
    assert data("rm", "h") == ["h"]
    assert text("ls") == ""
    assert ("h", "removed", 1) in [(h["name"], h["scope"], h["clients"])
                                   for h in data("ls", "--all")]


@module_only("a second user")
def test_rm_checks_every_operand_first():
    run("create", "mine", "--owner=nobody", "--max-size=1M", "--mode=0")
    run("create", "open", "--max-size=1M", "--mode=666")
    load("doc", "1")
    number = str(data("stat", "h")["id"])
    assert "nothing was removed" in error(NOT_FOUND, "rm", "h", "typo")
    assert data("rm", "absent", "h", status=NOT_FOUND) == []
    error(NOT_FOUND, "rm", "h", "--root", "doc", "/key")
    error(NOT_FOUND, "rm", "h", "open", "--root", "doc")
    error(USAGE, "rm", "h", "--root", "other", "--root", "doc")
    error(USAGE, "rm", "--id", number, "1x")
    for foreign in "h", "open":
        assert "owner" in error(DENIED, "rm", "mine", foreign, user=NOBODY)
    assert data("ls", "--names") == ["h", "mine", "open"] and text("get", "h", "doc") == "1\n"
    assert data("rm", "mine", "mine", user=NOBODY) == ["mine"]
    assert data("rm", "h", "open") == ["h", "open"]


@daemon_only
def test_create_set_ls_and_rm_as_one_user():
    has(data("create", "new", "--max-size=1.5G", "--mode=640"), max_size=3 << 29, host="daemon")
    run("set", "new", "--max-size=2G")
    has(dict(rows("stat", "new")), max_size="2G", host="daemon", mode="0640",
        owner=pwd.getpwuid(os.geteuid()).pw_name)
    assert data("ls", "--names") == ["h", "new"]
    assert "nothing was removed" in error(NOT_FOUND, "rm", "new", "typo")
    assert data("rm", "new") == ["new"] and data("ls", "--names") == ["h"]


@daemon_only
def test_a_stopped_section_is_named_and_its_eviction_kills():
    run("set", "h", "--patience=50ms")
    child = tenant("share", "linger")
    client, = data("who", "h")
    has(client, pid=child.pid, command="tenant", handles=1, sections=1, oldest_tid=child.pid)
    child.send_signal(signal.SIGSTOP)
    assert f"(tenant) of process {child.pid}" in error(TIMED_OUT, "gc", "h")
    has(data("evict", "h", str(client["client"])), evictions=1, clients=0)
    assert child.wait(20) == -signal.SIGKILL
    run("verify", "h")


@daemon_only
def test_doctor_names_the_daemon():
    assert [row[:2] for row in rows("doctor")] == [["ok", "daemon:"], ["ok", "heap:"]]
    finding, = data("doctor", status=NO_MODULE, env={**os.environ, "SHMGC_SOCKET": "/absent"})
    assert "no shmgcd is listening at /absent" in finding["finding"], finding


def test_load_spares_a_table_in_use():
    child = tenant("tables")
    for table in "map", "cache":
        assert f"holds a {table}" in error(EXISTS, "load", "h", table, "-", input="{}")
    assert [root["kind"] for root in data("roots", "h")] == ["map", "cache"]
    child.communicate()
    assert "replaced the map" in error(0, "load", "h", "map", "-", input="{}")


def test_load_spares_a_table_made_during_the_import():
    loader = start("shmgc", "load", "h", "map", "-")
    loader.stdin.write(" " * 100_000)  # more than the pipe holds, so the import has begun
    loader.stdin.flush()
    tenant("tables")
    loader.communicate("{}")
    assert loader.returncode == EXISTS and data("roots", "h")[0]["kind"] == "map"


def test_a_file_s_error_is_not_the_heap_s():
    os.symlink("loop", f"{SCRATCH}/loop")
    assert "symbolic links" in error(1, "load", "h", "doc", f"{SCRATCH}/loop")


@module_only("a second user")
def test_unreadable_heaps_are_reported():
    run("create", "open", "--max-size=1M", "--mode=644")
    done = run("metrics", user=NOBODY)
    assert re.findall(r'^shmgc_readable{heap="(\w+)".* (\d)$', done.stdout, re.M) == [
        ("h", "0"), ("open", "1")]
    assert done.stdout.count('heap="h"') == 1 and '"h"' in done.stderr, done
    has(data("metrics", user=NOBODY)[0], name="h", live_bytes=None)
    frame = data("top", "--count=1", "--interval=1ms", user=NOBODY)
    assert {heap["name"]: heap["cycles"] for heap in frame} == {"h": None, "open": 0}


def test_names_are_escaped():
    run("create", HOSTILE, "--max-size=4M")
    run("create", b"\xff", "--max-size=1M")
    load(HOSTILE, json.dumps({HOSTILE: 1}), heap=HOSTILE)
    assert text("ls", "--names") == f"h\n{HOSTILE_ESCAPED}\n\\xff\n"
    assert data("ls", "--names") == ["h", HOSTILE, "\ufffd"]
    for command in "stat", "roots", "why":
        assert f" {HOSTILE_ESCAPED}\n" in text(command, HOSTILE)
    assert r'heap="a\"\\\\\\x0a' in text("metrics", HOSTILE)
    assert text("get", HOSTILE, HOSTILE, "--ascii").isascii()
    assert error(EXISTS, "create", HOSTILE)[:-1].isprintable()


def test_load_then_get():
    document = {"": [None, True, -2**63, 2**63 - 1, 0.1, 5e-324, -0.0, 1e308], "a/b": "\0😀",
                "rows": [{"id": i} for i in range(300)]}
    path = f"{SCRATCH}/input.json"
    with open(path, "w", encoding="utf-8-sig", newline="\r\n") as file:
        json.dump(document, file, indent=1)
    done = run("load", "h", "doc", path, "--progress", "--json")
    has(json.loads(done.stdout), root="doc", input_bytes=os.path.getsize(path))
    assert done.stderr.endswith("(100%)\n"), done
    assert repr(data("get", "h", "doc")) == repr(document)
    assert text("get", "h", "doc", "/a~1b") == '"\\u0000😀"\n'
    assert text("get", "h", "doc", "/rows/299", "--pretty") == '{\n  "id": 299\n}\n'
    assert "300" in error(NOT_FOUND, "get", "h", "doc", "/rows/300")
    error(USAGE, "get", "h", "doc", "rows")
    with open("/dev/full", "w") as full:
        assert subprocess.run(["shmgc", "get", "h", "doc"], stdout=full,
                              stderr=subprocess.DEVNULL).returncode == 1


def test_load_json_lines():
    lines = '{"loss": NaN}\n18446744073709551616\n'
    for name, options in ("rows.jsonl", []), ("ROWS.NDJSON", []), ("rows.json", ["--lines"]):
        path = f"{SCRATCH}/{name}"
        with open(path, "w") as file:
            file.write(lines)
        run("load", "h", name, path, *options)
        assert text("get", "h", name, "--allow-nan") == '[{"loss":NaN},18446744073709551616]\n'
    assert "a second document" in error(BAD_DATA, "load", "h", "doc", path)


def test_failed_load_changes_nothing():
    load("doc", "7")
    assert "line 2" in error(BAD_DATA, "load", "h", "doc", "-", input="[1,\n2,]")
    error(BAD_DATA, "load", "h", "new", "-", input="1e999")
    assert "/absent" in error(NOT_FOUND, "load", "h", "doc", "/absent")
    assert "directory" in error(1, "load", "h", "doc", "/tmp")
    assert text("get", "h", "doc") == "7\n"
    assert text("roots", "h", "--names") == "doc\n"


def test_roots():
    load("list", "[1, 2, 3]")
    tenant("share", "bytes")
    found = {root["name"]: root for root in data("roots", "h")}
    has(found["list"], kind="list", length=3, version=1)
    has(found["first"], kind="object", type="node", length=None)
    assert "--lossy" in error(BAD_DATA, "get", "h", "bytes")
    assert text("get", "h", "bytes", "--lossy") == '"AAEC"\n'
    run("rm", "h", "--root", "list")
    assert [row[-1] for row in rows("roots", "h")] == ["NAME", "first", "second", "bytes"]


def test_a_value_in_a_newer_format():
    tenant("newer")
    for command in "get", "watch":
        for pointer in "", "/0":
            assert "upgrade" in error(BAD_DATA, command, "h", "newer", pointer)


def test_watch():
    load("doc", '{"a": 1}')
    watcher = start("shmgc", "watch", "h", "doc", "/a", "--json", "--count=3")
    assert json.loads(watcher.stdout.readline()) == {"version": 1, "value": 1}
    load("doc", '{"a": [2]}')
    assert json.loads(watcher.stdout.readline()) == {"version": 2, "value": [2]}
    load("doc", "{}")
    assert json.loads(watcher.stdout.readline()) == {"version": 3}
    assert watcher.wait(20) == 0
    assert text("watch", "h", "doc", "", "--timeout=50ms", status=TIMED_OUT) == "3 {}\n"


def test_why_gc_and_verify():
    child = tenant("share")
    report = data("why", "h")
    has(report, bytes=1115 * NODE, objects=1115, bad_references=0)
    first, second, client = report["holders"]
    has(first, kind="root", name="first", bytes=1100 * NODE, retained_bytes=100 * NODE)
    has(second, name="second", bytes=10 * NODE, retained_bytes=10 * NODE)
    has(client, kind="client", pid=child.pid, name="tenant", retained_bytes=5 * NODE)
    assert ["26.1K", "1115", "0", "node"] in rows("why", "h")
    assert data("gc", "h")["live_bytes"] == 1115 * NODE
    assert rows("verify", "h") == [["state", "ok"]]


def test_pins_tickets_and_messages():
    tenant("lend")
    has(data("who", "h")[0], handles=0, pins=1)
    holders = {holder["kind"]: holder["bytes"] for holder in data("why", "h")["holders"]}
    assert holders == {"client": 48, "tickets": 20 * NODE, "messages": 30 * NODE}, holders


@module_only("cycles around a stopped section")
def test_who_and_evict():
    child = tenant("share", "linger")
    client, = data("who", "h")
    has(client, pid=child.pid, command="tenant", handles=1, pins=0, sections=1, access="rw",
        oldest_tid=child.pid)
    child.send_signal(signal.SIGSTOP)
    run("gc", "h")
    has(dict(zip(*rows("who", "h"))), PID=str(child.pid), STATE="stopped", SECTIONS="1")
    stats = data("stat", "h")
    assert stats["state"] == "stalled" and stats["straggler"]["pid"] == child.pid, stats
    has(data("evict", "h", str(client["client"])), evictions=1, clients=0)
    assert "no client" in error(NOT_FOUND, "evict", "h", str(client["client"]))


def test_who_shows_locks():
    tenant("lock")
    tenant()
    holder, idle = data("who", "h")
    has(idle, jobs=0, locks=[])
    has(holder, jobs=1)
    assert [(lock["name"], lock["state"], lock["permits"]) for lock in holder["locks"]] == [
        ("pool", "holds", 3), ("the\nlock", "holds", 1), ("the\nlock", "waits", 1)], holder
    blank, titles, *locks = rows("who", "h")[3:]
    assert not blank and len(locks) == 3, locks
    has(dict(zip(titles, locks[2])), CLIENT=str(holder["client"]), STATE="waits",
        LOCK=r"the\x0alock")


def test_full_heap():
    run("create", "small", "--max-size=1M")
    tenant("fill", heap="small")
    big = json.dumps(["x" * 200_000])
    assert "full" in error(FULL, "load", "small", "doc", "-", input=big)
    ballast = data("why", "small")["holders"][0]
    assert ballast["name"] == "ballast" and ballast["bytes"] > 600_000, ballast
    children[0].communicate()
    run("rm", "small", "--root", "ballast")
    load("doc", big, heap="small")


def test_damaged_heap_and_reset():
    load("doc", '["a string of some length"]')
    tenant("damage")
    has(data("why", "h"), objects=6, bad_references=5)
    report = data("verify", "h", status=DAMAGED)
    assert report["state"] == "damaged" and "reference" in report["damage"]["text"], report
    has(data("why", "h"), objects=6, bad_references=5)
    assert [root["kind"] for root in data("roots", "h")] == ["list", "object", "invalid"]
    assert text("get", "h", "doc") == '["a string of some length"]\n'
    assert "reset" in error(DAMAGED, "load", "h", "doc", "-", input='["another long string"]')
    assert re.search(r"^shmgc_damaged{.*} 1$", text("metrics"), re.M)
    has(data("reset", "h"), state="ok", clients=0, live_bytes=0)
    assert "empty" in error(NOT_FOUND, "get", "h", "doc")
    load("doc", "[]")


@module_only("a fault on memory that is not committed")
def test_a_wild_reference_is_damage():
    tenant("damage")
    assert "damaged" in error(DAMAGED, "get", "h", "wild")


def test_top():
    tenant("churn")
    frames = [json.loads(line) for line in
              text("top", "--json", "--count=2", "--interval=300ms").splitlines()]
    assert len(frames) == 2 and sum(f[0]["allocated_bytes_per_second"] for f in frames) > 0
    has(dict(zip(*rows("top", "h", "--count=1", "--interval=1ms"))), NAME="h", CLIENTS="1")


def test_metrics():
    run("gc", "h")
    stats, = data("metrics")
    families, values = {}, {}
    for line in text("metrics", "h", "h").splitlines():
        if found := re.fullmatch(r"# (HELP|TYPE) (\w+) (.+)", line):
            families[found[2]] = found[3]
            continue
        name, bound, value = re.fullmatch(
            rf'(\w+){{heap="h",id="{stats["id"]}"(?:,le="(.+)")?}} ([\d.]+)', line).groups()
        assert name.startswith(list(families)[-1]) and (name, bound) not in values, line
        values[name, bound] = float(value)
    has(families, shmgc_cycles_total="counter", shmgc_live_bytes="gauge",
        shmgc_pause_seconds="histogram")
    assert values["shmgc_max_size_bytes", None] == 16 << 20
    assert values["shmgc_cycles_total", None] == stats["cycles"] == 1
    assert values["shmgc_pause_seconds_sum", None] == stats["pause_total_ns"] / 1e9
    for (_, bound), count in values.items():
        assert not bound or count == (stats["pause_total_ns"] / 1e9 < float(bound)), bound


def test_metrics_of_caches():
    tenant("tables", "records")
    lines = re.findall(r'^shmgc_cache_(\w+){heap="h",id="\d+",root="(.*)"} (\d+)$',
                       text("metrics"), re.M)
    has({name: int(value) for name, root, value in lines if root == r'used\"'},
        hits_total=3, misses_total=2, evictions_total=4, entries=46, max_bytes=4096)
    assert ("hits_total", "cache", "0") in lines and len(lines) == 14


def test_entries_of_tables():
    tenant("tables", "records")
    for table in ["h", "map"], ["h", "cache"], ["h", "record", "--at=/index"]:
        run("put", *table, HOSTILE, '{"a": [1]}')
        run("put", *table, "7", "true", "--key-kind=integer")
        run("put", *table, "ab", "null", "--key-kind=bytes")
        run("put", *table, "7", "40")
        assert [text("incr", *table, "--", *words) for words in
                (["7"], ["7", "-0.5"], ["7", "2"], ["b"])] == ["41\n", "40.5\n", "42.5\n", "1\n"]
        assert sorted(text("keys", *table).splitlines()) == ["7", HOSTILE_ESCAPED, "ab", "b"]
        assert sorted(data("keys", *table, "--prefix=a"), key=str) == [HOSTILE, {"hex": "6162"}]
        assert "integer" in error(BAD_DATA, "incr", *table, "ab")
        assert "JSON" in error(BAD_DATA, "put", *table, "b", "text")
        run("del", *table, "ab")
        error(NOT_FOUND, "del", *table, "ab")
        error(USAGE, "incr", *table, "b", "1x")
    assert data("get", "h", "record", "/index") == {"7": 42.5, HOSTILE: {"a": [1]}, "b": 1}
    assert data("keys", "h", "record", "--at=/index", "--count=2") == [7, HOSTILE]
    error(BAD_DATA, "keys", "h", "record")
    error(USAGE, "put", "h", "map", "k", "1", "--ttl=1s")
    run("put", "h", "cache", "b", "5", "--ttl=1us", "--keep-ttl")
    assert text("incr", "h", "cache", "b", "--ttl=1us") == "6\n"
    error(NOT_FOUND, "get", "h", "cache", "/b")


def test_pointers_into_structs():
    tenant("records")
    for pointer, value in {"/next/next/id": 2**64 - 1, "/box/weight": 0.1, "/box/sides": [0, 0, -3],
                           "/box/sides/2": -3, "/name": "café", "/raw": [0, 255],
                           "/rows/0/key": None, "/rows/1/key": "second",
                           "/next/rows/1/score": 1e-300}.items():
        assert data("get", "h", "record", pointer) == value, pointer
    assert text("get", "h", "record", "/name", "--ascii") == '"caf\\u00e9"\n'
    for pointer in "/nothing", "/rows/2/key", "/rows/-1/key", "/box/sides/3", "/id/0", "/box":
        error(NOT_FOUND, "get", "h", "record", pointer)


def diagnosis(status, setup=":", **options):
    """The last finding, in a mount namespace that the shell command has prepared."""
    wrapper = ["unshare", "-m", "sh", "-ec", f'{setup}; exec "$@"', "-"]
    return data("doctor", status=status, wrapper=wrapper, **options)[-1]


@module_only("the device")
def test_doctor():
    assert [row[:2] for row in rows("doctor")] == [
        ["ok", "module:"], ["ok", "device:"], ["ok", "abi:"], ["ok", "heap:"],
        ["ok", "memory:"]]
    no_device = "mount -t tmpfs none /dev"
    assert "--device" in diagnosis(NO_MODULE, no_device)["remedy"]
    no_module = f"{no_device}; mount -t tmpfs none /sys/module"
    missing = diagnosis(NO_MODULE, no_module)
    assert "not installed" in missing["finding"] and "shmgc run" in missing["remedy"], missing
    newer = {**os.environ, "LD_PRELOAD": os.path.abspath("build/tests/cli/newer_module.so")}
    has(diagnosis(NO_MODULE, env=newer), check="abi", ok=False,
        remedy="Upgrade the library and this command.")
    os.chmod("/dev/shmgc", 0o600)
    try:
        assert "udev rule" in text("doctor", status=DENIED, user=NOBODY)
    finally:
        os.chmod("/dev/shmgc", 0o666)


def test_completion():
    run("create", "h $(two)", "--max-size=1M")
    load("doc", "1")
    script = """
        . userlib/cli/shmgc.bash
        for line in 'wh' 'set --pa' 'get h' 'get h d'; do
            read -ra COMP_WORDS <<<"shmgc $line"
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _shmgc
            echo "${COMPREPLY[@]}"
        done"""
    assert subprocess.check_output(["bash", "-c", script], encoding="utf-8").splitlines() == [
        "who why", "--patience --pause-goal", r"h h\ \$\(two\)", "doc"]


def copy_programs_to_memory():
    """The loader's search of the host's files takes most of a short program's time."""
    directory = SCRATCH
    os.makedirs(directory, exist_ok=True)
    listing = subprocess.check_output(["build/bin/shmgc"], env={"LD_TRACE_LOADED_OBJECTS": "1"})
    for path in "build/bin/shmgc", *re.findall(r"=> (.+) \(", listing.decode()):
        shutil.copy(path, directory)
    os.environ.update(PATH=f"{directory}:{os.environ['PATH']}", LD_LIBRARY_PATH=directory)
    return directory


def main():
    directory = copy_programs_to_memory()
    tests = {name[5:]: test for name, test in globals().items()
             if name.startswith("test_") and all(word in name for word in sys.argv[1:])
             and not hasattr(test, "needs" if ON_DAEMON else "only_on_daemon")}
    print(f"1..{len(tests)}")
    for number, (name, test) in enumerate(tests.items(), 1):
        verdict = "ok"
        try:
            run("create", "h", "--max-size=16M")
            test()
        except Exception:
            sys.excepthook(*sys.exc_info())
            verdict = "not ok"
        while children:
            children[-1].kill()
            children.pop().wait()
        run("rm", "--all")
        print(verdict, number, name.replace("_", " "), flush=True)
    shutil.rmtree(directory)


main()
