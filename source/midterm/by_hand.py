"""Calculations with friendly numbers."""

from math import tanh

from chainrule.exams.family import Ask, Calculation, Degenerate, Dice, Slip, elements, signed

UNITS = (1, 2)


def network(dice: Dice) -> Calculation:
    x = dice.different(signed(0.5, 1.5, 2), 2)
    w11, w12, w21, w22 = dice.different(signed(0.2, 0.3, 0.4, 0.6, 0.7, 0.8), 4)
    W, b = [[w11, w12], [w21, w22]], dice.different(signed(0.1, 0.2, 0.3, 0.4, 0.5), 2)
    v, c, t = (
        dice.different(signed(0.8, 1.2, 1.5, 2), 2),
        dice.pick(signed(0.1, 0.2, 0.3, 0.4)),
        dice.pick(signed(1, 2)),
    )
    sizes = [round(abs(row[0] * x[0] + row[1] * x[1] + bias), 2) for row, bias in zip(W, b)]
    if abs(x[0]) == abs(x[1]) or sizes[0] == sizes[1] or not all(0.3 <= size <= 1.2 for size in sizes):
        raise Degenerate("the units are alike, nearly linear or saturated")
    output = c + sum(weight * tanh(row[0] * x[0] + row[1] * x[1] + bias) for weight, row, bias in zip(v, W, b))
    if not 0.4 <= abs(output - t) <= 2.5:
        raise Degenerate("the error is so small or large that three decimals do not suit it")
    return Calculation(
        title="Forward and backward by hand",
        text=f"""
            A network has two inputs, two tanh units and a linear output. Its loss on one sample is $L$.

            $z[i] = W[i, 1]*x1 + W[i, 2]*x2 + b[i]$ $h[i] = tanh(z[i])$ $y = v1*h1 + v2*h2 + c$ $L = (y - t)**2/2$

            The input, the parameters and the target $t$ are

            $x = {x}$ $W = {W}$ $b = {b}$

            $v = {v}$ $c = {c}$ $t = {t}$

            Work out the forward pass, and then the gradients.
        """,
        given={"x": x, "W": W, "b": b, "v": v, "c": c, "t": t},
        forward={
            **{f"z{i}": f"W{i}1*x1 + W{i}2*x2 + b{i}" for i in UNITS},
            **{f"h{i}": f"tanh(z{i})" for i in UNITS},
            "y": "v1*h1 + v2*h2 + c",
            "L": "(y - t)**2/2",
        },
        asks=[
            Ask("z", elements("z", 2), 1),
            Ask("h", elements("h", 2), 0.5),
            Ask("y", "y", 0.5),
            Ask("L", "L", 0.5),
            Ask("dy", "dL_dy", 0.5),
            Ask("dv", elements("dL_dv", 2), 1),
            Ask("dh", elements("dL_dh", 2), 1),
            Ask("dz", elements("dL_dz", 2), 1),
            Ask("dW", elements("dL_dW", 2, 2), 1),
            Ask("dx", elements("dL_dx", 2), 1),
        ],
        slips=[
            Slip("missing-bias", "The bias is missing from the sum.", {f"z{i}": f"W{i}1*x1 + W{i}2*x2" for i in UNITS}),
            Slip(
                "weights-transposed",
                "You read W by columns. Row i holds the weights into unit i.",
                {f"z{i}": f"W1{i}*x1 + W2{i}*x2 + b{i}" for i in UNITS},
            ),
            Slip("wrong-activation", "That is the sigmoid, not tanh.", {f"h{i}": f"sigmoid(z{i})" for i in UNITS}),
            Slip("tan-for-tanh", "That is tan, not the hyperbolic tanh.", {f"h{i}": f"tan(z{i})" for i in UNITS}),
            Slip("missing-bias", "The output has a bias too.", {"y": "v1*h1 + v2*h2"}),
            Slip("missing-half", "The loss is half the square.", {"L": "(y - t)**2"}),
            Slip("missing-half", "The 2 from the square cancels the half in the loss.", {"dL_dy": "2*(y - t)"}),
            Slip(
                "pre-activation-for-activation",
                "A weight's gradient holds the value that the weight multiplies, which is h and not z.",
                {f"dL_dv{i}": f"dL_dy*z{i}" for i in UNITS},
            ),
            Slip(
                "sigmoid-derivative",
                "You used the sigmoid's derivative, and these units are tanh.",
                {f"dL_dz{i}": f"dL_dh{i}*h{i}*(1 - h{i})" for i in UNITS},
            ),
            Slip(
                "activation-applied-twice",
                "You took the slope of tanh at h. It belongs at z, and h is tanh(z) already.",
                {f"dL_dz{i}": f"dL_dh{i}*(1 - tanh(h{i})**2)" for i in UNITS},
            ),
            Slip(
                "weights-transposed",
                "An input reaches the units through a column of W, and you went along a row.",
                {f"dL_dx{j}": f"dL_dz1*W{j}1 + dL_dz2*W{j}2" for j in UNITS},
            ),
        ],
    )


def convolution(dice: Dice) -> Calculation:
    X, K, b = dice.array(signed(1, 2, 3), 3, 4), dice.array(signed(1, 2), 2, 3), dice.pick(signed(1, 2, 3))
    outputs = [(i, j) for i in (1, 2) for j in (1, 2)]
    weights = [(u, v) for u in (1, 2) for v in (1, 2, 3)]
    # The target lies near the output, so that the numbers stay small.
    T = dice.array(signed(1, 2, 3, 4), 2, 2)
    for i, j in outputs:
        T[i - 1][j - 1] += b + sum(K[u - 1][v - 1] * X[i + u - 2][j + v - 2] for u, v in weights)

    def window(i: int, j: int, flipped: bool = False) -> str:
        return " + ".join(f"K{f'{3 - u}{4 - v}' if flipped else f'{u}{v}'}*X{i + u - 1}{j + v - 1}" for u, v in weights)

    squares = " + ".join(f"(Y{i}{j} - T{i}{j})**2" for i, j in outputs)
    return Calculation(
        title="A convolution by hand",
        text=f"""
            A kernel $K$ slides over an image $X$, with stride 1 and no padding. Indices count from 1, rows first.

            $Y[i, j] = b + sum(K[u, v]*X[i + u - 1, j + v - 1], u, v)$ $L = 1/2*sum((Y[i, j] - T[i, j])**2, i, j)$

            The image, the kernel, the bias and the target $T$ are

            $X = {X}$ $K = {K}$ $b = {b}$ $T = {T}$

            Work out the output and the loss, and then the gradients.
        """,
        given={"X": X, "K": K, "b": b, "T": T},
        forward={**{f"Y{i}{j}": f"{window(i, j)} + b" for i, j in outputs}, "L": f"({squares})/2"},
        asks=[
            Ask("Y", elements("Y", 2, 2), 1),
            Ask("L", "L", 0.5),
            Ask("dY", elements("dL_dY", 2, 2), 0.5, "$dL_dY$, with the shape of $Y$"),
            Ask("dK", elements("dL_dK", 2, 3), 1.5, "$dL_dK$, with the shape of $K$"),
            Ask("db", "dL_db", 0.5),
        ],
        decimals=None,
        slips=[
            Slip(
                "kernel-flipped",
                "You flipped the kernel. In a network it is laid on the image as it stands.",
                {f"Y{i}{j}": f"{window(i, j, flipped=True)} + b" for i, j in outputs},
            ),
            Slip("missing-bias", "The bias is added to every output.", {f"Y{i}{j}": window(i, j) for i, j in outputs}),
            Slip("missing-half", "The loss is half the sum of squares.", {"L": squares}),
            Slip("mean-for-sum", "This loss sums over the outputs, and takes no mean.", {"L": f"({squares})/8"}),
            Slip(
                "kernel-flipped",
                "Your gradient is turned by half a circle: each entry belongs to the opposite weight.",
                {
                    f"dL_dK{u}{v}": " + ".join(f"dL_dY{i}{j}*X{i + 2 - u}{j + 3 - v}" for i, j in outputs)
                    for u, v in weights
                },
            ),
            Slip(
                "mean-for-sum",
                "The bias acts on every output, so their gradients add up. You took their mean.",
                {"dL_db": "(dL_dY11 + dL_dY12 + dL_dY21 + dL_dY22)/4"},
            ),
        ],
    )


def shapes(dice: Dice) -> Calculation:
    C, F, classes = dice.pick((2, 3, 4, 5)), dice.pick(range(6, 20)), dice.pick(range(3, 13))
    height, width = dice.different(range(24, 65), 2)
    k, s, p = dice.pick((4, 5, 6, 7)), dice.pick((2, 3)), dice.pick((1, 2, 3))
    if p >= k - 1:
        raise Degenerate("some windows see little but padding")

    def sides(formula: str) -> dict[str, str]:
        return {f"{side}1": formula.format(f"{side}0") for side in "HW"}

    return Calculation(
        title="Shapes and parameters",
        text=f"""
            One image has $C0 = {C}$ channels, $H0 = {height}$ rows and $W0 = {width}$ columns. It passes through a
            convolution with $f = {F}$ kernels of size $k = {k}$ in each direction, stride $s = {s}$, and a border of
            zeros $p = {p}$ wide on every side. Then come max pooling with size 2 and stride 2, flattening, and a dense
            layer with $n = {classes}$ outputs.

            Each kernel and each dense output has one bias. A window that does not fit is dropped. Give shapes as
            channels, rows, columns.
        """,
        given={"C0": C, "H0": height, "W0": width, "f": F, "k": k, "s": s, "p": p, "n": classes},
        forward={
            "C1": "f",
            **sides("floor(({} + 2*p - k)/s) + 1"),
            "n_conv": "f*(C0*k**2 + 1)",
            "C2": "C1",
            "H2": "floor(H1/2)",
            "W2": "floor(W1/2)",
            "n_flat": "C2*H2*W2",
            "n_dense": "n*(n_flat + 1)",
        },
        asks=[
            Ask("conv_shape", ["C1", "H1", "W1"], 1, "the shape after the convolution"),
            Ask("conv_parameters", "n_conv", 1, "the number of parameters in the convolution"),
            Ask("pool_shape", ["C2", "H2", "W2"], 0.5, "the shape after pooling"),
            Ask("flat_size", "n_flat", 0.5, "the number of values after flattening"),
            Ask("dense_parameters", "n_dense", 1, "the number of parameters in the dense layer"),
        ],
        decimals=None,
        slips=[
            Slip("padded-once", "The padding goes on both sides.", sides("floor(({} + p - k)/s) + 1")),
            Slip(
                "missing-plus-one", "You counted the steps, and not the first window.", sides("floor(({} + 2*p - k)/s)")
            ),
            Slip("rounded-up", "You kept a window that does not fit.", sides("ceil(({} + 2*p - k)/s) + 1")),
            Slip("stride-ignored", "That is the shape for stride 1.", sides("{} + 2*p - k + 1")),
            Slip("missing-bias", "Each kernel has a bias too.", {"n_conv": "f*C0*k**2"}),
            Slip("channels-ignored", "A kernel has weights for every input channel.", {"n_conv": "f*(k**2 + 1)"}),
            Slip("rounded-up", "You kept a window that does not fit.", {"H2": "ceil(H1/2)", "W2": "ceil(W1/2)"}),
            Slip("channels-ignored", "Flattening keeps every channel.", {"n_flat": "H2*W2"}),
            Slip("missing-bias", "Each output has a bias too.", {"n_dense": "n*n_flat"}),
        ],
    )
