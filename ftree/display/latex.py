"""Any text as LaTeX that compiles with no package."""

import unicodedata

from ftree.display.wording import printable

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi "
    "Omega epsilon phi mu"
)
_SIGNS = "le ge ne approx pm times div cdot infty to leftarrow surd sum partial in ell"


def _in_maths(characters: str, commands: str) -> dict[str, str]:
    pairs = zip(characters, commands.split(), strict=True)
    return {character: rf"\ensuremath{{\{command}}}" for character, command in pairs}


def _in_text(characters: str, commands: str) -> dict[str, str]:
    pairs = zip(characters, commands.split(), strict=True)
    return {character: rf"\{command}{{}}" for character, command in pairs}


_SPELLINGS = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[*"}  # or they would extend the \\ before
    | _in_text("\\~^", "textbackslash textasciitilde textasciicircum")
    | _in_text("<>|", "textless textgreater textbar")
    | _in_text("ßæÆœŒøØłŁı§£€°…", "ss ae AE oe OE o O l L i S pounds texteuro textdegree ldots")
    | _in_maths("αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩϵϕµ", _GREEK)
    | _in_maths("≤≥≠≈±×÷·∞→←√∑∂∈ℓ", _SIGNS)
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))  # Greek that TeX sets as Latin
    | {raised: rf"\textsuperscript{{{digit}}}" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
    | {lowered: rf"\textsubscript{{{digit}}}" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {"−": r"\ensuremath{-}", "–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''"}
    | {"\xa0": "~", "\u202f": r"\,"}
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)


def latex_text(text: str) -> str:
    r"""Spell out whatever is not plain ASCII to LaTeX.

    >>> print(latex_text("α = 5%, café"))
    \ensuremath{\alpha} = 5\%, caf\'{e}
    """
    return "".join(map(_spelling, unicodedata.normalize("NFC", printable(text))))


def _spelling(character: str) -> str:
    if character in _SPELLINGS or character.isascii():
        return _SPELLINGS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if (letter.isascii() or letter in _SPELLINGS) and all(mark in _ACCENTS for mark in marks):
        spelt = _spelling(letter)
        for mark in marks:
            spelt = rf"\{_ACCENTS[mark]}{{{spelt}}}"
        return spelt
    # Only XeTeX and LuaTeX have \Umathchar. pdfTeX has no font for this, so it gets the number.
    return rf"\ifdefined\Umathchar{{}}{character}\else{{[U+{ord(character):04X}]}}\fi{{}}"
