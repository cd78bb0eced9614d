import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest

from ftree import datasets
from tests.files.reading import CLEAN, read


def zipped(content, names=("t.csv",)):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_a_packed_file_reads_as_its_content(pack, tmp_path):
    packed = pack(CLEAN.encode())
    (tmp_path / "t").write_bytes(packed)
    assert read(tmp_path / "t") == read(CLEAN)
    with pytest.raises(ValueError, match="cannot be unpacked"):
        read(packed[:-20])


def test_an_archive_of_several_files_names_them():
    with pytest.raises(ValueError, match=r"holds 'a\.csv', 'b\.csv'"):
        read(zipped(CLEAN, ["a.csv", "b.csv"]))


def test_an_empty_file_on_disk_says_so(tmp_path):
    (tmp_path / "t.csv").touch()
    with pytest.raises(ValueError, match="the file is empty"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "utf-16", "utf-16-le"])
def test_chinese_text_is_decoded(encoding):
    melons, _ = datasets.watermelon()
    assert read(pd.DataFrame(melons).to_csv(index=False).encode(encoding)) == melons


def test_the_first_accent_may_come_late():
    rows = "a" * 1000 + ",1\n"
    assert read(f"x,y\n{rows * 17_000}Łódź,2\n".encode())["x"][-1] == "Łódź"


def test_a_legacy_encoding_is_logged(caplog):
    with caplog.at_level("DEBUG", "ftree"):
        assert list(read("t °C,y\n3,a\n4,b\n".encode("cp1252"))) == ["t °C", "y"]
    assert "decoded as cp1252" in caplog.text


@pytest.mark.parametrize("words", [["Århus", "Tromsø"], ["ñ", "n"], ["Málaga", "Logroño"]])
@pytest.mark.filterwarnings("ignore:read the file as Western")
def test_a_few_accents_are_read_rightly_or_asked_about(words):
    content = ("x,y\n" + "".join(f"{word},1\n" for word in words)).encode("cp1252")
    try:
        outcome = read(content)["x"]
    except ValueError as error:
        outcome = str(error)
    assert outcome == words or "encoding is unclear" in outcome
    assert read(content, encoding="cp1252")["x"] == words


def test_a_wrong_encoding_names_the_line():
    with pytest.raises(ValueError, match="line 3 is not utf-8"):
        read("x,y\na,1\né,2\n".encode("cp1252"), encoding="utf-8")
