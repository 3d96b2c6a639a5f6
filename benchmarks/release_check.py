"""Run all that CI has no time for: the long tests, and the builds of the manual's table of sizes.

    scripts/release-check [PYTEST ARGUMENT]...

It takes hours, so each result is written down as it comes, and a later run leaves out what has
passed. A change to the tool or to the shared helpers starts everything again, and a change to a
test file starts its tests again. With arguments, only those tests run, and no size is measured.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from onednn_config import api
from onednn_config.builder import build_lock
from onednn_config.util import paths

ROOT = Path(__file__).resolve().parent.parent
RESNET_LOG = ROOT.parent / "shared/logs/resnet50.log"
TRIM = "the trim"
FOR_AVX2 = {"min_cpu_isa": "avx2", "cpu_isa": "avx2"}
SIZES = {
    "inference-matmul": ("inference-matmul", {}),
    "inference-cnn": ("inference-cnn", {}),
    "inference-attention": ("inference-attention", {}),
    "inference-transformer": ("inference-transformer", {}),
    "a trim of a ResNet-50 run, with a whole oneDNN asked": (TRIM, {}),
    "the same with `--min-cpu-isa avx2 --cpu-isa avx2`": (TRIM, FOR_AVX2),
    "and with `--fallback reference` too": (TRIM, FOR_AVX2 | {"fallback": "reference"}),
    "full": ("full", {}),
    "inference-xe2": ("inference-xe2", {}),
    "inference-matmul for Windows": ("inference-matmul", {"target": "windows-x86_64"}),
    "inference-matmul for AArch64": ("inference-matmul", {"target": "linux-aarch64"}),
    "inference-aarch64": ("inference-aarch64", {}),
}
"""The rows of the table, each with its preset and its other settings."""


class Record:
    """What has passed on this code. It is also the pytest plugin that keeps it."""

    def __init__(self):
        shared = ("presets/*", "tests/conftest.py", "tests/helpers/*.py", "tests/programs/*.*")
        files = sorted(file.read_bytes() for pattern in shared for file in ROOT.glob(pattern))
        name = f"release-check-{paths.digest(build_lock.recipe(), files)}"
        self.folder = Path(tempfile.gettempdir(), "onednn-config-tests", name)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.skipped = {}

    @property
    def results(self):
        return dict(json.loads(file.read_text()) for file in self.folder.glob("*.json"))

    def keep(self, name, value):
        """Each result has a file of its own, so that several runs can share the work."""
        paths.write_atomic(self.folder / f"{paths.digest(name)}.json", json.dumps([name, value]))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config, items):
        results = self.results
        done = [each for each in items if results.get(each.nodeid) == _version(each.nodeid)]
        config.hook.pytest_deselected(items=done)
        items[:] = [each for each in items if each not in done]

    def pytest_runtest_logreport(self, report):
        if report.skipped:
            self.skipped[report.nodeid] = report.longrepr[-1]
        elif report.when == "call" and report.passed:
            self.keep(report.nodeid, _version(report.nodeid))


def _version(test):
    return paths.digest((ROOT / test.partition("::")[0]).read_bytes())


def run_tests(record, arguments):
    # The libraries that the tests build stay, for the check of the estimates.
    libraries = tempfile.mkdtemp(dir=record.folder)
    code = pytest.main(["-m", "long", f"--basetemp={libraries}", *arguments], plugins=[record])
    passed = sum("::" in name for name in record.results)
    print(f"{passed} long tests have passed on this code, and {len(record.skipped)} were skipped")
    return code in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)


def measure_sizes(record):
    sys.path.append(str(ROOT / "tests/helpers"))
    import debian_onednn

    print("\n| selection | MB |\n|---|---|")
    for number, (name, (preset, settings)) in enumerate(SIZES.items()):
        if preset == TRIM and not RESNET_LOG.exists():
            print(f"| {name} | not measured: it needs {RESNET_LOG} |")
            continue
        if name not in record.results:
            if preset == TRIM:
                preset = debian_onednn.trim(RESNET_LOG, record.folder / "resnet50.toml")
            built = api.build(api.select(preset, **settings), record.folder / f"size-{number}")
            record.keep(name, built.size_bytes)
        print(f"| {name} | {record.results[name] / 1e6:.2f} |", flush=True)


def main(arguments):
    record = Record()
    if not run_tests(record, arguments):
        sys.exit("The release check failed. Run it again to repeat only what has not passed.")
    if not arguments:
        measure_sizes(record)
        checking = [sys.executable, ROOT / "benchmarks/check_estimates.py", record.folder]
        subprocess.run(checking, check=True)
        print(f"The release check passed. Its libraries are in {record.folder}")


if __name__ == "__main__":
    main(sys.argv[1:])
