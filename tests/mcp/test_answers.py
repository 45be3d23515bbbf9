"""Shortening, on random documents."""

import json
import random

import pytest

from kernhone import UsageError


@pytest.fixture
def answers():
    from kernhone.mcp import answers

    return answers


def size(value):
    return len(json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode())


def random_value(generator, depth):
    kind = generator.randrange(5 if depth else 2)
    if kind == 0:
        return generator.choice([None, True, 2**63, 0.5])
    if kind == 1:
        return generator.choice('a"é😀') * generator.choice([0, 5, 40, 40, 40, 9000])
    count = generator.choice([0, 1, 3, 10, 60 // depth])
    if kind == 2:
        return {f"key{at}": random_value(generator, depth - 1) for at in range(count)}
    return [{"item": random_value(generator, depth - 1)} for _ in range(count)]


def check_is_start_of(short, whole):
    if isinstance(short, list):
        for item, original in zip(short, whole, strict=False):
            check_is_start_of(item, original)
    elif isinstance(short, dict):
        for key in short.keys() & whole.keys():
            check_is_start_of(short[key], whole[key])
            if isinstance(whole[key], list):
                assert len(short[key]) + short.get(f"{key}_omitted", 0) == len(whole[key])
        if "more" not in short:
            assert len(short.keys() & whole.keys()) + short.get("members_omitted", 0) == len(whole)
    else:
        assert short == whole or "characters cut]" in short


def test_all_fits_and_nothing_is_lost_in_silence(answers):
    generator = random.Random(7)
    for _ in range(150):
        document = {"run_id": "r"} | {name: random_value(generator, 3) for name in "abc"}
        limit = generator.choice([1000, 8000, 30_000])
        short = answers.fit(document, limit, "ask")
        assert size(short) <= limit and short["run_id"] == "r"
        assert (short == document) == (size(document) <= limit) == ("more" not in short)
        check_is_start_of(short, document)


def test_the_room_is_used(answers):
    document = {"run_id": "r", "rows": [{"number": at} for at in range(200_000)]}
    assert 7950 < size(answers.fit(document, 8000, "ask")) <= 8000


def test_a_text_is_read_in_pieces(answers):
    document = {"run_id": "r", "log": "".join(f"line {at} é\n" for at in range(900))}
    text, offset = "", 0
    while offset is not None:
        piece = answers.page(document, "log", offset, 1000)
        assert size(piece) <= 1000
        text, offset = text + piece["value"], piece["next_offset"]
    assert text == document["log"]


def test_a_wrong_path_names_what_there_is(answers):
    document = {"run_id": "r", "kernels": [{"name": "k"}]}
    with pytest.raises(UsageError, match="no sites, only name"):
        answers.page(document, "kernels/0/sites", 0, 8000)
    with pytest.raises(UsageError, match="1 items"):
        answers.page(document, "kernels/1", 0, 8000)
