"""A DuckDB connection that is safe for patient data."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from phenocast._util.files import private_folder

type Connection = duckdb.DuckDBPyConnection
MEMORY_LIMIT = "1500MB"  # beyond it, DuckDB spills to disk


@contextmanager
def database(threads: int = 1) -> Iterator[Connection]:
    """Bounded in memory, spilling only to a private folder that is removed, and fetching no extensions."""
    with private_folder() as private:
        config = {
            "threads": threads,
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": str(private),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
        with duckdb.connect(config=config) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection
