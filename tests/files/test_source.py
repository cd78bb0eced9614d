import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest

from ftree import datasets
from tests.files.reading import CLEAN, read


def zipped(content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", content)
    return file.getvalue()


def test_a_gzip_file_reads_as_its_content(tmp_path):
    packed = gzip.compress(CLEAN.encode())
    (tmp_path / "t").write_bytes(packed)
    assert read(tmp_path / "t") == read(CLEAN)
    with pytest.raises(ValueError, match="cannot be unpacked"):
        read(packed[:-20])


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, zipped])
def test_other_archives_must_be_unpacked(pack):
    with pytest.raises(ValueError, match="unpack it"):
        read(pack(CLEAN.encode()))


def test_an_empty_file_on_disk_says_so(tmp_path):
    (tmp_path / "t.csv").touch()
    with pytest.raises(ValueError, match="the file is empty"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-16", "utf-16-le"])
@pytest.mark.filterwarnings("ignore:read the file as gb")
def test_chinese_text_is_decoded(encoding):
    melons, _ = datasets.watermelon()
    assert read(pd.DataFrame(melons).to_csv(index=False).encode(encoding)) == melons


def test_the_first_accent_may_come_late():
    rows = "a" * 1000 + ",1\n"
    assert read(f"x,y\n{rows * 17_000}Łódź,2\n".encode())["x"][-1] == "Łódź"


def test_a_legacy_encoding_is_named_with_what_it_gave():
    with pytest.warns(UserWarning, match="as cp1252, with the characters '°'"):
        assert list(read("t °C,y\n3,a\n4,b\n".encode("cp1252"))) == ["t °C", "y"]


@pytest.mark.parametrize("words", [["Århus", "Tromsø"], ["ñ", "n"], ["Málaga", "Logroño"]])
def test_a_few_accents_are_never_guessed_silently(words):
    content = ("x,y\n" + "".join(f"{word},1\n" for word in words)).encode("cp1252")
    with pytest.warns(UserWarning, match="with the characters .*pass encoding="):
        read(content)
    assert read(content, encoding="cp1252")["x"] == words


def test_a_wrong_encoding_names_the_line():
    with pytest.raises(ValueError, match="line 3 is not utf-8"):
        read("x,y\na,1\né,2\n".encode("cp1252"), encoding="utf-8")


def test_seven_bit_text_with_escapes_is_decoded():
    with pytest.warns(UserWarning, match="read the file as iso2022_jp"):
        table = read("町,n\n京都,1\nさっぽろ,2\n".encode("iso2022_jp"))
    assert table == {"町": ["京都", "さっぽろ"], "n": [1, 2]}
