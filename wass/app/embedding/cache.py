"""Features already computed, by image content, for one backbone."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from wass.base.paths import cache_dir

FORMAT_VERSION = 2


class FeatureCache:
    """One SQLite file for each backbone: a batch is stored whole or not at all."""

    def __init__(self, fingerprint: str, dtype: str = "<f4") -> None:
        self.dtype = dtype
        self.path = cache_dir() / f"embeddings-v{FORMAT_VERSION}" / f"{fingerprint}.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS features (image BLOB PRIMARY KEY, row, checksum)"
            )

    def get(self, images: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        """The rows that are stored and undamaged, among those of the given image digests."""
        query = "SELECT CAST(row AS BLOB), CAST(checksum AS INTEGER) FROM features WHERE image = ?"
        with self._transaction() as database:
            return {
                image: np.frombuffer(row, self.dtype)
                for image in images
                for row, checksum in database.execute(query, (image,))
                if row and zlib.crc32(image + row) == checksum
            }

    def put(self, images: Sequence[bytes], features: np.ndarray) -> None:
        rows = zip(images, (row.tobytes() for row in features.astype(self.dtype)), strict=True)
        with self._transaction() as database:
            database.executemany(
                "INSERT OR REPLACE INTO features VALUES (?, ?, ?)",
                [(image, row, zlib.crc32(image + row)) for image, row in rows],
            )

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            raise OSError(
                f"cannot use the feature cache {self.path}: {error}. Check the disk, delete the "
                "file if it is damaged, or point WASS_CACHE at another folder"
            ) from error
