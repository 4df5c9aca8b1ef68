"""Read a map's YAML file and image by the rules of Nav2's map server (Jazzy and later)."""

from __future__ import annotations

import math
import os
import warnings
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from navmetrics_ros.errors import SettingsError
from navmetrics_ros.reference.grid import (
    FREE,
    MAX_CELLS,
    OCCUPIED,
    UNKNOWN,
    MapError,
    OccupancyMap,
    check_size,
    map_from_grid,
)
from navmetrics_ros.yaml_file import read_yaml

UNKNOWN_GREY = 205  # what map savers paint on unexplored space

_MODES = ("trinary", "scale", "raw")
_FLAGS = {
    **dict.fromkeys(("1", "true", "yes", "on", "y"), True),
    **dict.fromkeys(("0", "false", "no", "off", "n"), False),
}


@dataclass(frozen=True)
class _Description:
    """The contents of a map's YAML file."""

    image: str
    resolution_m: float
    origin: tuple[float, ...]
    mode: str
    negate: bool
    free_thresh: float
    occupied_thresh: float


def load_map(path: str | os.PathLike[str], *, keep_unknown: bool = False) -> OccupancyMap:
    """Load a map. With `keep_unknown`, grey 205 stays unknown whatever `free_thresh` says."""
    try:
        return _load(Path(path).expanduser(), keep_unknown=keep_unknown)
    except SettingsError as error:
        is_yaml = Path(path).suffix in (".yaml", ".yml")
        raise MapError(f"{error}{'' if is_yaml else '; give the .yaml file of the map'}") from error
    except MapError as error:
        raise MapError(f"{path}: {error}") from error


def _load(path: Path, *, keep_unknown: bool) -> OccupancyMap:
    description = _describe(path)
    image, notes = _find_image(path, description.image)
    grey, transparent = _read_image(image)
    occupancy = _occupancy_by_grey(description)

    if description.mode != "raw" and not description.negate and occupancy[UNKNOWN_GREY] == FREE:
        if keep_unknown:
            occupancy[UNKNOWN_GREY] = UNKNOWN
        elif count := np.count_nonzero(grey == UNKNOWN_GREY):
            notes.append(
                f"{path.name}: free_thresh {description.free_thresh:g} turns {count} cells of "
                f"unknown grey ({UNKNOWN_GREY}) into free space, as it does in Nav2; "
                "set reference.keep_unknown to keep them unknown"
            )
    cells = occupancy[grey]
    if transparent is not None and description.mode != "raw":
        cells[transparent] = UNKNOWN

    grid = map_from_grid(
        cells[::-1],
        width=cells.shape[1],
        height=cells.shape[0],
        resolution_m=description.resolution_m,
        origin_x=description.origin[0],
        origin_y=description.origin[1],
        origin_yaw=description.origin[2],
    )
    return replace(grid, warnings=(*grid.warnings, *notes))


def _find_image(path: Path, name: str) -> tuple[Path, list[str]]:
    """A map that was copied off a robot often still names the folder that it was saved in."""
    named, beside = path.parent / name, path.parent / PureWindowsPath(name).name  # / or \
    # Unlike Path's, this test takes another user's closed home folder for no file.
    if os.path.isfile(named) or not os.path.isfile(beside):  # noqa: PTH113
        return named, []
    note = f"{path.name}: its image {name} is not there, so {beside.name} beside it is used"
    return beside, [note]


def _occupancy_by_grey(description: _Description) -> NDArray[np.int8]:
    """The cell value for each of the 256 greys."""
    grey = np.arange(256)
    if description.mode == "raw":
        return np.where(grey <= OCCUPIED, grey, UNKNOWN).astype(np.int8)
    # Single precision, as in Nav2, decides the greys that fall exactly on a threshold.
    shade = grey.astype(np.float32) / np.float32(255)
    level = shade if description.negate else np.float32(1) - shade
    free, occupied = np.float32(description.free_thresh), np.float32(description.occupied_thresh)
    values = np.full(256, UNKNOWN, dtype=np.int8)
    if description.mode == "scale":
        between = (level > free) & (level < occupied)
        values[between] = np.floor((level[between] - free) / (occupied - free) * 100 + 0.5)
    values[level >= occupied] = OCCUPIED
    values[level <= free] = FREE
    return values


def _read_image(path: Path) -> tuple[NDArray[np.uint8], NDArray[np.bool_] | None]:
    """The image's greys, top row first, and where it is not fully opaque."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # ours is stricter
            image = Image.open(path)
        with image:
            check_size(*image.size)
            if image.mode.startswith("I"):  # 16 bits, which Pillow would clip rather than scale
                return ((np.asarray(image).astype(np.int32) + 128) // 257).astype(np.uint8), None
            if "A" in image.getbands() or "transparency" in image.info:
                rgba = image.convert("RGBA")
                return np.asarray(rgba.convert("L")), np.asarray(rgba.getchannel("A")) < 255
            return np.asarray(image.convert("L")), None
    except FileNotFoundError as error:
        raise MapError(f"its image {path} does not exist") from error
    except Image.DecompressionBombError as error:
        raise MapError(f"its image {path} is over the limit of {MAX_CELLS:,} cells") from error
    except (OSError, ValueError, SyntaxError) as error:  # Pillow raises all three for damage
        raise MapError(f"its image {path} cannot be read: {error}") from error


def _describe(path: Path) -> _Description:
    fields = read_yaml(path)
    if not isinstance(fields, dict):
        raise MapError("not a map's YAML file, which has keys such as image and resolution")
    required = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")
    if missing := [key for key in required if key not in fields]:
        raise MapError(f"a map's YAML file needs {', '.join(missing)}")

    image = _scalar("image", fields["image"])
    origin = fields["origin"]
    if not isinstance(origin, list) or len(origin) != 3:
        raise MapError("origin must be three numbers, [x, y, yaw], with no comma inside one")
    mode = _scalar("mode", fields["mode"]).lower() if "mode" in fields else "trinary"
    if mode not in _MODES:
        raise MapError(f"mode must be one of {', '.join(_MODES)}, not {mode!r}")
    negate = _scalar("negate", fields["negate"]).lower()
    if negate not in _FLAGS:
        raise MapError(f"negate must be 0 or 1, not {negate!r}")
    free, occupied = (_number(key, fields[key]) for key in ("free_thresh", "occupied_thresh"))
    if mode != "raw" and not (0 <= free <= occupied <= 1 and free < 1):
        raise MapError(
            f"free_thresh ({free:g}) and occupied_thresh ({occupied:g}) must be "
            "from 0 to 1, the first below the second"
        )
    return _Description(
        image=image,
        resolution_m=_number("resolution", fields["resolution"]),
        origin=tuple(_number("origin", item) for item in origin),
        mode=mode,
        negate=_FLAGS[negate],
        free_thresh=free,
        occupied_thresh=occupied,
    )


def _scalar(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise MapError(f"{key} needs a single value")
    return value


def _number(key: str, value: Any) -> float:
    text = _scalar(key, value)
    if text.lower().lstrip("+-") == ".nan":
        return math.nan
    try:
        return float(text)
    except ValueError as error:
        raise MapError(f"{key} must be a number such as 0.05, not {text!r}") from error
