"""A library's size as one HTML page, with no script and nothing to fetch."""

import itertools
from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

from onednn_config.size.breakdowns import UNATTRIBUTED, Breakdown, Component
from onednn_config.util.amounts import show_bytes

_WIDTH, _HEIGHT = 16, 9
_STYLE = f"""
:root {{ color-scheme: light dark; font: 14px/1.35 system-ui, sans-serif }}
body {{ max-width: 1400px; margin: 0 auto; padding: 16px 24px }}
h1 {{ font-size: 20px; margin: 0 }}
p {{ margin: 4px 0 12px; opacity: .75 }}
#map {{ position: relative; aspect-ratio: {_WIDTH} / {_HEIGHT}; color: #14181d }}
#map section, #map div {{ position: absolute; overflow: hidden; container-type: size }}
#map section {{ background: hsl(var(--tone) 68%); outline: 1.5px solid Canvas }}
#map h2, #map span {{ display: block; margin: 0; padding: 2px 5px; overflow: hidden;
  text-overflow: ellipsis; white-space: nowrap }}
#map h2 {{ font-size: 13px }}
#map small {{ font-size: inherit; font-weight: normal }}
#map .files {{ inset: 22px 0 0 }}
#map .files div {{ background: hsl(var(--tone) 84%); outline: 1px solid hsl(var(--tone) 68%) }}
#map .files div:hover {{ background: hsl(var(--tone) 94%) }}
#map span {{ font-size: 11px }}
@container (width < 56px) or (height < 20px) {{ #map h2, #map span {{ display: none }} }}
@container (height < 34px) {{ #map span small, #map .files {{ display: none }} }}
summary, li {{ display: flex; gap: 16px; padding: 3px 0; font-variant-numeric: tabular-nums }}
summary {{ cursor: pointer; border-top: 1px solid #8884; font-weight: 600 }}
summary i {{ width: 14px; margin: 2px 0; background: hsl(var(--tone) 68%) }}
#list {{ max-width: 900px; margin-top: 20px }}
#list ul {{ margin: 0 0 8px; padding-left: 30px }}
#list span {{ flex: 1; overflow-wrap: anywhere }}
#list b {{ width: 72px; text-align: right; font-weight: inherit }}
"""


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def tile(sizes: Sequence[int], box: Box) -> Iterator[Box]:
    """Fill `box` with one box for each size, by halving the sizes along the longer side."""
    if len(sizes) < 2:
        yield from (box for _ in sizes)
        return
    sums = list(itertools.accumulate(sizes))
    cut = min(range(1, len(sizes)), key=lambda count: abs(2 * sums[count - 1] - sums[-1]))
    share = sums[cut - 1] / sums[-1]
    if box.width >= box.height:
        first = box._replace(width=box.width * share)
        second = box._replace(left=box.left + first.width, width=box.width * (1 - share))
    else:
        first = box._replace(height=box.height * share)
        second = box._replace(top=box.top + first.height, height=box.height * (1 - share))
    yield from tile(sizes[:cut], first)
    yield from tile(sizes[cut:], second)


def _place(box: Box, within: Box) -> str:
    across, down = within.width, within.height
    return (
        f"left:{(box.left - within.left) / across:.3%};top:{(box.top - within.top) / down:.3%};"
        f"width:{box.width / across:.3%};height:{box.height / down:.3%}"
    )


def _tone(index: int, component: Component) -> str:
    # Steps of the golden angle keep neighbours in size apart in hue.
    saturation = 0 if component.name == UNATTRIBUTED else 55
    return f"--tone:{(210 + index * 137.5) % 360:.0f} {saturation}%"


def _section(component: Component, tone: str, box: Box, whole: Box) -> str:
    sizes = list(component.sources.values())
    rest = [left] if (left := component.size_bytes - sum(sizes)) > 0 else []
    files = "".join(
        f'<div style="{_place(part, box)}" title="{escape(path)}: {show_bytes(size)}">'
        f"<span>{escape(path.rpartition('/')[2])}<br><small>{show_bytes(size)}</small></span></div>"
        for (path, size), part in zip(
            component.sources.items(), tile(sizes + rest, box), strict=False
        )
    )
    name, size = escape(component.name), show_bytes(component.size_bytes)
    return (
        f'<section style="{tone};{_place(box, whole)}" title="{name}: {size}">'
        f'<h2>{name} <small>{size}</small></h2><div class="files">{files}</div></section>\n'
    )


def _entry(found: Breakdown, component: Component, tone: str) -> str:
    def cells(name: str, size: int) -> str:
        return f"<span>{escape(name)}</span><b>{show_bytes(size)}</b><b>{found.share(size)}</b>"

    files = "".join(f"<li>{cells(*source)}</li>" for source in component.sources.items())
    return (
        f'<details><summary><i style="{tone}"></i>{cells(component.name, component.size_bytes)}'
        f"</summary><ul>{files}</ul></details>\n"
    )


def as_html(found: Breakdown) -> str:
    whole = Box(0, 0, _WIDTH, _HEIGHT)
    toned = [(each, _tone(index, each)) for index, each in enumerate(found.components)]
    boxes = tile([each.size_bytes for each in found.components], whole)
    sections = (_section(*pair, box, whole) for pair, box in zip(toned, boxes, strict=True))
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n'
        f"<title>{escape(found.title)}</title>\n<style>{_STYLE}</style>\n"
        f"<h1>{escape(found.title)}</h1>\n"
        "<p>Area is bytes. Point at a box for its source file, or open a row below.</p>\n"
        f'<div id="map">\n{"".join(sections)}</div>\n'
        f'<div id="list">\n{"".join(_entry(found, *pair) for pair in toned)}</div>\n</html>\n'
    )
