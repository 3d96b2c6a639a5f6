"""Configure, build and install an export with scikit-build-core, in the working folder.

    python cmake_driver.py SOURCE PREFIX JOBS [-DNAME=VALUE]...

It is a program of its own because scikit-build-core lets CMake print to the terminal, and a build
reads those lines for its log and its progress bar.
"""

import sys
from pathlib import Path

from scikit_build_core.cmake import CMake, CMaker
from scikit_build_core.errors import FailedLiveProcessError


def main(source: str, prefix: str, jobs: str, *defines: str) -> None:
    project = CMaker(CMake.default_search(), Path(source), Path.cwd(), "Release")
    try:
        project.configure(cmake_args=["-GNinja", *defines])
        project.build(["--parallel", jobs])
        project.install(Path(prefix), components=["dnnl_ship"])
    except FailedLiveProcessError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
