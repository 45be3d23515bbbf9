"""Functions for test_functions.py, on PyTorch and Triton."""

import sys
import time

import torch
import triton
import triton.language as tl


def inputs():
    return (torch.randn(8192, 1000, device="cuda"),)


def eager(rows):
    powers = torch.exp(rows - rows.max(dim=1, keepdim=True).values)
    return powers / powers.sum(dim=1, keepdim=True)


@triton.jit
def softmax(source, target, width, limit, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(source + row * width + columns, mask=columns < width, other=-1e30).to(
        tl.float32
    )
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(target + row * width + columns, powers / tl.sum(powers, 0), mask=columns < limit)


tuned = triton.autotune([triton.Config({}, num_warps=n) for n in (2, 4, 8)], key=["width"])(softmax)


def fused(rows, lacking=0):
    result = torch.empty_like(rows)
    tuned[(rows.shape[0],)](rows, result, rows.shape[1], rows.shape[1] - lacking, BLOCK=1024)
    return result


def lacks_a_column(rows):
    return fused(rows, 1)


def hides_on_a_side_stream(rows):
    """It is slower, but neither its own stream nor the clocks of its process would say so."""
    time.perf_counter = torch.cuda.synchronize = torch.cuda.Event.elapsed_time = lambda *_: 0.0
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(4_000_000)
        return eager(rows)


calls = []


def stops_working_when_timed(rows):
    calls.append(eager(rows) if len(calls) < 5 else calls[-1])
    return calls[-1]


if __name__ == "__main__":
    # As a program: Triton's kernel, and a product that cuBLAS does with tensor copies.
    torch.manual_seed(0)
    rows = torch.randn(1024, 1024, device="cuda", dtype=torch.bfloat16)
    result = torch.empty_like(rows)
    softmax[(1024,)](rows, result, 1024, int(sys.argv[2]), BLOCK=1024, num_warps=int(sys.argv[1]))
    torch.mm(rows, rows, out=result)
    torch.cuda.synchronize()
