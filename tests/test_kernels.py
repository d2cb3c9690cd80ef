"""Kernels fail loudly: on another array type, and after an upgrade."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mottrack
from mottrack.compiled import Stage


@Stage
def scaled_sum(values, scale: float, offset: int):
    total = 0.0
    for index in range(len(values)):
        total += values[index] * scale + offset
    return total


def run(code, folder, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "PYTHONPATH"))}
    command = [sys.executable, "-B", "-c", code]
    return subprocess.run(command, cwd=folder, env=inherited | environment, capture_output=True, text=True, check=False)


@pytest.fixture
def package(tmp_path):
    """A copy of the package, which a program in that folder imports."""
    ignored = shutil.ignore_patterns("__pycache__")
    return Path(shutil.copytree(Path(mottrack.__file__).parent, tmp_path / "mottrack", ignore=ignored))


def test_a_stage_takes_any_dtype_and_layout():
    values = np.arange(10.0)
    for given in (values, values.astype(np.int64), values.astype(np.float32), values[::2], values[::-1]):
        assert scaled_sum.call(given, 2, 1) == (2 * given + 1).sum()


def test_a_stage_converts_scalars_by_their_annotations():
    assert scaled_sum.unchecked(np.ones(2), 1, True) == 4
    assert scaled_sum.unchecked(np.ones(2), 0.25, 3) == 6.5


def test_under_bounds_checks_an_unchecked_call_refuses_another_type(package):
    code = (
        "import numpy as np; from mottrack.core.soft_association import _share; from mottrack.core.pairs import PAIR\n"
        "pairs = np.zeros(4, PAIR); _share.unchecked(pairs, 1, 1)\n"
        "for arguments in ((pairs[::2], 1, 1), (pairs, 5, 1)):\n"
        "    try: _share.unchecked(*arguments)\n"
        "    except Exception as error: print(type(error).__name__)"
    )
    assert run(code, package.parent, NUMBA_BOUNDSCHECK="1").stdout.split() == ["TypeError", "IndexError"]


def test_a_change_to_a_callee_in_another_file_is_compiled_and_the_old_code_deleted(package):
    code = "from mottrack.geometry.boxes3d import iou_3d; box = (0., 0., 0., 0., 1., 1., 1.); print(iou_3d(box, box))"
    first, again = run(code, package.parent), run(code, package.parent)
    assert (first.stdout, again.stdout) == ("1.0\n", "1.0\n") and "Compiling" in first.stderr and not again.stderr
    cached = set(package.rglob("*.nbi"))
    callee = package / "geometry/boxes.py"
    callee.write_text(
        callee.read_text().replace("return max(min(high, other_high) -", "return 0 * max(min(high, other_high) -")
    )
    assert run(code, package.parent).stdout == "0.0\n"
    assert cached and not any(path.exists() for path in cached)
