"""The opt and clang wrappers."""

import pytest

import programs
from harness import ROOT
from kernhone import UsageError
from kernhone.bridge import Peer
from kernhone_compat import llvm

LEDGER = ROOT / "tests/learn/phases/programs/ledger.c"
pytestmark = pytest.mark.usefixtures("workshop")


@pytest.fixture
def tools(old, tmp_path):
    old("kernhone-compat", "wrappers", tmp_path / "bin")
    return lambda name, *words, **options: programs.run(tmp_path, f"bin/{name}", *words, **options)


def code_size(tools, folder, *flags):
    tools("clang", "-c", *flags, "-o", "out.o")
    return int(programs.run(folder, "size", "out.o").stdout.splitlines()[1].split()[0])


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("-O2 -mllvm -inline-threshold=5 a.c", "-O2 -mllvm -inline-threshold=5 a.c"),
        ("-mllvm -OPosetRL -mllvm -use-onnx a.c", "cc -fkernhone=phases a.c"),
        ("-mllvm=-poset-rl=false a.c", "a.c"),
        (
            "-O3 -mllvm -regalloc=greedy -mllvm -mlra-inference -mllvm -ml-config-path= "
            "-mllvm -rl-inference-engine -mllvm -custom_loop_distribution a.c",
            "cc -fkernhone=loops,regalloc -O3 -mllvm -regalloc=greedy a.c",
        ),
        (
            "-mllvm -custom_loop_distribution -mllvm -cld-use-pipe-inf -mllvm -cld-pipe-name "
            "-mllvm a,b -mllvm -cld-data-format=bytes",
            "cc -fkernhone=loops -fkernhone-model=loops=pipe:/tmp/a,,b,format=bytes",
        ),
        (
            "-mllvm -mlra-training -mllvm -mlra-server-address=127.0.0.1:5",
            "cc -fkernhone=regalloc -fkernhone-model=regalloc=grpc:127.0.0.1:5,role=server",
        ),
    ],
)
def test_clangs_flags(words, wanted):
    assert llvm.for_clang(words.split(), False)[1:] == wanted.split()


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("-S --poset-rl -use-onnx a.ll", "-S a.ll -passes=kernhone-phases"),
        ("-O1 -custom_loop_distribution a.ll", "a.ll -passes=default<O1>,kernhone-loops"),
        ("-passes sroa -poset-rl -ml-config-path . a.ll", "a.ll -passes=sroa,kernhone-phases"),
        ("-mlra-inference a.ll", "a.ll"),
        (
            "-poset-rl -server_address=h:1",
            "-kernhone-model=phases=grpc:h:1 -passes=kernhone-phases",
        ),
    ],
)
def test_opts_flags(words, wanted):
    assert llvm.for_opt(words.split())[3:] == wanted.split()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-ml-config-path=absent", "absent is not a folder"),
        ("-use-pipe -data-format=protobuf", "json or bytes"),
        ("-training", "needs -server_address"),
        ("-pipe-name", "needs a value"),
    ],
)
def test_refusals(words, message):
    with pytest.raises(UsageError, match=message):
        llvm.for_opt(["-poset-rl", *words.split()])


def test_poset_rl_makes_code_smaller(tools, tmp_path):
    plain = code_size(tools, tmp_path, "-Oz", LEDGER)
    assert code_size(tools, tmp_path, "-mllvm", "-OPosetRL", "-fkernhone-budget=1", LEDGER) < plain
    (tmp_path / "a.cpp").write_text('#include <string>\nint main() { return std::stoi("7"); }')
    tools("clang++", "-mllvm", "-OPosetRL", "-fkernhone-budget=0", "a.cpp")
    programs.run(tmp_path, "./a.out", status=7)


def test_the_runners_options_reach_the_model(tools, tmp_path):
    tools("clang", "-Oz", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", LEDGER)
    opt = ("opt", "-poset-rl", "-kernhone-budget=2", "ledger.bc", "-o", "out.bc")
    asked = []

    def policy(features):
        asked.append(len(features["embedding"]))
        return int(features["allowed"].argmax())

    with Peer(f"pipe:{tmp_path}/policy,format=json").serve(policy):
        tools(*opt, "-use-pipe", f"-pipe-name={tmp_path}/policy", "-data-format=json")
    assert asked == [300, 300]

    (tmp_path / "phases.onnx").write_text("not a model")
    assert "phases.onnx" in tools(*opt, "-use-onnx", "-ml-config-path=.", status=1).stderr


def test_a_real_tool_is_never_replaced(old, tools, tmp_path):
    old("kernhone-compat", "wrappers", tmp_path / "bin")
    (tmp_path / "bin/clang").write_text("mine")
    assert "is no wrapper" in old("kernhone-compat", "wrappers", tmp_path / "bin", status=2).stderr
    assert (tmp_path / "bin/clang").read_text() == "mine"
