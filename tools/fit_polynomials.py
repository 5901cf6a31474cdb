"""Print the polynomial coefficients and tables of csrc/simd/ and of power.c, highest power first.

Each is a minimax fit in relative error (Lawson's reweighted least squares). Those for fp32 are rounded
one coefficient at a time, so that the later ones make up for the rounding of the earlier.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float64]
erf, erfc = np.vectorize(math.erf), np.vectorize(math.erfc)


def minimax(basis: Samples, target: Samples, scale: Samples) -> Samples:
    weights = np.ones_like(target)
    for _ in range(200):
        rows = np.sqrt(weights) / scale
        solution = np.linalg.lstsq(basis * rows[:, None], target * rows)[0]
        weights *= np.abs((basis @ solution - target) / scale) + 1e-30
        weights /= weights.sum()
    return solution


def nodes(low: float, high: float) -> Samples:
    return low + (high - low) * (1 - np.cos(np.pi * (np.arange(2000) + 0.5) / 2000)) / 2


def fit_power() -> None:
    z, r = nodes(0, 0.02944), nodes(-0.5, 0.5)
    logarithm = 2 / math.log(2) * np.arctanh(np.sqrt(z)) / np.sqrt(z)
    print("log2((1 + s) / (1 - s)) / s in s^2:", minimax(np.vander(z, 4), logarithm, logarithm).tolist())
    print("(2^r - 1) / r:", minimax(np.vander(r, 7)[:, :-1], 2**r - 1, 2**r).tolist())


def print_tables() -> None:
    """Each reciprocal is the one near its interval's middle whose logarithm fp32 holds best."""
    middles = np.roll(np.arange(12, 28, dtype=np.float32), 12) / 16
    near = ((1 / middles).view(np.int32)[:, None] + np.arange(-64, 64, dtype=np.int32)).view(np.float32)
    exact = np.log(1 / near.astype(np.float64))
    best = np.arange(16), np.abs(exact - exact.astype(np.float32)).argmin(axis=1)
    powers = 2 ** (np.arange(16) / 16)
    tables = {"2^(i/16)": powers, "shortfalls": np.log(powers / powers.astype(np.float32))}
    tables |= {"reciprocals": near[best], "logarithms": exact[best]}
    for name, table in tables.items():
        print(f"{name}:", ", ".join(f"{float(x):#.9g}f" for x in table.astype(np.float32)))


def fit(name: str, function: Callable[[Samples], Samples], low: float, high: float, terms: int) -> None:
    x = nodes(low, high)
    exact, basis = function(x), np.vander(x, terms, increasing=True)
    rest, coefficients = exact.copy(), []
    for power in range(terms):
        coefficients.append(np.float32(minimax(basis[:, power:], rest, exact)[0]))
        rest -= basis[:, power] * float(coefficients[-1])
    print(f"{name}: relative error {np.abs(rest / exact).max():.1e}")
    print("   ", ", ".join(f"{float(c):.9g}f" for c in reversed(coefficients)))


def normal_tail(s: Samples) -> Samples:
    a = 3 * (0.5 + s) / (0.5 - s)
    return erfc(a / math.sqrt(2)) / 2 * np.exp(a * a / 2) * (3 + a)


def main() -> None:
    root, quarter_turn = np.sqrt, (math.pi / 2) ** 2 * 1.02
    fit("(expm1(r) - r) / r^2", lambda r: (np.expm1(r) - r) / r**2, -0.35, 0.35, 5)
    fit("(log1p(f) - f) / f^2", lambda f: (np.log1p(f) - f) / f**2, -0.2929, 0.4143, 9)
    fit("atanh(s) / s in s^2", lambda z: np.arctanh(root(z)) / root(z), 0, 1 / 9, 5)
    fit("erf(x) / x in x^2", lambda z: erf(root(z)) / root(z), 0, 1, 7)
    fit("log(erfc(1 + d))", lambda d: np.log(erfc(1 + d)), 0, 3, 8)
    fit("normal tail in s = a / (3 + a) - 1/2", normal_tail, -1 / 2, 1 / 3, 9)
    fit("(sin(r) - r) / r^3 in r^2", lambda z: (np.sin(root(z)) - root(z)) / z**1.5, 1e-4, quarter_turn, 5)
    fit("(asin(s) - s) / s^3 in s^2", lambda z: (np.arcsin(root(z)) - root(z)) / z**1.5, 1e-5, 1 / 4, 6)
    fit("(atan(t) - t) / t^3 in t^2", lambda z: (np.arctan(root(z)) - root(z)) / z**1.5, 1e-5, 1, 9)
    fit_power()
    print_tables()


if __name__ == "__main__":
    main()
