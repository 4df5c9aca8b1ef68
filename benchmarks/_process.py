"""What the benchmarks share: a process's CPU and memory, and the tests' ROS helpers."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))


def family(pid):
    """A process and all its descendants."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def cpu_s(pid):
    fields = (Path(f"/proc/{p}/stat").read_text().rpartition(")")[2].split() for p in family(pid))
    return sum(int(f[11]) + int(f[12]) for f in fields) / os.sysconf("SC_CLK_TCK")


def sizes_mb(pid):
    """The resident size of each process, without the `timeout` that wraps them."""
    pages = (int(Path(f"/proc/{p}/statm").read_text().split()[1]) for p in family(pid)[1:])
    return [count * os.sysconf("SC_PAGE_SIZE") / 1e6 for count in pages]


def shares_mb(pid):
    """The proportional set size of each process, by name: a shared page counts once in all."""

    def share_mb(member):
        rollup = Path(f"/proc/{member}/smaps_rollup").read_text()
        return int(rollup.partition("\nPss:")[2].split()[0]) * 1024 / 1e6

    def name(member):
        words = Path(f"/proc/{member}/cmdline").read_text().split("\0")
        return next(Path(w).name for w in words if "python" not in Path(w).name and w[0] != "-")

    return [(name(member), share_mb(member)) for member in family(pid)[1:]]


def memory_mb(pid):
    return sum(sizes_mb(pid))


def verdict(name, value, *, most=None, least=None):
    met = (most is None or value <= most) and (least is None or value >= least)
    limit = f"at most {most:.3g}" if least is None else f"at least {least:.3g}"
    print(f"  {name}: {value:.3g} ({limit}{'' if met else ': MISSED'})", flush=True)
