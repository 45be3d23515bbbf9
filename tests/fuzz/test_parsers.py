"""Each parser under libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer.

By default each gets a short seeded run; KERNHONE_FUZZ_SECONDS asks for a longer one.
"""

import functools
import os
import subprocess

import pytest

from fuzz import samples
from harness import PREFIX, ROOT

# The sources in src/ that each target watches. The rest comes from the build's own libraries.
WATCHED = {
    "filters": "collect/filter.c collect/interval.c collect/libraries.c collect/order.c"
    " collect/scope.c",
    "spool": "run/spool.c run/ingest*.c",
    "request_log": "run/request_log.c",
    "capture": "run/capture_read.c run/chunks_read.c validate/types/signature_json.c",
    "code_objects": "run/amd_metadata.c run/elf_image.c run/line_table.c validate/types/dwarf.c"
    " validate/types/debug_types.c learn/phases/object.c",
    "declarations": "validate/types/declaration.c validate/types/signature_json.c",
    "toolchain": "toolchain/depfile.c toolchain/diagnostics.c toolchain/invocation.c"
    " toolchain/words.c",
    "nvidia_listing": "",
    "amd_listing": "",
    "ptx": "emulator/engine/decode/ptx_*.c emulator/engine/decode/emit.c",
    "imports": "run/import/csv.c run/import/j*.c run/import/number.c run/import/readings.c"
    " run/import/table.c base/unicode.c",
    "vocabulary": "learn/embed/entities.c learn/embed/shipped.c learn/embed/vocabulary.c",
    "pipe": "learn/bridge/decimal.c learn/bridge/fifo.c learn/bridge/format_*.c"
    " learn/bridge/settings.c learn/bridge/tensor.c",
    "grpc": "learn/bridge/grpc/connection.c learn/bridge/grpc/*.cpp learn/bridge/tensor.c",
}
ALWAYS_WATCHED = "base/arena.c base/array.c base/text.c"
SECONDS = os.environ.get("KERNHONE_FUZZ_SECONDS")
CLANG = ("clang-22", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all")
PACKAGES = ("jansson", "libelf", "libnghttp2", "libpcre2-8", "libzstd", "protobuf", "sqlite3")


def words_of(*command):
    return subprocess.check_output(command, text=True).split()


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """Gives a source's object."""
    folder = tmp_path_factory.mktemp("objects")
    proto = (ROOT / "python/kernhone/bridge/native/bridge.proto").read_text()
    (folder / "bridge_proto.h").write_text(f'static const char bridge_proto[] = R"({proto})";\n')
    flags = ["-g1", "-O1" if SECONDS else "-O0", "-D_GNU_SOURCE"]
    flags += [f'-DUSERS_PROTO="{ROOT}/tests/learn/bridge/users.proto"']
    flags += [f'-DSHIPPED_FOLDER="{ROOT}/src/learn/embed/shipped"']
    flags += [f"-I{each}" for each in (folder, ROOT / "src", ROOT / "include", ROOT / "tests")]
    flags += ["-isystem", *words_of("llvm-config-22", "--includedir")]

    @functools.cache
    def compile_one(source):
        made = folder / f"{source.parent.name}-{source.stem}.o"
        subprocess.run([*CLANG, *flags, "-c", source, "-o", made], check=True)
        return made

    return compile_one


def link(target, compiled, fuzzer):
    patterns = f"{WATCHED[target]} {ALWAYS_WATCHED}".split()
    found = [sorted((ROOT / "src").glob(pattern)) for pattern in patterns]
    assert all(found)
    sources = [ROOT / f"tests/fuzz/{target}.c", *(path for paths in found for path in paths)]
    libraries = [*PREFIX.glob("src/**/lib*.a"), *words_of("pkg-config", "--libs", *PACKAGES)]
    libraries += [*words_of("llvm-config-22", "--ldflags", "--libs"), "-liberty"]
    command = [*CLANG, "-fuse-ld=lld", "-Wl,--as-needed", *map(compiled, sources), *libraries]
    subprocess.run([*command, "-o", fuzzer], check=True)


@pytest.mark.parametrize("target", WATCHED)
def test_a_parser_survives(target, compiled, tmp_path):
    link(target, compiled, tmp_path / "fuzzer")
    work, corpus = tmp_path / "work", tmp_path / "corpus"
    work.mkdir()
    corpus.mkdir()
    for number, sample in enumerate(getattr(samples, target)(work)):
        (corpus / str(number)).write_bytes(sample.encode() if isinstance(sample, str) else sample)
    length = (
        [f"-max_total_time={SECONDS}"]
        if SECONDS
        else [f"-runs={300 if target == 'spool' else 3000}", "-seed=1"]
    )
    command = ["./fuzzer", "-timeout=20", "-print_funcs=0", *length, "corpus"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-6000:]
    print(target, *(line for line in done.stderr.splitlines() if "DONE" in line))
