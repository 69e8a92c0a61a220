# %% [markdown]
# # Convolution: the same law everywhere
#
# Two black holes spiral together, and for one second a detector on Earth trembles by less than its own noise. You
# know what the tremble looks like, but not **when** it comes. How do you find it?
#
# A dense layer would have to learn the signal anew at every possible arrival time. But the laws of physics are the
# same at every time and place, and we can build that symmetry into the layer. The result is the convolution.
#
# ## What you will be able to do
#
# - Say what local connections and shared weights each buy, and count a layer's parameters.
# - Write a convolution in one and two dimensions, with channels, stride and padding.
# - Derive its three gradients from the forward formula.
# - Turn it into one matrix product, fast enough to train a network in the next assignment.
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them.

# %%
import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo
from chainrule.teaching import diagrams, image_plots, simulations

# %% [markdown]
# ## Cut the wires, then tie them together
#
# Start from a **fully connected** layer, and make two assumptions about the world.
#
# 1. *What matters is nearby.* Let output $i$ see only the $k$ inputs from $x_i$ onwards. This is a **locally
#    connected** layer.
# 2. *What matters here also matters there.* Let every output use the same $k$ weights. This is **weight sharing**,
#    and the shared weights are called a **kernel** or **filter**.

# %%
with demo():
    _, axes = plt.subplots(1, 3, figsize=(10, 4), layout="constrained")
    nodes = [[f"$x_{j}$" for j in range(5)], [f"$y_{i}$" for i in range(3)]]
    near = [(0, i, j) for i in range(3) for j in range(i, i + 3)]
    diagrams.network([5, 3], nodes, ax=axes[0], titles=[]).set_title("fully connected: 15 weights")
    diagrams.network([5, 3], nodes, ax=axes[1], titles=[], edges=near).set_title("locally connected: 9")
    shared = {(0, i, j): f"$w_{j - i}$" for _, i, j in near}
    diagrams.network([5, 3], nodes, shared, axes[2], titles=[], edges=near).set_title("shared weights: 3")
    plt.show()

# %% [markdown]
# With $n$ inputs there are $n - k + 1$ places where a window of $k$ fits. In the locally connected layer, each has
# its own row of weights:
#
# $$y_i = \sum_{u=0}^{k-1} W_{iu}\, x_{i+u}$$

# %%
def locally_connected(signal: np.ndarray, W: np.ndarray) -> np.ndarray:
    """Each output weighs the k inputs that start at its own index, with its own weights. There is no bias.

    signal: (n,). W: (n - k + 1, k), one row for each output. Returns (n - k + 1,).
    """
    ### BEGIN SOLUTION
    k = W.shape[1]
    return np.array([row @ signal[i : i + k] for i, row in enumerate(W)])
    ### END SOLUTION


# %% [markdown]
# Sharing the weights removes one index:
#
# $$y_i = \sum_{u=0}^{k-1} w_u\, x_{i+u}$$
#
# In your mathematics course, a convolution has $x_{i-u}$, and this sum is called a *cross-correlation*. The two
# differ only by reversing the kernel. A network that learns its kernel does not care, so machine learning keeps the
# plus sign and says "convolution" anyway. So do we.

# %%
def conv1d(signal: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Slide the kernel along the signal, one step at a time, without reversing it and without padding.

    signal: (n,). kernel: (k,), with k ≤ n. Returns (n - k + 1,).
    """
    ### BEGIN SOLUTION
    k = len(kernel)
    return np.array([kernel @ signal[i : i + k] for i in range(len(signal) - k + 1)])
    ### END SOLUTION


# %% [markdown]
# ## Shift in, shift out
#
# Delay the input of a convolution by $d$ steps, and the output is the same curve, delayed by $d$ steps. This is
# **translation equivariance**. (*Invariance* would mean that the output does not change at all.) Here both of your
# layers see one pulse, early and then late.

# %%
with demo():
    rng = np.random.default_rng(0)
    early = np.exp(-((np.arange(80) - 20) ** 2) / 8)
    late = np.roll(early, 30)
    own_rows, one_row = rng.normal(size=(74, 7)), rng.normal(size=7)
    responses = {
        "input": (early, late),
        "locally connected": (locally_connected(early, own_rows), locally_connected(late, own_rows)),
        "convolution": (conv1d(early, one_row), conv1d(late, one_row)),
    }
    _, axes = plt.subplots(1, 3, figsize=(10, 2.6), layout="constrained")
    for ax, (name, (first, second)) in zip(axes, responses.items()):
        ax.plot(first, label="early")
        ax.plot(second, "--", label="late")
        ax.set(title=name, xlabel="position")
        print(f"{name}: the late curve differs from the shifted early one by {np.abs(np.roll(first, 30) - second).max():.2f}")
    axes[0].legend(loc="center right")
    plt.show()

# %% [markdown]
# ## Find the chirp
#
# Below are eight seconds of simulated detector noise. Somewhere in them is a **chirp**: the wave of two black holes
# that orbit faster and faster until they merge. Take the expected waveform as the kernel. Where it lines up with the
# hidden signal, the signal's share of each of a thousand products is positive, so those shares add up. The noise's
# shares have either sign, and largely cancel. This is a **matched filter**, the method of real
# gravitational-wave searches.
#
# The noise has standard deviation 1, and the kernel's squares sum to 1, so the output is in units of σ.

# %%
with demo():
    recording = simulations.chirp(np.random.default_rng(1))
    match = np.asarray(conv1d(recording.strain, recording.template))
    seconds, found = np.arange(len(recording.strain)) / recording.rate, match.argmax()
    _, axes = plt.subplots(3, 1, figsize=(9, 6), layout="constrained")
    axes[0].plot(seconds[: len(recording.template)], recording.template, color="C1", linewidth=1)
    axes[0].set(title="The kernel: a simulated chirp", xlabel="time (s)")
    axes[1].plot(seconds, recording.strain, color="0.5", linewidth=0.3)
    axes[1].set(title="The data: where is it?", xlabel="time (s)", xlim=(0, 8))
    axes[2].plot(seconds[: len(match)], match, linewidth=0.5)
    axes[2].plot(seconds[found], match[found], "o", color="C1")
    axes[2].set(title="Your conv1d", xlabel="time at which the kernel starts (s)", ylabel="σ", xlim=(0, 8))
    plt.show()
    print(f"Chirp found at {seconds[found]:.3f} s with {match[found]:.1f} σ. It was put at {seconds[recording.start]:.3f} s.")

# %% [markdown]
# ## Two dimensions, stride and padding
#
# On an image, the window slides both down and across. Two settings control how.
#
# - The **padding** $p$ adds that many zeros on each of the four sides, so that windows can be centred on the border.
# - The **stride** $s$ is the step from one window to the next. A stride of 2 roughly halves each side.
#
# Each position of the window gives one output.

# %%
with demo():
    _, axes = plt.subplots(1, 3, figsize=(9, 3.6), width_ratios=[8, 3, 3], layout="constrained")
    pixels = np.random.default_rng(2).integers(1, 10, (5, 6))
    image_plots.grid(pixels, "5 × 6 image, pad 1, stride 2", [(-1, -1, 3, 3), (-1, 1, 3, 3), (3, 3, 3, 3)], axes[0], pad=1)
    image_plots.grid([[f"$K_{{{u}{v}}}$" for v in range(3)] for u in range(3)], "kernel", ax=axes[1])
    outputs = [[f"$Z_{{{i}{j}}}$" for j in range(3)] for i in range(3)]
    image_plots.grid(outputs, "output", [(0, 0, 1, 1), (0, 1, 1, 1), (2, 2, 1, 1)], axes[2])
    plt.show()

# %% [markdown]
# Along one axis, the windows start at $0, s, 2s, \dots$ in the padded image. A window that would stick out of it is
# dropped: in the picture, no window reaches the last column of zeros. How many windows are there?

# %%
def conv_output_size(size: int, kernel: int, stride: int, pad: int) -> int:
    """The number of windows along one axis of an image that is `size` long before padding.

    `pad` zeros are added at each end. Only windows that fit entirely count, and at least one does.
    """
    ### BEGIN SOLUTION
    return (size + 2 * pad - kernel) // stride + 1
    ### END SOLUTION


# %% [markdown]
# ## Channels and filters
#
# An image has $C$ **channels**: red, green and blue, or a telescope's wavelength bands. A layer has $F$ filters. Each
# looks at **all** the channels, and makes one channel of the output, called a **feature map**.
#
# | Array | Shape | Indices |
# |---|---|---|
# | images $X$ | `(m, C, H, W)` | sample $n$, channel $c$, row, column |
# | kernels $K$ | `(F, C, kh, kw)` | filter $f$, channel $c$, row $u$, column $v$ |
# | biases $b$ | `(F,)` | filter $f$ |
# | output $Z$ | `(m, F, H_out, W_out)` | sample $n$, filter $f$, row $i$, column $j$ |
#
# For images the samples come **first**, and are not columns. With $\tilde X$ for the padded image,
#
# $$Z_{nfij} = b_f + \sum_{c}\sum_{u}\sum_{v} K_{fcuv}\, \tilde X_{n,\,c,\,si+u,\,sj+v}$$
#
# Plain loops are fine here, even seven deep. Get it right first; speed comes at the end.

# %%
def conv2d_forward(X: np.ndarray, K: np.ndarray, b: np.ndarray, stride: int, pad: int) -> np.ndarray:
    """Cross-correlate each image with each filter, and add that filter's bias.

    X: (m, C, H, W). K: (F, C, kh, kw), which is not flipped. b: (F,). Images and kernels need not be square.
    Each image gets `pad` zeros on all four sides. Returns (m, F, H_out, W_out), with sizes rounded down.
    """
    ### BEGIN SOLUTION
    (m, _, H, W), (F, _, kh, kw) = X.shape, K.shape
    padded = np.pad(X, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    Z = np.zeros((m, F, conv_output_size(H, kh, stride, pad), conv_output_size(W, kw, stride, pad)))
    for i, j in np.ndindex(Z.shape[2:]):
        window = padded[:, :, stride * i : stride * i + kh, stride * j : stride * j + kw]
        Z[:, :, i, j] = np.einsum("ncuv,fcuv->nf", window, K) + b
    return Z
    ### END SOLUTION


# %% [markdown]
# ## Edges in a galaxy
#
# You have met kernels before, as finite differences. The two below estimate $\partial/\partial x$ and
# $\partial/\partial y$, and average over three lines to calm the noise. Together they give the size of the
# brightness gradient, which outlines the spiral arms. We chose these eighteen numbers; a network will learn its own.

# %%
with demo():
    galaxy = simulations.galaxy(np.random.default_rng(3), spiral=True, size=96, noise=0.004)
    across = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8
    slopes = np.asarray(conv2d_forward(galaxy[None, None], np.array([[across], [across.T]]), np.zeros(2), 1, 0))[0]
    image_plots.gallery([galaxy, np.hypot(*slopes)], ["a simulated galaxy", "its edges"])
    image_plots.gallery(slopes, ["filter 0: slope across", "filter 1: slope down"], signed=True)
    plt.show()

# %% [markdown]
# ### Question: count the parameters
#
# A layer turns a 100 × 100 grey image into one 96 × 96 map. Leaving out biases, how many weights does it have if it
# is (a) fully connected, (b) locally connected with 5 × 5 windows, (c) a convolution with a 5 × 5 kernel? What does
# (c) gain over (b), besides being smaller? Describe a measurement for which (b) would suit better.

# %% [markdown] question="count-parameters" points=3
# ### BEGIN SOLUTION
# (a) 100² · 96² = 92,160,000. (b) 25 · 96² = 230,400. (c) 25.
#
# Sharing makes the layer translation equivariant: a shifted input gives the same map, shifted. So a feature that is
# learned in one place is recognised everywhere, and every position of every image helps to train the same weights.
#
# That is the wrong assumption when position matters: for example, a detector in which each pixel has its own gain, or
# a telescope whose blur changes from the centre of the field to its edge.
# ### END SOLUTION

# %% [markdown]
# ## Backwards
#
# The layers above hand us `dout`, which holds $\delta_{nfij} = \partial L/\partial Z_{nfij}$. Any $1/m$ is already in
# it. One rule gives all three gradients: **a number that was used many times collects a term from every use.** For
# any input $\theta$ of the layer,
#
# $$\frac{\partial L}{\partial \theta} = \sum_{n,f,i,j} \delta_{nfij}\, \frac{\partial Z_{nfij}}{\partial \theta}$$
#
# Begin with $\theta = b_f$. Which outputs contain it, and with what coefficient?

# %%
def conv2d_grad_bias(dout: np.ndarray) -> np.ndarray:
    """∂L/∂b, of shape (F,). dout is ∂L/∂Z, (m, F, H_out, W_out), and already carries any 1/m."""
    ### BEGIN SOLUTION
    return dout.sum(axis=(0, 2, 3))
    ### END SOLUTION


# %% [markdown]
# The weight $K_{fcuv}$ appears once in every output of filter $f$, multiplied by the pixel that lay under it:
#
# $$\frac{\partial L}{\partial K_{fcuv}} = \sum_{n}\sum_{i}\sum_{j} \delta_{nfij}\, \tilde X_{n,\,c,\,si+u,\,sj+v}$$
#
# In words: the gradient of a kernel is a weighted sum of the windows that it has seen.

# %%
def conv2d_grad_kernel(
    dout: np.ndarray, X: np.ndarray, kernel_shape: tuple[int, int, int, int], stride: int, pad: int
) -> np.ndarray:
    """∂L/∂K for conv2d_forward(X, K, b, stride, pad), of shape kernel_shape = (F, C, kh, kw).

    dout: (m, F, H_out, W_out), which already carries any 1/m. X: (m, C, H, W), not yet padded.
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    _, _, kh, kw = kernel_shape
    padded = np.pad(X, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    dK = np.zeros(kernel_shape)
    for i, j in np.ndindex(dout.shape[2:]):
        window = padded[:, :, stride * i : stride * i + kh, stride * j : stride * j + kw]
        dK += np.einsum("nf,ncuv->fcuv", dout[:, :, i, j], window)
    return dK
    ### END SOLUTION


# %% [markdown]
# A pixel is used by every window that covers it, and by every filter:
#
# $$\frac{\partial L}{\partial \tilde X_{ncyx}} = \sum_{f}\ \sum_{\substack{i,\,u \\ si+u=y}}\ \sum_{\substack{j,\,v \\ sj+v=x}} \delta_{nfij}\, K_{fcuv}$$
#
# Solving $si + u = y$ for each pixel is awkward. Turn it round: visit each *output*, and hand its share back to the
# pixels that it came from. The padding is not an input, so its gradient is thrown away at the end.
#
# Why is the input's shape an argument? With stride 2 and a kernel of 3, both 5 rows and 6 rows give 2 outputs, so
# `dout` cannot tell you which it was.

# %%
def conv2d_grad_input(
    dout: np.ndarray, K: np.ndarray, input_shape: tuple[int, int, int, int], stride: int, pad: int
) -> np.ndarray:
    """∂L/∂X for conv2d_forward(X, K, b, stride, pad), of shape input_shape = (m, C, H, W), without the padding.

    dout: (m, F, H_out, W_out). K: (F, C, kh, kw). A pixel that no window covers has gradient 0.
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    (m, C, H, W), (_, _, kh, kw) = input_shape, K.shape
    dpadded = np.zeros((m, C, H + 2 * pad, W + 2 * pad))
    for i, j in np.ndindex(dout.shape[2:]):
        share = np.einsum("nf,fcuv->ncuv", dout[:, :, i, j], K)
        dpadded[:, :, stride * i : stride * i + kh, stride * j : stride * j + kw] += share
    return dpadded[:, :, pad : pad + H, pad : pad + W]
    ### END SOLUTION


# %% [markdown]
# ## Learn a telescope's blur
#
# A telescope smears each point of light into a small patch, its *point-spread function*. That is a convolution. Given
# a sharp image and the smeared one, gradient descent on the squared difference can discover the kernel. This
# telescope was knocked during the exposure, and every star came out as a streak.

# %%
with demo():
    sky = np.random.default_rng(4).exponential(size=(1, 1, 20, 20)) ** 3
    sky /= np.linalg.norm(sky)
    true_blur = (np.diag([1.0, 2, 3, 4, 8]) + np.eye(5, k=1))[None, None] / 22
    observed = np.asarray(conv2d_forward(sky, true_blur, np.zeros(1), 1, 2))
    blur, snapshots = np.zeros((1, 1, 5, 5)), {}
    for step in range(1, 61):
        misfit = conv2d_forward(sky, blur, np.zeros(1), 1, 2) - observed
        blur = blur - 0.3 * np.asarray(conv2d_grad_kernel(misfit, sky, blur.shape, 1, 2))
        snapshots[step] = blur[0]
    pictures = [sky[0], observed[0], snapshots[1], snapshots[60], true_blur[0]]
    image_plots.gallery(pictures, ["sharp", "observed", "kernel, step 1", "kernel, step 60", "true kernel"])
    plt.show()
    print(f"Largest error in the learned kernel: {np.abs(blur - true_blur).max():.1e}")

# %% [markdown]
# ## Make it fast
#
# A Python loop takes about as long for one multiplication as a matrix product takes for a thousand. So we spend
# memory to buy time: copy every window into one **column** of a big matrix. The trick is called **im2col**, "image to
# columns". Windows are then samples, and the convolution is a dense layer.

# %%
with demo():
    _, axes = plt.subplots(1, 2, figsize=(6, 3), width_ratios=[3, 4], layout="constrained")
    image_plots.grid([list("abc"), list("def"), list("ghi")], "image, 2 × 2 windows", [(0, 0, 2, 2), (1, 1, 2, 2)], axes[0])
    columns = [list("abde"), list("bcef"), list("degh"), list("efhi")]
    image_plots.grid(np.transpose(columns), "one column for each window", [(0, 0, 4, 1), (0, 3, 4, 1)], axes[1])
    plt.show()

# %% [markdown]
# The row counts through $(c, u, v)$ and the column through $(n, i, j)$, each with the last index changing fastest, as
# `reshape` does:
#
# $$\text{cols}_{(cuv),\,(nij)} = \tilde X_{n,\,c,\,si+u,\,sj+v}$$
#
# The check of `im2col` looks at values only, but you will train a network with this function. So let NumPy handle the samples and
# channels, and loop over as little as you can. A 5 × 5 kernel has 25 pairs $(u, v)$; an image has hundreds of $(i, j)$.

# %%
def im2col(X: np.ndarray, kh: int, kw: int, stride: int, pad: int) -> np.ndarray:
    """Every kh × kw window of the zero-padded images X, (m, C, H, W), as a column.

    Returns (C·kh·kw, m·H_out·W_out). Rows are in the order (c, u, v), and columns in the order (n, i, j),
    with the last index changing fastest.
    """
    ### BEGIN SOLUTION
    m, C, H, W = X.shape
    H_out, W_out = conv_output_size(H, kh, stride, pad), conv_output_size(W, kw, stride, pad)
    padded = np.pad(X.transpose(1, 0, 2, 3), [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    cols = np.empty((C, kh, kw, m, H_out, W_out))
    for u, v in np.ndindex(kh, kw):
        cols[:, u, v] = padded[:, :, u : u + stride * H_out : stride, v : v + stride * W_out : stride]
    return cols.reshape(C * kh * kw, -1)
    ### END SOLUTION


# %% [markdown]
# Now read $(cuv)$ as a single index $r$, and $(nij)$ as a single index $q$. The triple sum has become a plain one:
#
# $$Z_{fq} = b_f + \sum_r K_{fr}\, \text{cols}_{rq}$$
#
# What remains is to put the axes back in their places.

# %%
def conv2d_fast_forward(X: np.ndarray, K: np.ndarray, b: np.ndarray, stride: int, pad: int) -> np.ndarray:
    """The same result as conv2d_forward, from im2col and one matrix product.

    X: (m, C, H, W). K: (F, C, kh, kw). b: (F,). Returns (m, F, H_out, W_out).
    Write it without `conv2d_forward`, and without nested loops (those inside `im2col` do not count).
    """
    ### BEGIN SOLUTION
    (m, _, H, _), (F, _, kh, kw) = X.shape, K.shape
    Z = K.reshape(F, -1) @ im2col(X, kh, kw, stride, pad) + b[:, None]
    return Z.reshape(F, m, conv_output_size(H, kh, stride, pad), -1).transpose(1, 0, 2, 3)
    ### END SOLUTION


# %% [markdown]
# To go backwards we need the gradient of `im2col` itself. All it does is copy: the pixel `e` in the picture went to
# four places. So, by our one rule, `e` collects the gradient from all four. This is **col2im**. It is not the inverse
# of `im2col`, but its transpose.

# %%
def col2im(
    dcols: np.ndarray, input_shape: tuple[int, int, int, int], kh: int, kw: int, stride: int, pad: int
) -> np.ndarray:
    """∂L/∂X, of shape input_shape = (m, C, H, W), given dcols = ∂L/∂cols for cols = im2col(X, kh, kw, stride, pad).

    dcols: (C·kh·kw, m·H_out·W_out), with rows in the order (c, u, v) and columns in the order (n, i, j).
    """
    ### BEGIN SOLUTION
    m, C, H, W = input_shape
    H_out, W_out = conv_output_size(H, kh, stride, pad), conv_output_size(W, kw, stride, pad)
    copies = dcols.reshape(C, kh, kw, m, H_out, W_out)
    dpadded = np.zeros((C, m, H + 2 * pad, W + 2 * pad))
    for u, v in np.ndindex(kh, kw):
        dpadded[:, :, u : u + stride * H_out : stride, v : v + stride * W_out : stride] += copies[:, u, v]
    return dpadded[:, :, pad : pad + H, pad : pad + W].transpose(1, 0, 2, 3)
    ### END SOLUTION


# %% [markdown]
# Between `im2col` and the last rearrangement there is only a dense layer, and you derived its gradients in
# 05-backprop. Retrace the steps of your fast forward pass, last one first.

# %%
def conv2d_fast_backward(
    dout: np.ndarray, X: np.ndarray, K: np.ndarray, stride: int, pad: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All three gradients of the convolution, from im2col, col2im and two matrix products.

    dout: (m, F, H_out, W_out), which already carries any 1/m. X: (m, C, H, W). K: (F, C, kh, kw).
    Returns (dX, dK, db), with the shapes of X, of K, and (F,).
    Write it without `conv2d_grad_kernel`, `conv2d_grad_input` or `conv2d_forward`, and without nested loops
    (those inside `im2col` and `col2im` do not count).
    """
    ### BEGIN SOLUTION
    (m, C, H, W), (F, _, kh, kw) = X.shape, K.shape
    dZ = dout.transpose(1, 0, 2, 3).reshape(F, -1)
    dK = dZ @ im2col(X, kh, kw, stride, pad).T
    dX = col2im(K.reshape(F, -1).T @ dZ, (m, C, H, W), kh, kw, stride, pad)
    return dX, dK.reshape(K.shape), dZ.sum(axis=1)
    ### END SOLUTION


# %% [markdown]
# ## The race
#
# One small batch, forwards and backwards, both ways. The next assignment trains on about 50,000 images in all, so aim
# for less than a millisecond for each. A first call also pays for setting up memory and libraries, so it is not timed.
# After it, each way is repeated for at least a fifth of a second, and we take the mean.

# %%
with demo():
    import timeit

    rng = np.random.default_rng(5)
    batch, filters, upstream = rng.normal(size=(8, 1, 28, 28)), rng.normal(size=(8, 1, 5, 5)), rng.normal(size=(8, 8, 24, 24))

    def with_loops():
        return (
            conv2d_forward(batch, filters, np.ones(8), 1, 0),
            conv2d_grad_input(upstream, filters, batch.shape, 1, 0),
            conv2d_grad_kernel(upstream, batch, filters.shape, 1, 0),
            conv2d_grad_bias(upstream),
        )

    def with_im2col():
        return conv2d_fast_forward(batch, filters, np.ones(8), 1, 0), *conv2d_fast_backward(upstream, batch, filters, 1, 0)

    slow, fast = with_loops(), with_im2col()
    for name, way in ("at first", with_loops), ("with im2col", with_im2col):
        calls, elapsed = timeit.Timer(way).autorange()
        print(f"Time for each image, {name}: {1000 * elapsed / calls / len(batch):.2f} ms")
    print(f"Largest difference between the two: {max(np.abs(np.subtract(*pair)).max() for pair in zip(fast, slow)):.1e}")
