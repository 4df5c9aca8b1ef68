"""Tables in each form, and users' text in them."""

import html
import re
import shutil
import subprocess
from importlib.util import find_spec

import pytest

from navmetrics_ros.present.tables import (
    Table,
    as_latex,
    as_markdown,
    as_text,
    latex_text,
    markdown_text,
)
from support.needs import need

PLAIN = Table(["label", "SPL", "B is"], [["a", "0.5", "worse"], ["long", "-1.25", ""]], (0, 2))
AWKWARD = [
    *("a|b", "*a* _b_ ~~c~~", "<b>x</b> &amp;", "`a`", "[a](b) ![c](d)", r"a\|b\\", "$a$ and $b$"),
    *("[1] a", "* a", "# a", "- a", "1. a", "> a", "---", "& % $ # _ { } ~ ^ \\ < >", r"\input{x}"),
    *("− ± → · ³ × ≥ € £ ¥ …", 'Köln Łódź "ą" α 北京 🤖', "--fast !` ?`"),
]


def test_text():
    assert as_text(PLAIN) == "label    SPL  B is\na        0.5  worse\nlong   -1.25"
    assert as_text(Table(["a", "b"], [["北京", "1"], ["\x1b\n", "2"]], legend=["why"])) == (
        "a       b\n北京    1\n\\x1b\\n  2\nwhy"
    )


def test_markdown():
    assert as_markdown(PLAIN).splitlines() == [
        "| label |   SPL | B is  |",
        "| ----- | ----: | ----- |",
        "| a     |   0.5 | worse |",
        "| long  | -1.25 |       |",
    ]


@pytest.mark.parametrize("text", AWKWARD)
def test_a_markdown_parser_gives_the_text_back(text):
    need(find_spec("markdown_it"), "needs markdown-it-py, which rosdep does not install")
    from markdown_it import MarkdownIt

    parser = MarkdownIt().enable(["table", "strikethrough"])
    cells = re.findall("<td.*?>(.*)</td>", parser.render(as_markdown(Table("ab", [[text, "1"]]))))
    assert [html.unescape(cell) for cell in cells] == [text, "1"]
    assert "<" not in cells[0]
    assert html.unescape(parser.render(markdown_text(text))) == f"<p>{text}</p>\n"


def test_markdown_notifies_and_links_nothing():
    text = markdown_text("@team #1 GH-2 :tada: https://a.b www.a.b\nnext 12:30:00 (0.1 to 0.2)")
    assert text.replace("&#8203;", "¦") == (
        r"@¦team #¦1 GH-¦2 :¦tada: https:¦//a.b www¦.a.b\\nnext 12:30:00 (0.1 to 0.2)"
    )


def test_latex():
    assert [" ".join(line.split()) for line in as_latex(PLAIN).splitlines()] == [
        *(r"\begin{tabular}{lrl}", r"\toprule", r"label & SPL & B is \\", r"\midrule"),
        *(r"a & 0.5 & worse \\", r"long & $-$1.25 & \\", r"\bottomrule", r"\end{tabular}"),
    ]
    assert latex_text("[5%] a_b --c é 北") == r"{[}5\%] a\_b -{}-c \'{e} {[}U+5317]"


def test_pdflatex_sets_any_text(tmp_path):
    tex = shutil.which("pdflatex") and shutil.which("kpsewhich")
    booktabs = tex and subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).stdout
    need(booktabs, "needs pdflatex, with booktabs")
    every = "".join(map(chr, [*range(0x400), *range(0x2010, 0x2270)]))
    texts = [*AWKWARD, *(every[i : i + 40] for i in range(0, len(every), 40))]
    table = as_latex(Table(["[a]", "*"], [[text, "-1"] for text in texts], legend=["* 5%"]))
    assert table.isascii()
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:]
