import collections
import importlib
import os
import re
import zlib

import pytest
import support

import fastact
from fastact._runtime import use_backend

# torch is a reference here, and on one thread its results cannot depend on a race.
os.environ.setdefault("MKL_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="sample thinly, as under an emulator")
    parser.addoption("--cases", type=int, help="run at most so many cases of each test")
    parser.addoption("--backend", help="test only this back end, which import must have picked")
    parser.addoption("--all-libraries", action="store_true", help="fail where a library is missing")


def pytest_configure(config):
    support.QUICK = config.getoption("quick")
    if only := config.getoption("backend"):
        support.BACKENDS = [only]
    if config.getoption("all_libraries"):
        pytest.importorskip = importlib.import_module


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """The choice goes by a hash of each case's name, so it is the same in every process."""
    most, by_test = config.getoption("cases"), collections.defaultdict(list)
    for item in sorted(items, key=lambda item: zlib.crc32(item.nodeid.encode())):
        by_test[item.function].append(item)
    if left_out := {item for cases in by_test.values() if most for item in cases[most:]}:
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.stats.get("skipped", [])
    reasons = (re.sub(r"^Skipped: |: No module.*", "", report.longrepr[2]) for report in reports)
    counts = collections.Counter(reasons)
    for reason, count in counts.most_common():
        terminalreporter.write_line(f"{count:5} skipped: {reason}")
    if any("could not import" in reason for reason in counts):
        terminalreporter.write_line("      `make test-all` installs the optional libraries.")


def pytest_report_header():
    return f"fastact: {fastact.__file__}, back ends {', '.join(fastact.backends())}"


@pytest.fixture(autouse=True)
def _restore_settings():
    backend, threads = fastact.backend(), fastact.get_num_threads()
    yield
    use_backend(backend)
    fastact.set_num_threads(threads)


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", support.BACKENDS, indirect=True)


@pytest.fixture
def backend(request):
    use_backend(request.param)
    return request.param
