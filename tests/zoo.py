"""The zoo's hardware readings, and the same columns summed from a report."""

import csv

from harness import ROOT

KERNELS = ROOT / "tests" / "kernels"
ZOO = KERNELS / "zoo.cu"
OUTPUT = (KERNELS / "zoo.expected.txt").read_text()
COLUMNS = {
    f"{space}_{access}_{name}": (space, access, key)
    for space, unit in (("global", "sectors"), ("shared", "wavefronts"))
    for access in ("load", "store")
    for name, key in (("requests", "requests"), (unit, "transactions"))
}


def readings(compiler):
    with (KERNELS / f"zoo.{compiler}.csv").open() as file:
        return list(csv.DictReader(file))


def columns_of(launch):
    return {"kernel": launch["name"]} | {
        column: sum(s[key] for s in launch["sites"] if (s["space"], s["access"]) == (space, access))
        for column, (space, access, key) in COLUMNS.items()
    }


def expected_columns(row):
    return {"kernel": row["kernel"]} | {column: int(row[column]) for column in COLUMNS}


def check_machine_code(report, compiler="nvcc"):
    assert [launch["launch"] for launch in report["kernels"]] == list(range(20))
    assert list(map(columns_of, report["kernels"])) == list(
        map(expected_columns, readings(compiler))
    )


def check_ir(report):
    """A float4 may be moved as either compiler does, and ptxas merges matmul_tiled's loads."""
    assert [launch["launch"] for launch in report["kernels"]] == list(range(20))
    for launch, *rows in zip(report["kernels"], readings("nvcc"), readings("clang"), strict=True):
        found, allowed = columns_of(launch), list(map(expected_columns, rows))
        if launch["name"] == "matmul_tiled":
            shared = [site for site in launch["sites"] if site["space"] == "shared"]
            waste = sum(site["transactions"] - site["ideal_transactions"] for site in shared)
            passes = allowed[0]["shared_load_wavefronts"] + allowed[0]["shared_store_wavefronts"]
            assert waste == passes - int(rows[0]["shared_ideal_wavefronts"])
            found |= {key: allowed[0][key] for key in found if key.startswith("shared_load")}
        assert found in allowed
