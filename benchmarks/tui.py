"""Time the menu as a terminal sees it: from process start to first paint, and from key to mark.

Usage: python benchmarks/tui.py [--runs N]. Exits 1 if a median misses its target.
"""

import argparse
import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time

FIRST_PAINT_TARGET, TOGGLE_TARGET = 1.0, 0.05
MENU = ["-m", "onednn_config", "menu", "--preset", "inference-matmul"]
BARE_TEXTUAL = [
    "-c",
    "from textual.app import App\n"
    "from textual.widgets import Static\n"
    "class Bare(App):\n"
    "    def compose(self): yield Static('painted')\n"
    "Bare().run()",
]
ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$]*[A-Za-z]")
# From a run of keys to single ones, so that toggles land on the estimate and the check too.
PAUSES = (0.05, 0.1, 0.2, 0.5, 0.8, 0.1)


class Terminal:
    def __init__(self, arguments, columns, lines):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        size = {"COLUMNS": str(columns), "LINES": str(lines)}
        self.since = time.perf_counter()
        self.process = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=os.environ | size | {"TERM": "xterm-256color", "COLORTERM": "truecolor"},
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        os.close(self.master)

    def send(self, keys):
        self.since = time.perf_counter()
        os.write(self.master, keys.encode())

    def seconds_until(self, text):
        written = b""
        while text.encode() not in ESCAPES.sub(b"", written):
            if not select.select([self.master], [], [], 30)[0]:
                sys.exit(f"{text!r} was never painted")
            written += os.read(self.master, 1 << 20)
        return time.perf_counter() - self.since

    def rest(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self.master], [], [], left)[0]:
                os.read(self.master, 1 << 20)


def measure(size):
    with Terminal(BARE_TEXTUAL, *size) as terminal:
        bare = terminal.seconds_until("painted")
    with Terminal(MENU, *size) as terminal:
        first_paint = terminal.seconds_until("matmul, reorder")
        terminal.send("/deconv\r")
        terminal.seconds_until("REG_DECONV_P")
        toggles = []
        for turn, pause in enumerate(PAUSES * 2):
            terminal.rest(pause)
            terminal.send(" ")
            toggles.append(terminal.seconds_until("[ ] deconv" if turn % 2 else "[*] deconv"))
    return bare, first_paint, toggles


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as bytecode:
        # An installed package has its bytecode, and a checkout may not: one run writes it.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = bytecode
        measure((80, 24))
        return report(runs)


def report(runs):
    is_met = True
    for size in ((80, 24), (200, 50)):
        bares, paints, toggle_runs = zip(*(measure(size) for _ in range(runs)), strict=True)
        toggles = [seconds for run in toggle_runs for seconds in run]
        bare, paint, toggle = map(statistics.median, (bares, paints, toggles))
        print(
            f"{size[0]}x{size[1]}: first paint {paint:.2f} s (target {FIRST_PAINT_TARGET:.0f} s; "
            f"{paint / bare:.2f} x an empty Textual app's {bare:.2f} s), "
            f"toggle {toggle * 1000:.0f} ms (target {TOGGLE_TARGET * 1000:.0f} ms; "
            f"slowest of {len(toggles)}, {max(toggles) * 1000:.0f} ms)"
        )
        is_met &= paint < FIRST_PAINT_TARGET and toggle < TOGGLE_TARGET
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
