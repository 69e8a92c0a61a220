"""The shared figures show the values that they are given."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from chainrule.teaching import diagrams, plots


@pytest.fixture
def ax():
    return Figure().subplots()


def test_a_run_that_blows_up_does_not_flatten_the_others(ax):
    plots.loss_curves({"calm": [1, 0.5, 0.1], "wild": [1, 1e30, np.inf]}, ax)
    low, high = ax.get_ylim()
    assert low < 0.1 and 1 < high < 1e3


def test_log_curves_are_never_cut_off(ax):
    values = 10.0 ** np.arange(-5, 9)
    plots.log_curves({"signal": values}, ax, xlabel="layer", ylabel="size")
    assert np.array_equal(ax.lines[0].get_ydata(), values)
    assert ax.get_ylim()[1] > values[-1]


def test_regions_lie_where_the_classifier_puts_them(ax):
    plots.decision_boundary(lambda points: points[1] > 0.5, [[0, 1], [0, 1]], [0, 1], ax)
    (image,) = ax.images
    assert image.origin == "lower"
    assert not image.get_array()[0].any() and image.get_array()[-1].all()


def test_samples_in_rows_are_refused(ax):
    with pytest.raises(ValueError, match="one column per label"):
        plots.decision_boundary(np.sum, np.zeros((5, 2)), np.zeros(5), ax)


def test_true_classes_run_down_the_confusion_matrix(ax):
    plots.confusion_matrix([[5, 1], [2, 7]], ax=ax)
    assert {text.get_text(): text.get_position() for text in ax.texts}["1"] == (1, 0)
    assert ax.get_ylabel() == "true class"


def test_a_class_name_from_a_table_is_not_read_as_maths(ax):
    plots.confusion_matrix([[5, 1], [2, 7]], ["$10_$20", "over $20"], ax)
    ax.figure.draw_without_rendering()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["$10_$20", "over $20"]


def test_an_edge_runs_from_input_j_to_neuron_i(ax):
    diagrams.network([1, 2], edge_labels={(0, 0, 0): "upper", (0, 1, 0): "lower"}, ax=ax)
    heights = {text.get_text(): text.get_position()[1] for text in ax.texts}
    assert heights["upper"] > 0 > heights["lower"]
