"""Parquet files, whose columns keep their Arrow types."""

import pyarrow as pa

from ftree.files.inference import Values
from ftree.files.request import Request

SIGNATURE = b"PAR1\x15"


def read(content: object, request: Request) -> dict[str, Values]:
    from pyarrow.parquet import ParquetFile

    try:
        table = ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"the Parquet file is damaged ({error}); save it again") from None
    ignored = request.find("ignore", table.column_names)
    return {
        name: table.column(i)
        for i, name in enumerate(table.column_names)
        if i not in ignored and not name.startswith("__index_level_")  # pandas' row labels
    }
