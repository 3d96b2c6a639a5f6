"""onednn_config_add_library(), from a small outside project."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig

import pytest

from onednn_config.util import paths

TOOLS = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
REAL_TOOL = f'exec {shlex.quote(sys.executable)} -m onednn_config "$@"\n'
RECORD_BUILDS = """\
if [ "$1" = build ]; then
  printf '[%s]' "$@" >> builds.log; echo >> builds.log
  [ -e fail ] && exit 1
  package="${3#--out=}/lib/cmake/dnnl"; mkdir -p "$package"
  echo 'add_library(DNNL::dnnl INTERFACE IMPORTED)' > "$package/dnnl-config.cmake"
  exit
fi
"""
PROGRAM = """\
#include "oneapi/dnnl/dnnl.hpp"
int main() {
    using namespace dnnl;
    memory::desc square({4, 4}, memory::data_type::f32, memory::format_tag::ab);
    matmul product({engine(engine::kind::cpu, 0), square, square, square});
}
"""


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "my project").mkdir()
    return folder


def cmake(project, *words, ok=True):
    command = ["cmake", *map(str, words)]
    done = subprocess.run(command, cwd=project.parent, env=TOOLS, capture_output=True, text=True)
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done.stderr


def configure(project, body, *, tool, language="NONE", ok=True):
    (script := project.parent / "tool").write_text(f"#!/bin/sh\n{tool}")
    script.chmod(0o755)
    (project / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.19)\nproject(outside {language})\n"
        f"include(OneDNNConfig)\n{body}\n"
    )
    found = [
        f"-DCMAKE_MODULE_PATH={paths.data_dir() / 'cmake'}",
        f"-DONEDNN_CONFIG_EXECUTABLE={script}",
    ]
    return cmake(project, "-G", "Ninja", "-S", project, "-B", "build dir", *found, ok=ok)


def test_it_builds_again_only_when_a_preset_changes(project):
    def builds():
        return (project / "builds.log").read_text().splitlines()

    def change(name, text):
        (project / name).write_text(text)
        later = (project.parent / "build dir/build.ninja").stat().st_mtime_ns + 1
        os.utime(project / name, ns=(later, later))

    (project / "base.toml").write_text('extends = "inference-matmul"')
    (project / "mine.toml").write_text('extends = "base.toml"')
    call = 'onednn_config_add_library(dnn PRESET mine.toml STATIC FLAGS --with "lrn;sum" --jobs 1)'
    configure(project, call, tool=RECORD_BUILDS + REAL_TOOL)
    out = project.parent / "build dir/onednn-config/dnn"
    assert builds() == [
        f"[build][--preset=mine.toml][--out={out}][--static][--with][lrn;sum][--jobs][1]"
    ]
    cmake(project, "build dir")
    assert len(builds()) == 1
    change("base.toml", 'extends = "inference-cnn"')
    cmake(project, "--build", "build dir")
    assert len(builds()) == 2

    (project / "fail").touch()
    change("mine.toml", 'extends = "full"')
    assert "build failed" in cmake(project, "build dir", ok=False)
    (project / "fail").unlink()
    cmake(project, "build dir")
    assert len(builds()) == 4


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("onednn_config_add_library(dnn PRESET inferense)", "unknown preset"),
        ("onednn_config_add_library(dnn inference)", "Usage"),
        ("onednn_config_add_library(dnn PRESET full USED_FROM bin)", "Usage"),
        (
            "onednn_config_add_library(a PRESET full)\nonednn_config_add_library(b PRESET full)",
            "exists",
        ),
    ],
)
def test_a_bad_call_names_the_cause(project, call, cause):
    assert (
        cause
        in configure(project, call, tool=RECORD_BUILDS + REAL_TOOL, ok=False).split("CMake Error")[
            1
        ]
    )


@pytest.mark.compiles
def test_an_outside_project_links_and_runs(project, built):
    built("--preset", "inference-matmul")  # Fills the cache, so the project's own build is quick.
    (project / "main.cpp").write_text(PROGRAM)
    body = (
        "onednn_config_add_library(dnn PRESET inference-matmul\n"
        '  DESTINATION "our lib" USED_FROM bin)\n'
        "add_executable(program main.cpp)\ntarget_link_libraries(program PRIVATE dnn)\n"
        "install(TARGETS program DESTINATION bin)"
    )
    configure(project, body, tool=REAL_TOOL, language="CXX")
    cmake(project, "--build", "build dir")
    program = project.parent / "build dir/program"
    subprocess.run([program], check=True)
    libraries = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    assert "onednn-config/dnn/lib/libdnnl.so" in libraries

    cmake(project, "--install", "build dir", "--prefix", "installed")
    shutil.rmtree(project.parent / "build dir")
    moved = (project.parent / "installed").rename(project.parent / "moved")
    subprocess.run([moved / "bin/program"], check=True)
    dynamic = subprocess.check_output(["readelf", "-d", moved / "bin/program"], text=True)
    assert "[$ORIGIN/../our lib]" in dynamic
