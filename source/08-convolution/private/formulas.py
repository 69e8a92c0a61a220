"""Forward formulas, element by element, from which SymPy derives what each answer must be."""

import numpy as np
import sympy as sp


def table(shape, element):
    return np.array([element(*index) for index in np.ndindex(*shape)], dtype=object).reshape(shape)


def corners(size, kernel, stride, pad):
    """Where the windows start, counted from the first real pixel."""
    return [start for start in range(-pad, size + pad, stride) if start + kernel <= size + pad]


def pixel(X, n, c, y, x):
    return X[n, c, y, x] if 0 <= y < X.shape[2] and 0 <= x < X.shape[3] else sp.S.Zero


def locally_connected(s, signal, W):
    return table(W.shape[:1], lambda i: sum(W[i, u] * signal[i + u] for u in range(W.shape[1])))


def conv1d(s, signal, kernel):
    starts = corners(len(signal), len(kernel), 1, 0)
    return table([len(starts)], lambda i: sum(weight * signal[i + u] for u, weight in enumerate(kernel)))


def conv_output_size(s, size, kernel, stride, pad):
    return sp.Integer(len(corners(size, kernel, stride, pad)))


def conv2d_forward(s, X, K, b, stride, pad):
    rows, columns = (corners(X.shape[axis], K.shape[axis], stride, pad) for axis in (2, 3))

    def output(n, f, i, j):
        terms = (K[f, c, u, v] * pixel(X, n, c, rows[i] + u, columns[j] + v) for c, u, v in np.ndindex(K.shape[1:]))
        return sp.Add(b[f], *terms)

    return table((len(X), len(K), len(rows), len(columns)), output)


conv2d_fast_forward = conv2d_forward


def loss(upstream, output):
    """A loss whose gradient by the output is `upstream`."""
    assert upstream.shape == output.shape
    return sp.Add(*(upstream * output).flat)


def conv2d_grad_bias(s, dout):
    m, F, H, W = dout.shape
    X, K, b = s.unknown("X", m, 1, H, W), s.unknown("K", F, 1, 1, 1), s.unknown("b", F)
    return s.gradient(loss(dout, conv2d_forward(s, X, K, b, 1, 0)), b)


def conv2d_grad_kernel(s, dout, X, kernel_shape, stride, pad):
    K, b = s.unknown("K", *kernel_shape), s.unknown("b", kernel_shape[0])
    return s.gradient(loss(dout, conv2d_forward(s, X, K, b, stride, pad)), K)


def conv2d_grad_input(s, dout, K, input_shape, stride, pad):
    X, b = s.unknown("X", *input_shape), s.unknown("b", len(K))
    return s.gradient(loss(dout, conv2d_forward(s, X, K, b, stride, pad)), X)


def conv2d_fast_backward(s, dout, X, K, stride, pad):
    b = s.unknown("b", len(K))
    total = loss(dout, conv2d_forward(s, X, K, b, stride, pad))
    return s.gradient(total, X), s.gradient(total, K), s.gradient(total, b)


def im2col(s, X, kh, kw, stride, pad):
    m, C, H, W = X.shape
    windows = [(n, y, x) for n in range(m) for y in corners(H, kh, stride, pad) for x in corners(W, kw, stride, pad)]
    return np.array([[pixel(X, n, c, y + u, x + v) for n, y, x in windows] for c, u, v in np.ndindex(C, kh, kw)])


def col2im(s, dcols, input_shape, kh, kw, stride, pad):
    X = s.unknown("X", *input_shape)
    return s.gradient(loss(dcols, im2col(s, X, kh, kw, stride, pad)), X)
