"""What runs in a kernel earns its points in a confined worker."""

import json
import sys
from importlib.util import find_spec

import pytest

from chainrule.sandbox import landlock
from nbgrader_support import cell, write_notebook
from support import chainrule, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")

SETUP = """
import asyncio, multiprocessing, os, sqlite3, subprocess, sys, tempfile, threading, time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
import numpy as np
def square(x):
    return x * x
"""
STANDARD = {
    "tempfile": "d = tempfile.mkdtemp()\nopen(d + '/x', 'w').close()\nos.symlink('x', d + '/y')",
    "sqlite": "db = sqlite3.connect('a.db')\ndb.executescript('pragma journal_mode=wal; create table t(a)')",
    "await": "assert await asyncio.gather(asyncio.sleep(0, 1), asyncio.to_thread(square, 2)) == [1, 4]",
    "task": "task = asyncio.create_task(asyncio.sleep(0, 7))",
    "task-later": "assert await task == 7",
    "threads": "with ThreadPoolExecutor(32) as pool:\n    assert sum(pool.map(square, range(4))) == 14",
    "python": "assert subprocess.check_output([sys.executable, '-c', 'print(2)']) == b'2\\n'",
    "terminate": "child = subprocess.Popen(['sleep', '60'])\nchild.terminate()\nassert child.wait() == -15",
    "bang": "word = 'a'\n!echo {word} > out.txt\nlines = !cat out.txt | tr a b\nassert lines == ['b']",
    "pipes": "assert not os.system('for i in $(seq 30); do echo a | cat | cat > /dev/null || exit 1; done')",
    "script": "!printf '#!/bin/sh\\necho hi' > s.sh; chmod +x s.sh\nsaid = !./s.sh\nassert said == ['hi']",
    "bash": "%%bash\necho 1 > from_bash",
    "value": "assert os.path.exists('from_bash')\n'earlier'",
    "history": "assert _ == 'earlier' and 'earlier' in Out.values() and 'from_bash' in In[-2] == _i\n%history -n 1",
    "magics": "%env A=1\n%timeit -n1 -r1 -q square(2)\n%who\n%mkdir -p sub\nassert os.path.isdir('sub')",
    "run": "%run lib.ipynb\nassert helper(2) == 4",
    "array-last": "np.array([0.25])",
}
POOLS = {
    "pool": "with multiprocessing.Pool(2) as pool:\n    assert pool.map(square, [2, 3]) == [4, 9]",
    "futures": "with ProcessPoolExecutor(2) as pool:\n    assert list(pool.map(square, [2])) == [4]",
    "spawn": "with multiprocessing.get_context('spawn').Pool(1) as pool:\n    assert pool.map(abs, [-2]) == [2]",
}
FRAME = "import pandas as pd\nframe = pd.DataFrame({'a': [1, 2]})\n"
FORMATS = {"csv": "a.csv.gz", "excel": "a.xlsx", "parquet": "a.parquet", "json": "a.json", "stata": "a.dta"}
LIBRARIES = {
    "matplotlib": {
        "figure": "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.savefig('a.pdf')",
        "new-figure": "plt.plot([3, 4])\nassert len(plt.gca().lines) == 1",
    },
    "pandas pyarrow": {
        kind: f"{FRAME}frame.to_{kind}('{name}')\nassert pd.read_{kind}('{name}').a.sum() == 3"
        for kind, name in FORMATS.items()
    },
    "pandas tables": {"hdf": f"{FRAME}frame.to_hdf('a.h5', key='k')\nassert pd.read_hdf('a.h5').a.sum() == 3"},
    "scipy": {"scipy": "from scipy import fft, io\nio.savemat('a.mat', {'a': fft.fft(np.eye(8), workers=2)})"},
    "sklearn": {
        "n_jobs": """
            from sklearn.datasets import load_iris
            from sklearn.ensemble import RandomForestClassifier
            from sklearn.model_selection import cross_val_score
            forest = RandomForestClassifier(5, n_jobs=-1, random_state=0)
            assert cross_val_score(forest, *load_iris(return_X_y=True), n_jobs=2).mean() > 0.9"""
    },
    "torch": {
        "optimiser": """
            import torch
            w = torch.nn.Parameter(torch.ones(1))
            w.sum().backward()
            torch.optim.SGD([w], lr=0.5).step()
            torch.save(w, 'w.pt')
            assert torch.load('w.pt').item() == 0.5"""
    },
}
LOCAL_SOCKETS = {"manager": "with multiprocessing.Manager() as manager:\n    assert manager.list([1])[0] == 1"}
LOADER = {"loader": "import torch\nassert sum(torch.utils.data.DataLoader(torch.ones(4), num_workers=2)).item() == 4"}


def write_course(root, probes):
    cells = [cell(SETUP, "answer", solution=True), *(cell(code, name, points=1) for name, code in probes.items())]
    for folder in ("source/hw", "submitted/s001/hw"):
        write_notebook(root / folder / "hw.ipynb", cells)
        write_notebook(root / folder / "lib.ipynb", [cell("def helper(x):\n    return 2 * x")])


def shortfalls(root, probes):
    write_course(root, probes)
    results = json.loads(chainrule("grade", "hw", "--json", cwd=root).stdout)["submissions"][0]["exercises"]
    assert len(results) == len(probes)
    return {
        test["name"].removeprefix("hw/"): (test["status"], test["message"]) for test in results if test["score"] != 1
    }


def test_the_standard_library_and_ipython(tmp_path):
    assert shortfalls(tmp_path, STANDARD) == {}


def test_pools_work_or_are_not_graded(tmp_path, has_own_mounts):
    found = shortfalls(tmp_path, POOLS | LOCAL_SOCKETS)
    excused = set() if has_own_mounts else {"spawn"}
    excused |= set() if has_own_mounts and landlock.version() >= landlock.GUARDS_SOCKETS else set(LOCAL_SOCKETS)
    assert {name: status for name, (status, _) in found.items()} == dict.fromkeys(excused, "not_graded"), found


@pytest.mark.slow
def test_installed_libraries(tmp_path, has_own_mounts):
    installed = [probes for needs, probes in LIBRARIES.items() if all(map(find_spec, needs.split()))]
    if find_spec("torch") and has_own_mounts and landlock.version() >= landlock.GUARDS_SOCKETS:
        installed.append(LOADER)
    assert shortfalls(tmp_path, {name: code for probes in installed for name, code in probes.items()}) == {}


# As a container's default filter does.
NO_MOUNTS = """
import errno, os, sys, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.EPERM), "unshare")
rules.load()
os.execv(sys.executable, [sys.executable, "-m", "chainrule", "grade", "hw", "--json"])
"""


def test_without_mounts_forked_pools_work_and_the_disk_is_bounded(tmp_path):
    fill = "for n in range(50):\n    open(str(n), 'wb').write(os.urandom(4 << 20))\n    time.sleep(0.1)"
    write_course(tmp_path, {"pool": POOLS["pool"], "futures": POOLS["futures"], "fill": fill})
    (tmp_path / "course.toml").write_text("[sandbox]\nscratch_mb = 10")
    (result,) = json.loads(run(sys.executable, "-c", NO_MOUNTS, cwd=tmp_path).stdout)["submissions"]
    assert [test["status"] for test in result["exercises"]] == ["passed", "passed", "not_graded"]
