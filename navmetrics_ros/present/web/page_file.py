"""What every page is made with: its templates' setup, its styles and scripts, and its file."""

import base64
import hashlib
import os
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup

from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present import formats
from navmetrics_ros.present.web import words

_FORMS: tuple[Callable[..., str], ...] = (
    *(words.name, words.number, words.plain, words.score, words.shown, words.between, words.minus),
    *(words.money, words.amount, words.bill, words.moment, words.outcome, words.reason),
    *(words.currency_of, formats.printable),
    *(formats.percent, formats.counted, formats.heading, formats.sentence, formats.short_id),
)


def templates_of(package: str) -> jinja2.Environment:
    """The package's own and the shared ones, with a filter for each way to write a figure."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(p, ".") for p in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({form.__name__: form for form in _FORMS})
    return environment


@cache
def inline(package: str, *names: str) -> Markup:
    """These style sheets or scripts as one text. A name that starts with `web/` is a shared one."""
    paths = (
        files(__package__) / n[4:] if n.startswith("web/") else files(package) / n for n in names
    )
    return Markup("".join(path.read_text(encoding="utf-8") for path in paths))


def content_policy(script: str) -> str:
    """Lets a page run this one script, and load nothing."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    allowed = f"img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return f"default-src 'none'; {allowed}"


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
