"""The settings of the release, which no machine here can try by running them."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from reference import IN_FLOAT64

ROOT = Path(__file__).parents[1]


def text_of(name):
    if not (ROOT / name).exists():
        pytest.skip("only a checkout has its CI")
    return (ROOT / name).read_text()


def test_macos_is_new_enough_for_clock_gettime():
    settings = tomllib.loads(text_of("pyproject.toml"))["tool"]["cibuildwheel"]["macos"]
    target = settings["environment"]["MACOSX_DEPLOYMENT_TARGET"]
    assert tuple(map(int, target.split("."))) >= (10, 12)


def test_ci_names_no_python_version_and_tries_the_newest():
    assert not re.search(r"python3\.\d", text_of(".ci/run"))
    assert "test-newest-python" in text_of(".ci/run")


def test_the_checks_run_on_arm_too():
    assert re.search(r"ubuntu-[\d.]+-arm", text_of(".github/workflows/checks.yml"))


def test_the_reference_needs_no_domain_check_from_libc():
    """musl's acosh gives a number for some x below -1."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np, "arccosh", lambda x, real=np.arccosh: real(abs(x)))
        with np.errstate(invalid="raise"):
            assert np.isnan(IN_FLOAT64.acosh(np.array([-1e30, -2, 0.5]))).all()
