"""Hold the size estimates to libraries that were really built.

    python benchmarks/check_estimates.py DIR...

Each DIR is searched for built folders, such as those that `scripts/test -m long --basetemp DIR`
leaves. The selections that the estimates were made from are left out.
"""

import statistics
import sys
from pathlib import Path

from measure_sizes import WHOLE, WHOLE_ARM

from onednn_config import api
from onednn_config.selection import manifest
from onednn_config.selection.formats import command_line
from onednn_config.size.estimates import estimate


def main():
    sources = *WHOLE.values(), WHOLE_ARM, api.select("inference-attention")
    seen = [command_line(each) for each in sources]
    errors = {}
    folders = (lib.parent.parent for top in sys.argv[1:] for lib in Path(top).rglob("libdnnl.so"))
    for folder in sorted(each for each in folders if (each / manifest.MANIFEST_PATH).exists()):
        built = manifest.read(folder)
        guess, name = estimate(built.resolution), command_line(built.selection)
        if guess and name not in errors and name not in seen:
            size = built.library.stat().st_size
            errors[name] = guess.size_bytes / size - 1
            print(f"{errors[name]:+7.1%} {size / 1e6:6.2f} MB  {name[:140]}")
    if not errors:
        sys.exit("no built folder was found")
    sizes = [abs(error) for error in errors.values()]
    print(f"{len(sizes)} selections: median {statistics.median(sizes):.1%}, worst {max(sizes):.1%}")


if __name__ == "__main__":
    main()
