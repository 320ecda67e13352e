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
_REFERENCE = re.compile(r"&#x([0-9A-Fa-f]{1,5});")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _characters(text: str) -> str:
    return _REFERENCE.sub(lambda match: chr(int(match[1], 16)), text)


def _render(tex: str) -> str:
    if len(tex) > MAX_TEX_LENGTH or _REFUSED.search(tex):
        raise ValueError("formula refused")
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
