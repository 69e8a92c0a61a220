"""Known wrong answers. Each docstring is what the student reads."""

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions import convolution as right


def padded(X, pad, **options):
    return np.pad(X, [(0, 0), (0, 0), (pad, pad), (pad, pad)], **options)


def turned(K):
    return K[:, :, ::-1, ::-1]


def output_shape(image, kernel, stride, pad):
    return tuple(right.conv_output_size(size, k, stride, pad) for size, k in zip(image[-2:], kernel[-2:]))


def windows(output, kernel, step):
    """Each output position, with the index of its window in the padded images."""
    for i, j in np.ndindex(*output[-2:]):
        yield i, j, np.s_[..., step * i : step * i + kernel[-2], step * j : step * j + kernel[-1]]


def cropped(dpadded, input_shape, pad):
    return dpadded[:, :, pad : pad + input_shape[2], pad : pad + input_shape[3]]


def padded_gradient(dout, K, input_shape, stride, pad):
    m, C, H, W = input_shape
    return right.conv2d_grad_input(dout, K, (m, C, H + 2 * pad, W + 2 * pad), stride, 0)


def shared(id, message, **answers):
    """One mistake as it shows in several exercises, or in several forms."""
    return [
        Mistake(exercise, id, message, form)
        for exercise, forms in answers.items()
        for form in (forms if isinstance(forms, list) else [forms])
    ]


# One dimension


@mistake("locally_connected")
def first_row_everywhere(signal, W):
    """Every output uses the first row of W. In this layer nothing is shared: each output has its own weights."""
    return right.conv1d(signal, W[0])


@mistake("locally_connected")
def window_never_moves(signal, W):
    """Every output looks at the first k inputs. The window has to move along with the output's index."""
    return W @ signal[: W.shape[1]]


@mistake("locally_connected")
def one_input_per_output(signal, W):
    """All the weights of output i multiply the same input. Each weight belongs to another place in the window."""
    return W.sum(axis=1) * signal[: len(W)]


@mistake("conv1d", "kernel-flipped")
def reversed_kernel(signal, kernel):
    """Your kernel is reversed, as in a mathematician's convolution and in np.convolve. Here the first weight meets
    the first input of the window."""
    return np.convolve(signal, kernel, "valid")


@mistake("conv1d")
def last_window_missing(signal, kernel):
    """Your values are right, but the last one is missing. The window that ends on the last input fits too."""
    return right.conv1d(signal, kernel)[:-1]


@mistake("conv1d")
def last_window_left_at_zero(signal, kernel):
    """Your last output is still 0: the loop stops one window early."""
    return np.append(right.conv1d(signal, kernel)[:-1], 0)


@mistake("conv1d")
def window_averaged(signal, kernel):
    """You average the products in each window. They are only added."""
    return right.conv1d(signal, kernel) / len(kernel)


overhanging = shared(
    "signal-padded",
    "Your kernel also hangs over the ends of the signal. With no padding, only windows that fit entirely count.",
    conv1d=[lambda signal, kernel, mode=mode: np.correlate(signal, kernel, mode) for mode in ("same", "full")],
)


@mistake("conv1d", "kernel-flipped-and-padded")
def plain_convolve(signal, kernel):
    """This is np.convolve's result, which differs in two ways: it reverses the kernel, and lets it hang over the ends
    of the signal."""
    return np.convolve(signal, kernel)


# The output's size


@mistake("conv_output_size")
def padding_counted_once(size, kernel, stride, pad):
    """You count the padding once, but the image has two ends."""
    return (size + pad - kernel) // stride + 1


@mistake("conv_output_size")
def padding_left_out(size, kernel, stride, pad):
    """You leave out the padding. Windows slide over the zeros too."""
    return (size - kernel) // stride + 1


@mistake("conv_output_size")
def first_window_not_counted(size, kernel, stride, pad):
    """You count the steps between windows. There is also a window before the first step."""
    return (size + 2 * pad - kernel) // stride


@mistake("conv_output_size")
def not_rounded(size, kernel, stride, pad):
    """You return a fraction when the stride leaves a remainder. Part of a window does not count."""
    return (size + 2 * pad - kernel) / stride + 1


@mistake("conv_output_size")
def rounded_up(size, kernel, stride, pad):
    """You round up, which counts a last window that sticks out of the padded image."""
    return -(-(size + 2 * pad - kernel) // stride) + 1


@mistake("conv_output_size")
def first_window_divided(size, kernel, stride, pad):
    """You count the windows for stride 1, then divide them all by the stride. The first is there whatever the stride:
    only the distance that it travels is divided."""
    return (size + 2 * pad - kernel + 1) // stride


# Forward, slow or fast


def forward(id, message, *forms):
    return shared(id, message, conv2d_forward=list(forms), conv2d_fast_forward=list(forms))


def matching_channel(X, K, b, stride, pad):
    maps = [right.conv2d_forward(X[:, f, None], K[f, f, None, None], b[f, None], stride, pad) for f in range(len(K))]
    return np.concatenate(maps, axis=1)


def unit_steps(X, K, b, stride, pad):
    rows, columns = output_shape(X.shape, K.shape, stride, pad)
    return right.conv2d_forward(X, K, b, 1, pad)[:, :, :rows, :columns]


forwards = [
    *forward(
        "kernel-flipped",
        "Your kernel is turned by 180°, as in a mathematician's convolution. Here it lies on the window as it is.",
        lambda X, K, b, stride, pad: right.conv2d_forward(X, turned(K), b, stride, pad),
    ),
    *forward(
        "bias-missing",
        "Your sums are right, but the bias is missing. Each filter adds its own to every one of its outputs.",
        lambda X, K, b, stride, pad: right.conv2d_forward(X, K, 0 * b, stride, pad),
    ),
    *shared(
        "bias-per-product",
        "You add the bias to every product, so it counts once for each weight. An output gets it once, after the sum.",
        conv2d_forward=lambda X, K, b, stride, pad: right.conv2d_forward(X, K, b * K[0].size, stride, pad),
    ),
    *shared(
        "bias-per-channel",
        "You add the bias once for each input channel. An output gets it once, after the channels are summed.",
        conv2d_forward=lambda X, K, b, stride, pad: right.conv2d_forward(X, K, b * K.shape[1], stride, pad),
    ),
    *shared(
        "channels-not-summed",
        "Each of your outputs comes from a single input channel. A filter looks at all of them, and adds them up.",
        conv2d_forward=[
            matching_channel,
            lambda X, K, b, stride, pad: right.conv2d_forward(X[:, :1], K[:, :1], b, stride, pad),
            lambda X, K, b, stride, pad: right.conv2d_forward(X[:, -1:], K[:, -1:], b, stride, pad),
        ],
    ),
    *shared(
        "padding-not-zero",
        "Your border repeats the image's own pixels. It should be zeros.",
        conv2d_forward=lambda X, K, b, stride, pad: right.conv2d_forward(padded(X, pad, mode="edge"), K, b, stride, 0),
    ),
    *shared(
        "padding-on-one-side",
        "All of your padding lies below and to the right of the image. The image belongs in the middle of it.",
        conv2d_forward=lambda X, K, b, stride, pad: right.conv2d_forward(
            np.roll(padded(X, pad), (-pad, -pad), (2, 3)), K, b, stride, 0
        ),
    ),
]


def by_loops(size=output_shape, border=padded, kernel=lambda K: K.shape, channels=lambda f: slice(None)):
    """The four loops that most students write, with one part replaced."""

    def answer(X, K, b, stride, pad):
        Z, source = np.zeros((len(X), len(K), *size(X.shape, kernel(K), stride, pad))), border(X, pad)
        for n, f in np.ndindex(Z.shape[:2]):
            for i, j, window in windows(Z.shape, kernel(K), stride):
                Z[n, f, i, j] = np.sum(source[n, channels(f)][window] * K[f]) + b[f]
        return Z

    return answer


loops = [
    *shared(
        "size-padded-twice",
        "Your output is too large when there is padding: its size counts the border twice. Is the height that you give "
        "to conv_output_size that of the image before or after padding?",
        conv2d_forward=by_loops(size=lambda image, kernel, stride, pad: output_shape(image, kernel, stride, 2 * pad)),
    ),
    *shared(
        "output-assumed-square",
        "Your output is always square. Images and kernels need not be, so rows and columns each have their own count.",
        conv2d_forward=by_loops(size=lambda *args: output_shape(*args)[:1] * 2),
    ),
    *shared(
        "every-axis-padded",
        "You pad all four axes, which adds blank samples and channels. Only rows and columns get a border.",
        conv2d_forward=by_loops(border=np.pad),
        im2col=lambda X, kh, kw, stride, pad: right.im2col(np.pad(X, pad), kh, kw, stride, 0),
    ),
    *shared(
        "padding-forgotten",
        "Your output has the right size, but you take the windows from the image without its padding.",
        conv2d_forward=by_loops(border=lambda X, pad: X),
    ),
    *shared(
        "channels-not-summed",
        "Filter f reads only input channel f. Every filter looks at all the input channels, and adds them up.",
        conv2d_forward=by_loops(channels=lambda f: f),
    ),
]
crosswise = shared(
    "height-and-width-swapped",
    "Height and width have changed places. Axis 2 counts rows and axis 3 columns, in images, kernels and output alike.",
    conv2d_forward=[
        by_loops(size=lambda image, *rest: output_shape(image[:1:-1], *rest)),
        by_loops(kernel=lambda K: K.shape[:1:-1]),
        lambda *args: right.conv2d_forward(*args).swapaxes(2, 3),
    ],
    conv2d_fast_forward=lambda *args: (Z := right.conv2d_forward(*args)).reshape(Z.swapaxes(2, 3).shape),
    conv2d_grad_kernel=lambda *args: right.conv2d_grad_kernel(*args).swapaxes(2, 3),
    conv2d_grad_input=lambda *args: right.conv2d_grad_input(*args).swapaxes(2, 3),
)


@mistake("conv2d_fast_forward")
def samples_and_filters_mixed(X, K, b, stride, pad):
    """The shape is right, but maps end up under the wrong sample and filter. The product has the filters first, and
    reshape never moves an axis past another."""
    Z = right.conv2d_forward(X, K, b, stride, pad)
    return Z.swapaxes(0, 1).reshape(Z.shape)


@mistake("conv2d_fast_forward")
def filters_first(X, K, b, stride, pad):
    """Your result has the filters on its first axis, as the product does. The samples should come first."""
    return right.conv2d_forward(X, K, b, stride, pad).swapaxes(0, 1)


# Backward


@mistake("conv2d_grad_bias")
def positions_averaged(dout):
    """You average over the positions in a map. The bias is used at each of them, and every use adds a whole term."""
    return dout.mean(axis=(2, 3)).sum(axis=0)


@mistake("conv2d_grad_bias")
def everything_averaged(dout):
    """You take a mean. Every use of the bias adds a whole term, and any 1/m is in dout already."""
    return dout.mean(axis=(0, 2, 3))


@mistake("conv2d_grad_bias")
def samples_not_summed(dout):
    """You have one gradient for each sample. They all share the same bias, so their terms add up."""
    return dout.sum(axis=(2, 3))


@mistake("conv2d_grad_bias")
def positions_not_summed(dout):
    """You have one gradient for each position. A filter has a single bias, which all positions share."""
    return dout.sum(axis=0)


@mistake("conv2d_grad_bias")
def one_per_sample(dout):
    """You keep the axis of the samples. The biases belong to the filters, which are on the next axis."""
    return dout.sum(axis=(1, 2, 3))


@mistake("conv2d_grad_bias")
def axes_kept(dout):
    """Your sums are right, but the summed axes are still there. Unlike a dense layer's, this bias is flat: (F,)."""
    return dout.sum(axis=(0, 2, 3), keepdims=True)


def fast_backward(dX=right.conv2d_grad_input, dK=right.conv2d_grad_kernel, db=right.conv2d_grad_bias):
    return lambda dout, X, K, stride, pad: (
        dX(dout, K, X.shape, stride, pad),
        dK(dout, X, K.shape, stride, pad),
        db(dout),
    )


def mean_kernel(dout, *rest):
    return right.conv2d_grad_kernel(dout, *rest) / len(dout)


def mean_bias(dout):
    return right.conv2d_grad_bias(dout) / len(dout)


means = shared(
    "divided-by-batch-size",
    "You divide by m, the batch size. dout already carries the 1/m, so this step only sums over the samples.",
    conv2d_grad_bias=mean_bias,
    conv2d_grad_kernel=mean_kernel,
    conv2d_grad_input=lambda dout, *rest: right.conv2d_grad_input(dout, *rest) / len(dout),
    conv2d_fast_backward=[fast_backward(dK=mean_kernel, db=mean_bias), fast_backward(dK=mean_kernel)],
)


@mistake("conv2d_grad_kernel", "kernel-flipped")
def turned_gradient(dout, X, kernel_shape, stride, pad):
    """Your dK is turned by 180°. The forward pass does not flip the kernel, so each weight pairs with the pixel at
    its own place in the window."""
    return turned(right.conv2d_grad_kernel(dout, X, kernel_shape, stride, pad))


@mistake("conv2d_grad_kernel")
def last_sample_only(dout, X, kernel_shape, stride, pad):
    """Only the last sample counts in your dK. All samples pass through the same kernel, so their terms add up."""
    return right.conv2d_grad_kernel(dout[-1:], X[-1:], kernel_shape, stride, pad)


@mistake("conv2d_grad_kernel")
def padding_forgotten(dout, X, kernel_shape, stride, pad):
    """You take the windows from the image without its padding. They must be the ones that the forward pass saw."""
    dK = np.zeros(kernel_shape)
    for n, f in np.ndindex(dout.shape[:2]):
        for i, j, window in windows(dout.shape, kernel_shape, stride):
            dK[f] += dout[n, f, i, j] * X[n][window]
    return dK


def last_window(samples):
    def answer(dout, X, kernel_shape, stride, pad):
        last = np.zeros(dout.shape)
        last[samples, :, -1, -1] = dout[samples, :, -1, -1]
        return right.conv2d_grad_kernel(last, X, kernel_shape, stride, pad)

    return answer


def overwriting(filters):
    def answer(dout, K, input_shape, stride, pad):
        dpadded = padded(np.zeros(input_shape), pad)
        for i, j, window in windows(dout.shape, K.shape, stride):
            dpadded[window] = np.tensordot(dout[:, filters, i, j], K[filters], 1)
        return cropped(dpadded, input_shape, pad)

    return answer


def overwriting_columns(by_offset):
    def answer(dcols, input_shape, kh, kw, stride, pad):
        m, C = input_shape[:2]
        rows, columns = output_shape(input_shape, (kh, kw), stride, pad)
        copies, dpadded = dcols.reshape(C, kh, kw, m, rows, columns), padded(np.zeros(input_shape), pad)
        for u, v, i, j in sorted(np.ndindex(kh, kw, rows, columns), key=lambda at: at if by_offset else at[2:]):
            dpadded[:, :, stride * i + u, stride * j + v] = copies[:, u, v, :, i, j].T
        return cropped(dpadded, input_shape, pad)

    return answer


overwritten = [
    *shared(
        "assigned-not-accumulated",
        "Each window replaces the ones before it, so only the last is left. A weight collects a term from every use.",
        conv2d_grad_kernel=[last_window(slice(None)), last_window(-1)],
    ),
    *shared(
        "assigned-not-accumulated",
        "Where several terms reach the same pixel, you keep only the last. A pixel collects a term from every use.",
        conv2d_grad_input=[overwriting(slice(None)), overwriting(slice(-1, None))],
        col2im=[overwriting_columns(True), overwriting_columns(False)],
    ),
]


def kernel_by_unit_steps(dout, X, kernel_shape, stride, pad):
    return right.conv2d_grad_kernel(dout, X, kernel_shape, 1, pad)


def columns_by_unit_steps(X, kh, kw, stride, pad):
    rows, columns = output_shape(X.shape, (kh, kw), stride, pad)
    return right.im2col(padded(X, pad)[:, :, : rows + kh - 1, : columns + kw - 1], kh, kw, 1, 0)


def image_by_unit_steps(dcols, input_shape, kh, kw, stride, pad):
    rows, columns = output_shape(input_shape, (kh, kw), stride, pad)
    reached = right.col2im(dcols, (*input_shape[:2], rows + kh - 1, columns + kw - 1), kh, kw, 1, 0)
    dpadded = padded(np.zeros(input_shape), pad)
    dpadded[:, :, : rows + kh - 1, : columns + kw - 1] = reached
    return cropped(dpadded, input_shape, pad)


strides = shared(
    "stride-ignored",
    "Your windows move by one pixel, whatever the stride. The next output's window starts a whole stride further on.",
    conv2d_forward=unit_steps,
    conv2d_grad_kernel=kernel_by_unit_steps,
    conv2d_grad_input=lambda dout, K, input_shape, stride, pad: right.conv2d_grad_input(dout, K, input_shape, 1, pad),
    im2col=columns_by_unit_steps,
    col2im=image_by_unit_steps,
)


def padded_image(dcols, input_shape, kh, kw, stride, pad):
    m, C, H, W = input_shape
    return right.col2im(dcols, (m, C, H + 2 * pad, W + 2 * pad), kh, kw, stride, 0)


def border(id, message, crop):
    """A right gradient of the padded image, cut wrongly by crop(dpadded, H, W, pad)."""

    def cut(gradient, at):
        return lambda *args: crop(gradient(*args), *args[at][2:], args[-1])

    return shared(id, message, conv2d_grad_input=cut(padded_gradient, 2), col2im=cut(padded_image, 1))


borders = [
    *border(
        "empty-when-pad-is-zero",
        "With pad = 0 your result is empty. A slice that ends at -0 ends at 0, and not at the far side of the array.",
        lambda dpadded, H, W, pad: dpadded[:, :, pad:-pad, pad:-pad],
    ),
    *border(
        "padding-not-removed",
        "You return the gradient of the padded image. The border of zeros is not part of the input.",
        lambda dpadded, H, W, pad: dpadded,
    ),
    *border(
        "cropped-from-the-corner",
        "You cut the image out of the top left corner of the padded one. It lies in the middle.",
        lambda dpadded, H, W, pad: dpadded[:, :, :H, :W],
    ),
]


@mistake("conv2d_grad_input")
def size_rebuilt_from_output(dout, K, input_shape, stride, pad):
    """Your dX is too small when the stride leaves a remainder. The output's size cannot tell you the input's, so use
    the shape that you are given."""
    H, W = ((out - 1) * stride + k - 2 * pad for out, k in zip(dout.shape[2:], K.shape[2:]))
    return right.conv2d_grad_input(dout, K, (*input_shape[:2], H, W), stride, pad)


@mistake("conv2d_grad_input")
def kernel_the_wrong_way_round(dout, K, input_shape, stride, pad):
    """Your dX is that of a kernel turned by 180°. Handing each output back to its window needs no flip. Sliding the
    kernel over a padded dout does need one."""
    return right.conv2d_grad_input(dout, turned(K), input_shape, stride, pad)


# Columns


def six_axes(X, kh, kw, stride, pad):
    """im2col with the axes c, u, v, n, i, j apart."""
    cols = right.im2col(X, kh, kw, stride, pad)
    return cols.reshape(X.shape[1], kh, kw, len(X), *output_shape(X.shape, (kh, kw), stride, pad))


def ordered(order):
    def answer(X, kh, kw, stride, pad):
        return np.einsum(f"cuvnij->{order}", six_axes(X, kh, kw, stride, pad)).reshape(X.shape[1] * kh * kw, -1)

    return answer


orders = [
    *shared(
        "axes-merged-out-of-order",
        "You have the right pixels in the wrong places. reshape only merges neighbouring axes, so the three that make "
        "a row index have to come first, and the three that make a column index last.",
        im2col=[ordered("ncuvij"), ordered("ncijuv"), ordered("nijcuv")],
    ),
    *shared(
        "columns-out-of-order",
        "Each of your columns is a right window, but they come in another order. Finish one row of windows before the "
        "next, and one sample before the next.",
        im2col=[ordered("cuvijn"), ordered("cuvnji")],
    ),
    *shared(
        "rows-out-of-order",
        "Each column holds the right pixels in another order. Read a window row by row, one channel after another.",
        im2col=[ordered("uvcnij"), ordered("cvunij")],
    ),
]


@mistake("im2col")
def windows_as_rows(X, kh, kw, stride, pad):
    """Your windows are rows. They take the place of samples, and samples are columns."""
    return right.im2col(X, kh, kw, stride, pad).T


@mistake("col2im")
def overlaps_averaged(dcols, input_shape, kh, kw, stride, pad):
    """You average the copies of a pixel, which undoes im2col. A gradient is another thing: the copies' terms add."""
    copies = right.col2im(np.ones(dcols.shape), input_shape, kh, kw, stride, pad)
    return right.col2im(dcols, input_shape, kh, kw, stride, pad) / np.maximum(copies, 1)


@mistake("col2im", "axes-split-out-of-order")
def samples_split_first(dcols, input_shape, kh, kw, stride, pad):
    """You split dcols as if the sample were its slowest index. The three indices of the row come before it."""
    split = dcols.reshape(input_shape[0], len(dcols), -1)
    return right.col2im(split.swapaxes(0, 1).reshape(dcols.shape), input_shape, kh, kw, stride, pad)


def mixed(dout):
    return dout.reshape(dout.swapaxes(0, 1).shape).swapaxes(0, 1)


mixed_up = shared(
    "samples-and-filters-mixed",
    "You reshape dout to one row for each filter while the samples are still its first axis, which mixes the two.",
    conv2d_fast_backward=[
        lambda dout, *rest: right.conv2d_fast_backward(mixed(dout), *rest),
        lambda dout, *rest: (*right.conv2d_fast_backward(mixed(dout), *rest)[:2], right.conv2d_grad_bias(dout)),
    ],
)


@mistake("conv2d_fast_backward")
def kernel_gradient_left_flat(dout, X, K, stride, pad):
    """Your dK is still a matrix with one row for each filter. A gradient has the shape of what it belongs to."""
    dX, dK, db = right.conv2d_fast_backward(dout, X, K, stride, pad)
    return dX, dK.reshape(len(K), -1), db


@mistake("conv2d_fast_backward")
def bias_gradient_as_column(dout, X, K, stride, pad):
    """Your db is a column, as in a dense layer. A convolution's bias is flat: (F,)."""
    dX, dK, db = right.conv2d_fast_backward(dout, X, K, stride, pad)
    return dX, dK, db[:, None]


truncated = shared(
    "integer-result",
    "With integer input your result is cut to whole numbers. An array made in the likeness of another takes its type.",
    locally_connected=lambda signal, W: right.locally_connected(signal, W).astype(signal.dtype),
    conv1d=lambda signal, kernel: right.conv1d(signal, kernel).astype(signal.dtype),
    conv2d_forward=lambda X, *rest: right.conv2d_forward(X, *rest).astype(X.dtype),
)


@mistake("conv1d")
def window_runs_backwards(signal, kernel):
    """Your window runs backwards from each output's index, and wraps round the start. Here it runs forwards."""
    return np.array([kernel @ signal[i - np.arange(len(kernel))] for i in range(len(signal) - len(kernel) + 1)])


def one_axis_strided(X, K, b, stride, pad, rows):
    dense = right.conv2d_forward(X, K, b, 1, pad)
    height, width = output_shape(X.shape, K.shape, stride, pad)
    return (dense[:, :, ::stride] if rows else dense[:, :, :, ::stride])[:, :, :height, :width]


half_strided = shared(
    "stride-along-one-axis",
    "Your windows move by the stride along one axis, but by one pixel along the other. It applies to both.",
    conv2d_forward=[lambda *args, rows=rows: one_axis_strided(*args, rows) for rows in (True, False)],
)


@mistake("conv2d_grad_kernel")
def filters_summed(dout, X, kernel_shape, stride, pad):
    """Every filter gets the sum of all the filters' gradients. Each map of dout belongs to one filter alone."""
    return np.broadcast_to(right.conv2d_grad_kernel(dout, X, kernel_shape, stride, pad).sum(axis=0), kernel_shape)


@mistake("col2im")
def first_samples_columns(dcols, input_shape, kh, kw, stride, pad):
    """Every sample gets the columns of the first. The count of columns runs on from one sample to the next."""
    m = input_shape[0]
    return right.col2im(np.tile(dcols[:, : dcols.shape[1] // m], m), input_shape, kh, kw, stride, pad)


@mistake("conv2d_forward")
def summed_before_multiplying(X, K, b, stride, pad):
    """You multiply the sum of a window by the sum of the kernel. Each pixel meets only the weight in its own place."""
    return right.conv2d_forward(X, np.ones(K.shape) * K.sum(axis=(1, 2, 3), keepdims=True), b, stride, pad)


@mistake("conv_output_size")
def last_start_left_out(size, kernel, stride, pad):
    """You miss the window that ends exactly at the edge. It fits, so its start counts, but a range leaves out its
    end, and so does a strict comparison."""
    return len(range(0, size + 2 * pad - kernel, stride))
