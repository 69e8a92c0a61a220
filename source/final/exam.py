"""The final: one problem from each family, in this order."""

from .attention import look_up, new_attention, sizes
from .recurrence import gated_cell, through_time

TITLE = "Final"
INSTRUCTIONS = "Work alone. Every student has different problems."
FAMILIES = [through_time, gated_cell, look_up, new_attention, sizes]
