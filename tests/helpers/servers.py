"""Redis and distcc servers on loopback, which last as long as a block."""

import socket
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from onednn_config.util import process


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _serving(command, port, log):
    words = list(map(str, command))
    with log.open("w") as file, process.started(words, cwd="/", stdout=file, stderr=file) as server:
        while socket.socket().connect_ex(("127.0.0.1", port)):
            assert server.poll() is None, log.read_text()
            time.sleep(0.05)
        yield server


@contextmanager
def redis(folder):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with _serving([*command, "--dir", folder], port, Path(folder, "redis.log")) as server:
        yield SimpleNamespace(url=f"redis://127.0.0.1:{port}", kill=server.kill)


@contextmanager
def distcc_worker(folder):
    port = free_port()
    log = folder / f"distccd-{port}.log"
    command = ["distccd", "--daemon", "--no-detach", "--listen", "127.0.0.1", "--port", port]
    command += ["--allow", "127.0.0.1", "--jobs", 2, "--log-stderr", "--log-level", "info"]
    # It otherwise runs only the compilers that /usr/lib/distcc lists, by their bare names.
    command += ["--enable-tcp-insecure"]
    with _serving(command, port, log):
        yield SimpleNamespace(
            host=f"127.0.0.1:{port}/1", compiled=lambda: log.read_text().count("COMPILE_OK")
        )
