"""Functions for test_functions.py, on NumPy."""

import os
import time

import numpy as np


def inputs():
    return np.random.standard_normal((64, 1000)).astype(np.float32), 2


def seeded_inputs(seed):
    rows = np.random.default_rng(seed).standard_normal((64, 1000)).astype(np.float32)
    return {"rows": rows, "sharpness": 2}


def unseeded_inputs():
    return np.random.default_rng().standard_normal((64, 1000)).astype(np.float32), 2


def reference(rows, sharpness):
    powers = np.exp(sharpness * (rows - rows.max(axis=1, keepdims=True)))
    return powers / powers.sum(axis=1, keepdims=True), {"largest": rows.argmax(axis=1)}


def in_double(rows, sharpness):
    print("chatter")
    probabilities, rest = reference(rows.astype(np.float64), sharpness)
    return [np.asfortranarray(probabilities.astype(np.float32)), rest]


def changed(change):
    def candidate(rows, sharpness):
        probabilities, rest = reference(rows, sharpness)
        return change(probabilities), rest

    return candidate


zeros = changed(np.zeros_like)
nan = changed(lambda values: values * np.nan)
empty = changed(np.empty_like)
in_half = changed(lambda values: values.astype(np.float16).astype(np.float32))
other_type = changed(lambda values: values.astype(np.float64))
other_shape = changed(lambda values: values.reshape(1000, 64))


def lacks_a_result(rows, sharpness):
    return reference(rows, sharpness)[:1]


def other_index(rows, sharpness):
    return reference(rows, sharpness)[0], {"largest": rows.argmin(axis=1)}


def overwrites(rows, sharpness):
    result = reference(rows, sharpness)
    rows[3, 5] = 0
    return result


remembered = []


def remembers(rows, sharpness):
    remembered.append(reference(rows, sharpness))
    return remembered[0]


def raises(rows, sharpness):
    return rows[64]


def exits(rows, sharpness):
    os._exit(0)


def crashes(rows, sharpness):
    os.abort()


def hangs(rows, sharpness):
    time.sleep(1000)


def in_place(rows, sharpness):
    rows *= np.float32(1 / 3)


def in_place_divided(rows, sharpness):
    rows /= 3


def idle(rows, sharpness):
    pass
