"""Another project builds against an installed tree that has been moved."""

import shlex
import sys

import pytest

import kernhone
import programs
from harness import PREFIX, ROOT

USER = """\
#include <kernhone/bridge.h>
#include <kernhone/embed.h>
#include <stdio.h>
int main(void) {
    struct kernhone_error error;
    printf("%zu ", kernhone_vocabulary__dimension(kernhone_vocabulary__open(NULL, &error)));
    puts(kernhone_bridge__open("nonsense:", &error) ? "opened" : "refused");
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    programs.run(folder, "cmake", "--install", PREFIX, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_pkg_config(prefix, tmp_path):
    def ask(*words):
        place = str(prefix / "lib/pkgconfig")
        return shlex.split(programs.run(".", "pkg-config", *words, PKG_CONFIG_PATH=place).stdout)

    assert ask("--modversion", "kernhone") == [kernhone.__version__]
    assert ask("--libs", "kernhone") == []
    (tmp_path / "user.c").write_text(USER)
    flags = ask("--cflags", "--libs", "kernhone-bridge", "kernhone-embed")
    programs.run(tmp_path, "cc", "user.c", *flags, "-o", "user")
    assert programs.run(tmp_path, "./user").stdout == "300 refused\n"


def test_find_package(prefix, tmp_path):
    project = f"""cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(kernhone 0.1 REQUIRED COMPONENTS ${{PARTS}})
        add_executable(user user.c)
        target_link_libraries(user kernhone::bridge kernhone::embed)
        add_library(overlap MODULE "{ROOT}/examples/handler/overlap.c")
        target_link_libraries(overlap kernhone::headers)
        add_custom_target(version ALL COMMAND kernhone::kernhone --version)
    """
    programs.save(tmp_path, {"user.c": USER, "CMakeLists.txt": project})
    configure = ("cmake", "-B", "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert (
        "no component absent"
        in programs.run(tmp_path, *configure, "-DPARTS=absent", status=1).stderr
    )
    programs.run(tmp_path, *configure, "-DPARTS=bridge;embed")
    built = programs.run(tmp_path, "cmake", "--build", "build").stdout
    assert f"kernhone {kernhone.__version__}" in built
    assert programs.run(tmp_path, "build/user").stdout == "300 refused\n"


def test_its_python_package_finds_its_program(prefix, tmp_path):
    script = "import kernhone; print(kernhone.installation.program(), end='')"
    variables = {"PYTHONPATH": str(prefix / "lib/kernhone/python"), "KERNHONE_PREFIX": ""}
    found = programs.run(tmp_path, sys.executable, "-c", script, **variables).stdout
    assert found == str(prefix / "bin/kernhone")
