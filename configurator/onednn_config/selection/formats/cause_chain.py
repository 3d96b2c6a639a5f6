"""Trace a primitive or the Graph API back to something that the user chose.

Needs form cycles: on a GPU, convolution implies reorder, and reorder implies convolution. An edge
that leads back to the thing being explained is no reason for that thing, and is left out.
"""

from typing import NamedTuple

from onednn_config.selection.model import UNSEEN, Cause, Member, Resolution
from onednn_config.upstream import catalog


def title(cause: str) -> str:
    """The name of a cause, as it stands in a sentence."""
    return {"gpu": "the GPU engine", UNSEEN: "--unseen"}.get(cause, cause)


class Link(NamedTuple):
    """`cause.by` forces or implies `name`."""

    cause: Cause
    name: str

    def __str__(self) -> str:
        verb = "forces" if self.cause.forced else "implies"
        return f"{title(self.cause.by)} {verb} {self.name}: {self.cause.reason}."


Chain = tuple[Link, ...]
"""From what the user chose to what is explained."""


def _members(resolution: Resolution) -> dict[str, Member]:
    graph = {catalog.GRAPH.name: resolution.graph} if resolution.graph else {}
    return resolution.primitives | graph


def _shortest_ending_in(last: Link, members: dict[str, Member]) -> Chain | None:
    chains: list[Chain] = [(last,)]
    seen = {last.name, last.cause.by}
    for chain in chains:
        first = chain[0].cause.by
        # The GPU engine and --unseen are causes but not members. Only the user turns them on.
        if first not in members or members[first].state == "chosen":
            return chain
        for cause in sorted(members[first].causes, key=lambda cause: not cause.forced):
            if cause.by not in seen:
                seen.add(cause.by)
                chains.append((Link(cause, first), *chain))
    return None


def chains_to(resolution: Resolution, name: str) -> list[Chain]:
    """The shortest chain through each direct cause of `name`.

    The chains that force `name` come first, and the shorter before the longer.
    """
    members = _members(resolution)
    causes = members[name].causes if name in members else ()
    found = filter(None, (_shortest_ending_in(Link(cause, name), members) for cause in causes))
    best: dict[str, Chain] = {}
    for chain in sorted(found, key=lambda chain: (not chain[-1].cause.forced, len(chain))):
        best.setdefault(chain[-1].cause.by, chain)
    return list(best.values())


def origin(chain: Chain) -> str:
    """What the user did to start `chain`, as in 'you chose matmul'."""
    first = chain[0].cause.by
    others = {"gpu": "the GPU engine is on", UNSEEN: "unseen work is served"}
    return others.get(first, f"you chose {first}")
