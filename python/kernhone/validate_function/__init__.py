"""The process in which `kernhone validate` runs one side's Python function.

It judges nothing and reads no clock: it makes inputs, calls, and shows values when Kernhone asks.
src/validate/functions.c is the other end. It runs in whatever Python the user has, so it imports
nothing else of Kernhone's, and PyTorch and NumPy only if the user's code does.
"""


class Refusal(Exception):
    """Something is wrong that needs no traceback."""
