"""What the grader does once for a class, or ahead of time, changes nobody's verdict."""

import pytest
from msgspec.structs import replace

from chainrule.sandbox.cache import Cache
from support import criteria, definitions, scored

BACKPROP = definitions("05-backprop")
BROKEN = {"grad_z": "def grad_z(dA, Z, slope): return dA", "tanh_prime": "def tanh_prime(Z): return Z"}


def test_a_reference_is_asked_each_thing_once_for_the_class():
    terms, asked = criteria("05-backprop"), []

    def grad_z(dA, Z, slope):
        asked.append(slope)
        return dA * slope(Z)

    terms = replace(terms, reference=replace(terms.reference, answers=terms.reference.answers | {"grad_z": grad_z}))
    work = (BACKPROP | BROKEN | {"sigmoid_prime": "def sigmoid_prime(Z): return Z"}).values()
    first, count = scored(terms, *work), len(asked)
    assert first["two_layer_grads"].status == "passed"
    assert terms.reference.answers["tanh_prime"] in asked
    assert scored(terms, *work) == first
    assert len(asked) == count


def test_a_reply_that_ran_one_students_code_is_not_given_to_the_next():
    def with_slope(slope):
        caller = BACKPROP["two_layer_grads"].replace("tanh_prime", f"lambda Z: {slope}")
        work = BACKPROP | BROKEN | {"two_layer_grads": caller}
        return scored(criteria("05-backprop"), *work.values())["two_layer_grads"].status

    right, wrong = "1 - np.tanh(Z) ** 2", "1 - np.tanh(Z)"
    assert [with_slope(slope) for slope in (right, wrong, right)] == ["passed", "failed", "passed"]


def test_equal_results_from_different_code_each_get_their_own_cause():
    early = "def sgd_update(layers, grads, lr):\n    new = []\n    for (W, b), (dW, db) in zip(layers, grads):\n"
    early += "        new.append((W - lr * dW, b - lr * db))\n        return new"
    sliced = "def sgd_update(layers, grads, lr):\n    (W, b), (dW, db) = layers[0], grads[0]\n"
    sliced += "    return [(W - lr * dW, b - lr * db)]"
    terms = criteria("05-backprop")
    together = [scored(terms, code)["sgd_update"].message for code in (early, sliced)]
    alone = [scored(replace(terms, _judged=Cache(1)), code)["sgd_update"].message for code in (early, sliced)]
    assert together == alone
    assert ["line 5" in message for message in together] == [True, False]


@pytest.mark.parametrize(
    ("body", "mistake"), [("__import__('os')._exit(1)", "crash"), ("while True: pass", "time-limit")]
)
@pytest.mark.parametrize("name", ["sigmoid_prime", "softmax_backward", "sgd_update"])
def test_a_lost_worker_fails_only_the_answer_that_it_was_running(name, body, mistake):
    terms = criteria("05-backprop")
    terms = replace(terms, limits=replace(terms.limits, seconds=0.5))
    results = scored(terms, *(BACKPROP | {name: f"def {name}(*args):\n    {body}"}).values()).values()
    lost = {
        result.name: result.mistake for result in results if result.name in terms.names and result.status != "passed"
    }
    assert lost == {name: mistake}


def test_our_fault_in_reading_one_answer_leaves_the_others_graded(monkeypatch):
    monkeypatch.setattr("chainrule.judge.answers.forbidden_use", lambda test, *args: test.name == "grad_bias" and 1 / 0)
    results = scored(criteria("05-backprop"), *BACKPROP.values()).values()
    assert [result.name for result in results if result.status == "not_graded"] == ["grad_bias"]


def test_a_method_that_ends_in_a_backslash_is_read():
    scratch = "class Scratch:\n    def f(self, x):\n        return x \\\n        # + b\n    def g(self): pass"
    assert scored(criteria("05-backprop"), scratch, BACKPROP["grad_bias"])["grad_bias"].status == "passed"


def test_a_full_cache_starts_afresh():
    cache = Cache(megabytes=1)
    for key in range(5):
        cache.put(key, "kept", 300_000)
    assert [key for key in range(5) if cache.get(key)] == [4]
