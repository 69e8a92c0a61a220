"""13-attention: what the transformer needs of its references, and names for sizes behind any leading axes."""

import numpy as np
import pytest

from chainrule.diagnosis.evidence import dimensions
from chainrule.suite import Case
from chainrule.suite.fingerprint import leaves
from support import criteria, definitions, marked

ID = "13-attention"


@pytest.mark.parametrize("name", [name for name in criteria(ID).names if name != "position_codes"])
def test_references_keep_float32(name):
    for case in criteria(ID).public[name].cases:
        args = [np.float32(value) if isinstance(value, np.ndarray) else value for value in case.args.values()]
        result = criteria(ID).reference.answers[name](*args)
        assert {part.dtype for part in (result if isinstance(result, tuple) else [result])} == {np.dtype("float32")}
        assert all(np.isfinite(part).all() for part in leaves(result))


@pytest.mark.parametrize("lead", [(), (7,), (7, 8, 9)])
def test_sizes_are_named_from_the_end(lead):
    case = Case(Q=np.ones((*lead, 2, 4)), K=np.ones((*lead, 3, 4)))
    assert dimensions(criteria(ID).suite.exercises["attention_scores"], case) == {"Tq": 2, "Tk": 3, "d": 4}


def test_a_mean_over_the_features_in_place_of_a_sum_keeps_half_the_points():
    code = "def attention_scores(Q, K): return (Q[..., None, :] * K[..., None, :, :]).mean(-1) / Q.shape[-1] ** 0.5"
    assert marked(ID, "attention_scores", code).score == 0.5


@pytest.mark.parametrize("heads", ["range(heads)", "[*range(heads)]"])
def test_a_loop_over_the_heads_earns_nothing(heads):
    code = f"""
        def multihead_attention(Q, K, V, heads, causal):
            q, k, v = (split_heads(X, heads) for X in (Q, K, V))
            return np.concatenate([attention_forward(q[:, h], k[:, h], v[:, h], causal)[0] for h in {heads}], -1)
    """
    result = marked(ID, "multihead_attention", *(definitions(ID)[name] for name in criteria(ID).names[:6]), code)
    assert (result.score, result.mistake) == (0, "forbidden-means") and f"for h in {heads}" in result.message
