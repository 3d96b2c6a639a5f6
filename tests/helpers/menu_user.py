"""Someone at the menu, who presses keys through Textual's Pilot and reads the screen."""

import asyncio
import time
from contextlib import asynccontextmanager
from dataclasses import replace

from onednn_config.selection.model import Selection
from onednn_config.size.estimates import Estimate
from onednn_config.tui.app import MenuApp
from onednn_config.tui.editing import Document, Editor
from onednn_config.tui.editing.documents import open_document
from onednn_config.tui.editing.verdict import Verdict
from onednn_config.tui.services import Services
from onednn_config.util.errors import CancelledError, FailedError, InputError
from onednn_config.util.journal import Progress

SMALL, LARGE = (80, 24), (160, 50)


async def count_primitives(resolution, given):
    return Verdict("passed", f"checked {len(resolution.primitives)} primitives")


async def never_fetch(release, given):
    raise InputError("tests download nothing")


def never_build(selection, options, report, cancel):
    raise FailedError("tests compile nothing")


QUICK = Services(
    check=count_primitives,
    fetch=never_fetch,
    estimate=lambda _: Estimate(5_000_000, 0),
    build=never_build,
)


def builder(ending):
    """Reports half-way, then waits for `build.go` or a cancel."""

    def build(selection, options, report, cancel):
        build.asked = selection, options
        report(Progress("compiling", 0.5, 180))
        report(Progress("compiling", line="more than a screenful\n" * 100))
        report(Progress("compiling", line="[1/2] [bold]matmul.cpp"))
        while not build.go:
            if cancel.wait(0.01):
                build.was_cancelled = True
                raise CancelledError("cancelled")
        if isinstance(ending, Exception):
            raise ending
        return ending

    build.go = build.was_cancelled = False
    return build


class User:
    """Presses keys and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app, self.editor = pilot, pilot.app, pilot.app.editor
        self.press = pilot.press

    @property
    def lines(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen(self):
        return "\n".join(line.text for line in self.lines)

    async def type(self, text):
        """Paste a line into a dialog, which is much quicker than pressing each key."""
        self.app.focused.value = text
        await self.pilot.pause()
        await self.press("enter")

    async def go_to(self, name):
        await self.press("/")
        await self.type(name)

    async def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.05)

    async def settle(self):
        """Wait until the estimates and the check have been shown."""
        await self.pilot.pause()
        await self.until(lambda: all(worker.is_finished for worker in self.app.workers))
        await self.pilot.pause()

    async def at_rest(self, look):
        """What `look` sees once layout and scrolling have stopped changing the screen."""
        before = None
        while before != self.screen:
            before = self.screen
            await self.pilot.pause(0.05)
        return look(self)

    async def click_on(self, text, times=1):
        down, line = next((y, s.text) for y, s in enumerate(self.lines) if text in s.text)
        await self.pilot.click(offset=(line.index(text) + 1, down), times=times)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))


@asynccontextmanager
async def menu(preset="inference-matmul", size=SMALL, source=None, **services):
    """With None for the preset, a fresh start."""
    document = open_document(preset) if preset else Document.of(Selection())
    app = MenuApp(Editor(document, source), replace(QUICK, **services))
    async with app.run_test(size=size) as pilot:
        yield User(pilot)
