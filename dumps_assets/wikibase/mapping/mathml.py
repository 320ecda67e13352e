"""TeX formulas as MathML."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring

from latex2mathml.converter import convert_to_element

MATHML = "http://www.w3.org/1998/Math/MathML"
MAX_TEX_LENGTH = 10_000

# MediaWiki refuses these too. Macros can expand without bound, and links and styles are not text.
_REFUSED = re.compile(
    r"\\(def|let|(re)?new(command|environment)|DeclareMathOperator|href|style|class)(?![A-Za-z])"
)
_COMMAND = re.compile(r"\\([A-Za-z]+|.)")
# MediaWiki's own names for standard commands.
_ALIASES = {
    alias: standard
    for standard, aliases in {
        "mathbb{C}": "C cnums Complex",
        "mathbb{H}": "H",
        "mathbb{N}": "N natnums",
        "mathbb{Q}": "Q",
        "mathbb{R}": "R reals Reals",
        "mathbb{Z}": "Z",
        "aleph": "alef alefsym",
        "angle": "ang",
        "bullet": "bull",
        "cdot": "sdot",
        "downarrow": "darr",
        "emptyset": "empty O",
        "exists": "exist",
        "Im": "image",
        "in": "isin",
        "infty": "infin",
        "land": "and",
        "leftarrow": "larr",
        "Leftarrow": "lArr Larr",
        "leftrightarrow": "harr lrarr",
        "Leftrightarrow": "hArr Harr lrArr Lrarr",
        "lor": "or",
        "mathbf": "bold",
        "operatorname{sgn}": "sgn",
        "partial": "part",
        "pm": "plusmn",
        "Re": "real",
        "rightarrow": "rarr",
        "Rightarrow": "rArr Rarr",
        "subset": "sub",
        "subseteq": "sube",
        "supseteq": "supe",
        "uparrow": "uarr",
        "vartheta": "thetasym",
        "wp": "weierp",
    }.items()
    for alias in aliases.split()
}
_REFERENCE = re.compile(r"&#x([0-9A-Fa-f]{1,5});")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _characters(text: str) -> str:
    return _REFERENCE.sub(lambda match: chr(int(match[1], 16)), text)


def _render(tex: str) -> str:
    if len(tex) > MAX_TEX_LENGTH or _REFUSED.search(tex):
        raise ValueError("formula refused")
    tex = _COMMAND.sub(lambda match: "\\" + _ALIASES.get(match[1], match[1]), tex)
    # The library's own serializer leaves "<" in text unescaped, so take its tree instead.
    root = convert_to_element(tex, display="block")
    for element in root.iter():
        element.text = element.text and _characters(element.text)
        element.attrib = {name: _characters(value) for name, value in element.attrib.items()}
    return tostring(root, encoding="unicode")


def mathml(tex: str) -> str:
    """Well-formed MathML. A formula that cannot be rendered is shown as its source, in an merror."""
    try:
        xml = _render(tex)
    except Exception:  # the library's errors have no common base
        root = Element("math", xmlns=MATHML)
        SubElement(SubElement(root, "merror"), "mtext").text = tex
        xml = tostring(root, encoding="unicode")
    return _NOT_XML.sub("\ufffd", xml)
