"""A student's loop, from an empty folder, through each interface."""

import json
import shutil
import signal
import subprocess
import sys
from textwrap import dedent
from xml.etree import ElementTree

import pytest

from support import COURSE, ROOT, chainrule, definitions, notebook, run

BACKPROP = definitions("05-backprop")
DIVIDED = "def grad_weights(dZ, A_prev):\n    return dZ @ A_prev.T / dZ.shape[1]"
MIXED = BACKPROP | {"grad_weights": DIVIDED, "tanh_prime": "def tanh_prime(Z):\n    raise NotImplementedError()"}


@pytest.fixture
def work(tmp_path):
    assert chainrule("start", "work", cwd=tmp_path).returncode == 0
    return tmp_path / "work"


def save(work, answers):
    (path := work / "05-backprop/backprop.ipynb").write_text(notebook(*answers.values()), encoding="utf-8")
    return path


def by_name(done):
    return {each["name"]: each for each in json.loads(done.stdout)["submissions"][0]["exercises"]}


def test_start_never_overwrites_work(work):
    path = save(work, MIXED)
    before = path.read_bytes()
    (work / "02-forward/forward.ipynb").unlink()
    assert chainrule("start", work).returncode == 0
    assert path.read_bytes() == before
    assert (work / "02-forward/forward.ipynb").exists()


def test_exit_codes(work):
    assert chainrule("check", save(work, BACKPROP)).returncode == 0
    assert chainrule("check", save(work, MIXED)).returncode == 1
    (path := save(work, {})).write_text("{")
    for missing_or_broken in (path, work / "absent.ipynb"):
        done = chainrule("check", missing_or_broken)
        assert (done.returncode, missing_or_broken.name in done.stderr) == (2, True)


def test_the_same_verdict_from_check_pytest_and_a_kernel(work):
    import nbclient
    import nbformat

    path = save(work, MIXED)
    verdicts = by_name(chainrule("check", "--json", cwd=work))
    assert verdicts["grad_weights"]["mistake"] == "divided-by-batch-size"
    assert verdicts["tanh_prime"]["status"] == "not_started"
    assert "Blocked by `grad_weights`" in verdicts["backward"]["message"]

    run("pytest", "05-backprop", "--junitxml=junit.xml", cwd=work)
    items = ElementTree.parse(work / "junit.xml").iter("testcase")
    failures = {item.get("name").removeprefix("test_"): item.findtext("failure") for item in items}
    assert failures.keys() == verdicts.keys()

    live = nbformat.reads(notebook(*MIXED.values(), "from chainrule import check"), as_version=4)
    live.cells += [nbformat.v4.new_code_cell(f"check({name})") for name in verdicts]
    nbclient.execute(nbformat.v4.upgrade(live), cwd=path.parent)
    for (name, verdict), cell in zip(verdicts.items(), live.cells[-len(verdicts) :]):
        shown, score = (output.data["text/plain"] for output in cell.outputs)
        assert float(score) == verdict["score"]
        assert failures[name] == (None if verdict["status"] == "passed" else shown.partition("\n  If you have")[0])
        assert verdict["message"].partition("\n")[0].lower().rstrip(".") in shown.lower()
    rich = live.cells[-len(verdicts) + list(verdicts).index("grad_weights")].outputs[0].data["text/html"]
    assert all(part in rich for part in ("your dW", "expected", "difference", "Hint 1"))

    again = run("pytest", "05-backprop", "--lf", "-x", "-q", cwd=work)
    assert "1 failed" in again.stdout
    assert "passed" not in again.stdout.splitlines()[-1]


def test_a_traceback_holds_only_the_students_own_lines(work):
    broken = "def inner(dZ):\n    return np.linalg.inv(dZ)\n\ndef grad_bias(dZ):\n    return inner(dZ)"
    message = by_name(chainrule("check", save(work, BACKPROP | {"grad_bias": broken}), "--json"))["grad_bias"][
        "message"
    ]
    assert "line 5, in grad_bias" in message
    assert "line 2, in inner" in message
    assert ".py" not in message


def test_status_and_hint_follow_the_work(work):
    save(work, MIXED)
    status = chainrule("status", cwd=work).stdout
    assert "Next: tanh_prime in 05-backprop." in status
    assert len([line for line in status.splitlines() if line[:2].isdigit()]) == len(COURSE.sources())
    first, second = (chainrule("hint", cwd=work).stdout for _ in range(2))
    assert first.startswith("tanh_prime")
    assert ("  2. " in first, "  2. " in second) == (False, True)
    assert chainrule("hint", "softmax", cwd=work).stdout.startswith("softmax (02-forward)")
    assert "misspelt" in chainrule("hint", "sofmax", cwd=work).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a signal")
def test_watch_checks_again_at_each_save(work):
    command = [sys.executable, "-m", "chainrule", "check", save(work, MIXED), "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watcher:
        try:
            scores = [json.loads(watcher.stdout.readline())["submissions"][0]["score"]]
            (work / "draft").write_text(notebook(*BACKPROP.values()), encoding="utf-8")
            (work / "draft").replace(command[4])
            scores.append(json.loads(watcher.stdout.readline())["submissions"][0]["score"])
        finally:
            watcher.send_signal(signal.SIGINT)
    assert scores[0] < scores[1] == 20


def test_plain_modules_are_importable_and_not_started(tmp_path):
    assert chainrule("start", tmp_path, "--py").returncode == 0
    folder = tmp_path / "05-backprop"
    assert run(sys.executable, "-c", "import backprop", cwd=folder).stdout == ""
    assert {each["status"] for each in by_name(chainrule("check", "--json", cwd=folder)).values()} == {"not_started"}
    with (folder / "backprop.py").open("a", encoding="utf-8") as module:
        module.write("\n".join(BACKPROP.values()))
    assert chainrule("check", cwd=folder).returncode == 0


def test_later_lessons_use_the_students_own_work_or_else_a_released_solution(work):
    def output():
        script = """
            import numpy as np
            from chainrule import demo, earlier
            with demo():
                print(earlier("00-warmup").center(np.array([[1.0, 3.0]])))
        """
        return run(sys.executable, "-c", dedent(script), cwd=work / "05-backprop").stdout.strip()

    def write(**answers):
        (work / "00-warmup/warmup.ipynb").write_text(notebook("input()", *answers.values()), encoding="utf-8")

    assert output().startswith("Finish `center` in 00-warmup first")
    center = "def center(X): return X - feature_means(X)"
    write(center=center, means="def feature_means(X): raise NotImplementedError()")
    assert output().startswith("Finish `feature_means` in 00-warmup first")
    write(center=center, means="def feature_means(X): return 1")
    assert output().startswith("Fix `feature_means` in 00-warmup first")
    shutil.copy(ROOT / "solutions/warmup.py", work / "00-warmup/revealed.py")
    assert output() == "[[-1.  1.]]"
    assert chainrule("check", work / "00-warmup").returncode == 1


SPAWN = "import multiprocessing, sys; multiprocessing.set_start_method('spawn'); "
C_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_check_without_fork_and_without_utf_8(work):
    answers = MIXED | {"softmax_backward": "def softmax_backward(dP, P):\n    import os  # ∂\n    os._exit(1)"}
    path = save(work, answers)
    main = SPAWN + "from chainrule.cli import main; sys.exit(main())"
    for arguments in (["check", path], ["status", work]):
        plain, spawned = chainrule(*arguments), run(sys.executable, "-c", main, *arguments, env=C_LOCALE)
        assert (spawned.returncode, spawned.stderr) == (plain.returncode, "")
        assert spawned.stdout.isascii()
    spawned = run(sys.executable, "-c", main, "check", path, "--json", env=C_LOCALE)
    assert by_name(spawned) == by_name(chainrule("check", path, "--json"))


def test_a_check_without_fork_refuses_a_borrowed_library_and_leaves_imports_as_they_were(work):
    borrowing = "def grad_bias(dZ):\n    import scipy\n    return dZ.sum(1, keepdims=True)"
    calls = "from chainrule import check\nprint([check(grad_input), check(grad_bias)])\nfrom chainrule import demo"
    (script := work / "mine.py").write_text("\n".join([SPAWN, *MIXED.values(), borrowing, calls]), encoding="utf-8")
    done = run(sys.executable, script, cwd=work)
    assert (done.returncode, "from scratch" in done.stdout, "[2.0, 0.0]" in done.stdout) == (0, True, True), done


def test_check_of_a_live_function_without_fork(work):
    (work / "course.toml").write_text("[limits]\nseconds = 1\n")
    endless = "def grad_bias(dZ):\n    while True: pass"
    calls = "from chainrule import check\nprint([check(f) for f in (grad_input, grad_bias, grad_weights)][1:])"
    (script := work / "mine.py").write_text("\n".join([SPAWN, *MIXED.values(), endless, calls]), encoding="utf-8")
    done = run(sys.executable, script, cwd=work)
    assert all(
        part in done.stdout for part in ("✓ grad_input", "timed out", "while True", "divided by m", "[0.0, 1.0]")
    ), done
