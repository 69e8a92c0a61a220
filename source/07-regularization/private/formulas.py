"""Forward formulas, from which SymPy derives what each answer must be."""

import numpy as np
import sympy as sp

from chainrule.authoring.oracle import each


def l2_penalty(s, layers, lam):
    return sp.Add(*(lam * w**2 / 2 for W, _ in layers for w in W.flat))


def l2_penalty_grad(s, layers, lam):
    penalty = l2_penalty(s, layers, lam)
    return [(s.gradient(penalty, W), s.gradient(penalty, b)) for W, b in layers]


def dropout_backward(s, dout, mask, p_drop):
    A = s.unknown("A", *dout.shape)
    return s.gradient((dout * (A * mask / (1 - p_drop))).sum(), A)


def batchnorm_inference(s, Z, gamma, beta, mean, var, eps):
    return gamma * (Z - mean) / each(sp.sqrt, var + eps) + beta


def batchnorm_forward(s, Z, gamma, beta, eps):
    mean = Z.sum(axis=1, keepdims=True) / Z.shape[1]
    var = ((Z - mean) ** 2).sum(axis=1, keepdims=True) / Z.shape[1]
    return batchnorm_inference(s, Z, gamma, beta, mean, var, eps)


def batchnorm_backward(s, dout, Z, gamma, eps):
    beta = s.unknown("beta", *gamma.shape)
    loss = np.sum(dout * batchnorm_forward(s, Z, gamma, beta, eps))
    return s.gradient(loss, Z), s.gradient(loss, gamma), s.gradient(loss, beta)


def running_average(s, old, new, momentum):
    return new + (old - new) * momentum
