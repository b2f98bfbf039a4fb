"""Writes src/compiler/expand/coefficients.h to its output. It needs mpmath.

Each table is fitted at Chebyshev nodes, which comes close to the least possible error.
"""

from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 50
Function = Callable[[mp.mpf], mp.mpf]


def polynomial(function: Function, start: float, end: float, degree: int) -> list[mp.mpf]:
    return mp.chebyfit(function, [start, end], degree + 1)[::-1]


def ratio(function: Function, end: float, above: int, below: int) -> list[list[mp.mpf]]:
    """Two polynomials in x squared, whose ratio is function(x) / x."""
    nodes = [end * mp.sin(mp.pi * (i + 0.5) / 240) for i in range(120)]
    first = mp.diff(function, 0)
    denominators = weights = [mp.mpf(1)] * len(nodes)
    for _ in range(30):
        rows, goals = [], []
        for x, denominator, weight in zip(nodes, denominators, weights, strict=True):
            y = function(x) / x
            scale = mp.sqrt(weight) / (y * denominator)
            powers = [scale * x ** (2 * k) for k in range(1, max(above, below) + 1)]
            rows.append(powers[:above] + [-y * power for power in powers[:below]])
            goals.append(scale * (y - first))
        solution = list(mp.qr_solve(mp.matrix(rows), mp.matrix(goals))[0])
        p, q = [first, *solution[:above]], [mp.mpf(1), *solution[above:]]
        denominators = [mp.polyval(q[::-1], x * x) for x in nodes]
        # Lawson's rule: weight each node by its error, which levels the errors.
        errors = [
            abs(x * mp.polyval(p[::-1], x * x) / d / function(x) - 1)
            for x, d in zip(nodes, denominators, strict=True)
        ]
        weights = [w * mp.sqrt(e / max(errors)) for w, e in zip(weights, errors, strict=True)]
    return [p, q]


def scaled_erfc(t: mp.mpf) -> mp.mpf:
    x = 4 * (1 + t) / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)


def scaled_bessel_i1e(t: mp.mpf) -> mp.mpf:
    x = 8 * (1 + t) / (1 - t)
    return mp.besseli(1, x) * mp.exp(-x) / x * (1 + x) ** 1.5


def inverse_erf_over_x(w: mp.mpf) -> mp.mpf:
    x = mp.sqrt(1 - mp.exp(-w))
    return mp.erfinv(x) / x


def inverse_erf_tables(bounds: list[float], degree: int) -> list[list[mp.mpf]]:
    """In w less the middle of the first range, and in its root less the middle of each other."""
    half = bounds[0] ** 2 / 2
    tables = [polynomial(lambda t: inverse_erf_over_x(t + half), -half, half, degree)]
    for start, end in zip(bounds, bounds[1:], strict=False):
        middle = (start + end) / 2

        def tail(t: mp.mpf, middle: float = middle) -> mp.mpf:
            return inverse_erf_over_x((t + middle) ** 2)

        tables.append(polynomial(tail, start - middle, end - middle, degree))
    return tables


def table(name: str, comment: str, rows: list[list[mp.mpf]]) -> str:
    lists = ["{" + ", ".join(repr(float(value)) for value in row) + "}" for row in rows]
    if len(rows) == 1:
        return f"/// {comment}\ninline const Coefficients {name} = {lists[0]};\n"
    return (
        f"/// {comment}\ninline const std::vector<Coefficients> {name} = {{{', '.join(lists)}}};\n"
    )


def main() -> None:
    print("#pragma once\n\n#include <vector>\n\n// Made by tools/fit_polynomials.py.\n")
    print("namespace pjrun::bytecode {\n\n/// From the constant term up.")
    print("using Coefficients = std::vector<double>;\n")
    erfc = "erfc(x) exp(x^2) (1 + 2x), in (x - 4) / (x + 4)."
    inverse = "erf_inv(x) / x, by w = -log(1 - x^2). The ranges of sqrt(w) end at 2.5, 4 and 6.25."
    for text in [
        table("tanh_float32", "tanh(x) / x up to 9, as a ratio in x^2.", ratio(mp.tanh, 9, 4, 4)),
        table("erf_float32", "erf(x) / x up to 4, as a ratio in x^2.", ratio(mp.erf, 4, 5, 5)),
        table(
            "erf_float64",
            "erf(x) / x up to 1, in x^2.",
            [polynomial(lambda s: mp.erf(mp.sqrt(s)) / mp.sqrt(s), 0, 1, 12)],
        ),
        table("erfc_float32", erfc, [polynomial(scaled_erfc, -1, 0.44, 9)]),
        table("erfc_float64", erfc, [polynomial(scaled_erfc, -1, 0.76, 22)]),
        table("erf_inv_float64", inverse, inverse_erf_tables([2.5, 4, 6.25], 24)),
        table(
            "bessel_i1e_float64",
            "bessel_i1e(x) (1 + x)^1.5 / x, in (x - 8) / (x + 8).",
            [polynomial(scaled_bessel_i1e, -1, 1 - 1e-15, 44)],
        ),
    ]:
        print(text)
    print("}  // namespace pjrun::bytecode")


if __name__ == "__main__":
    main()
