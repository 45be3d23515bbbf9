"""Kernhone from Python: a function for each command. See docs/python.md.

import kernhone

for finding in kernhone.memory("transpose.cu").findings:
    print(finding.line, finding.message, finding.advice)
"""

from .api.analyses import (
    addresses,
    blocks,
    compare,
    heatmap,
    hotspots,
    import_run,
    lines,
    list_metrics,
    memory,
    metrics,
    report,
    source,
    trace,
)
from .api.comparisons import Comparison
from .api.compiling import Build, Decisions, Optimisation, build, cc, opt
from .api.counts import Addresses, Blocks, Heatmap, Memory
from .api.learning import (
    DecisionsEvaluation,
    Embeddings,
    Evaluation,
    aot,
    embed,
    train_evaluate,
    train_loops,
    train_phases,
    train_regalloc,
    train_vocabulary,
)
from .api.machine import Devices, Doctor, devices, doctor
from .api.profiles import Hotspots, Lines, MetricCatalog, Metrics, Source, Trace
from .api.runs import Finding, Run
from .api.validation import Capture, Validation, capture, replay, validate
from .errors import (
    FailedError,
    KernhoneError,
    ProgramError,
    ProgramNotFoundError,
    TimedOutError,
    UsageError,
)

__version__ = "0.1.0"

__all__ = [
    "Addresses",
    "Blocks",
    "Build",
    "Capture",
    "Comparison",
    "Decisions",
    "DecisionsEvaluation",
    "Devices",
    "Doctor",
    "Embeddings",
    "Evaluation",
    "FailedError",
    "Finding",
    "Heatmap",
    "Hotspots",
    "KernhoneError",
    "Lines",
    "Memory",
    "MetricCatalog",
    "Metrics",
    "Optimisation",
    "ProgramError",
    "ProgramNotFoundError",
    "Run",
    "Source",
    "TimedOutError",
    "Trace",
    "UsageError",
    "Validation",
    "addresses",
    "aot",
    "blocks",
    "build",
    "capture",
    "cc",
    "compare",
    "devices",
    "doctor",
    "embed",
    "heatmap",
    "hotspots",
    "import_run",
    "lines",
    "list_metrics",
    "memory",
    "metrics",
    "opt",
    "replay",
    "report",
    "source",
    "trace",
    "train_evaluate",
    "train_loops",
    "train_phases",
    "train_regalloc",
    "train_vocabulary",
    "validate",
]
