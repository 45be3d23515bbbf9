"""Fixtures for the end-to-end tests, and the rule that CI skips nothing it could run."""

import os
import re
import signal

import pytest

from harness import Kernhone, gpu_present
from workshop import workshop, workshop_folder  # noqa: F401

# ONNX Runtime's wheel reports its use to its maker unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# A shell starts background jobs with Ctrl-C ignored, and the tested programs would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

ALLOWED_SKIPS = ("needs an NVIDIA GPU", "needs TensorFlow", "needs the shared folder")


@pytest.fixture(scope="session")
def cache_home(tmp_path_factory):
    """One cache for all tests, so that each program is built once."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def kernhone(cache_home, tmp_path):
    """Runs the program in the test's own folder."""
    return Kernhone(cache_home, tmp_path)


@pytest.fixture(params=["emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    """Runs a test once for each value of --device."""
    return request.param


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`blocks` reads counters when it runs on machine code."""
    for item in items:
        if "machine-code" in item.name and "blocks" in item.nodeid.replace("thread_blocks", ""):
            item.add_marker("counters")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not gpu_present():
        pytest.skip("needs an NVIDIA GPU")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    skipped_in_ci = report.skipped and os.environ.get("CI")
    if skipped_in_ci and not any(reason in str(report.longrepr) for reason in ALLOWED_SKIPS):
        report.outcome = "failed"
        report.longrepr = f"CI may not skip this test: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """A GPU's host need not have the packages that only other tests import."""
    report = yield
    lacking = re.search(r"No module named '\w+'", report.longreprtext)
    if lacking and collector.config.option.markexpr.startswith("gpu"):
        report.outcome = "skipped"
        report.longrepr = (str(collector.path), 1, lacking[0])
    return report
