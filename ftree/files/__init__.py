"""Reading tables from files."""

from ftree.files.reader import read_csv

__all__ = ["read_csv"]
