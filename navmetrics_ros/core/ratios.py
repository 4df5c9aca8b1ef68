"""The ratios of one run. Any that comes to 0 / 0 is 1."""

VIA_PASSED_M = 0.7  # Nav2's default tree drops a via pose at this distance


def is_too_short(covered_m: float, optimal_m: float, via_count: int = 0) -> bool:
    """Whether no robot could have done a route in this distance, though it may cut corners."""
    return covered_m < 0.85 * optimal_m - 0.3 - 2 * VIA_PASSED_M * via_count


def path_ratio(optimal_m: float, path_m: float) -> float:
    """l / max(p, l): an arrival's SPL (Anderson et al. 2018, arXiv 1807.06757)."""
    longer = max(path_m, optimal_m)
    return optimal_m / longer if longer > 0 else 1.0


def soft_spl(optimal_m: float, path_m: float, remaining_m: float) -> float:
    """max(0, 1 − d / l) · l / max(p, l): SPL with progress in place of success."""
    progress = max(0.0, 1 - remaining_m / optimal_m) if optimal_m > 0 else float(remaining_m == 0)
    return progress * path_ratio(optimal_m, path_m)


def efficiency(optimal_m: float, path_m: float, remaining_m: float) -> float:
    """l / max(p + d, l): the best SPL still in reach, whatever the goal tolerance."""
    return path_ratio(optimal_m, path_m + remaining_m)
