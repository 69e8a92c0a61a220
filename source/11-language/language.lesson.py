# %% [markdown]
# # Language: guess the next letter
#
# *It was the white wha…* You know what comes next, and you knew it without being taught a rule. How much of English
# can a machine pick up from playing this one game, on one novel?
#
# A **language model** gives a probability to every possible next piece of a text. The largest ones are trained on the
# same game, with the loss that you will write here, and they write by drawing one piece at a time, as yours will.
#
# ## Afterwards you will be able to
#
# - turn text into tokens, and tokens into training examples;
# - derive the gradient of a look-up table, and of a layer that is applied at every position;
# - read a loss as nats, bits and perplexity, and say when learning beats counting;
# - train a small model on *Moby-Dick*, and make it write.
#
# **No function may change its arguments**, nor the arrays inside them: the caller still needs them.

# %%
from collections import Counter
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np

from chainrule import check, demo, earlier
from chainrule.teaching import image_plots, plots, sequence_plots, text

# %% [markdown]
# ## Text as numbers
#
# List the symbols that can occur, and replace each by its place in the list. The list is the **vocabulary**, of size
# $V$, and the numbers are **tokens**. A token is a name and not an amount: `b` is not more than `a`.

# %%
with demo():
    train, validation = text.load_moby_dick()
    vocabulary = len(text.ALPHABET)
    print(f"{len(train):,} characters to train on, from these {vocabulary}: {text.ALPHABET!r}")
    print(text.decode(train[:16]), train[:16])

# %% [markdown]
# Single characters make long sequences, and whole words make an endless vocabulary. **Byte-pair encoding** finds
# a middle way. Take the most frequent pair of neighbours, give it a new token, and repeat.
#
# Read from the left, and use no token twice. With the pair $(1, 1)$ and the new token 9,
#
# $$(2,\ \underline{1,\ 1},\ 1,\ 3,\ \underline{1,\ 1}) \;\longrightarrow\; (2,\ 9,\ 1,\ 3,\ 9)$$

# %%
def merge_pair(tokens: np.ndarray, pair: tuple[int, int], new: int) -> np.ndarray:
    """Replace each occurrence of pair[0] followed by pair[1] with the one token `new`.

    Go from left to right, without overlap: a token that has been merged cannot be part of another pair.
    tokens: (n,) integers, with n ≥ 1. `new` is not among them. Returns a flat array of integers, at most n long.
    """
    ### BEGIN SOLUTION
    merged, i = [], 0
    while i < len(tokens):
        if i + 1 < len(tokens) and tokens[i] == pair[0] and tokens[i + 1] == pair[1]:
            merged.append(new)
            i += 2
        else:
            merged.append(tokens[i])
            i += 1
    return np.array(merged)
    ### END SOLUTION


# %% [markdown]
# Nobody tells it what a word is. Watch what 150 merges find in the first few pages. Large models use tens of thousands.

# %%
with demo():
    pieces, pages = list(sequence_plots.SYMBOLS), train[:15_000]
    for _ in range(150):
        (left, right), _ = Counter(pairwise(pages.tolist())).most_common(1)[0]
        pages = np.asarray(merge_pair(pages, (left, right), len(pieces)), int)
        pieces.append(pieces[left] + pieces[right])
    print("First merges:", *pieces[vocabulary : vocabulary + 12])
    print("Longest:     ", *sorted(pieces, key=len)[-8:])
    print("|".join(pieces[token] for token in pages[:45]))
    print(f"15,000 characters have become {len(pages):,} tokens.")

# %% [markdown]
# From here on we keep to single characters, so that every table fits in a picture.
#
# ## The text is its own answer sheet
#
# By the product rule of probability, with no approximation,
#
# $$p(x_0, x_1, \dots, x_{n-1}) = \prod_t p(x_t \mid x_0, \dots, x_{t-1})$$
#
# So a model of whole texts needs only to predict one token from those before it. That is classification with $V$
# classes, and the labels are free. Cut out a **window** of $T$ tokens: the target at each position is the token after it.

# %%
with demo():
    _, axes = plt.subplots(3, 1, figsize=(7, 3), layout="constrained")
    letters = [list("call_me_ishmael")]
    image_plots.grid(letters, "inputs of the window that starts at 2, with T = 5", [(0, 2, 1, 5)], axes[0])
    image_plots.grid(letters, "its targets", [(0, 3, 1, 5)], axes[1])
    image_plots.grid([range(15)], "position", ax=axes[2])
    plt.show()

# %%
def windows(tokens: np.ndarray, starts: np.ndarray, T: int) -> tuple[np.ndarray, np.ndarray]:
    """(inputs, targets): a row of T consecutive tokens for each start, and the token that follows each of them.

    tokens: (n,) integers. starts: (m,) integers from 0 to n - T - 1, in any order, and perhaps repeated.
    Row s of inputs begins with tokens[starts[s]]. Returns two arrays of integers, each (m, T).
    """
    ### BEGIN SOLUTION
    positions = starts[:, None] + np.arange(T)
    return tokens[positions], tokens[positions + 1]
    ### END SOLUTION


# %% [markdown]
# ## Features come last now
#
# Until now, samples were columns. Here an array has a sample $s$, a position $t$ and a feature $j$, and soon it will have
# more. NumPy's `@` works on the *last* axes and repeats itself over all those before, and broadcasting lines shapes up
# from the right. So with the features last, one line serves any number of leading axes. PyTorch does the same.
#
# | | Until now | From now on |
# |---|---|---|
# | data | `(n_in, m)` | tokens `(m, T)`, and sequences `(m, T, n_in)` |
# | weights and bias | `(n_out, n_in)` and `(n_out, 1)` | `(n_out, n_in)` and `(n_out,)` |
# | a layer | `W @ X + b` | `X @ W.T + b` |
# | the loss is a mean over | $m$ samples | $m \cdot T$ positions |
#
# ## First, just count
#
# The simplest model looks back one token. Let $N_{ab}$ count how often $b$ comes right after $a$, a pair that is
# called a **bigram**. A pair that the training text happens to lack is not impossible, so add $\alpha$ to every count:
#
# $$P_{ab} = p(\text{next is } b \mid \text{this is } a) = \frac{N_{ab} + \alpha}{\sum_c \,(N_{ac} + \alpha)}$$

# %%
def bigram_probabilities(tokens: np.ndarray, V: int, alpha: float) -> np.ndarray:
    """P[a, b], the chance that b comes right after a, from the counts of neighbouring pairs with alpha added to each.

    tokens: (n,) integers from 0 to V - 1, not all of which need occur. They hold n - 1 pairs. alpha > 0.
    Returns (V, V), with rows that sum to 1.
    """
    ### BEGIN SOLUTION
    counts = np.zeros((V, V))
    np.add.at(counts, (tokens[:-1], tokens[1:]), 1)
    smoothed = counts + alpha
    return smoothed / smoothed.sum(axis=1, keepdims=True)
    ### END SOLUTION


# %% [markdown]
# In the picture, `_` is a space and `¶` ends a paragraph. Find the row of `q`.

# %%
with demo():
    counted = np.asarray(bigram_probabilities(train, vocabulary, 0.1))
    sequence_plots.bigram_table(counted, "Counted in Moby-Dick")
    plt.show()

# %% [markdown]
# ## How surprised is the model?
#
# A model gives logits $Z_{stv}$, one for each token $v$ that could come next. Softmax turns them into probabilities, and the
# loss is the cross-entropy: the mean surprise, $-\ln p$, at the tokens $y_{st}$ that really came.
#
# $$P_{stv} = \frac{e^{Z_{stv}}}{\sum_u e^{Z_{stu}}}, \qquad
# L = -\frac{1}{mT} \sum_{s,t} \ln P_{s,t,y_{st}} = \frac{1}{mT} \sum_{s,t} \Big( \ln \sum_u e^{Z_{stu}} - Z_{s,t,y_{st}} \Big)$$
#
# The last form never takes the logarithm of a probability that has been rounded to 0. As in 03-loss, you can shift all
# the logits of one position by the same amount, to keep the exponentials in range.

# %%
def sequence_loss(Z: np.ndarray, targets: np.ndarray) -> float:
    """The cross-entropy in nats (natural logarithms), averaged over all m·T positions.

    Z: (m, T, V) logits, anywhere from -1000 to 1000. targets: (m, T) integers from 0 to V - 1. Returns one number.
    """
    ### BEGIN SOLUTION
    shifted = Z - Z.max(axis=-1, keepdims=True)
    chosen = np.take_along_axis(shifted, targets[..., None], axis=-1)[..., 0]
    return float(np.mean(np.log(np.exp(shifted).sum(axis=-1)) - chosen))
    ### END SOLUTION


# %% [markdown]
# The same loss goes by three names. $L$ is in **nats**. $L / \ln 2$ is in **bits**: the space that each token would take
# in a file compressed with this model. And $e^L$ is the **perplexity**: the model is as unsure as if it had to pick
# among that many equally likely tokens. We measure on chapters that were not counted.

# %%
with demo():
    held_inputs, held_targets = map(np.asarray, windows(validation, np.arange(0, len(validation) - 100, 100), 100))
    frequencies = np.bincount(train) / len(train)
    for name, table in {
        "blind guessing": np.ones((vocabulary, vocabulary)),
        "letter frequencies": np.tile(frequencies, (vocabulary, 1)),
        "counted bigrams": counted,
    }.items():
        nats = np.asarray(sequence_loss(np.log(table)[held_inputs], held_targets)).item()
        print(f"{name:>18}: {nats:.3f} nats, {nats / np.log(2):.2f} bits, perplexity {np.exp(nats):.1f}")

# %% [markdown]
# **Question.** A friend's untrained network, for these 39 characters, starts with a loss of 12 nats. What loss would
# you expect of a model that knows nothing? What must be true of your friend's logits, and what would you change?

# %% [markdown] question="loss-at-the-start" points=2
# ### BEGIN SOLUTION
# A model that knows nothing should give every token 1/39, for a loss of ln 39 = 3.66 nats and a perplexity of 39. A
# loss of 12 means that the right token typically gets e⁻¹², far less than by blind guessing. So the logits differ widely
# at random, and the network is confidently wrong. Start the last layer with smaller weights, so that all the logits are
# nearly equal.
# ### END SOLUTION

# %% [markdown]
# To learn, we need the gradient. The logit $Z_{stv}$ appears in the term of its own position only. It is always inside
# the sum over $u$, and it appears once more if $v$ is the target:
#
# $$\frac{\partial L}{\partial Z_{stv}} = \frac{1}{mT} \left( \frac{\partial}{\partial Z_{stv}} \ln \sum_u e^{Z_{stu}}
# - \delta_{v,\,y_{st}} \right)$$
#
# Take the remaining derivative, and you will recognise it.

# %%
def sequence_loss_grad(Z: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """dZ, the gradient of sequence_loss. It carries the 1/(m·T) of the mean.

    Z: (m, T, V) logits, anywhere from -1000 to 1000. targets: (m, T) integers from 0 to V - 1. Returns (m, T, V).
    Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    weights = np.exp(Z - Z.max(axis=-1, keepdims=True))
    P = weights / weights.sum(axis=-1, keepdims=True)
    is_target = targets[..., None] == np.arange(Z.shape[-1])
    return (P - is_target) / targets.size
    ### END SOLUTION


# %% [markdown]
# ## A vector for each token
#
# A network cannot multiply a name by a weight. So give each token $v$ a row of $d$ numbers, its **embedding**, and let
# gradient descent choose them. For the tokens $x_{st}$, the layer only looks rows up:
#
# $$\text{out}_{stj} = E_{x_{st},\,j} = \sum_v \delta_{v,\,x_{st}}\, E_{vj}$$
#
# The second form shows that this is a dense layer on one-hot inputs, with all the multiplications by 0 left out.

# %%
def embedding_forward(E: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Each token's row of the table E.

    E: (V, d). tokens: (m, T) integers from 0 to V - 1. Returns (m, T, d).
    """
    ### BEGIN SOLUTION
    return E[tokens]
    ### END SOLUTION


# %% [markdown]
# Going back, the old rule holds: a number that was used many times collects a term from every use.
#
# $$\frac{\partial L}{\partial E_{vj}} = \sum_{s,t} \frac{\partial L}{\partial\, \text{out}_{stj}}\; \delta_{v,\,x_{st}}$$

# %%
with demo():
    _, axes = plt.subplots(1, 3, figsize=(7, 2.8), width_ratios=[1, 2, 2], layout="constrained")
    image_plots.grid([[2], [0], [2], [3]], "tokens", [(0, 0, 1, 1), (2, 0, 1, 1)], axes[0])
    image_plots.grid([[1, 5], [3, -2], [10, 20], [4, 7]], "dout", [(0, 0, 1, 2), (2, 0, 1, 2)], axes[1])
    image_plots.grid([[3, -2], [0, 0], [11, 25], [4, 7]], "dE, rows 0 to 3", [(2, 0, 1, 2)] * 2, axes[2])
    plt.show()

# %%
def embedding_backward(dout: np.ndarray, tokens: np.ndarray, V: int) -> np.ndarray:
    """dE, for out = embedding_forward(E, tokens). dout already carries the 1/(m·T) of the loss.

    dout: (m, T, d). tokens: (m, T) integers from 0 to V - 1. A token may occur many times, or never.
    Returns (V, d). Derive it by hand, without finite differences or `sympy.diff`.
    """
    ### BEGIN SOLUTION
    dE = np.zeros((V, dout.shape[-1]))
    np.add.at(dE, tokens, dout)
    return dE
    ### END SOLUTION


# %% [markdown]
# ## Learning what we counted
#
# Take $d = V$, and use each token's row directly as the logits of the next. This model has never heard of counting. It
# starts from zeros, and follows your gradients with your own Adam from 06-training.

# %%
with demo():
    adam_update = earlier("06-training").adam_update

    def descend(parameters, gradients_of, steps, lr):
        """Adam, at a rate that falls to 0."""
        states = [(w, np.zeros(w.shape), np.zeros(w.shape)) for w in parameters]
        for step in range(1, steps + 1):
            grads, rate = gradients_of(*(w for w, _, _ in states)), lr * (1 - step / steps)
            states = [adam_update(w, np.asarray(g), m, v, step, rate, 0.9, 0.99, 1e-8) for (w, m, v), g in zip(states, grads)]
        return [w for w, _, _ in states]

    def batch(m, T):
        return map(np.asarray, windows(train, rng.integers(len(train) - T, size=m), T))

    def bigram_gradients(E):
        inputs, targets = batch(32, 32)
        dZ = sequence_loss_grad(np.asarray(embedding_forward(E, inputs)), targets)
        return [embedding_backward(np.asarray(dZ), inputs, vocabulary)]

    rng = np.random.default_rng(0)
    (logits,) = descend([np.zeros((vocabulary, vocabulary))], bigram_gradients, 500, 0.2)
    _, axes = plt.subplots(1, 2, figsize=(11.5, 5), layout="constrained")
    sequence_plots.bigram_table(counted, "Counted", axes[0])
    sequence_plots.bigram_table(np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True), "Learned", axes[1])
    plt.show()
    for name, table in {"Counted": np.log(counted), "Learned": logits}.items():
        print(f"{name} bigrams: {np.asarray(sequence_loss(table[held_inputs], held_targets)).item():.3f} nats")

# %% [markdown]
# That is no accident. Over the whole text, the gradient of row $a$ is proportional to $P_{ab} \sum_c N_{ac} - N_{ab}$,
# which vanishes just when $P$ holds the counted shares. So why learn at all? To do better we must look further back,
# and there counting gets into trouble. Here it is with $k$ characters of context.

# %%
with demo():
    def counted_loss(tokens, k, alpha=0.1):
        """The loss on `tokens` of counts from the training text, and the share of their contexts that it lacks."""
        def codes(source):
            return np.lib.stride_tricks.sliding_window_view(source, k + 1) @ vocabulary ** np.arange(k, -1, -1)

        seen, asked = np.sort(codes(train)), codes(tokens)
        first = asked - asked % vocabulary
        matches = np.searchsorted(seen, asked + 1) - np.searchsorted(seen, asked)
        contexts = np.searchsorted(seen, first + vocabulary) - np.searchsorted(seen, first)
        return -np.log((matches + alpha) / (contexts + alpha * vocabulary)).mean(), (contexts == 0).mean()

    print("k   training   validation   contexts never seen")
    for k in (1, 2, 3, 4, 6, 8):
        (fitted, _), (held, unseen) = counted_loss(train[:60_000], k), counted_loss(validation, k)
        print(f"{k}   {fitted:8.2f}   {held:10.2f}   {unseen:19.1%}")

# %% [markdown]
# ## A network that looks further back
#
# Look up the embeddings of the last eight characters, lay them side by side, and feed them to an MLP. You need one more
# piece: the backward pass of a dense layer, with features last. The same weights act at every position of every sample:
#
# $$Z_{sti} = \sum_j X_{stj}\, W_{ij} + b_i, \qquad \text{so} \qquad
# \frac{\partial L}{\partial W_{ij}} = \sum_{s,t} \frac{\partial L}{\partial Z_{sti}}\, X_{stj}$$
#
# Find the other two in the same way. Which outputs does $b_i$ feed, and which does $X_{stj}$?

# %%
def dense_backward(dZ: np.ndarray, X: np.ndarray, W: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(dX, dW, db), for Z = X @ W.T + b. dZ already carries the 1/(m·T) of the loss.

    dZ: (m, T, n_out). X: (m, T, n_in). W: (n_out, n_in). dX and dW have the shapes of X and W, and db is (n_out,).
    Derive it by hand, without finite differences or `sympy.diff`. You will train with it, so write it without
    nested loops.
    """
    ### BEGIN SOLUTION
    n_out, n_in = W.shape
    rows = dZ.reshape(-1, n_out)
    return (rows @ W).reshape(X.shape), rows.T @ X.reshape(-1, n_in), rows.sum(axis=0)
    ### END SOLUTION


# %% [markdown]
# Each window now makes one prediction, of the character after its end. Training takes a few seconds.

# %%
with demo():
    context, width, hidden = 8, 12, 128

    def mlp(inputs, E, W1, b1, W2, b2):
        X = np.reshape(embedding_forward(E, inputs), (len(inputs), context * width))
        A = np.maximum(X @ W1.T + b1, 0)
        return X[:, None], A[:, None], (A @ W2.T + b2)[:, None]

    def mlp_gradients(E, W1, b1, W2, b2):
        inputs, targets = batch(128, context)
        X, A, Z = mlp(inputs, E, W1, b1, W2, b2)
        losses.append(np.asarray(sequence_loss(Z, targets[:, -1:])).item())
        dA, dW2, db2 = dense_backward(np.asarray(sequence_loss_grad(Z, targets[:, -1:])), A, W2)
        dX, dW1, db1 = dense_backward(dA * (A > 0), X, W1)
        return embedding_backward(np.reshape(dX, (-1, context, width)), inputs, vocabulary), dW1, db1, dW2, db2

    rng, losses = np.random.default_rng(1), []
    shapes = [(vocabulary, width), (hidden, context * width), (hidden,), (vocabulary, hidden), (vocabulary,)]
    model = descend([rng.normal(0, 0.05, shape) for shape in shapes], mlp_gradients, 4000, 0.01)

    inputs, targets = map(np.asarray, windows(validation, np.arange(len(validation) - context), context))
    nats = np.asarray(sequence_loss(mlp(inputs, *model)[-1], targets[:, -1:])).item()
    print(f"MLP: {nats:.3f} nats on the validation chapters, with {sum(w.size for w in model):,} parameters")
    _, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
    curve = np.reshape(losses, (-1, 50)).mean(axis=1)
    baseline = np.full(len(curve), counted_loss(validation, 1)[0])
    plots.loss_curves({"MLP, in training": curve, "counted bigrams": baseline}, left, xlabel="step / 50", ylabel="nats", log=False)
    sequence_plots.embedding_map(model[0], right).set_title("The embeddings, which began as noise")
    plt.show()

# %% [markdown]
# Nobody told it about vowels or punctuation, but tokens that play the same part have moved together. Be fair to counting,
# though: with three or four characters of context, it still beats a network this small and this briefly trained.
#
# **Question.** With eight characters of context, counting does worse on the validation chapters than with one, while your
# MLP does much better. Use the table above to say what goes wrong for counting. What lets the MLP predict in a context
# that it has never seen?

# %% [markdown] question="counting-against-learning" points=2
# ### BEGIN SOLUTION
# There are 39⁸ possible contexts and only a million characters. Over a third of the validation contexts were never seen,
# and there the table can only guess blindly; many others were seen once or twice. It overfits, with about 1.3 nats on the
# training text and 2.5 on new text. Each context has a row of its own, and learns nothing from similar ones. In the MLP,
# all contexts share the same 18,000 parameters. Similar characters get similar embeddings, and distant ones can be given
# little weight, so a new context gives much the same prediction as the known ones that it resembles.
# ### END SOLUTION

# %% [markdown]
# ## Make it write
#
# Draw a token from the model's probabilities, append it to the text, and ask again. Two dials shape the draw. First keep
# only the $k$ largest logits, the **top $k$**, so that no wildly unlikely token can derail the text. Then divide by a
# **temperature** $\tau$:
#
# $$p_v = \frac{e^{z_v / \tau}}{\sum_{u \text{ kept}} e^{z_u / \tau}} \quad \text{if } v \text{ is kept, and otherwise } 0$$
#
# This is Boltzmann's distribution, with $-z_v$ as the energy. When cold, it freezes into the likeliest token. When hot,
# all the tokens that were kept become equally likely.

# %%
def sample_token(z: np.ndarray, temperature: float, top_k: int | None, rng: np.random.Generator) -> int:
    """Draw one token, as an index into z, from the softmax of z / temperature over the top_k largest logits.

    z: (V,) logits, anywhere from -1000 to 1000. temperature > 0. top_k is from 1 to V, or None to keep them all.
    The smallest logit that is kept never ties with one that is not.
    Take all randomness from rng. Any method is right if it gives each token the right chance.
    """
    ### BEGIN SOLUTION
    kept = np.argsort(z)[::-1][:top_k]
    weights = np.exp((z[kept] - z.max()) / temperature)
    return int(rng.choice(kept, p=weights / weights.sum()))
    ### END SOLUTION


# %%
with demo():
    rng = np.random.default_rng(2)
    for temperature, top_k in [(1, 1), (0.5, None), (1, None), (2, None), (2, 3)]:
        written = text.encode("the white whale ").tolist()
        for _ in range(200):
            z = mlp(np.array([written[-context:]]), *model)[-1][0, 0]
            written.append(int(np.ravel(sample_token(z, temperature, top_k, rng))[0]))
        print(f"temperature {temperature}, top_k {top_k}:\n{text.decode(written)!r}\n")

# %% [markdown]
# It is not Melville. But it has found spaces, syllables and the short words, from nothing but guessing the next letter. It
# cannot finish a thought, because it sees only eight characters. The next assignments give it a longer memory.
#
# **Question.** With `top_k` = 1 the model always takes its best guess, and yet it ends up repeating itself. Why must this
# model do so, sooner or later, and never escape? What goes wrong instead at a temperature of 2, with all tokens kept?

# %% [markdown] question="why-sample" points=2
# ### BEGIN SOLUTION
# With top_k = 1 nothing is random: the next character is a fixed function of the last eight. There are only finitely
# many such contexts, so one must come round again, and from then on everything repeats. At a temperature of 2 the
# probabilities are flattened, so unlikely characters are drawn far more often than the model believes that they occur. Each
# one then becomes part of a context unlike any in the novel, and the text falls apart into non-words.
# ### END SOLUTION
