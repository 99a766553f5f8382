# SPDX-License-Identifier: MIT
"""Starting and ending: `shmgc run`, and shmgcd by itself."""

import contextlib
import os
import pty
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHMGC, SHMGCD = os.path.abspath("build/bin/shmgc"), os.path.abspath("build/bin/shmgcd")
NOT_FOUND, FULL, NO_MODULE, RUN_FAILED = 3, 6, 9, 125
PATIENCE = 60
# A command that leaves a process in another session, deaf to SIGTERM, and then says that it is up.
FAMILY = """setsid sh -c 'trap "" TERM; echo up; exec sleep 600' &"""
scratch = Path()
children = []


def run(*command, status=0, **variables):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE,
                          env={**os.environ, **variables})
    assert done.returncode == status, done
    return done


def start(*command, **options):
    children.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                     stderr=subprocess.PIPE, text=True, **options))
    return children[-1]


def start_script(script, **options):
    child = start(SHMGC, "run", "--", "sh", "-c", script, **options)
    assert child.stdout.readline() == "up\n"
    return child


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, processes()
        time.sleep(0.01)


def processes():
    """The names of this test's descendants, which have its TMPDIR, by their ids."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"TMPDIR={scratch}\0".encode() in (folder / "environ").read_bytes():
                found[int(folder.name)] = (folder / "comm").read_text().strip()
    return found


def nothing_is_left():
    return not processes() and not os.listdir(scratch)


def serve(path):
    daemon = start(SHMGCD, "--socket", path)
    eventually(lambda: not subprocess.run([SHMGC, "ls"], capture_output=True,
                                          env={"SHMGC_SOCKET": str(path)}).returncode)
    return daemon


def test_the_command_gets_heaps_of_its_own():
    script = f'{SHMGC} create h && {SHMGC} ls --names && stat -c %a "${{SHMGC_SOCKET%/*}}"'
    for _ in range(2):
        assert run(SHMGC, "run", "--", "sh", "-c", script).stdout == "h\n700\n"
    inner = f"{SHMGC} create h && {SHMGC} run {SHMGC} stat h"
    run(SHMGC, "run", "sh", "-c", inner, status=NOT_FOUND)


def test_statuses_and_streams_are_passed_on():
    run(SHMGC, "run", "sh", "-c", "exit 42", status=42)
    run(SHMGC, "run", "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)
    assert "absent" in run(SHMGC, "run", "absent", status=127).stderr
    run(SHMGC, "run", "/dev/null", status=126)
    assert run(SHMGC, "run", "echo", "--json", "--help").stdout == "--json --help\n"
    assert start(SHMGC, "run", "cat").communicate("text") == ("text", "")
    run("sh", "-c", f"exec {SHMGC} run {SHMGC} create h <&- >&- 2>&-")


def test_the_command_inherits_what_it_would_have():
    show = "grep '^Sig[BI]' /proc/self/status; ls /proc/self/fd; cut -d' ' -f5,6 /proc/self/stat"
    prefix = 'trap "" HUP; exec 7</dev/null; exec "$@"'
    assert (run("sh", "-c", prefix, "-", SHMGC, "run", "sh", "-c", show).stdout ==
            run("sh", "-c", prefix, "-", "sh", "-c", show).stdout)


def test_signals_are_passed_on():
    for number in signal.SIGHUP, signal.SIGTERM, signal.SIGUSR2:
        child = start_script(f"trap '{SHMGC} create h && exit 7' {number.value}; echo up; "
                             "sleep 600 & wait")
        child.send_signal(number)
        assert child.wait(PATIENCE) == 7


def test_control_c_arrives_once_and_spares_the_daemon():
    program = f"""
import signal, subprocess
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("up", flush=True)
print("from", signal.sigwaitinfo([signal.SIGINT]).si_pid)
subprocess.run(["{SHMGC}", "create", "h"], check=True)
print("again", signal.SIGINT in signal.sigpending())"""
    pid, terminal = pty.fork()
    if not pid:
        os.execv(SHMGC, [SHMGC, "run", sys.executable, "-c", program])
    with open(terminal, "r+b", buffering=0) as file:
        assert file.readline() == b"up\r\n"
        file.write(b"\x03")
        assert file.readline().endswith(b"from 0\r\n") and file.readline() == b"again False\r\n"
        assert os.waitpid(pid, 0)[1] == 0


def test_what_the_command_leaves_is_ended():
    child = start_script(f"{FAMILY} read line")
    child.communicate("\n", PATIENCE)
    assert child.returncode == 0 and nothing_is_left()


def test_a_kill_leaves_nothing():
    start_script(f"{FAMILY} wait").kill()
    eventually(nothing_is_left)


def test_a_kill_of_the_group_leaves_nothing():
    os.killpg(start_script(f"{FAMILY} wait", process_group=0).pid, signal.SIGKILL)
    eventually(nothing_is_left)


def test_a_kill_by_name_leaves_nothing():
    start_script("echo up; exec sleep 600")
    for pid, name in processes().items():
        if name == "shmgc":
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    eventually(nothing_is_left)


def test_the_daemon_s_death_is_an_error():
    child = start_script(f"{SHMGC} create h; echo 1 | {SHMGC} load h r - >/dev/null; echo up; "
                         f"{SHMGC} watch h r; {SHMGC} ls; true")
    assert child.stdout.readline() == "1\n"
    daemon, = (pid for pid, name in processes().items() if name == "shmgcd")
    os.kill(daemon, signal.SIGKILL)
    errors = child.communicate(timeout=PATIENCE)[1]
    for text in "shmgcd has ended", "no shmgcd is listening", "its heaps were lost":
        assert text in errors, errors
    assert child.returncode == RUN_FAILED and nothing_is_left()


def test_a_daemon_that_cannot_start():
    for option, text in ("ring_size=3", "power of two"), ("a=1", '"a"'), ("verify=7", '"7"'):
        done = run(SHMGC, "run", "--param", option, "echo", "ran", status=RUN_FAILED)
        assert text in done.stderr and not done.stdout, done
    done = run(SHMGC, "run", "true", status=RUN_FAILED, SHMGC_DAEMON="/absent")
    assert "/absent" in done.stderr


def test_a_limit_on_the_daemon_is_named():
    done = run("sh", "-c", f"ulimit -f 1000; {SHMGC} run {SHMGC} create h", status=FULL)
    assert "'ulimit -f'" in done.stderr and "signal" not in done.stderr, done


def test_it_is_never_a_silent_fallback():
    daemon = serve(scratch / "new/socket")
    if not os.path.exists("/dev/shmgc"):
        for command in "ls", "doctor":
            done = run(SHMGC, command, status=NO_MODULE)
            assert "shmgc run" in done.stdout + done.stderr, done
    daemon.terminate()
    daemon.wait(PATIENCE)
    done = run(SHMGC, "ls", status=NO_MODULE, SHMGC_SOCKET=f"{scratch}/new/socket")
    assert "no shmgcd is listening" in done.stderr


def test_programs_that_are_started_apart_share_a_daemon():
    path = f"{scratch}/new/socket"
    daemon = serve(path)
    run(SHMGC, "create", "h", SHMGC_SOCKET=path)
    assert "listening" in run(SHMGCD, "--socket", path, status=1).stderr
    assert run(SHMGC, "ls", "--names", SHMGC_SOCKET=path).stdout == "h\n"
    daemon.terminate()
    assert daemon.wait(PATIENCE) == 0 and nothing_is_left()


def test_a_killed_daemon_s_socket_is_replaced():
    path = scratch / "socket"
    serve(path).kill()
    children[-1].wait()
    serve(path).terminate()


def test_unfit_paths_are_refused():
    (scratch / "open").mkdir()
    (scratch / "open").chmod(0o755)
    (scratch / "file").write_text("kept")
    for path, text in ("open/s", "mode 700"), ("file", "not a socket"), ("a" * 200, "107 bytes"):
        assert text in run(SHMGCD, "--socket", scratch / path, status=1).stderr
    assert "--socket" in run(SHMGCD, status=2).stderr
    (scratch / "open").rmdir()
    assert (scratch / "file").read_text() == "kept"
    (scratch / "file").unlink()


def test_another_version_is_refused():
    path = f"{scratch}/socket"
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(path)
        listener.listen()
        client = start(SHMGC, "ls", env={"SHMGC_SOCKET": path})
        listener.settimeout(0.01)
        while client.poll() is None:
            with contextlib.suppress(TimeoutError), listener.accept()[0] as connection:
                connection.send(b"\xff" * 32)
    assert "not of this library's version" in client.stderr.read()
    assert client.returncode == NO_MODULE
    os.unlink(path)


def test_an_idle_daemon_uses_no_cpu():
    def switches():
        return sum(int(line.split()[1]) for task in Path(f"/proc/{daemon.pid}/task").iterdir()
                   for line in (task / "status").read_text().splitlines() if "ctxt" in line)

    def stays_asleep():
        with contextlib.suppress(OSError):
            before = switches()
            time.sleep(1.5)
            return switches() == before

    daemon = serve(scratch / "socket")
    run(SHMGC, "create", "h", SHMGC_SOCKET=f"{scratch}/socket")
    eventually(stays_asleep)
    daemon.terminate()


def main():
    global scratch
    tests = {name[5:]: test for name, test in globals().items()
             if name.startswith("test_") and all(word in name for word in sys.argv[1:])}
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    print(f"1..{len(tests)}")
    for number, (name, test) in enumerate(tests.items(), 1):
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            scratch, os.environ["TMPDIR"], verdict = Path(folder), folder, "ok"
            try:
                test()
                eventually(nothing_is_left)
            except Exception:
                sys.excepthook(*sys.exc_info())
                verdict = "not ok"
            for pid in processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            while children:
                children.pop().wait()
        print(verdict, number, name.replace("_", " "), flush=True)


main()
