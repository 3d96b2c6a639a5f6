"""Pack a built library into a wheel of this tool."""

import json
import shutil
import sys
from pathlib import Path

from onednn_config.machine.target import Target
from onednn_config.util import paths, process
from onednn_config.util.errors import FailedError

WITH_A_LIBRARY = {"wheel.platlib": "true"}
"""The config-setting that makes scikit-build-core tag a wheel for one platform."""
_BUILD_WHEEL = """\
import json, sys
from scikit_build_core.build import build_wheel
build_wheel(sys.argv[1], json.loads(sys.argv[2]))
"""


def settings_for(library: Path, target: Target, platform: str = "") -> dict[str, str]:
    """The config-settings that add the folder `library`. `platform` is a tag that it has earned."""
    platform = platform or ("" if target.is_native else target.wheel_platform)
    tags = {"wheel.tags": f"py3-none-{platform}"} if platform else {}
    return WITH_A_LIBRARY | tags | {f"wheel.force-include.{library}": "onednn_config/onednn"}


def pack(library: Path, target: Target, platform: str, scratch: Path) -> Path:
    """The wheel that pip would make, somewhere in `scratch`."""
    # An installed tool has no project to build, so its layout is put together again.
    project, data, skipped = scratch / "project", paths.data_dir(), ("data", "onednn", "src")
    paths.copy_tree(paths.PACKAGE_DIR, project / "configurator/onednn_config", skipped)
    for folder in ("presets", "cmake", "third_party/onednn"):
        paths.copy_tree(data / folder, project / folder, skipped)
    for file in ("pyproject.toml", "README.md"):
        shutil.copyfile(data / file, project / file)
    settings = json.dumps(settings_for(library, target, platform))
    done = process.run([sys.executable, "-c", _BUILD_WHEEL, str(scratch), settings], cwd=project)
    if done.returncode:
        raise FailedError(f"scikit-build-core could not pack the wheel: {done.stderr[-1000:]}")
    return next(scratch.glob("*.whl"))
