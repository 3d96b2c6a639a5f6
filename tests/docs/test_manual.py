"""The manual's commands work as typed and print what it shows, and its links lead somewhere."""

import re
import shlex
import subprocess

import pytest

import debian_frameworks
import manual
from manual import PAGES, ROOT, Step
from onednn_config.cli.command_table import COMMANDS, GROUPS
from onednn_config.cli.parser import make_parser
from onednn_config.selection import settings

GUIDES = sorted(ROOT.glob("docs/guides/*.md"))


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def assert_as_shown(steps, folder, *search_first):
    assert steps
    results = manual.type_in([step.command for step in steps], folder, *search_first)
    for step, (printed, status) in zip(steps, results, strict=True):
        assert status == 0 and step.matches(printed), f"$ {step.command}\n{printed}"


@each_of([page for page in PAGES if manual.steps(page)])
def test_the_commands_that_compile_nothing(tree, page, tmp_path):
    assert_as_shown([step for step in manual.steps(page) if not step.compiles], tmp_path)


@pytest.mark.compiles
@pytest.mark.long
@each_of(GUIDES)
def test_a_guide_from_top_to_bottom(tree, page, tmp_path):
    subprocess.run([ROOT / "scripts/setup", "--dev", "python3-dev"], check=True)
    (programs := tmp_path / "bin").mkdir()
    if "python3-torchvision" in page.read_text():
        python = shlex.join(map(str, debian_frameworks.python(debian_frameworks.unpacked())))
        (programs / "python3").write_text(f'#!/bin/sh\nexec {python} "$@"\n')
        (programs / "python3").chmod(0o755)
    assert_as_shown(manual.steps(page), tmp_path, programs)


@pytest.mark.parametrize(
    ("shown", "compiles", "matches"),
    [
        ("size 5.3 MB\nok", False, True),
        ("size 5.4 MB\nok", False, False),
        ("size 12.4 MB\nok", True, True),
        ("...\nok", False, True),
        ("size ... MB", True, False),
    ],
)
def test_shown_output_is_really_compared(shown, compiles, matches):
    assert Step("", shown, compiles).matches("size   5.3 MB\nok\n") == matches


@each_of(PAGES)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in manual.links(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        is_there = target.exists() and (not anchor or anchor in manual.anchors(target))
        if not is_there and not link.startswith("https://"):
            broken.append(link)
    assert broken == []


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    linked = {ROOT / link.partition("#")[0] for link in manual.links(readme)}
    assert set(PAGES) - linked == {readme}


@each_of(PAGES)
def test_every_command_that_a_page_names_is_accepted(page):
    """Those in `sh` blocks are not run, since they need the reader's own files."""
    parser = make_parser()
    for line in re.findall(r"^(?:\$ )?(?:\w+=\S+ )*onednn-config (.+)", page.read_text(), re.M):
        words = shlex.split(re.split(r" [|>] ", line)[0], comments=True)
        if words and "[" not in line and words != ["--help"]:
            command = words[0] if words[0] in COMMANDS else "build"
            assert parser.parse_args([command, *words[words[0] in COMMANDS :]]).command == command


def test_the_reference_has_every_setting():
    reference = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    flags = [row.flag for row in (*settings.OF_SELECTION, *settings.BUILDING) if row.flag]
    assert [flag for flag in flags if not re.search(rf"`{flag}[` ]", reference)] == []


def test_help_shows_the_commands_in_groups(cli):
    blocks = cli("--help").stdout.split("\n\n")
    shown = {block.split(":")[0]: re.findall(r"^  (\w+)  ", block, re.M) for block in blocks}
    assert shown["Make a library"] == ["build", "fit", "install", "export"]
    assert [name for title in GROUPS for name in shown[title]] == list(COMMANDS)
    assert max(len(line) for block in blocks for line in block.splitlines()) <= 80


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_has_examples_that_it_accepts(cli, name):
    examples = re.findall(r"^  onednn-config (.+)", cli(name, "--help").stdout, re.M)
    parser = make_parser([name])
    assert {parser.parse_args(shlex.split(each)).command for each in examples} == {name}
