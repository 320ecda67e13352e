"""Characters, hashes and the ends of streams."""

import json
import subprocess
import unicodedata

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dumps_assets.xml.characters import clean, fold
from dumps_assets.xml.streams import stream_ends
from dumps_assets_tests.support.mariadb import program
from dumps_assets_tests.support.mediawiki import SOURCE


def php(code, given=""):
    prelude = f"require '{SOURCE}/vendor/autoload.php'; "
    done = subprocess.run(
        [program("php"), "-r", prelude + code], input=given, capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout)


def test_cleaning_equals_mediawikis():
    random = np.random.default_rng(1)
    parts = [
        each.encode() for each in "ae<\n\r\0\x1f\x7fé\u0301\u0338\u0323Å\u1100\u1161\u0915\u093c\uffff😀"
    ]
    parts += [
        bytes([byte]) for byte in (0x80, 0xA0, 0xBF, 0xC0, 0xC3, 0xE0, 0xED, 0xF0, 0xF4, 0xF8, 0xFC, 0xFF)
    ]
    texts = [b"".join(parts[n] for n in random.integers(len(parts), size=5)) for _ in range(5000)]
    code = "echo json_encode(array_map(fn($t) => UtfNormal\\Validator::cleanUp(hex2bin(trim($t))), file('php://stdin')));"
    theirs = php(code, "\n".join(text.hex() for text in texts))
    assert [
        (text, want) for text, want in zip(texts, theirs, strict=True) if clean(text).decode() != want
    ] == []


@given(st.text("ae <é\u0301\u0338\u0323\u1100\u1161\u11a8가\u0915\u093c\u09c7\u09be\u2126"))
def test_the_quick_look_misses_nothing_that_nfc_changes(text):
    assert clean(text.encode()).decode() == unicodedata.normalize("NFC", text)


def test_folding_equals_mediawikis_tables():
    every = [chr(code) for code in range(0xF900, 0xFFF0)]
    for language in ("ar", "ml"):
        pairs = php(
            f"require '{SOURCE}/includes/languages/data/Normalize{language.title()}.php'; echo json_encode(MediaWiki\\Languages\\Data\\Normalize{language.title()}::PAIRS);"
        )
        assert all(fold(old.encode(), language).decode() == pairs.get(old, old) for old in (*pairs, *every))
    assert fold("\ufefb".encode(), "en") == "\ufefb".encode()


@given(st.lists(st.integers(1, 400_000), min_size=2, max_size=60), st.data())
def test_a_page_that_grows_moves_only_its_own_end(weights, data):
    pages, grown = np.arange(1, len(weights) + 1), data.draw(st.integers(0, len(weights) - 1))

    def ends():
        return set(stream_ends(pages, pages, np.array(weights), np.ones(len(pages), bool)))

    before = ends()
    weights[grown] += 100_000
    assert ends() ^ before <= {grown + 1}
    assert len(weights) in before
