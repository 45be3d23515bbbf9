"""Stands in for rocprofv3: refuses what it would, runs the program, and writes a made-up run."""

import argparse
import collections
import os
import subprocess
import sys
from pathlib import Path

from run import rocprof_output as made

BLOCK_SIZES = {"SQ": 8, "TA": 2, "TD": 2, "TCP": 4, "TCC": 4, "GRBM": 2}
TRACES = {
    "kernel_trace": "kernel_trace",
    "memory_copy_trace": "memory_copy_trace",
    "marker_trace": "marker_api_trace",
    "hip_runtime_trace": "hip_api_trace",
}

parser = argparse.ArgumentParser(allow_abbrev=False)
for flag in (*TRACES, "selected_regions", "pc_sampling_beta_enabled", "att"):
    parser.add_argument("--" + flag.replace("_", "-"), action="store_true")
parser.add_argument("--output-directory", type=Path, required=True)
parser.add_argument("--output-format", nargs="+", choices=["csv", "json", "rocpd"], required=True)
parser.add_argument("--pmc", nargs="*")
parser.add_argument("--kernel-include-regex")
parser.add_argument("--pc-sampling-method", choices=["stochastic", "host_trap"])
parser.add_argument("--pc-sampling-unit", choices=["instructions", "cycles", "time"])
parser.add_argument("--pc-sampling-interval", type=int)
split = sys.argv.index("--")
options, program = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
with Path("calls.txt").open("a") as log:
    print(*sys.argv[1 : sys.argv.index("--output-directory")], file=log)

for block, count in collections.Counter(name.split("_")[0] for name in options.pmc or ()).items():
    if count > BLOCK_SIZES.get(block, 1):
        sys.exit(f"the counters of {block} do not fit in one pass")
if options.pc_sampling_method and not options.pc_sampling_beta_enabled:
    sys.exit("PC sampling unavailable")
if "MOCK_REFUSES" in os.environ:
    sys.exit("no GPU agent")

status = subprocess.run(program).returncode
folder, process = options.output_directory / "host", os.getpid()
kinds = ["agent_info", *(kind for flag, kind in TRACES.items() if getattr(options, flag))]
kinds += ["pc_sampling_stochastic"] * (options.pc_sampling_method == "stochastic")
made.save_tables(folder, *kinds, process=process)
if options.pmc:
    made.save_table(folder / f"{process}_counter_collection.csv", made.counter_table(options.pmc))
if options.pc_sampling_method == "host_trap":
    made.save_table(folder / f"{process}_pc_sampling_host_trap.csv", made.sample_table(False))
elif "json" in options.output_format:
    (folder / f"{process}_results.json").write_text(made.results_json(kinds))
if options.att:
    name = "stats_ui_output_agent_9_dispatch_1.csv"
    made.save_table(options.output_directory / name, made.thread_trace_table())
sys.exit(status)
