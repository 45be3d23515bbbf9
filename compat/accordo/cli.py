"""The `accordo` command. Its stdout is one JSON object."""

import argparse
import json
from typing import Any

from kernhone import KernhoneError
from kernhone_compat import for_json

from . import Accordo

MISMATCH_KEYS = ("arg_index", "arg_name", "arg_type", "max_difference", "mean_difference")


def kernel_arguments(text: str) -> list[tuple[str, str]]:
    pairs = [pair.partition(":") for pair in text.split(",")]
    if not all(name.strip() and kind.strip() for name, _, kind in pairs):
        raise argparse.ArgumentTypeError("write them as 'input:const float*,output:float*'")
    return [(name.strip(), kind.strip()) for name, _, kind in pairs]


def validate(options: argparse.Namespace) -> dict[str, Any]:
    validator = Accordo(
        options.ref_binary, options.kernel_name, options.kernel_args, options.working_dir
    )
    result = validator.compare_snapshots(
        validator.capture_snapshot(options.ref_binary, options.timeout),
        validator.capture_snapshot(options.opt_binary, options.timeout),
        options.tolerance,
        atol=options.atol,
        rtol=options.rtol,
        equal_nan=options.equal_nan,
    )
    return {
        "is_valid": result.is_valid,
        "num_arrays_validated": result.num_arrays_validated,
        "num_mismatches": result.num_mismatches,
        "summary": result.summary(),
        "error_message": result.error_message,
        "matched_arrays": result.matched_arrays,
        "mismatches": [
            {key: getattr(mismatch, key) for key in (*MISMATCH_KEYS, "dispatch_index")}
            for mismatch in result.mismatches
        ],
    }


def main() -> int:
    parser = argparse.ArgumentParser("accordo", description="Validation, served by Kernhone")
    command = parser.add_subparsers(required=True, metavar="validate").add_parser("validate")
    command.add_argument("--kernel-name", required=True)
    command.add_argument("--ref-binary", required=True, help="a program; quote it with arguments")
    command.add_argument("--opt-binary", required=True)
    command.add_argument("--tolerance", type=float, help="stands for --atol")
    command.add_argument("--atol", type=float, default=1e-8)
    command.add_argument("--rtol", type=float, default=1e-5)
    command.add_argument("--equal-nan", action="store_true")
    command.add_argument("--timeout", type=float, default=30, help="seconds for each program")
    command.add_argument("--working-dir", default=".")
    command.add_argument("--kernel-args", type=kernel_arguments, metavar="NAME:TYPE,...")
    command.add_argument("--log-level", choices=["DEBUG", "INFO", "WARNING", "ERROR"])
    try:
        document = validate(parser.parse_args())
    except (KernhoneError, OSError) as fault:
        document = {"error": str(fault)}
    print(json.dumps(for_json(document), indent=2))
    return 0 if document.get("is_valid") else 1
