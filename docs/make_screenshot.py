"""Make docs/screenshot.svg from the running menu: python docs/make_screenshot.py

The verdict in it is the real check's, so the default source is fetched if it is not cached.
"""

import asyncio
import re
from pathlib import Path

from onednn_config.tui.app import MenuApp
from onednn_config.tui.editing import Editor
from onednn_config.tui.editing.documents import open_document
from onednn_config.upstream import catalog, source
from onednn_config.util import paths

SIZE = (156, 38)
KEYS = ("/", *"deconv", "enter", "space")
FONTS = '"DejaVu Sans Mono", Menlo, Consolas, monospace'


def self_contained(svg):
    """Rich's export loads a web font. Use the reader's own instead."""
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = re.sub(r"\s*<!--.*?-->", "", svg)
    # Some viewers trim leading spaces and ignore textLength; at this size the letters fill a cell.
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return svg.replace("Fira Code, monospace", FONTS).replace("size: 20px", "size: 20.26px")


async def take():
    app = MenuApp(Editor(open_document("inference-matmul")))
    async with app.run_test(size=SIZE) as pilot:
        await pilot.press(*KEYS)
        while (verdict := app.main.dashboard.verdict).state == "running":
            await pilot.pause(0.1)
        while not all(worker.is_finished for worker in app.workers):
            await pilot.pause(0.1)
        if verdict.state != "passed":
            raise SystemExit(f"the check did not pass: {verdict.summary}")
        await pilot.pause()
        return app.export_screenshot(simplify=True)


if __name__ == "__main__":
    source.obtain(catalog.DEFAULT_RELEASE)
    paths.write_atomic(
        Path(__file__).with_name("screenshot.svg"), self_contained(asyncio.run(take()))
    )
