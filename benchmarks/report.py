"""Turns compare.py's results into Markdown tables and a chart."""

import math
import statistics
from collections.abc import Iterable
from typing import Any

from catalogue import GROUPS

Results = dict[str, Any]
RIVALS = ["JAX", "IREE", "ORT", "CasADi", "MuJoCo", "PJRT"]
LABELS = {"pjrun-pjrt": "PJRT engine", "pjrun-folded": "Folded"}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def speedup(timings: Results, over: Iterable[str]) -> float:
    best = min((timings[peer]["p50_us"] for peer in over if peer in timings), default=math.nan)
    return float(best / timings["pjrun"]["p50_us"])


def progress(name: str, timings: Results) -> str:
    return f"{name}: " + ", ".join(
        f"{k} {number(t['p50_us'])}" for k, t in timings.items() if k != "code"
    )


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def cell(timings: Results, peer: str, key: str) -> str:
    return number(timings[peer][key]) if peer in timings else "x"


def members(results: Results, group: str) -> dict[str, Results]:
    names = (make.__name__ for make in GROUPS[group])
    return {name: results["programs"][name] for name in names if name in results["programs"]}


def speed_table(programs: dict[str, Results], peers: list[str]) -> str:
    peers = [peer for peer in peers if any(peer in timings for timings in programs.values())]
    header = [
        "Program",
        "pjrun",
        "p99",
        *(LABELS.get(peer, peer) for peer in peers),
        "vs JAX",
        "vs best",
        "Compile, s",
        "JAX's",
    ]
    rows = [
        [name, cell(t, "pjrun", "p50_us"), cell(t, "pjrun", "p99_us"),
         *(cell(t, peer, "p50_us") for peer in peers),
         f"{number(speedup(t, ['JAX']))}x", f"{number(speedup(t, RIVALS))}x",
         cell(t, "pjrun", "compile_s"), cell(t, "JAX", "compile_s")]
        for name, t in programs.items()
    ]  # fmt: skip
    # One addition is all call overhead, and would flatter the mean.
    counted = [t for name, t in programs.items() if name != "add"] or list(programs.values())
    means = [
        statistics.geometric_mean(speedup(t, over) for t in counted) for over in (["JAX"], RIVALS)
    ]
    return table(header, rows) + "\nGeometric mean{}: {:.1f}x JAX, {:.1f}x the best peer.\n".format(
        ", without add" * ("add" in programs), *means
    )


def peak_table(results: Results) -> str:
    peak = results["peak"]
    rows = []
    for name, t in members(results, "large").items():
        seconds = t["pjrun"]["p50_us"] / 1e6
        rates = [(t["code"][key] or 0) / seconds for key in ["flops", "total_bytes"]]
        shares = [
            f"{rate / peak[key]:.0%}"
            for rate, key in zip(rates, ["flops", "bytes_per_second"], strict=True)
        ]
        rows.append([name, number(rates[0] / 1e9), shares[0], number(rates[1] / 1e9), shares[1]])
    arithmetic, bandwidth = peak["flops"] / 1e9, peak["bytes_per_second"] / 1e9
    measured = f"\nMeasured peak: {arithmetic:.0f} GFLOP/s, {bandwidth:.0f} GB/s.\n"
    rate, length = number(peak["pauses_per_second"]), number(peak["pause_us"])
    measured += f"The machine pauses a thread {rate} times a second, for a median of {length} us.\n"
    return table(["Program", "GFLOP/s", "of peak", "GB/s", "of peak"], rows) + measured


def tables(results: Results) -> str:
    parts = [
        speed_table(programs, results["peers"])
        for group in GROUPS
        if (programs := members(results, group))
    ]
    parts.append(peak_table(results))
    if interfaces := results["interfaces"]:
        rows = [[name, *map(number, figures.values())] for name, figures in interfaces.items()]
        parts.append(table(["Program", *next(iter(interfaces.values()))], rows))
    costs = results.get("start_up", {})
    rows = [
        [name, number(cost["start_ms"]), number(cost["memory_mb"])] for name, cost in costs.items()
    ]
    return "\n".join([*parts, table(["Start-up", "ms", "MB"], rows)])


def chart(results: Results) -> str:
    """Bars of pjrun's speed over JAX's and over the best peer's, on a logarithmic axis."""
    origin, per_decade, row_height, top = 260, 195, 22, 46
    programs = results["programs"]
    bottom = top + row_height * len(programs)
    shapes = []

    def text(x: float, y: float, words: str, anchor: str = "start") -> None:
        shapes.append(f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>')

    def bar(x: float, y: float, width: float, height: float, colour: str) -> None:
        place = f'x="{min(x, x + width):.1f}" y="{y}" width="{abs(width):.1f}" height="{height}"'
        shapes.append(f'<rect {place} fill="{colour}"/>')

    for tick in [0.5, 1, 2, 5, 10, 20, 50, 100]:
        x = origin + per_decade * math.log10(tick)
        bar(x, top - 4, 1, bottom - top + 4, "#374151" if tick == 1 else "#e5e7eb")
        text(x, bottom + 16, f"{tick}x", "middle")
    series = [
        ("times JAX's speed", ["JAX"], "#2563eb"),
        ("times the best peer's", RIVALS, "#93c5fd"),
    ]
    has_other_peers = any(peer in RIVALS[1:] for peer in results["peers"])
    for place, (label, over, colour) in enumerate(series[: 1 + has_other_peers]):
        bar(origin + 170 * place, 14, 12, 12, colour)
        text(origin + 170 * place + 18, 25, label)
        for row, timings in enumerate(programs.values()):
            ratio = speedup(timings, over)
            y = top + row * row_height + 9 * place
            bar(origin, y, per_decade * math.log10(ratio), 9, colour if ratio >= 1 else "#dc2626")
            if place == 0:
                text(
                    origin + per_decade * math.log10(max(ratio, 1)) + 6, y + 12, f"{number(ratio)}x"
                )
    for row, name in enumerate(programs):
        text(175, top + row * row_height + 13, name, "end")
    size = f'width="760" height="{bottom + 28}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
