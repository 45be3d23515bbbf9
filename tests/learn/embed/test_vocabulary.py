"""Vocabulary files: reading them, and training them."""

import re

import numpy as np
import pytest
from pytest import approx

from learn.embed.support import HERE, NAMES, embed

RETURN = "define void @f() { ret void }"
SAMPLE = (HERE / "vocabulary_v1.txt").read_text()
CORPUS = sorted((HERE / "cases").glob("*.ll"))


@pytest.mark.parametrize(
    "text",
    [
        SAMPLE,
        "\ufeff" + SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        SAMPLE.replace("\n", " \t\n\n  ").replace(":[", " : [ "),
        "ret:[1, -2.5, .125],\nvoidTy:[+2, 10., -0.4]",  # IR2Vec's
    ],
)
def test_files_as_users_save_them(kernhone, tmp_path, text):
    (tmp_path / "words.txt").write_bytes(text.encode())
    assert embed(kernhone, RETURN, "--vocabulary=words.txt")[0] == approx([2, 2.5, -0.075])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "words.txt has no entries"),
        (
            "kernhone-vocabulary 2\nret:[1]",
            "words.txt:1: this Kernhone reads vocabularies of version 1",
        ),
        (
            "ret:[1, 2]\n\nadd:[1]",
            "words.txt:3: add has 1 values, but the entries before it have 2",
        ),
        ("ret:[1]\nret:[2]", "words.txt:2: ret is given twice"),
        ("ret:[1, nan]", "words.txt:1: expected a finite number, not 'nan'"),
        ("ret:[1e999]", "expected a finite number"),
        ("ret:[]", "expected a finite number"),
        ("ret:[1, 2", "expected , or ] after value 2"),
        ("ret:[1] 2", "there is more on the line"),
        ('{"Opcodes": {}}', "words.txt:1: expected an entry such as"),
        (f"ret:[{'0,' * 4096}0]", "at most 4096 values"),
        ("Ret:[1]", "no entry for LLVM IR"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_file_is_refused(kernhone, tmp_path, text, message):
    (tmp_path / "words.txt").write_text(text)
    assert message in kernhone("embed", CORPUS[0], "--vocabulary=words.txt", status=125).stderr


def train(kernhone, *arguments, **options):
    return kernhone("train", "vocabulary", "--dimension=24", *arguments, **options)


def test_training_learns_what_it_was_not_shown(kernhone, tmp_path):
    summary = train(kernhone, *CORPUS, "--output=words.txt").stdout
    rank, chance = map(float, re.search(r"rank ([\d.]+) \(chance ([\d.]+)", summary).groups())
    assert rank > 2 * chance
    assert " catchswitch " in summary and " load " not in summary  # what the corpus lacks

    header, *lines = (tmp_path / "words.txt").read_text().splitlines()
    entries = dict(line.split(":") for line in lines if not line.startswith("#"))
    assert (header, list(entries)) == ("kernhone-vocabulary 1", NAMES)
    vectors = {name: np.array(row.strip("[]").split(","), float) for name, row in entries.items()}
    assert [np.linalg.norm(row) for row in vectors.values()] == approx([1] * len(NAMES), abs=1e-4)
    assert embed(kernhone, RETURN, "--vocabulary=words.txt")[0] == approx(
        vectors["ret"] + vectors["voidTy"] / 2
    )


def test_own_axes_hold_the_counts(kernhone):
    train(kernhone, *CORPUS, "--epochs=1", "--own-axes", "--output=words.txt")
    assert len(NAMES) == 144  # as the help says
    counts = [{"ret": 1, "voidTy": 0.5}.get(name, 0) for name in NAMES]
    assert embed(kernhone, RETURN, "--vocabulary=words.txt")[0, 24:] / 0.6 == approx(counts)
    assert embed(kernhone, RETURN)[0, 156:] / 0.6 == approx(counts)


def test_triplets_are_counted(kernhone, tmp_path):
    # add: type, next and two arguments. ret: type, argument and definition.
    (tmp_path / "f.ll").write_text("define i32 @f(i32 %a) {\n%b = add i32 %a, 1\nret i32 %b\n}")
    assert (
        "# Corpus: 4 instructions, 14 triplets, 7 distinct\n"
        in train(kernhone, "f.ll", "f.ll").stdout
    )


def test_training_depends_on_the_seed_alone(kernhone):
    first = train(kernhone, *CORPUS, "--epochs=5", "--jobs=1").stdout
    assert train(kernhone, *reversed(CORPUS), "--epochs=5", "--jobs=4").stdout == first
    assert train(kernhone, *CORPUS, "--epochs=5", "--seed=2").stdout[-100:] != first[-100:]


def test_training_on_part_of_the_corpus_is_refused(kernhone, tmp_path):
    (tmp_path / "none.ll").write_text("declare void @f()")
    assert "no function" in train(kernhone, "none.ll", "--output=words.txt", status=125).stderr
    assert (
        "1 of the 2 files"
        in train(kernhone, CORPUS[0], "absent.ll", "--output=words.txt", status=125).stderr
    )
    assert not (tmp_path / "words.txt").exists()


def test_subjects(kernhone):
    assert re.search("Choose from:.* vocabulary", kernhone("train", "dragons", status=2).stderr)
    assert "\n  vocabulary " in kernhone("train", "--help").stdout
    assert "--dimension" in kernhone("train", "vocabulary", "--help").stdout
