"""Right answers to 09-cnn, in other styles than the reference's."""

ROUTED = """
def max_pool_backward(dout, X, size, stride):
    dX = np.zeros(X.shape, {dtype})
    for n in range(X.shape[0]):
        for c in range(X.shape[1]):
            for i in range(dout.shape[2]):
                for j in range(dout.shape[3]):
                    cells = [(n, c, stride * i + u, stride * j + v) for u in range(size) for v in range(size)]
                    top = max(X[cell] for cell in cells)
                    winners = [cell for cell in cells if X[cell] == top][{which}]
                    for cell in winners:
                        dX[cell] += dout[n, c, i, j] / len(winners)
    return dX
"""

RIGHT = [
    (
        "max_pool_forward",
        """
def max_pool_forward(X, k, s):
    def pool(plane):
        return [
            [max(plane[y + u][x + v] for u in range(k) for v in range(k)) for x in range(0, len(plane[0]) - k + 1, s)]
            for y in range(0, len(plane) - k + 1, s)
        ]

    return [[pool(plane) for plane in image] for image in X]
""",
    ),
    (
        "max_pool_forward",
        """
def max_pool_forward(X, size=2, stride=2):
    windows = np.lib.stride_tricks.sliding_window_view(X.astype(np.float32), (size, size), (2, 3))
    return windows[:, :, ::stride, ::stride].max(axis=(-2, -1))
""",
    ),
    # Ties go to the first, to the last, or to all in equal shares.
    ("max_pool_backward", ROUTED.format(dtype="float", which=":1")),
    ("max_pool_backward", ROUTED.format(dtype="float", which="-1:")),
    ("max_pool_backward", ROUTED.format(dtype="np.float32", which=":")),
    (
        "max_pool_backward",
        """
def max_pool_backward(dout, X, size, stride):
    # Ties go to one of the maxima at random.
    windows = np.lib.stride_tricks.sliding_window_view(X, (size, size), (2, 3))[:, :, ::stride, ::stride]
    windows = windows.reshape(*dout.shape, -1)
    tickets = (windows == windows.max(axis=-1, keepdims=True)) * (1 + np.random.random(windows.shape))
    u, v = np.divmod(tickets.argmax(axis=-1), size)
    n, c, i, j = np.indices(dout.shape)
    dX = np.zeros(X.shape)
    np.add.at(dX, (n, c, stride * i + u, stride * j + v), dout)
    return dX.tolist()
""",
    ),
    ("flatten", "def flatten(images):\n    return np.column_stack([image.ravel() for image in images])"),
    (
        "flatten",
        """
def flatten(X):
    m, C, H, W = X.shape
    return [[X[n, c, y, x] for n in range(m)] for c in range(C) for y in range(H) for x in range(W)]
""",
    ),
    ("unflatten", "def unflatten(A, shape):\n    return np.moveaxis(A.reshape(*shape[1:], -1), -1, 0)"),
    (
        "unflatten",
        """
def unflatten(A, shape):
    X = np.empty(shape)
    for n in range(shape[0]):
        for row, index in enumerate(np.ndindex(*shape[1:])):
            X[n][index] = A[row, n]
    return X
""",
    ),
]
