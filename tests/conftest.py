import importlib

import pytest
import support

import fastact
from fastact._runtime import use_backend


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="sample thinly, as under an emulator")
    parser.addoption("--backend", help="test only this back end, which import must have picked")
    parser.addoption("--all-libraries", action="store_true", help="fail where a library is missing")


def pytest_configure(config):
    support.QUICK = config.getoption("quick")
    if only := config.getoption("backend"):
        support.BACKENDS = [only]
    if config.getoption("all_libraries"):
        pytest.importorskip = importlib.import_module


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
