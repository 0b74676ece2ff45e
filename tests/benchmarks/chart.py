"""The chart of ratios: a row for each comparison, and a dot for each network."""

from statistics import geometric_mean

from tests.benchmarks.results import ratio_text
from tests.benchmarks.targets import SPEEDUPS


def draw(results, path):
    import matplotlib
    from matplotlib.figure import Figure

    rows = {s: list(r.values()) for s in SPEEDUPS if not s.over_bytes and (r := s.ratios(results))}
    figure = Figure(figsize=(8, 0.9 + 0.45 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="0.3", linewidth=1)
    for y, ratios in enumerate(rows.values()):
        mean = geometric_mean(ratios)
        axes.plot(ratios, [y] * len(ratios), "o", color="#2f6db5", alpha=0.4, markersize=5, markeredgewidth=0)
        axes.plot(mean, y, "|", color="black", markersize=13, markeredgewidth=2)
        axes.annotate(ratio_text(mean), (mean, y), (0, 8), textcoords="offset points", ha="center", size=8)
    axes.set_yticks(range(len(rows)), [f"{s.title}\nvs {s.against}" for s in rows], size=9)
    axes.set_ylim(len(rows) - 0.5, -0.7)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(lambda ratio, _: ratio_text(ratio))
    axes.set_xlabel("bnet's speed as a multiple of the peer's (dot: a network; bar: geometric mean)", size=9)
    axes.grid(axis="x", color="0.9")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    path.parent.mkdir(exist_ok=True)
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "bnet"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
