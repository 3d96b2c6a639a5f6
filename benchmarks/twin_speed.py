"""oneDNN's time in a real program, on a twin that `fit` made and on the program's own library.

    python benchmarks/twin_speed.py dist/mine -- python3 classify.py

The two take turns. Each problem counts with its fastest execution of all the rounds.
"""

import argparse
import tempfile
from pathlib import Path

from onednn_config.fit.record import recorder
from onednn_config.selection import manifest
from onednn_config.selection.importers.verbose import problems


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()
    twin = manifest.read(args.folder).library.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        logs = {None: Path(scratch, "original.log"), twin: Path(scratch, "twin.log")}
        for _ in range(args.rounds):
            for preload, log in logs.items():
                out = Path(scratch, "turn.log")
                run = recorder.record(args.command, out, preload=preload, is_watched=True)
                if run.status or (preload and run.loaded.origin.libraries != (twin,)):
                    raise SystemExit(f"the command failed on the {log.stem}, or did not load it")
                with log.open("ab") as joined:
                    joined.write(out.read_bytes())
        old, new = (
            sum(each.count * (each.milliseconds or 0) for each in problems(log)) / args.rounds
            for log in logs.values()
        )
    print(f"original {old:.1f} ms, twin {new:.1f} ms: {new / old:.3f} x")


if __name__ == "__main__":
    main()
