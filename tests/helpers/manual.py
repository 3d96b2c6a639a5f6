"""The manual's pages, their links, and the terminal sessions that they show."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from places import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
_MARK = "<!-- compiles -->"
_END = "--- exit status"


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    inline = (child for token in _tokens(page) for child in token.children or ())
    return [url for each in inline if (url := each.attrGet("href") or each.attrGet("src"))]


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = _tokens(page)
    titles = (tokens[at + 1].content for at, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@dataclass(frozen=True)
class Step:
    command: str
    shown: str
    compiles: bool
    """Its block is marked as one that compiles, or that needs what such a block made."""

    def matches(self, printed):
        """`...` stands for any text. After a build, figures may differ with the machine."""
        pattern = re.escape(" ".join(self.shown.split()))
        pattern = re.sub(r"(\\ )?\\\.\\\.\\\.(\\ )?", ".*", pattern)
        if self.compiles:
            pattern = re.sub(r"\d+(\\\.\d+)*", r"[\\d.]+", pattern)
        return re.fullmatch(pattern, " ".join(printed.split())) is not None


def steps(page):
    """The commands of the page's `console` blocks, each with the output that is shown for it."""
    found, before = [], ""
    for token in _tokens(page):
        if token.type == "fence" and token.info == "console":
            for text in re.split(r"^\$ ", token.content, flags=re.M)[1:]:
                command, _, shown = text.partition("\n")
                found.append(Step(command, shown, before == _MARK))
        before = token.content.strip()
    return found


def type_in(commands, folder, *search_first):
    """Run them in one shell, beside a copy of examples/. Gives each one's output and status."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    script = "".join(f"{command}\necho '{_END}' $?\n" for command in commands)
    path = os.pathsep.join(map(str, (*search_first, Path(sys.executable).parent)))
    variables = {
        "PATH": f"{path}:{os.environ['PATH']}",
        "PYTHONUNBUFFERED": "1",  # So that stdout and stderr interleave as on a terminal.
        "LC_ALL": "C.UTF-8",
    }
    printed = subprocess.check_output(
        ["bash", "-c", script],
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        text=True,
    )
    results = re.findall(rf"(.*?){_END} (\d+)\n", printed, re.S)
    return [(output, int(status)) for output, status in results]
