"""What `navmetrics shortest` prints."""

from navmetrics_ros.reference.planner import Route


def routes_document(routes: list[Route], warnings: list[str]) -> dict[str, object]:
    return {
        "lengths_m": [route.length_m for route in routes],
        "snapped_m": [None if route.length_m is None else route.snapped_m for route in routes],
        "reasons": [route.reason for route in routes],
        "warnings": warnings,
    }


def route_text(route: Route) -> str:
    if route.length_m is None:
        return f"no length: {route.reason}"
    if route.snapped_m >= 0.0005:
        return f"{route.length_m:.3f} m, of which {route.snapped_m:.3f} m to get clear of walls"
    return f"{route.length_m:.3f} m"
