import shutil
import subprocess

import pytest

from ftree.display import tables
from ftree.display.latex import latex_text


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("α≤Ω", r"\ensuremath{\alpha}\ensuremath{\le}\ensuremath{\Omega}"),
        ("R²", r"R\textsuperscript{2}"),
        ("Erdős, cafe\u0301", r"Erd\H{o}s, caf\'{e}"),
        ("瓜", r"\ifdefined\Umathchar{}瓜\else{[U+74DC]}\fi{}"),
    ],
)
def test_characters_beyond_ascii_are_spelt_out(text, spelt):
    assert latex_text(text) == spelt


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_a_table_of_any_characters_compiles_with_no_package(tmp_path):
    characters = [*map(chr, [*range(0x500), *range(0x1E00, 0x2300)]), "好瓜", "🌳"]
    table = tables.latex([[character, character] for character in characters[:128]])
    text = "\n\n".join(map(latex_text, characters))
    document = rf"\documentclass{{article}}\begin{{document}}{table}{text}\end{{document}}"
    (tmp_path / "table.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "table.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-1000:]
