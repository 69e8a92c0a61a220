"""A real Dask scheduler and two worker processes, on loopback."""

import json
import shutil
import subprocess
import sys
import time

import pytest

from support import ROOT, chainrule, definitions, graded

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")]
RIGHT = "\n".join(definitions("00-warmup").values())
SLOW = "\nimport time\ndef bell_prime(x):\n    time.sleep(0.01)\n    return {} * x * np.exp(-x * x)"
PEEK = f"\ndef center(X):\n    open({str(ROOT / 'solutions/warmup.py')!r})\n    return X - feature_means(X)"


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its address, and its workers' processes."""
    from distributed import Client

    home = tmp_path_factory.mktemp("cluster")

    def dask(*arguments):
        options = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0", "--scheduler-file=about"]
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *options], cwd=home, stderr=subprocess.DEVNULL
        )

    processes = [dask("scheduler", "--port=0"), *(dask("worker", "--no-nanny", f"--nthreads={n}") for n in (1, 2))]
    try:
        with Client(scheduler_file=home / "about", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill(), process.wait()


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path / "class").mkdir()
    for number in range(16):
        (folder / f"s{number:03}.py").write_text(RIGHT + SLOW.format(number % 3 - 2) + PEEK * (number == 3), "utf-8")
    return folder


def test_a_zip_gets_the_results_that_it_gets_locally(cluster, work):
    local = graded("00-warmup", work)
    assert [local[student]["score"] for student in ("s000", "s001", "s003")] == [3, 2, 2]
    assert graded("00-warmup", shutil.make_archive(work, "zip", work), "--scheduler", cluster[0]) == local


def test_workers_that_see_another_engine_grade_nothing(cluster, work, tmp_path):
    shutil.copytree(ROOT / "autograder", tmp_path / "autograder")
    with (tmp_path / "autograder/chainrule/trials.py").open("a") as engine:
        engine.write("# changed\n")
    arguments = "grade", "00", work, "--out", tmp_path / "out", "--scheduler", cluster[0]
    done = chainrule(*arguments, env={"PYTHONPATH": str(tmp_path / "autograder")})
    assert done.returncode == 2 and "has another chainrule" in done.stderr


def test_killing_a_worker_loses_nothing(cluster, work, tmp_path, monkeypatch):
    monkeypatch.setenv("CHAINRULE_SEED", "tests")
    address, workers = cluster
    command = ["grade", "00", work, "--out", tmp_path / "out", "--json", "--scheduler", address]
    with subprocess.Popen([sys.executable, "-m", "chainrule", *command], cwd=ROOT, stdout=subprocess.PIPE) as grading:
        until(lambda: list(tmp_path.glob("out/records/*.json")))
        workers[1].kill()
        assert len(list(tmp_path.glob("out/records/*.json"))) < 16
        results = json.loads(grading.communicate()[0])["submissions"]
    assert {result["student"]: result for result in results} == graded("00-warmup", work)
