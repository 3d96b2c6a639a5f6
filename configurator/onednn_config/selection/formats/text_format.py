"""A summary to read."""

from onednn_config.selection.formats import summary
from onednn_config.selection.model import Resolution


def render(resolution: Resolution) -> str:
    available = resolution.release.in_order("primitives")
    inside = {name: summary.standing(member) for name, member in resolution.primitives.items()}
    lines = [
        *summary.columns(summary.settings(resolution)),
        "",
        f"Primitives ({len(inside)} of {len(available)})",
        *summary.columns(inside, indent="  "),
    ]
    if left_out := [name for name in available if name not in inside]:
        lines += ["", f"Left out: {', '.join(left_out)}"]
    if resolution.notes:
        lines += ["", *(f"Note: {note}" for note in resolution.notes)]
    return "\n".join(lines) + "\n"
