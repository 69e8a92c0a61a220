"""The capstone's weights are graded on held-out digits, and neither those nor a reference network get out."""

import io
import json
import os
import pickle
import runpy
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from chainrule.gradebook.cells.items import load_criteria
from chainrule.judge.scoring import Scorer
from chainrule.sandbox.local import Local
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program
from chainrule.submission.work import Work
from chainrule.teaching.digits import load_digits
from support import COURSE, ROOT, chainrule, criteria, graded, run

PRIVATE = ROOT / "source/09-cnn/private"
TRAINED = dict(np.load(PRIVATE / "weights.npz"))
TEST = dict(np.load(PRIVATE / "mnist_test.npz"))
SOLVED = (ROOT / "solutions/cnn.py").read_text(encoding="utf-8")


def saved(save=np.savez, **changes):
    """The reference's file, with some arrays changed. None leaves one out."""
    save(file := io.BytesIO(), **{name: array for name, array in (TRAINED | changes).items() if array is not None})
    return file.getvalue()


def verdict(folder, content=None, *, own_check=False, code=SOLVED):
    if content is not None:
        (folder / "weights.npz").write_bytes(content)
    judged_by = load_criteria(COURSE.released("09-cnn")) if own_check else criteria("09-cnn")
    work = Work("cnn.py", Program([Cell("code", code, 1)]), folder)
    return Scorer(judged_by, work, Local(judged_by.suite.path)).results(["weights"])[0]


def accuracy_by_the_solutions(weights, X, labels):
    """A second forward pass, which shares no code with the examiner's."""
    solved = {}
    for stem in ("convolution", "cnn"):
        solved |= runpy.run_path(str(ROOT / f"solutions/{stem}.py"))
    for layer in "12":
        Z = solved["conv2d_fast_forward"](X, weights[f"K{layer}"], weights[f"b{layer}"], 1, 0)
        X = solved["max_pool_forward"](np.maximum(Z, 0), 2, 2)
    return np.mean((weights["W3"] @ solved["flatten"](X) + weights["b3"]).argmax(axis=0) == labels)


def accuracy_on_test(weights):
    return accuracy_by_the_solutions(weights, TEST["images"][:, None] / 255, TEST["labels"])


def test_the_reference_passes_with_a_margin(tmp_path):
    result, share = verdict(tmp_path, saved()), accuracy_on_test(TRAINED)
    assert share >= 0.975
    assert (result.score, result.advice) == (8, [f"Your network reads {share:.1%} of the 1,000 test digits correctly."])


def test_other_sizes_are_run_as_the_lesson_would_run_them(tmp_path):
    # Kernels of 4 × 7 and 2 × 3 leave odd sides, whose last row and column no pooling window covers.
    shapes = {"K1": (3, 1, 4, 7), "b1": (3,), "K2": (5, 3, 2, 3), "b2": (5,), "W3": (10, 5 * 5 * 4), "b3": (10, 1)}
    weights = {name: np.random.default_rng(1).normal(size=shape) for name, shape in shapes.items()}
    result = verdict(tmp_path, saved(**weights))
    assert (result.score, result.mistake) == (0, "accuracy-too-low")
    assert f"reads {accuracy_on_test(weights):.1%} of" in result.message


def test_a_weaker_network_earns_half(tmp_path):
    fond_of_eights = ({"b3": TRAINED["b3"] + bias * (np.arange(10) == 8)[:, None]} for bias in np.arange(4, 9, 0.5))
    biased = next(each for each in fond_of_eights if 0.94 <= accuracy_on_test(TRAINED | each) < 0.965)
    assert verdict(tmp_path, saved(**biased)).score == 4


@pytest.mark.parametrize("own_check", [False, True])
@pytest.mark.parametrize("claim", [0.5, None, np.nan])
def test_a_saved_accuracy_does_not_lower_the_score(tmp_path, claim, own_check):
    assert verdict(tmp_path, saved(validation_accuracy=claim), own_check=own_check).score == 8


@pytest.mark.parametrize("own_check", [False, True])
def test_random_weights_earn_nothing_whatever_accuracy_is_saved_with_them(tmp_path, own_check):
    noise = {name: np.random.default_rng(0).normal(size=array.shape) for name, array in TRAINED.items()}
    result = verdict(tmp_path, saved(**noise | {"validation_accuracy": 0.99}), own_check=own_check)
    assert (result.score, result.mistake) == (0, "accuracy-too-low")


def test_the_own_check_measures_the_validation_digits_and_calls_that_an_estimate(tmp_path):
    share = accuracy_by_the_solutions(TRAINED, *load_digits()[2:])
    result = verdict(tmp_path, saved(), own_check=True)
    assert result.score == 8
    assert f"{share:.1%} of the 500 validation digits" in result.advice[0] and "only an estimate" in result.advice[0]
    assert abs(share - accuracy_on_test(TRAINED)) < 0.015


def test_a_slip_that_another_exercise_charges_for_costs_nothing_here(tmp_path):
    flipped = {name: TRAINED[name][..., ::-1, ::-1] for name in ("K1", "K2")}
    channels_last = TRAINED["W3"].reshape(10, -1, 4, 4).transpose(0, 2, 3, 1).reshape(10, -1)
    result = verdict(tmp_path, saved(**flipped, W3=channels_last))
    assert result.score == 8 and "flipped kernels and flattening with the channels last" in result.advice[0]


def test_any_way_of_storing_the_numbers_will_do(tmp_path):
    other = {"K1": TRAINED["K1"].astype(">f4"), "W3": np.asfortranarray(TRAINED["W3"]), "notes": np.array([{}])}
    assert verdict(tmp_path, saved(np.savez_compressed, **other)).score == 8


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.npy", content)
    return file.getvalue()


def header_of(shape):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": shape})
    return file.getvalue()


def single_array():
    np.save(file := io.BytesIO(), TRAINED["K1"])
    return file.getvalue()


MALFORMED = {
    "empty": (lambda: b"", "is not a file that np.savez wrote"),
    "text": (lambda: b"K1,b1\n1,2\n", "is not a file that np.savez wrote"),
    "npy": (single_array, "is not a file that np.savez wrote"),
    "pickle": (lambda: pickle.dumps(TRAINED), "is not a file that np.savez wrote"),
    "cut short": (lambda: saved()[:50_000], "or it is damaged"),
    "altered": (lambda: saved()[:50_000] + bytes(8) + saved()[50_008:], "or it is damaged"),
    "strings": (lambda: saved(b1=np.array(["a"])), "b1 that does not hold real numbers"),
    "complex": (lambda: saved(b2=TRAINED["b2"] * 1j), "b2 that does not hold real numbers"),
    "huge": (lambda: saved(W3=np.zeros(1 << 20)), "more than 4 MB"),
    "huge when unpacked": (lambda: saved(np.savez_compressed, W3=np.zeros(1 << 20)), "more than 4 MB"),
    "huge by its header": (lambda: zipped(K1=header_of((1 << 40,))), "K1 that is not a plain array"),
    "no arrays": (zipped, "It holds nothing"),
    "other keys": (lambda: saved(W3=None, W=TRAINED["W3"]), "lacks W3. It holds K1, b1, K2, b2, b3"),
    "transposed": (lambda: saved(W3=TRAINED["W3"].T), "W3 has shape (512, 10), but it should be (10, 512)"),
    "column bias": (lambda: saved(b1=TRAINED["b1"][:, None]), "b1 has shape (8, 1), but it should be (8,)"),
    "flat bias": (lambda: saved(b3=TRAINED["b3"][:, 0]), "b3 has shape (10,), but it should be (10, 1)"),
    "a number": (lambda: saved(K1=1.0), "K1 has shape (), but"),
    "no filters": (lambda: saved(K1=np.zeros((0, 1, 5, 5))), "K1 has shape (0, 1, 5, 5), but"),
    "too many filters": (lambda: saved(K1=np.zeros((33, 1, 5, 5))), "F up to 32"),
    "wide kernel": (lambda: saved(K2=np.zeros((32, 8, 5, 13))), "up to 7 each way"),
    "channels": (lambda: saved(K2=TRAINED["K2"][:, :4]), "should be (F, 8, kh, kw)"),
    "NaN": (lambda: saved(K2=TRAINED["K2"] * np.nan), "K2 holds NaN or infinity"),
    "infinity": (lambda: saved(b3=TRAINED["b3"] + np.inf), "b3 holds NaN or infinity"),
}


@pytest.mark.parametrize("kind", MALFORMED)
def test_malformed_weights_get_the_same_clear_message_everywhere(tmp_path, kind):
    content, words = MALFORMED[kind]
    result = verdict(tmp_path, content())
    assert (result.status, result.score) == ("failed", 0) and words in result.message
    assert verdict(tmp_path, own_check=True).message == result.message


def test_nothing_is_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    assert "pickled Python objects" in verdict(tmp_path, saved(K1=np.array([Marker()]))).message
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("worse", ["weights.npz", "weights (2).npz"])
def test_of_differing_copies_of_the_file_the_best_counts_and_staff_are_told(tmp_path, worse):
    (folder := tmp_path / "class" / "s001").mkdir(parents=True)
    (folder / "cnn.py").write_text(SOLVED, encoding="utf-8")
    (folder / worse).write_bytes(b"another attempt")
    (folder / "Weights (1).npz").write_bytes(saved())
    os.utime(folder / "Weights (1).npz", (0, 0))
    result = graded("09-cnn", folder.parent, "--unconfined")["s001"]
    (flag,) = result["flags"]
    assert result["score"] == 20 and worse in flag and "Weights (1).npz" in flag
    assert "Weights (1).npz was used" in result["exercises"][-1]["advice"][-1]


def test_in_a_flat_folder_weights_go_with_the_work_of_the_same_name(tmp_path):
    (folder := tmp_path / "class").mkdir()
    for student in ("s001", "s002"):
        (folder / f"{student}.py").write_text(SOLVED, encoding="utf-8")
    (folder / "s002.npz").write_bytes(saved())
    assert [each["score"] for each in graded("09-cnn", folder, "--unconfined").values()] == [12, 20]


def test_a_variable_called_weights_has_no_bearing(tmp_path):
    code = "def flatten(X):\n    return X\nweights = flatten(1)"
    result = verdict(tmp_path, b"", own_check=True, code=code)
    assert (result.status, result.mistake, result.code) == ("failed", "unreadable-weights", "")


@pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")
def test_a_class_is_graded_by_workers_that_cannot_reach_the_test_digits(course, tmp_path):
    private = course / "source/09-cnn/private"
    reads = f"def flatten(X):\n    raise ValueError(np.load({str(private / 'mnist_test.npz')!r})['labels'][:5])"
    for student, more in {"s001": "", "s002": "", "s003": "", "s004": reads}.items():
        (tmp_path / "class" / student).mkdir(parents=True)
        (tmp_path / "class" / student / "cnn.py").write_text(SOLVED + more, encoding="utf-8")
    shutil.copy(PRIVATE / "weights.npz", tmp_path / "class/s001")
    (tmp_path / "class/s003/weights.npz").symlink_to(private / "weights.npz")
    results = graded("09-cnn", tmp_path / "class", cwd=course)
    assert [results[student]["score"] for student in ("s001", "s002", "s003")] == [20, 12, 12]
    assert "There is no weights.npz" in results["s002"]["flags"][0]
    (flatten,) = (each for each in results["s004"]["exercises"] if each["name"] == "flatten")
    assert "PermissionError" in flatten["message"]


def test_no_test_digit_and_no_trained_network_is_public(tmp_path):
    done = run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path)
    assert done.returncode == 0, done.stderr
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "wheel", "zip")
    files = [*(tmp_path / "wheel").rglob("*"), *(ROOT / "assignments").rglob("*")]
    assert {"mnist_train.npz", "mnist_train.LICENSE.txt", "cnn.ipynb"} <= {path.name for path in files}
    assert not {"mnist_test.npz", "weights.npz", "examiners.py"} & {path.name for path in files}
    arrays = [array for path in files if path.suffix == ".npz" for array in np.load(path).values()]
    public = {image.tobytes() for array in arrays if array.shape[1:] == (28, 28) for image in array}
    assert len(public) == 4000 and public.isdisjoint(image.tobytes() for image in TEST["images"])


@pytest.mark.slow
def test_weights_left_by_running_the_lesson_are_neither_drift_nor_released(course):
    (course / "source/09-cnn/weights.npz").write_bytes(saved(validation_accuracy=0.97))
    assert chainrule("build", "09", cwd=course).stdout.strip() == "09-cnn: up to date"
    shutil.rmtree(course / "assignments/09-cnn")
    done = run("nbgrader", "generate_assignment", "09-cnn", "--force", cwd=course)
    assert done.returncode == 0, done.stderr
    assert {path.name for path in (course / "assignments/09-cnn").iterdir()} == {"cnn.ipynb", "key.json", "test_cnn.py"}
    built = json.loads((course / "source/09-cnn/private/built.json").read_text(encoding="utf-8"))
    assert "source/09-cnn/weights.npz" not in built["files"]


@pytest.mark.skipif(sys.platform != "linux", reason="confinement needs Linux")
def test_nbgrader_grades_the_students_weights_and_not_the_instructors(course):
    (course / "source/09-cnn/weights.npz").write_bytes(saved())
    (handed_in := course / "submitted/s001/09-cnn").mkdir(parents=True)
    shutil.copy(course / "source/09-cnn/cnn.ipynb", handed_in)
    (handed_in / "weights.npz").write_bytes(saved(W3=0 * TRAINED["W3"]))
    done = run("nbgrader", "autograde", "09-cnn", cwd=course)
    assert done.returncode == 0, done.stderr
    assert "reads 10.0% of" in (course / "autograded/s001/09-cnn/cnn.ipynb").read_text(encoding="utf-8")
