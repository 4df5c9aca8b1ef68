"""Any text as ASCII that pdflatex sets with no package."""

import re
import unicodedata

from navmetrics_ros.present.formats import printable

# fmt: off
_SIGNS = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    # After a row's \\ these would be read as its arguments.
    "[": "{[}", "*": "{*}",
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "−": "$-$", "±": r"$\pm$", "→": r"$\rightarrow$", "·": r"$\cdot$", "×": r"$\times$",
    "≤": r"$\leq$", "≥": r"$\geq$", "≈": r"$\approx$", "²": "$^2$", "³": "$^3$",
    "°": r"$^\circ$", "µ": r"$\mu$", "…": r"\dots{}", "–": "--{}", "—": "---{}",
    "‘": "`{}", "’": "'{}", "“": "``{}", "”": "''{}",
    "€": r"\texteuro{}", "£": r"\pounds{}", "¥": r"\textyen{}", "₩": r"\textwon{}",
    "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ı": r"\i{}",
    "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_SIGNS |= {
    letter: f"$\\{name}$"
    for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)
}
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c",
}
# fmt: on


def latex_text(text: str) -> str:
    """A letter that LaTeX's own fonts lack is written as its code, such as U+5317."""
    text = unicodedata.normalize("NFC", " ".join(printable(text).split()))
    # TeX would join two hyphens into a dash.
    return "{}".join("".join(map(_letter, part)) for part in re.split("(?<=-)(?=-)", text))


def _letter(letter: str) -> str:
    if letter in _SIGNS or letter.isascii():
        return _SIGNS.get(letter, letter)
    parts = unicodedata.normalize("NFD", letter)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"{{[}}U+{ord(letter):04X}]"
