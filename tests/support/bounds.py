"""The error bounds that tests enforce and docstrings state. The elementwise ones are beside their oracles."""

# Shares of the largest result. Long products lose a little more, and Winograd's transforms cost a few bits.
SUMS, HALF_SUMS, PRODUCTS, CONVOLUTIONS = 1e-5, 1e-3, 2e-5, 3e-5
# For each transformed axis, in root mean square.
FOURIER_EPSILONS = 6
# Absolute, for normal draws with a deviation of up to 2.
NORMAL_EPSILONS = 64
# In levels of uint8, of which rounding takes 0.5.
COLOR_LEVELS, RESIZE_LEVELS = 0.6, 0.65


def written(bound):
    """As the manual writes it: 1e-5."""
    return f"{bound:.0e}".replace("e-0", "e-")
