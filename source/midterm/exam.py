"""The midterm: one problem from each family, in this order."""

from .by_hand import convolution, network, shapes
from .derivatives import activation, loss
from .layers import layer

TITLE = "Midterm"
INSTRUCTIONS = "Work alone. Every student has different problems."
FAMILIES = [network, activation, loss, layer, convolution, shapes]
