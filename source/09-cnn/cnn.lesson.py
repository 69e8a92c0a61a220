# %% [markdown]
# # Capstone: a network that reads handwriting
#
# Shuffle the 784 pixels of every digit in the same way, and you could no longer read them. Your multilayer
# perceptron (MLP) would learn just as well as before: it has no idea that pixels have neighbours. How much better
# can a network do if it knows?
#
# Two small layers are still missing. After those, every part of a **convolutional neural network** (CNN) is a
# function that you wrote.
#
# ## What you will be able to do
#
# - Write max pooling and flattening, forwards and backwards.
# - Assemble backpropagation through a whole CNN, and test it with finite differences.
# - Train it to read more than 96.5% of digits that it has never seen, and beat your MLP.
# - Train it on any folder of pictures.
#
# The capstone uses your saved work in 02, 03, 05, 06 and 08. **Hand in `weights.npz` together with this notebook.**
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them.

# %%
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo, earlier
from chainrule.teaching import image_plots, plots, simulations
from chainrule.teaching.digits import load_digits
from chainrule.teaching.pictures import load_pictures

# %% [markdown]
# ## The digits
#
# These come from MNIST, by Yann LeCun and Corinna Cortes, made from data of the US standards institute NIST
# (CC BY-SA 3.0; LeCun et al. 1998). You get 3,500 to **train** on, and 500 to **validate** your choices on. Your
# instructor keeps another 1,000 as the **test** set.

# %%
with demo():
    X_train, labels_train, X_validation, labels_validation = load_digits()
    image_plots.gallery(X_train[:24], labels_train[:24], columns=12)
    plt.show()

# %% [markdown]
# ## Max pooling
#
# A feature map says where a filter's pattern occurs, to the pixel. To tell a 7 from a 1, it is enough to know that
# there is a corner *roughly* at the top right. **Max pooling** keeps only the strongest response in each window. It
# has no weights, and treats each channel on its own. With windows of side $k$ and stride $s$,
#
# $$P_{ncij} = \max_{0 \le u,\,v < k} X_{n,\,c,\,si+u,\,sj+v}$$
#
# It is a coarse-graining: the next layer has about $1/s^2$ as many pixels to look at, a quarter for the usual $s = 2$,
# and each stands for more of the image.

# %%
with demo():
    _, axes = plt.subplots(1, 2, figsize=(6, 2.6), width_ratios=[2, 1], layout="constrained")
    example = [[1, 7, 2, 0, -4, -2], [3, 5, 9, 4, -6, -3], [0, 2, 1, 3, 8, 6], [4, 1, 5, 2, 0, 7]]
    image_plots.grid(example, "a feature map", [(0, 0, 2, 2), (0, 4, 2, 2), (2, 2, 2, 2)], axes[0])
    image_plots.grid([[7, 9, -2], [4, 5, 8]], "size 2, stride 2", [(0, 0, 1, 1), (0, 2, 1, 1), (1, 1, 1, 1)], axes[1])
    plt.show()

# %% [markdown]
# Any loops will pass the check. But training calls this function thousands of times, so leave the samples and channels
# to NumPy, as you did in `im2col`.

# %%
def max_pool_forward(X: np.ndarray, size: int, stride: int) -> np.ndarray:
    """The largest value in each size × size window, for each sample and channel.

    X: (m, C, H, W), of any sign. There is no padding, and only windows that fit entirely count. They may overlap.
    Returns (m, C, H_out, W_out).
    """
    ### BEGIN SOLUTION
    rows, columns = X.shape[2] - size + 1, X.shape[3] - size + 1
    pixels = [X[:, :, u : u + rows : stride, v : v + columns : stride] for u, v in np.ndindex(size, size)]
    return np.max(pixels, axis=0)
    ### END SOLUTION


# %% [markdown]
# Nudge a pixel that is not its window's maximum, and nothing happens. Nudge the winner, and the output follows one for
# one. So the gradient is *routed*: each $\delta_{ncij} = \partial L/\partial P_{ncij}$ goes to the pixel that won.
#
# $$\frac{\partial L}{\partial X_{ncyx}} = \sum_{\text{windows } (i,\,j) \text{ won by } (y,\,x)} \delta_{ncij}$$
#
# Ties are common, since blank paper gives the same response everywhere. There the maximum has a kink. But raise all the
# tied pixels together by $\epsilon$, and the output rises by $\epsilon$: their shares must add up to one $\delta$.

# %%
def max_pool_backward(dout: np.ndarray, X: np.ndarray, size: int, stride: int) -> np.ndarray:
    """∂L/∂X for max_pool_forward(X, size, stride), with the shape of X, (m, C, H, W).

    dout: (m, C, H_out, W_out). Windows may overlap, and a pixel that is in none has gradient 0.
    Tied maxima may share their window's gradient in any way that keeps the total.
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    rows, columns = X.shape[2] - size + 1, X.shape[3] - size + 1
    places = [np.s_[:, :, u : u + rows : stride, v : v + columns : stride] for u, v in np.ndindex(size, size)]
    pooled = max_pool_forward(X, size, stride)
    winners = [X[place] == pooled for place in places]
    share = dout / sum(winners)
    dX = np.zeros(X.shape)
    for place, won in zip(places, winners):
        dX[place] += won * share
    return dX
    ### END SOLUTION


# %% [markdown]
# ## From images to columns
#
# The last layer is a dense one, and wants one **column** for each sample. Images have their samples first. With rows
# counted channel by channel, and within a channel as you read a page,
#
# $$A_{(cH + y)W + x,\ n} = X_{ncyx}$$
#
# Beware: there is a way to get the right shape with the samples stirred together.

# %%
def flatten(X: np.ndarray) -> np.ndarray:
    """Images (m, C, H, W) as columns, (C·H·W, m).

    Column n holds sample n in C order: the last index changes fastest.
    """
    ### BEGIN SOLUTION
    return X.reshape(len(X), -1).T
    ### END SOLUTION


# %% [markdown]
# Flattening moves each number to one new place. Its backward pass therefore moves each gradient back.

# %%
def unflatten(A: np.ndarray, shape: tuple[int, int, int, int]) -> np.ndarray:
    """Undo flatten. A: (C·H·W, m), one sample per column. Returns images of shape = (m, C, H, W)."""
    ### BEGIN SOLUTION
    return A.T.reshape(shape)
    ### END SOLUTION


# %% [markdown]
# ## Collect your parts
#
# This cell fetches your functions from your earlier notebooks, as you last saved them. From here on,
# `own.grad_weights` is the one that you wrote in 05-backprop. Run the cell again if you change one.

# %%
with demo():
    def on_images(function):
        """Your element-wise functions only promised to handle matrices."""
        return lambda Z: np.reshape(function(Z.reshape(len(Z), -1)), Z.shape)

    wanted = {
        "02-forward": "relu dense_forward init_layers forward predict",
        "03-loss": "one_hot softmax_cross_entropy softmax_cross_entropy_grad accuracy confusion_matrix",
        "05-backprop": "relu_prime grad_weights grad_bias grad_input backward numerical_gradient",
        "06-training": "train_test_split standardize fit",
        "08-convolution": "conv2d_fast_forward conv2d_fast_backward",
    }
    own = SimpleNamespace(**{name: getattr(earlier(id), name) for id, names in wanted.items() for name in names.split()})
    own.relu, own.relu_prime = on_images(own.relu), on_images(own.relu_prime)
    print(f"Found {len(vars(own))} functions of yours.")

# %% [markdown]
# ## The network
#
# | Layer | Steps | One digit becomes | Parameters |
# |---|---|---|---|
# | input | | 1 × 28 × 28 | |
# | 0 | 8 filters of 5 × 5, ReLU, pooling | 8 × 24 × 24, then 8 × 12 × 12 | 208 |
# | 1 | 32 filters of 5 × 5, ReLU, pooling | 32 × 8 × 8, then 32 × 4 × 4 | 6,432 |
# | 2 | flatten, dense | 512, then 10 logits | 5,130 |
#
# The convolutions have stride 1 and no padding, and the pooling has size 2 and stride 2. As before, `layers` is a list
# of (weights, bias) pairs, `As[k]` is layer k's input, and `Zs[k]` is its result before any activation.
#
# A filter is a neuron with $C \cdot k_h \cdot k_w$ inputs, so your He initialisation serves for it too.

# %%
with demo():
    init_layers = own.init_layers

    def new_cnn(image_shape, n_classes, rng, filters=(8, 32), kernel=5):
        (channels, height, width), layers = image_shape, []
        for count in filters:
            ((W, b),) = init_layers([channels * kernel**2, count], rng)
            layers.append((np.reshape(W, (count, channels, kernel, kernel)), np.ravel(b)))
            channels, height, width = count, (height - kernel + 1) // 2, (width - kernel + 1) // 2
        return [*layers, *init_layers([channels * height * width, n_classes], rng)]

    def cnn_forward(layers, X):
        Zs, As = [], [X]
        for K, b in layers[:-1]:
            Zs.append(np.asarray(own.conv2d_fast_forward(As[-1], K, b, 1, 0)))
            As.append(np.asarray(max_pool_forward(own.relu(Zs[-1]), 2, 2)))
        Zs.append(np.asarray(own.dense_forward(*layers[-1], flatten(As[-1]))))
        return Zs, As

    Zs, As = cnn_forward(new_cnn((1, 28, 28), 10, np.random.default_rng(0)), X_train[:3])
    for k, (A, Z) in enumerate(zip(As, Zs)):
        print(f"As[{k}] is {A.shape}, and Zs[{k}] is {Z.shape}")

# %% [markdown]
# ## The way back is yours
#
# Read `cnn_forward` from the bottom up, and answer each step with its backward partner. Ask at each one: what was this
# step's input, and what shape must its gradient have?
#
# This function has no `check` of its own. It earns its points through the network that it trains, and you test it as
# professionals do, against finite differences.

# %%
def cnn_backward(
    own: SimpleNamespace,
    layers: list[tuple[np.ndarray, np.ndarray]],
    Zs: list[np.ndarray],
    As: list[np.ndarray],
    dZ: np.ndarray,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The gradients [(dK, db), (dK, db), (dW, db)], in layer order, each with the shape of its parameter.

    Zs and As come from cnn_forward, so As[-1] is not yet flattened. dZ is ∂L/∂Zs[-1], of shape (n_classes, m).
    `own` holds your earlier functions, such as own.relu_prime and own.conv2d_fast_backward.
    """
    ### BEGIN SOLUTION
    grads = [(own.grad_weights(dZ, flatten(As[-1])), own.grad_bias(dZ))]
    m, C, H, W = As[-1].shape
    dA = unflatten(own.grad_input(layers[-1][0], dZ), (m, C, H, W))
    for k in reversed(range(len(layers) - 1)):
        dZ = max_pool_backward(dA, own.relu(Zs[k]), 2, 2) * own.relu_prime(Zs[k])
        dA, dK, db = own.conv2d_fast_backward(dZ, As[k], layers[k][0], 1, 0)
        grads.insert(0, (dK, db))
    return grads
    ### END SOLUTION


# %% [markdown]
# The test uses a tiny network, and goes in the order of backpropagation. So the first line that disagrees tells you
# where to look.

# %%
with demo():
    rng = np.random.default_rng(1)
    tiny = [(W, rng.normal(0, 0.3, np.shape(b))) for W, b in new_cnn((2, 15, 14), 3, rng, filters=(3, 4), kernel=3)]
    noise, Y_noise = rng.normal(size=(2, 2, 15, 14)), np.asarray(own.one_hot(np.array([2, 0]), 3))
    Zs, As = cnn_forward(tiny, noise)
    claimed = cnn_backward(own, tiny, Zs, As, np.asarray(own.softmax_cross_entropy_grad(Zs[-1], Y_noise)))

    def loss_with(values, k, part):
        changed = [list(layer) for layer in tiny]
        changed[k][part] = np.reshape(values, np.shape(tiny[k][part]))
        return own.softmax_cross_entropy(cnn_forward(changed, noise)[0][-1], Y_noise)

    for k, part in [(2, 0), (2, 1), (1, 0), (1, 1), (0, 0), (0, 1)]:
        measured = own.numerical_gradient(lambda values, k=k, part=part: loss_with(values, k, part), np.ravel(tiny[k][part]).copy(), 1e-6)
        measured, yours = np.reshape(measured, np.shape(tiny[k][part])), np.asarray(claimed[k][part])
        if yours.shape != measured.shape:
            finding = f"DISAGREES: its shape is {yours.shape}, not {measured.shape}"
        else:
            gap = np.abs(yours - measured).max()
            finding = f"{'agrees' if gap < 1e-4 else 'DISAGREES'} (largest difference {gap:.0e})"
        print(f"Layer {k}, {('weights', 'bias')[part]}: {finding}")

# %% [markdown]
# ## Train
#
# The five steps have not changed: forward, error, backward with its update, repeat, test. Your `fit` does the
# repeating, and never learns that these layers are not dense.
# We add two tricks, and give both to the MLP as well, for a fair race.
#
# - **Cool down.** A large learning rate explores, and a small one settles.
# - **Jiggle.** A 3 that is shifted or slanted a little is still a 3. Distorting each minibatch afresh, which is called
#   *data augmentation*, makes 3,500 digits go much further.

# %%
with demo():
    import timeit

    def train(layers, forward, backward, X, Y, schedule, rng):
        """`schedule` lists (learning rate, epochs). Returns the layers, and the loss of each epoch."""

        def loss_and_grads(layers, columns, Y_b):
            images = np.asarray(unflatten(columns, (columns.shape[1], *X.shape[1:])))
            Zs, As = forward(layers, simulations.jiggle(images, rng))
            dZ = np.asarray(own.softmax_cross_entropy_grad(Zs[-1], Y_b))
            return own.softmax_cross_entropy(Zs[-1], Y_b), backward(layers, Zs, As, dZ)

        history = []
        for lr, epochs in schedule:
            layers, losses = own.fit(layers, np.asarray(flatten(X)), np.asarray(Y), loss_and_grads, lr, 20, epochs, rng)
            history += list(losses)
        return layers, history

    def classify(layers, forward, X):
        """A hundred images at a time, since im2col is hungry for memory."""
        return np.concatenate([own.predict(forward(layers, X[i : i + 100])[0][-1]) for i in range(0, len(X), 100)])

    def cnn_gradients(*arguments):
        return cnn_backward(own, *arguments)

    def mlp_forward(layers, X):
        return own.forward(layers, np.asarray(flatten(X)), own.relu)

    def mlp_gradients(*arguments):
        return own.backward(*arguments, own.relu_prime)

    Y_train, schedule = np.asarray(own.one_hot(labels_train, 10)), [(0.12, 9), (0.05, 4), (0.01, 2)]
    rng = np.random.default_rng(2)
    image_plots.gallery(simulations.jiggle(X_train[[1] * 12], rng), title="One digit, jiggled", columns=12)
    plt.show()
    untrained = new_cnn((1, 28, 28), 10, rng)

    def two_steps():
        train(untrained, cnn_forward, cnn_gradients, X_train[:40], Y_train[:, :40], [(0.1, 1)], rng)

    two_steps()  # a first call also pays for setting up memory and libraries, so it is not timed
    calls, elapsed = timeit.Timer(two_steps).autorange()
    needed = elapsed / calls / 40 * len(X_train) * sum(epochs for _, epochs in schedule)
    print(f"At this speed, training the CNN takes about {needed:.0f} s.")
    if needed > 300:
        print("That is slow. Look for Python loops over samples or channels in your pooling, im2col, col2im and relu.")

# %% [markdown]
# First the one to beat: an MLP with 100 hidden neurons, and nearly seven times as many parameters as the CNN.

# %%
with demo():
    rng = np.random.default_rng(3)
    mlp, mlp_losses = train(own.init_layers([784, 100, 10], rng), mlp_forward, mlp_gradients, X_train, Y_train, schedule, rng)
    mlp_accuracy = own.accuracy(classify(mlp, mlp_forward, X_validation), labels_validation)
    print(f"MLP validation accuracy: {mlp_accuracy:.1%}")

# %%
with demo():
    rng = np.random.default_rng(4)
    cnn, cnn_losses = train(new_cnn((1, 28, 28), 10, rng), cnn_forward, cnn_gradients, X_train, Y_train, schedule, rng)
    guesses = classify(cnn, cnn_forward, X_validation)
    print(f"CNN validation accuracy: {own.accuracy(guesses, labels_validation):.1%}")
    plots.loss_curves({"MLP": mlp_losses, "CNN": cnn_losses}, xlabel="epoch", ylabel="training loss")
    plt.show()

# %% [markdown]
# ## Look inside
#
# Nobody told the first layer what to look for. Compare its filters with the edge detectors that we chose by hand in
# 08-convolution: they still carry much of their random start, but some of their maps pick out strokes of one direction.
# Then look at the digits that the network gets wrong: would you have done better?

# %%
with demo():
    image_plots.gallery(cnn[0][0], title="The first layer's filters (red is positive)", signed=True)
    image_plots.gallery(own.relu(cnn_forward(cnn, X_validation[:1])[0][0])[0], title="What each finds in one digit")
    plots.confusion_matrix(own.confusion_matrix(guesses, labels_validation, 10))
    missed = np.flatnonzero(guesses != labels_validation)[:16]
    image_plots.gallery(X_validation[missed], [f"{labels_validation[n]} read as {guesses[n]}" for n in missed])
    plt.show()

# %% [markdown]
# ## Hand in your weights
#
# The next cell saves the network as `weights.npz`. The grader runs it on the 1,000 test digits: **96.5% earns all the
# points, and 94% earns half**. Your own check cannot see those digits, so it runs the saved network on the 500
# validation digits. That is a fair estimate if you have not trained on them. It grows a little too hopeful with every
# choice that you tune on them.
#
# You may change the training in any way, and also the two convolutions: up to 32 filters in the first and 64 in the
# second, with kernels of up to 7 × 7. The steps of `cnn_forward` and the pixels' range, 0 to 1, must stay as they are.

# %%
with demo():
    (K1, b1), (K2, b2), (W3, b3) = cnn
    np.savez("weights.npz", K1=K1, b1=b1, K2=K2, b2=b2, W3=W3, b3=b3)
    print("Saved weights.npz. Hand it in with this notebook.")

# %%
check("weights")

# %% [markdown]
# ### Question: why does it win, and by how much?
#
# (a) The CNN has far fewer parameters than the MLP, and yet does better. Why? What would happen to each if we shuffled
# the pixels of all images in the same way, before training (and without jiggling)?
#
# (b) You try twenty settings, and keep the one with the best accuracy on the 500 validation digits, 98%. Estimate the
# statistical error of that figure. Do you expect the test accuracy to be higher or lower, and why?

# %% [markdown] question="why-it-wins" points=3
# ### BEGIN SOLUTION
# (a) The CNN has two true facts about images built in: strokes are local, and look the same wherever they are. Each
# filter is trained by every position of every image, and pooling makes small shifts matter less. The MLP has to learn
# all that from the data, for each position apart. A fixed shuffle only reorders the columns of the MLP's first matrix,
# so it learns just as well. The CNN's windows would hold unrelated pixels, and it would lose its advantage.
#
# (b) The count of right answers is binomial, so the error is √(0.98 · 0.02 / 500) ≈ 0.6 percentage points. Lower, on
# average: the best of twenty noisy figures is likely to have been lucky, and the luck does not carry over. That is why
# the test set plays no part in any choice.
# ### END SOLUTION

# %% [markdown]
# ## Once more, on any pictures
#
# Nothing in your network knows about digits. Here are the five steps again, for a question that astronomers ask of
# millions of images: is this galaxy a spiral or an elliptical? Ours are simulated.
#
# To use your own pictures, make a folder with one sub-folder for each class, such as `pets/cats/` and `pets/dogs/`, and
# set `folder = "pets"`. Keep it outside the folder that you hand in. Any sizes will do. Expect photographs to be much
# harder: at 28 × 28 pixels, even you may not tell a cat from a dog.

# %%
with demo():
    folder = None
    rng = np.random.default_rng(5)
    if folder is None:
        (images, kinds), names = simulations.galaxies(rng, 600), simulations.GALAXY_CLASSES
    else:
        album = load_pictures(folder, size=28, colour=True)
        images, kinds, names = album.X, album.labels, album.class_names
    targets = np.asarray(own.one_hot(kinds, len(names)))
    seen, Y_seen, unseen, Y_unseen = map(np.asarray, own.train_test_split(np.asarray(flatten(images)), targets, 0.25, rng))
    seen, unseen = (np.asarray(unflatten(A, (A.shape[1], *images.shape[1:]))) for A in (seen, unseen))
    # All pixels count as one feature, so that the same shift and scale apply everywhere.
    scaled = own.standardize(seen.reshape(1, -1), unseen.reshape(1, -1))

    fresh = new_cnn(images.shape[1:], len(names), rng, filters=(8, 16))
    sorter, _ = train(fresh, cnn_forward, cnn_gradients, np.reshape(scaled[0], seen.shape), Y_seen, [(0.02, 20), (0.005, 4)], rng)

    verdicts, truth = classify(sorter, cnn_forward, np.reshape(scaled[1], unseen.shape)), np.asarray(own.predict(Y_unseen))
    captions = [names[said] + " (wrong)" * int(said != true) for said, true in zip(verdicts[:16], truth)]
    image_plots.gallery(unseen[:16], captions, title="Held-out pictures, and what your network calls them")
    plt.show()
    print(f"Held-out accuracy on {' and '.join(names)}: {own.accuracy(verdicts, truth):.1%}")
    print(f"Always naming the commonest class would give {np.bincount(truth).max() / len(truth):.1%}.")
