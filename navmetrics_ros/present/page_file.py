"""What the report and the statement share: their templates' setup, and writing a page whole."""

import os
from pathlib import Path

import jinja2

from navmetrics_ros.errors import NavmetricsError


def templates_of(package: str) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def write_whole(path: Path, text: str) -> None:
    path = Path(path).expanduser()
    draft = path.with_name(f".navmetrics-{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise NavmetricsError(f"cannot write {path}: {error.strerror}") from error
