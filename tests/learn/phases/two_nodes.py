"""Runs a training command on a Ray cluster of two local nodes, and kills one at its first report.

Run it with the Python that has Ray, with HOME an empty folder, in its own network namespace.
"""

import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Nothing may leave this machine. Unless it finds that file, Ray's head asks the clouds' metadata
# services where it is, even with its statistics off; and the second variable keeps it on loopback.
Path("~/ray_bootstrap_config.yaml").expanduser().write_text("provider: {type: local}\n")
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
os.environ.update(RAY_health_check_period_ms="300", RAY_health_check_initial_delay_ms="0")

from ray.cluster_utils import Cluster  # noqa: E402

GET_FLAGS, SET_FLAGS, UP = 0x8913, 0x8914, 1
with socket.socket() as control:  # a new namespace's loopback is down
    request = struct.Struct("16sH22x")
    _, flags = request.unpack(fcntl.ioctl(control, GET_FLAGS, request.pack(b"lo", 0)))
    if not flags & UP:
        fcntl.ioctl(control, SET_FLAGS, request.pack(b"lo", flags | UP))

NODE = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "object_store_memory": 80 << 20}

with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
    os.environ["RAY_TMPDIR"] = folder
    cluster = Cluster()
    try:
        cluster.add_node(**NODE, include_dashboard=False)
        doomed = cluster.add_node(**NODE)
        command = [*sys.argv[1:], "--ray", cluster.address]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as trainer:
            for line in trainer.stderr:
                print(line, end="")
                if line.startswith("step") and doomed:
                    # Or so short a run could end before the node's workers do.
                    trainer.send_signal(signal.SIGSTOP)
                    cluster.remove_node(doomed, allow_graceful=False)
                    while all(node["Alive"] for node in cluster.global_state.node_table()):
                        time.sleep(0.1)
                    trainer.send_signal(signal.SIGCONT)
                    doomed = None
    finally:
        cluster.shutdown()
sys.exit(trainer.returncode)
