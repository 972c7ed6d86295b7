"""A device over real processes. mpi_ranks.py is what each of them runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import runnel

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,ofi,openib,uct",
}
needs_mpi = pytest.mark.skipif(shutil.which("mpirun") is None, reason="there is no MPI")


def mpirun(folder, ranks, *arguments):
    return subprocess.run(
        ["mpirun", "-n", str(ranks), sys.executable, *arguments],
        env=os.environ | OPEN_MPI,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


@needs_mpi
@pytest.mark.parametrize(("ranks", "case"), [(3, "agree"), (2, "differ")])
def test_ranks(tmp_path, ranks, case):
    result = mpirun(tmp_path, ranks, Path(__file__).with_name("mpi_ranks.py"), case)
    assert (result.returncode, result.stdout.count("passed")) == (0, ranks), result.stderr
    assert "Traceback" not in result.stderr


@needs_mpi
def test_the_manuals_example_runs(tmp_path):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    example = page[page.index("from mpi4py") :].partition("```")[0]
    result = mpirun(tmp_path, 2, "-c", f"import numpy as np, runnel\n{example}")
    assert result.returncode == 0, result.stderr
    field = np.load(tmp_path / "field.npy")
    assert (field[0, 0], field[-1, -1]) == (0, 1)


def test_a_plain_device_is_one_rank(cpu, tmp_path):
    assert runnel.mpi.rank_of(cpu) == (0, 1)
    stream = cpu.stream(2, runnel.float3)
    runnel.mpi.upload_share(stream, [[1, 2, 3], [4, 5, 6]])
    assert runnel.mpi.download_share(stream).tolist() == [[1, 2, 3], [4, 5, 6]]
    records = np.array([((1, 2), 3)], [("at", "f4", 2), ("id", "i4")])
    for array in (
        records,
        np.array([2.5]),
        np.ones((2, 1), bool),
        np.complex64([1j]),
        np.int64([2**40]),
        np.ones((0, 2)),
    ):
        runnel.mpi.save(tmp_path / "a.npy", cpu.upload(array))
        np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), array, strict=True)
        np.testing.assert_array_equal(runnel.mpi.load(cpu, tmp_path / "a.npy").numpy(), array, strict=True)
