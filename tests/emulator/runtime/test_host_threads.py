"""A kernel and another thread of the program, at work on the same memory at once."""

import pytest

from programs import VENDORS, build, run

SOURCE = """
#include <cuda_runtime.h>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <thread>

enum { ROUNDS = 20000 };
struct alignas(64) line { unsigned number; };
struct meeting { line total, done, turn[2], flags[ROUNDS][2], seen[ROUNDS][2]; };

unsigned load(line &it) { return __atomic_load_n(&it.number, __ATOMIC_SEQ_CST); }
void store(line &it, unsigned value) { __atomic_store_n(&it.number, value, __ATOMIC_SEQ_CST); }

__global__ void add(meeting *at) {
    for (int round = 0; round < ROUNDS; round++) atomicAdd_system(&at->total.number, 1u);
}

// Each side raises its flag, and then looks at the other's. At least one must see it raised.
__global__ void raise_and_look(volatile meeting *at) {
    for (unsigned round = 0; round < ROUNDS; round++) {
        at->turn[0].number = round + 1;
        for (int tries = 0; tries < 20 && at->turn[1].number <= round;) tries++;
        at->flags[round][0].number = 1;
        __threadfence_system();
        at->seen[round][0].number = at->flags[round][1].number;
    }
}

int main(int, char **words) {
    meeting *at = (meeting *)aligned_alloc(4096, sizeof *at + -sizeof *at % 4096);
    if (words[1][0] == 'm') cudaMallocManaged((void **)&at, sizeof *at);
    if (words[1][0] == 'p') cudaHostAlloc((void **)&at, sizeof *at, 0);
    if (words[1][0] == 'r') cudaHostRegister(at, sizeof *at, 0);
    memset(at, 0, sizeof *at);

    unsigned added = 0, both_missed = 0;
    std::thread other([&] {
        for (; !load(at->done); added++) __atomic_fetch_add(&at->total.number, 1, __ATOMIC_SEQ_CST);
        for (unsigned round = 0; round < ROUNDS; round++) {
            while (load(at->turn[0]) <= round) {}
            store(at->turn[1], round + 1);
            store(at->flags[round][1], 1);
            at->seen[round][1].number = load(at->flags[round][0]);
        }
    });
    add<<<1, 32>>>(at);
    cudaDeviceSynchronize();
    store(at->done, 1);
    raise_and_look<<<1, 1>>>(at);
    cudaDeviceSynchronize();
    other.join();
    for (auto &seen : at->seen) both_missed += !seen[0].number && !seen[1].number;
    printf("%u %u\\n", at->total.number - added, both_missed);
}
"""


@pytest.fixture(scope="module", params=VENDORS)
def program(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp(request.param), SOURCE, "-O2", vendor=request.param)


@pytest.mark.parametrize("memory", ["managed", "pinned", "registered"])
def test_no_update_is_lost_and_no_store_is_late(program, memory):
    assert run(program.parent, program, memory).stdout == f"{20000 * 32} 0\n"
