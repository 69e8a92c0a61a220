"""Right answers to 06-training, in styles other than the reference's."""

SPLIT = """
def train_test_split(X, Y, fraction, generator):
    m = X.shape[1]
    order = {order}
    size = {size}
    train, test = {parts}
    return X[:, train], Y[:, train], X[:, test], Y[:, test]
"""
STANDARDIZE = """
def standardize(train, test):
    mu, sd = np.mean(train, axis=1)[:, None], np.std(train, axis=1)[:, None]
    return [{scaled} for X in (train, test)]
"""
BATCHES = """
def minibatches(X, Y, batch_size, rng):
    order = np.arange(X.shape[1])
    rng.shuffle(order)
    return [[X[:, part], Y[:, part]] for part in np.split(order, range(batch_size, len(order), batch_size))]
"""
EPOCH = """
def train_epoch(layers, X, Y, f, lr, batch_size, rng):
    layers = [[W.copy(), b.copy()] for W, b in layers]
    total = 0
    for X_b, Y_b in minibatches(X, Y, batch_size, rng):
        total += f(layers, X_b, Y_b)[0] * X_b.shape[1]
        grads = f(layers, X_b, Y_b)[1]
        for k in range(len(layers)):
            layers[k][0] -= lr * grads[k][0]
            layers[k][1] -= lr * grads[k][1]
    return [layers, total / X.shape[1]]
"""

RIGHT = [
    *(
        ("train_test_split", SPLIT.format(order=order, size=size, parts=parts))
        for order, size, parts in [
            ("generator.permutation(m)", "int(fraction * m)", "order[: m - size], order[m - size :]"),
            ("np.argsort(generator.random(m))", "int(np.ceil(fraction * m))", "order[size:], order[:size]"),
            ("generator.choice(m, m, replace=False)", "int((1 - fraction) * m)", "order[:size], order[size:]"),
            ("generator.permutation(m)", "round(fraction * m)", "order >= size, order < size"),
        ]
    ),
    (
        "train_test_split",
        """
def train_test_split(X, Y, test_fraction, rng):
    left, test = list(range(X.shape[1])), []
    while len(test) < test_fraction * X.shape[1]:
        test.append(left.pop(rng.integers(len(left))))
    return [[[row[s] for s in part] for row in A] for part in (left, test) for A in (X, Y)]
""",
    ),
    *(
        ("standardize", STANDARDIZE.format(scaled=scaled))
        for scaled in [
            "(X - mu) / np.where(sd == 0, 1, sd)",
            "(X - mu) / (sd + 1e-8)",
            "(X - mu) / np.sqrt(sd**2 + 1e-5)",
            "np.where(sd > 0, (X - mu) / sd, 0)",
            "(X.astype(np.float32) - mu.astype(np.float32)) / np.maximum(sd, 1e-12).astype(np.float32)",
        ]
    ),
    (
        "standardize",
        """
def standardize(X_train, X_test):
    train, test = [], []
    for seen, unseen in zip(X_train, X_test):
        mean = sum(x / len(seen) for x in seen)
        spread = (sum((x - mean) ** 2 for x in seen) / len(seen)) ** 0.5 or 1
        train.append([(x - mean) / spread for x in seen])
        test.append([(x - mean) / spread for x in unseen])
    return train, test
""",
    ),
    ("minibatches", BATCHES),
    (
        "minibatches",
        """
def minibatches(X, Y, size, rng):
    batch = []
    for s in np.argsort(rng.random(X.shape[1])):
        batch.append(s)
        if len(batch) == size:
            yield X[:, sorted(batch)].astype(np.float32), Y[:, sorted(batch)]
            batch = []
    if batch:
        yield X[:, batch], Y[:, batch]
""",
    ),
    ("train_epoch", BATCHES + EPOCH),
    (
        "train_epoch",
        """
def train_epoch(layers, X, Y, loss_and_grads, lr, batch_size, rng):
    order, losses = rng.permutation(X.shape[1]), []
    while len(order):
        part, order = order[:batch_size], order[batch_size:]
        loss, grads = loss_and_grads(layers, X[:, part], Y[:, part])
        print(loss)
        losses.append(loss)
        layers = [tuple((p - lr * g).astype(np.float32) for p, g in zip(*pair)) for pair in zip(layers, grads)]
    return layers, sum(losses) / len(losses)
""",
    ),
    (
        "fit",
        BATCHES
        + EPOCH
        + """
def fit(layers, X, Y, loss_and_grads, lr, batch_size, epochs, rng):
    losses = np.zeros(epochs)
    for epoch, child in enumerate(rng.spawn(epochs)):
        layers, losses[epoch] = train_epoch(layers, X, Y, loss_and_grads, lr, batch_size, child)
    return layers, losses
""",
    ),
    (
        "momentum_update",
        """
def momentum_update(w, g, v, lr, beta):
    new_w, new_v = np.zeros(w.shape), np.zeros(w.shape)
    for i in np.ndindex(w.shape):
        new_v[i] = g[i] + beta * v[i]
        new_w[i] = w[i] - lr * new_v[i]
    return [new_w, new_v]
""",
    ),
    (
        "adam_update",
        """
def adam_update(w, g, m, v, t, lr, beta1, beta2, eps):
    m, v = m + (1 - beta1) * (g - m), v + (1 - beta2) * (g * g - v)
    rate = lr * np.sqrt(1 - beta2**t) / (1 - beta1**t)
    return w - rate * m / (np.sqrt(v) + eps), m, v
""",
    ),
    (
        "adam_update",
        """
def adam_update(w, g, m, v, t, lr, b1, b2, eps):
    w, m, v = (np.array(each, np.float32) for each in (w, m, v))
    for i in np.ndindex(w.shape):
        m[i] = b1 * m[i] + (1 - b1) * g[i]
        v[i] = b2 * v[i] + (1 - b2) * g[i] ** 2
        w[i] -= lr * m[i] / (1 - b1**t) / ((v[i] / (1 - b2**t)) ** 0.5 + eps)
    return w, m, v
""",
    ),
]
