"""Right answers to 08-convolution, in other styles than the reference's."""

WINDOWS = """
from numpy.lib.stride_tricks import sliding_window_view

def windows(X, kh, kw, stride, pad):
    X = np.pad(X, ((0,), (0,), (pad,), (pad,)))
    return sliding_window_view(X, (kh, kw), axis=(2, 3))[:, :, ::stride, ::stride]
"""

SEVEN_LOOPS = """
def uses(image_shape, kernel_shape, stride, pad):
    (m, C, H, W), (F, _, kh, kw) = image_shape, kernel_shape
    for n in range(m):
        for f in range(F):
            for i in range((H + 2 * pad - kh) // stride + 1):
                for j in range((W + 2 * pad - kw) // stride + 1):
                    for c in range(C):
                        for u in range(kh):
                            for v in range(kw):
                                y, x = stride * i + u - pad, stride * j + v - pad
                                if 0 <= y < H and 0 <= x < W:
                                    yield (n, f, i, j), (f, c, u, v), (n, c, y, x)
"""

INDICES = """
def indices(shape, kh, kw, stride, pad):
    m, C, H, W = shape
    rows, columns = range(0, H + 2 * pad - kh + 1, stride), range(0, W + 2 * pad - kw + 1, stride)
    c, u, v, n, y, x = np.meshgrid(range(C), range(kh), range(kw), range(m), rows, columns, indexing="ij")
    return tuple(each.reshape(C * kh * kw, -1) for each in (n, c, y + u, x + v))
"""

RIGHT = [
    (
        "locally_connected",
        """
def locally_connected(x, weights):
    return [sum(w * x[i + u] for u, w in enumerate(row)) for i, row in enumerate(weights)]
""",
    ),
    (
        "locally_connected",
        """
def locally_connected(signal, W):
    dense = np.zeros((len(W), len(signal)))
    for i, row in enumerate(W):
        dense[i, i : i + len(row)] = row
    return dense @ signal
""",
    ),
    (
        "conv1d",
        """
def conv1d(x, w):
    y = [0.0] * (len(x) - len(w) + 1)
    for i in range(len(y)):
        for u in range(len(w)):
            y[i] += w[u] * x[i + u]
    print(y)
    return y
""",
    ),
    ("conv1d", "def conv1d(signal, kernel):\n    return np.convolve(signal, kernel[::-1], 'valid')"),
    (
        "conv1d",
        """
def conv1d(signal, kernel):
    n = len(signal)
    return np.fft.ifft(np.fft.fft(signal) * np.fft.fft(kernel, n).conj())[: n - len(kernel) + 1]
""",
    ),
    ("conv_output_size", "def conv_output_size(n, k, s, p):\n    return len(range(-p, n + p - k + 1, s))"),
    ("conv_output_size", "def conv_output_size(n, k, s, p):\n    return int(np.ceil((n + 2 * p - k + 1) / s))"),
    (
        "conv2d_forward",
        SEVEN_LOOPS
        + """
def conv2d_forward(X, K, b, stride=1, pad=0):
    sizes = [(X.shape[axis] + 2 * pad - K.shape[axis]) // stride + 1 for axis in (2, 3)]
    Z = np.zeros((len(X), len(K), *sizes)) + b[:, None, None]
    for output, weight, pixel in uses(X.shape, K.shape, stride, pad):
        Z[output] += K[weight] * X[pixel]
    return Z.tolist()
""",
    ),
    (
        "conv2d_forward",
        WINDOWS
        + """
def conv2d_forward(X, K, b, stride, pad):
    X, K, b = (each.astype(np.float32) for each in (X, K, b))
    return np.einsum("ncijuv,fcuv->nfij", windows(X, *K.shape[2:], stride, pad), K) + b.reshape(-1, 1, 1)
""",
    ),
    (
        "conv2d_grad_bias",
        """
def conv2d_grad_bias(dout):
    db = [0] * dout.shape[1]
    for n, f, i, j in np.ndindex(dout.shape):
        db[f] += dout[n, f, i, j]
    return db
""",
    ),
    ("conv2d_grad_bias", "def conv2d_grad_bias(delta):\n    return np.einsum('nfij->f', delta)"),
    (
        "conv2d_grad_kernel",
        SEVEN_LOOPS
        + """
def conv2d_grad_kernel(dout, X, kernel_shape, stride, pad):
    dK = np.zeros(kernel_shape)
    for output, weight, pixel in uses(X.shape, kernel_shape, stride, pad):
        dK[weight] += dout[output] * X[pixel]
    return dK
""",
    ),
    (
        "conv2d_grad_kernel",
        WINDOWS
        + """
def conv2d_grad_kernel(dout, X, shape, stride, pad):
    return np.tensordot(dout, windows(X, shape[2], shape[3], stride, pad), ([0, 2, 3], [0, 2, 3]))
""",
    ),
    (
        "conv2d_grad_input",
        SEVEN_LOOPS
        + """
def conv2d_grad_input(dout, K, input_shape, stride, pad):
    dX = np.zeros(input_shape)
    for output, weight, pixel in uses(input_shape, K.shape, stride, pad):
        dX[pixel] += dout[output] * K[weight]
    return dX
""",
    ),
    (
        "conv2d_grad_input",
        WINDOWS
        + """
def conv2d_grad_input(dout, K, input_shape, stride, pad):
    # A full convolution of the spread-out gradient with the flipped kernel.
    (m, C, H, W), (F, _, kh, kw) = input_shape, K.shape
    spread = np.zeros((m, F, H + 2 * pad + kh - 1, W + 2 * pad + kw - 1))
    spread[:, :, kh - 1 :: stride, kw - 1 :: stride][:, :, : dout.shape[2], : dout.shape[3]] = dout
    full = np.einsum("nfyxuv,fcuv->ncyx", windows(spread, kh, kw, 1, 0), K[:, :, ::-1, ::-1])
    return full[:, :, pad:-pad, pad:-pad] if pad else full
""",
    ),
    (
        "im2col",
        """
def im2col(X, kh, kw, stride, pad):
    X = np.pad(X, ((0, 0), (0, 0), (pad, pad), (pad, pad)))
    columns = []
    for image in X:
        for y in range(0, X.shape[2] - kh + 1, stride):
            for x in range(0, X.shape[3] - kw + 1, stride):
                columns.append(image[:, y : y + kh, x : x + kw].ravel())
    return np.array(columns).T
""",
    ),
    (
        "im2col",
        INDICES
        + """
def im2col(X, kh, kw, stride, pad):
    return np.pad(X, ((0,), (0,), (pad,), (pad,)))[indices(X.shape, kh, kw, stride, pad)]
""",
    ),
    (
        "conv2d_fast_forward",
        WINDOWS
        + """
def conv2d_fast_forward(X, K, b, stride, pad):
    Z = np.tensordot(windows(X, *K.shape[2:], stride, pad), K, ([1, 4, 5], [1, 2, 3])) + b
    return np.moveaxis(Z, -1, 1)
""",
    ),
    (
        "col2im",
        """
def col2im(dcols, input_shape, kh, kw, stride, pad):
    m, C, H, W = input_shape
    dX, columns = np.zeros((m, C, H + 2 * pad, W + 2 * pad)), iter(dcols.T)
    for n in range(m):
        for y in range(0, H + 2 * pad - kh + 1, stride):
            for x in range(0, W + 2 * pad - kw + 1, stride):
                dX[n, :, y : y + kh, x : x + kw] += next(columns).reshape(C, kh, kw)
    return dX[:, :, pad : -pad or None, pad : -pad or None]
""",
    ),
    (
        "col2im",
        INDICES
        + """
def col2im(dcols, input_shape, kh, kw, stride, pad):
    m, C, H, W = input_shape
    dX = np.zeros((m, C, H + 2 * pad, W + 2 * pad), np.float32)
    np.add.at(dX, indices(input_shape, kh, kw, stride, pad), dcols)
    return dX[..., pad : H + pad, pad : W + pad]
""",
    ),
    (
        "conv2d_fast_backward",
        INDICES
        + """
def conv2d_fast_backward(dout, X, K, stride, pad):
    padded, at = np.pad(X, ((0,), (0,), (pad,), (pad,))), indices(X.shape, *K.shape[2:], stride, pad)
    rows, dX = np.moveaxis(dout, 1, 0).reshape(len(K), -1), np.zeros(padded.shape)
    np.add.at(dX, at, K.reshape(len(K), -1).T @ rows)
    dX = dX[..., pad : pad + X.shape[2], pad : pad + X.shape[3]]
    return [dX, (rows @ padded[at].T).reshape(K.shape), [dout[:, f].sum() for f in range(len(K))]]
""",
    ),
]
