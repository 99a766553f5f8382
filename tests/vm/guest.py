# SPDX-License-Identifier: MIT
"""One QEMU guest: start it, relay its output, and judge its report and its kernel's log."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

# QEMU must not outlive this process, however it ends.
MORTAL = ["setpriv", "--pdeathsig", "KILL"]
BARE = ["-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"]
MACHINES = {
    "kvm": ["qemu-system-x86_64", "-accel", "kvm", "-cpu", "host"],
    # Newer models have vector and string instructions that are slow to emulate.
    "tcg": ["qemu-system-x86_64", "-accel", "tcg,thread={threads}",
            "-cpu", "Nehalem,+rdrand,+rdtscp"],
    # So is pointer authentication, which this server CPU lacks.
    "arm64": ["qemu-system-aarch64", "-accel", "tcg,thread={threads}", "-cpu", "neoverse-n1",
              "-machine", "virt,gic-version=3"],
}
KERNEL_ARGUMENTS = [
    "loglevel=5", "panic=-1", "oops=panic", "sysrq_always_enabled", "printk.devkmsg=on",
    # The rest shortens the boot.
    "acpi=noirq", "mitigations=off", "nokaslr", "tsc=reliable", "no_timer_check",
    "cryptomgr.notests", "audit=0", "lsm=capability", "init_on_alloc=0",
]
ACCELERATORS = ["kvm", "tcg"]
PORTS = ["stdout", "stderr", "report"]
COMPLAINT = re.compile(
    r"^\[[^]]*\] .*(WARNING:|BUG:|kernel BUG|Oops|UBSAN:|Kernel panic|general protection fault"
    r"|blocked for more than|detected (expedited )?stall|INFO: trying to register)", re.MULTILINE)
LOG_LINES = 150


class Failure(Exception):
    def __init__(self, message: str, status: int = 125) -> None:
        super().__init__(message)
        self.status = status


def image(kernel: Path) -> str:
    return str(next(kernel.glob("*Image"), kernel / "vmlinux"))


def qemu(machine: str, kernel: Path, append: list[str], threads: str = "multi") -> list[str]:
    console = "console=ttyAMA0" if machine == "arm64" else "console=ttyS0"
    return [*MORTAL, *(word.format(threads=threads) for word in MACHINES[machine]), *BARE,
            "-kernel", image(kernel), "-append", " ".join([console, *KERNEL_ARGUMENTS, *append])]


def kvm_works(kernel: Path) -> bool:
    """Nested KVM can exist and still hang: see whether a kernel gets as far as wanting a root."""
    command = [*qemu("kvm", kernel, []), "-m", "512M", "-serial", "stdio"]
    try:
        probe = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=8)
    except subprocess.TimeoutExpired:
        return False
    return b"Unable to mount root" in probe.stdout


def machine_for(kernel: Path) -> str:
    if (kernel / "Image").exists():
        return "arm64"
    if os.environ.get("SHMGC_ACCEL") in ACCELERATORS:
        return os.environ["SHMGC_ACCEL"]
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return "tcg"
    memo = kernel.parent / f"accelerator-{os.uname().release}"
    answer = memo.read_text() if memo.exists() else ""
    if answer not in ACCELERATORS:
        answer = "kvm" if kvm_works(kernel) else "tcg"
        memo.write_text(answer)
    return answer


def excerpt(log: str) -> str:
    """Drop register dumps and the unwinder's guesses."""
    noise = re.compile(r"\] +(\? |</?(TASK|IRQ|NMI)>|(R[A-DS]X|RSP|RBP|R1\d|[CFD][SR]\d?|Code): )")
    lines = [line for line in log.splitlines() if not noise.search(line)]
    if len(lines) > LOG_LINES:
        lines[LOG_LINES:] = [f"({len(lines) - LOG_LINES} more lines; --log FILE keeps them)"]
    return "\n".join(lines)


def busy_tasks(dump: str) -> str:
    """From a dump of all tasks, keep the command's, the module's and those that are not idle."""
    kept = []
    for task in re.findall(r"^\[[^]]*\] task:(?:.*\n)+?.*</TASK>\n", dump, re.MULTILINE):
        title = task.partition("\n")[0]
        if re.search(r"state:[DR]|task:shmgc", title) or not re.search(
                r"ppid: *[02] |task:(busybox|cat|exe) ", title):
            kept.append(task)
    return "".join(reversed(kept))


class Guest:
    def __init__(self, work: Path, kernel: Path, initramfs: Path, cpus: int, memory: str,
                 append: list[str], one_thread: bool) -> None:
        self.work = work
        self.relayed = {"stdout": 0, "stderr": 0}
        command = [
            *qemu(machine_for(kernel), kernel, append, "single" if one_thread else "multi"),
            "-smp", str(cpus), "-m", memory, "-initrd", str(initramfs),
            "-chardev", "stdio,id=console,mux=on,signal=off", "-serial", "chardev:console",
            "-virtfs",
            "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
            "-device", "virtio-serial-pci,max_ports=4",
        ]
        # Files rather than pipes, so that a slow reader cannot stall the guest or lose output.
        for number, port in enumerate(PORTS, 1):
            (work / port).touch()
            command += ["-chardev", f"file,id={port},path={port}",
                        "-device", f"virtserialport,chardev={port},nr={number}"]
        with open(work / "console", "wb") as console, open(work / "qemu", "wb") as errors:
            self.qemu = subprocess.Popen(command, cwd=work, bufsize=0, stdin=subprocess.PIPE,
                                         stdout=console, stderr=errors, start_new_session=True)

    def read(self, name: str) -> str:
        return (self.work / name).read_text(errors="replace")

    def console(self) -> str:
        return self.read("console")

    def relay(self) -> None:
        for descriptor, port in enumerate(self.relayed, 1):
            with open(self.work / port, "rb") as file:
                file.seek(self.relayed[port])
                data = memoryview(file.read())
            self.relayed[port] += len(data)
            while data:
                data = data[os.write(descriptor, data):]

    def finished(self) -> bool:
        return self.read("report").splitlines()[-1:] == ["done"]

    def tripped_while_booting(self) -> bool:
        """QEMU 7 can go on running a breakpoint that another CPU has already patched away."""
        return "Oops: int3" in self.console() and "booted" not in self.read("report")

    def sysrq(self, key: str) -> str:
        """Send a break and a key on the console, and return what the kernel prints."""
        assert self.qemu.stdin
        start = seen = len(self.console())
        try:
            self.qemu.stdin.write(b"\x01b")
            time.sleep(0.1)
            self.qemu.stdin.write(key.encode())
        except BrokenPipeError:
            return ""
        for _ in range(20):
            time.sleep(0.4)
            before, seen = seen, len(self.console())
            if seen == before:
                break
        return self.console()[start:]

    def backtraces(self) -> str:
        self.sysrq("8")
        return excerpt(self.sysrq("l")) + "\n" + excerpt(busy_tasks(self.sysrq("t")))

    def run(self, timeout: float) -> int:
        """Wait for the guest and return the command's status, or raise Failure.

        The time limit is a SIGALRM, so a caller can impose one from outside too.
        """
        start = time.monotonic()
        alarms: list[float] = []
        signal.signal(signal.SIGALRM, lambda *_: alarms.append(time.monotonic() - start))
        signal.setitimer(signal.ITIMER_REAL, timeout)
        backtraces = None
        try:
            while self.qemu.poll() is None and not self.finished():
                if alarms:
                    backtraces = self.backtraces()
                    break
                time.sleep(0.02)
                self.relay()
        finally:
            signal.alarm(0)
            self.qemu.kill()
            self.qemu.wait()
        self.relay()

        report, log = self.read("report"), self.console()
        problems = re.findall(r"^error (.*)", report, re.MULTILINE)
        if complaint := COMPLAINT.search(log):
            # A few earlier lines often give the cause.
            lead = "".join(log[:complaint.start()].splitlines(keepends=True)[-5:])
            problems += ["the kernel complained:", excerpt(lead + log[complaint.start():])]
        status = re.search(r"^status (\d+)", report, re.MULTILINE)
        if backtraces is not None:
            when = ", after the command had ended" if status else ""
            problems = [f"timed out after {alarms[0]:.0f} s{when}", *problems, backtraces]
            raise Failure("\n".join(problems), 124)
        if not problems and not self.finished():
            problems = ["the guest stopped early:", self.read("qemu") + excerpt(log)]
        if problems or not status:
            raise Failure("\n".join(problems))
        return int(status[1])
