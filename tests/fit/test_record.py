"""`record`: a program's lines are counted, whatever it does with its output and however it ends."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from onednn_config.fit.record import line_table
from onednn_config.selection.importers import import_files
from onednn_config.selection.importers.verbose import problems, recording
from places import PROGRAMS, ROOT
from small_binaries import c_binary

OWN_OUTPUT = "its own output, 7\n"


@pytest.fixture(scope="module", params=["-O0", "-O2 -D_FORTIFY_SOURCE=2"])
def any_program(request, tmp_path_factory):
    code = (PROGRAMS / "prints_like_onednn.c").read_text()
    return c_binary(tmp_path_factory.mktemp("c") / "program", code, *request.param.split())


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    code = (PROGRAMS / "prints_like_onednn.c").read_text()
    return c_binary(tmp_path_factory.mktemp("c") / "program", code)


def test_many_workers_lines_stand_once_with_their_counts(cli, any_program, tmp_path):
    done = cli("record", "--out", log := tmp_path / "run.log", "--", any_program, 8, 300, 50)
    assert done.stdout == OWN_OUTPUT
    assert {(each.count, each.milliseconds) for each in problems(log)} == {(8 * 50, 1.5)}
    assert sorted(int(each.problem) for each in problems(log)) == [*range(1, 301)]
    assert "8 x onednn_verbose,primitive,info,template:operation,engine" in log.read_text()
    assert import_files([log]).comments == {"reorder": "ran 120000 times"}


def test_input_output_and_status_stay_the_programs(cli, program, tmp_path):
    script = f"cat; {program} 1 2 1 > {tmp_path}/out; echo bad >&2; env | grep VERBOSE; exit 5"
    log = tmp_path / "run.log"
    done = cli("record", "--out", log, "--", "sh", "-c", script, input="typed\n", code=5)
    assert (done.stdout, done.stderr.splitlines()[0]) == ("typed\n", "bad")
    assert (tmp_path / "out").read_text() == OWN_OUTPUT
    assert len(problems(log)) == 2


def test_a_user_who_asks_for_verbose_output_still_gets_it(cli, program, tmp_path):
    env = os.environ | {"ONEDNN_VERBOSE": "1"}
    done = cli("record", "--out", log := tmp_path / "run.log", "--", program, 1, 3, 1, env=env)
    assert done.stdout.count(",exec,") == len(problems(log)) == 3


def test_under_pytest(cli, program, tmp_path):
    test = f"import os\ndef test(): assert os.system('{program} 1 4 1') == 0"
    (tmp_path / "test_it.py").write_text(test)
    cli("record", "--out", "run.log", "--", sys.executable, "-m", "pytest", cwd=tmp_path)
    assert len(problems(tmp_path / "run.log")) == 4


@pytest.mark.parametrize(
    ("whom", "number"),
    [
        *(("recorder", number) for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)),
        *(("both", number) for number in (signal.SIGINT, signal.SIGKILL)),
    ],
)
def test_a_server_that_is_stopped_keeps_its_recording(program, tmp_path, whom, number):
    log, env = tmp_path / "run.log", os.environ | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", "onednn_config", "record", "--out", log, "--", program]

    def as_in_a_terminal():  # A background job of a shell ignores some signals.
        for each in (signal.SIGINT, signal.SIGHUP):
            signal.signal(each, signal.SIG_DFL)

    starting = {"start_new_session": True, "preexec_fn": as_in_a_terminal, "env": env}
    words = [*command, "2", "5", "3", "wait"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **starting) as running:
        assert running.stdout.readline() == OWN_OUTPUT
        while number == signal.SIGKILL and not log.exists():
            time.sleep(0.1)
        (os.killpg if whom == "both" else os.kill)(running.pid, number)
    assert running.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert [each.count for each in problems(log)] == [6] * 5


SIGNALLED_WHILE_STARTING = """
import os, signal, sys
from pathlib import Path
from onednn_config.fit.record import recorder

def slow_start(*arguments, start=recorder._start):
    child = start(*arguments)
    child.stdout.readline()
    os.kill(os.getpid(), signal.SIGTERM)
    return child

recorder._start = slow_start
print(recorder.record(sys.argv[2:], Path(sys.argv[1]), is_watched=True).status)
"""


def test_a_signal_is_passed_on_if_the_command_got_ahead_of_the_recorder(program, tmp_path):
    """On a busy machine, the command may do its work before the recorder's next line runs."""
    log = tmp_path / "run.log"
    words = [sys.executable, "-c", SIGNALLED_WHILE_STARTING, log, program, "2", "5", "3", "wait"]
    done = subprocess.run(words, stdout=subprocess.PIPE, text=True, timeout=60, check=True)
    assert int(done.stdout) == -signal.SIGTERM
    assert [each.count for each in problems(log)] == [6] * 5


def test_a_full_recording_says_so_and_trims_nothing(cli, program, tmp_path):
    log = tmp_path / "run.log"
    cli("record", "--out", log, "--", program, 1, line_table.MAX_LINES + 8, 1)
    assert f"{recording.FULL}10\n" in log.read_text()
    imported = import_files([log], trim=True)
    assert not imported.selection.implementations
    assert any("ran out of room" in note for note in imported.notes)


def test_bad_input_loses_nothing(cli, program, tmp_path):
    def refusal(out, *command, **env):
        return cli("record", "--out", out, "--", *command, code=2, env=os.environ | env).stderr

    (mine := tmp_path / "notes.txt").write_text("mine")
    assert "is no recording" in refusal(mine, program, 1, 1, 1)
    assert "cannot write" in refusal(tmp_path / "no/run.log", program, 1, 1, 1)
    cli("record", "--out", log := tmp_path / "run.log", "--", program, 1, 1, 1)
    assert "ran no oneDNN primitive" in refusal(log, "true")
    assert "cannot run" in refusal(log, "no-such-program")
    assert "needs a C compiler" in refusal(log, "true", CC="no-such-compiler")
    assert (mine.read_text(), len(problems(log))) == ("mine", 1)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n  "),
        lambda text: text.rstrip("\n") + " ",
    ],
)
def test_a_recording_of_format_1_opens(tmp_path, saved):
    text = (ROOT / "tests/data/recording-1.log").read_text()
    (log := tmp_path / "run.log").write_text(saved(text), newline="")
    assert [(each.problem, each.count) for each in problems(log)] == [("64x64:64x64", 12)]
    assert import_files([log], trim=True).comments == {"matmul": "ran 12 times"}
    origin = recording.origin_of([log])
    assert [str(*paths) for paths in (origin.libraries, origin.users)] == [
        "/usr/lib/libdnnl.so.3.7",
        '/opt/my "server"',
    ]


def test_a_later_format_asks_for_an_upgrade(cli, tmp_path):
    text = (ROOT / "tests/data/recording-1.log").read_text()
    (log := tmp_path / "run.log").write_text(re.sub("format 1", "format 2", text))
    assert "Upgrade onednn-config" in cli("import", log, code=2).stderr
