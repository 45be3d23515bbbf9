"""The environments of `loops` and `regalloc`, their training, and `train evaluate`."""

import hashlib
import json
import math
import re

import pytest

from harness import PROGRAM, ROOT, check_schema
from learn.phases.support import TRAINING_PYTHON, output
from learn.support import KERNELS, PRESSURE

CORPUS = {"loops": KERNELS, "regalloc": PRESSURE}
PLAY = """
from gymnasium.utils.env_checker import check_env
from kernhone.train.loops import LoopsEnvironment
from kernhone.train.regalloc import RegallocEnvironment
with RegallocEnvironment([%r]) as environment:
    check_env(environment, skip_render_check=True)
with LoopsEnvironment([%r]) as environment:
    check_env(environment, skip_render_check=True)
    seen, is_over, total = environment.reset()[0], False, 0
    while not is_over:
        action = max(seen["allowed"].nonzero()[0], key=lambda each: seen["outlook"][each])
        seen, reward, is_over, _, _ = environment.step(action)
        total += reward
    print(total)
"""


@pytest.mark.parametrize("policy", CORPUS)
def test_training_gives_a_model_that_the_compiler_can_use(kernhone, policy):
    options = ("--steps=60", "--jobs=1", "--checkpoint-steps=30", "--output=m.onnx")
    said = kernhone("train", policy, *options, CORPUS[policy]).stderr
    assert len(re.findall(r"^step \d+ of 60", said, re.M)) == 2
    report = kernhone.json("opt", CORPUS[policy], "--policy", policy, "--model=m.onnx")
    assert any(each["plain_cost"] for each in report["decisions"])


def test_the_environments_keep_gymnasiums_rules_and_pay_the_estimated_gain(kernhone):
    head, _, rest = KERNELS.read_text().partition("void chain")
    (kernhone.folder / "k.c").write_text(head + re.search(r"void backward.*?\n}\n", rest, re.S)[0])
    paths = {"PYTHONPATH": str(ROOT / "python"), "KERNHONE_PROGRAM": str(PROGRAM)}
    script = PLAY % (str(PRESSURE), "k.c")
    place = {"folder": kernhone.folder, "env": kernhone.environment | paths}
    total = float(output(TRAINING_PYTHON, "-c", script, **place))
    (decision,) = kernhone.json("opt", "k.c", "--policy=loops")["decisions"]
    gain = 100 * math.log(decision["plain_cost"] / decision["chosen_cost"])
    assert total == pytest.approx(gain - 25, abs=1e-3)


def test_a_worker_stays_flat_and_leaves_nothing(kernhone):
    script = f"""
import gc, os, tracemalloc
from kernhone.train.regalloc import RegallocEnvironment
def held():
    gc.collect()
    children = open(f"/proc/self/task/{{os.getpid()}}/children").read().split()
    return tracemalloc.get_traced_memory()[0], len(os.listdir("/proc/self/fd")), len(children)
with RegallocEnvironment([{str(PRESSURE)!r}]) as environment:
    tracemalloc.start()
    for episode in range(41):
        seen, _ = environment.reset()
        for _ in range(6):
            seen = environment.step(seen["allowed"].argmax())[0]
        if episode in (10, 40):
            print(*held())
print(held()[2], len(os.listdir(os.environ["TMPDIR"])))
"""
    paths = {"PYTHONPATH": str(ROOT / "python"), "KERNHONE_PROGRAM": str(PROGRAM)}
    environment = kernhone.environment | paths | {"TMPDIR": str(kernhone.folder)}
    lines = output(TRAINING_PYTHON, "-c", script, env=environment).splitlines()
    early, late, left = (list(map(int, line.split())) for line in lines)
    # One observation alone is 11 kB.
    assert (late[0] - early[0] < 50_000, late[1:], left) == (True, early[1:], [0, 0])


@pytest.mark.parametrize("policy", CORPUS)
def test_the_shipped_model_is_the_one_on_its_card(policy):
    folder = ROOT / "src/learn" / policy / "shipped"
    digest = hashlib.sha256((folder / f"{policy}.onnx").read_bytes()).hexdigest()
    assert f"its SHA-256 begins `{digest[:16]}`" in (folder / "card.md").read_text()


@pytest.mark.parametrize("policy", CORPUS)
def test_evaluate_reports_what_opt_finds(kernhone, policy):
    source = kernhone.folder / "one.c"
    source.write_text(CORPUS[policy].read_text().split("void (*volatile")[0])
    if policy == "regalloc":  # which is judged at -O2, while opt works at -O3
        source.write_text(PRESSURE.read_text().split("APART unsigned long phases")[0])
    arguments = ("train", "evaluate", "--policy", policy, "--seed=3", "--budget=4", source)
    document = json.loads(kernhone(*arguments, "--format=json").stdout)
    check_schema(document)
    for row, model in zip(document["rows"], ([], ["--model=random:3"]), strict=False):
        found = kernhone.json("opt", source, "--policy", policy, "--budget=4", *model)["decisions"]
        ratios = [each["chosen_cost"] / each["plain_cost"] for each in found if each["plain_cost"]]
        assert document["decisions"] == len(ratios)
        assert row["cheaper_percent"] == pytest.approx(
            100 - 100 * math.prod(ratios) ** (1 / len(ratios))
        )
    mean = document["rows"][0]["cheaper_percent"]
    assert re.search(rf"policy +\d+ +0 +{mean:.2f}%", kernhone(*arguments).stdout)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("regalloc --output=m.onnx", 125, "no function in the corpus spills"),
        ("evaluate --policy=loops", 125, "nothing in the corpus could be put to the model"),
        ("evaluate --policy=loops --goal=size", 2, "--goal is for phases"),
    ],
)
def test_refusals(kernhone, arguments, status, message):
    (kernhone.folder / "none.c").write_text("int one(void) { return 1; }")
    assert message in kernhone("train", *arguments.split(), "none.c", status=status).stderr
