"""Parquet, flat or in Hugging Face's layout."""

from collections.abc import Iterator

import pyarrow
import pyarrow.parquet

from freerun.corpus.columns import Wanted
from freerun.corpus.formats.records import NESTED, pairs_of
from freerun.corpus.opening import File
from freerun.corpus.pairs import Pair
from freerun.corpus.parts import Part
from freerun.errors import UserError

BATCH_ROWS = 1024


def read(file: File, part: Part, wanted: Wanted) -> Iterator[Pair]:
    with file.open() as stream:
        try:
            table = pyarrow.parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            names = table.schema_arrow.names
            if places := wanted.among(names):
                names = [names[place] for place in places]
            elif NESTED in names:
                names = [NESTED]
            _check_sizes(file, table.metadata, names)
            batches = table.iter_batches(BATCH_ROWS, columns=names, use_threads=False)
            records = (record for batch in batches for record in batch.to_pylist())
            yield from pairs_of(file, enumerate(records, start=1), part, wanted, "row")
        except (pyarrow.ArrowException, UnicodeDecodeError) as error:
            raise UserError(f"{file} is not sound parquet: {error} Fetch it again.") from None


def _check_sizes(file: File, metadata: pyarrow.parquet.FileMetaData, names: list[str]) -> None:
    """Refuse huge cells by their stated size, before they are unpacked."""
    row = 1
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            if column.path_in_schema.partition(".")[0] in names:
                file.check_size(row, column.total_uncompressed_size // max(1, group.num_rows))
        row += group.num_rows
