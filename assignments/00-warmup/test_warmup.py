"""The public suite of 00-warmup. Run it with pytest, or with `chainrule check`."""

from chainrule.suite import BY_HAND, Case, arrays, exercise


@exercise(
    points=1,
    shapes={"X": "n m"},
    hints=["Which axis counts the samples?", "Reductions have an option that keeps the axis they reduce."],
)
def test_feature_means(draw):
    yield from arrays(draw)


@exercise(
    points=1,
    shapes={"X": "n m"},
    hints=[
        "You have just written the column that has to go.",
        "An operator such as -= changes its array in place.",
    ],
)
def test_center(draw):
    yield from arrays(draw)


@exercise(points=1, without=BY_HAND, hints=["Write down df/du and du/dx apart, then put them together."])
def test_bell_prime(draw):
    for n, m in draw.sizes(2):
        yield Case(x=draw.normal(n, m, scale=1))
    yield Case(x=draw.integers(-2, 2, 2, 5)).edge("integer input")
