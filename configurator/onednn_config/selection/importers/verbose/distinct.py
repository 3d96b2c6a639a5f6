"""The distinct problems of a log, which a replay runs again."""

import re
from collections import Counter
from pathlib import Path

from onednn_config.selection.importers import streams
from onednn_config.selection.importers.verbose import lines, recording
from onednn_config.selection.model import Problem
from onednn_config.util.errors import InputError

MAX_PROBLEMS = 200_000

# Only the start is consumed: where processes share a file, a line can begin inside a cut one.
_LINE = re.compile(
    rf"{lines.START}(?=(?:primitive,|)(?:info,(.{{0,400}})|({lines.OPERATION}),"
    rf"({lines.ENGINE},[a-z](?:[^,\n]{{0,8192}},){{7}})"
    # A time that ends with the file may have been cut, so something must follow it.
    r"(?:(\d{1,20}(?:\.\d{1,20}|)(?:e[-+]\d{1,3}|))(?=[^.e\d])|)))",
    re.ASCII,
)


def problems(path: Path) -> tuple[Problem, ...]:
    return survey(path)[0]


def survey(path: Path) -> tuple[tuple[Problem, ...], int, Counter[str]]:
    """The problems that a log executes or creates, in order of first appearance.

    With them comes the number of executions that are left out: graph partitions, microkernels,
    and lines that are cut before the end of the problem. Last are those of each optional API.
    """
    seen: dict[tuple[str, bool], tuple[int, float | None]] = {}
    executions, of_apis = 0, Counter[str]()

    def read(source: streams.Input) -> None:
        nonlocal executions
        for block, times in recording.weighted(source.decoded()):
            executions += times * block.count(",exec,")
            for api in ("graph", "ukernel"):
                of_apis[api] += times * block.count(f",{api},exec,")
            for info, operation, fields, time in _LINE.findall(block):
                if not operation:
                    lines.check_template(info)
                    continue
                if lines.MARKER in fields:
                    continue
                key = fields, operation.startswith("create_nested")
                count, least = seen.get(key, (0, None))
                if operation == "exec":
                    count += times
                    if time and (least is None or float(time) < least):
                        least = float(time)
                seen[key] = count, least
            if len(seen) > MAX_PROBLEMS:
                raise InputError(
                    f"over {MAX_PROBLEMS} distinct problems, the limit for a replay",
                    "Replay a part of the log, such as its first lines.",
                )

    streams.read_each(path, read)
    found = tuple(_problem(*key, *runs) for key, runs in seen.items())
    return found, executions - sum(problem.count for problem in found), +of_apis


def _problem(fields: str, nested: bool, count: int, least: float | None) -> Problem:
    engine, kind, implementation, prop_kind, memory, attributes, auxiliary, problem, _ = (
        fields.split(",")
    )
    return Problem(
        engine=engine.partition(":")[0],
        primitive=lines.primitive_name(kind),
        implementation=implementation,
        prop_kind=prop_kind,
        memory=memory,
        attributes=attributes,
        auxiliary=auxiliary,
        problem=problem,
        nested=nested,
        count=count,
        milliseconds=least,
    )
