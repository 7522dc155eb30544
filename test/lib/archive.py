"""The stored format of src/format/archive.h: named arrays under a versioned header."""

import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

ALIGNMENT = 64
FILE_HEADER = struct.pack("<8sI52x", b"dptmodel", 2)
ARRAY_HEADER = struct.Struct("<56sQ")


class Archive:
    """A mapped file. Arrays carry no type, so the reader names one."""

    def __init__(self, path: Path) -> None:
        data = np.memmap(path, np.uint8, "c")
        if bytes(data[:ALIGNMENT]) != FILE_HEADER:
            raise ValueError(f"{path} is not an archive of format 2")
        self._arrays: dict[str, np.ndarray] = {}
        offset = len(FILE_HEADER)
        while True:
            padded_name, size = ARRAY_HEADER.unpack_from(data, offset)
            name = padded_name.split(b"\0")[0].decode()
            if not name:
                break
            offset += ARRAY_HEADER.size
            self._arrays[name] = np.asarray(data[offset : offset + size])
            offset += size + -size % ALIGNMENT

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def array(self, name: str, dtype: DTypeLike) -> np.ndarray:
        return self._arrays[name].view(dtype)

    def csr(self, name: str, columns: int) -> sparse.csr_matrix:
        """A matrix stored by csr_put."""
        start = self.array(f"{name}.start", np.uint32)
        column = self.array(f"{name}.column", np.uint32)
        weight = self.array(f"{name}.weight", np.float32)
        return sparse.csr_matrix((weight, column, start), shape=(len(start) - 1, columns))


def write_archive(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with path.open("wb") as file:
        file.write(FILE_HEADER)
        for name, array in arrays.items():
            file.write(ARRAY_HEADER.pack(name.encode(), array.nbytes))
            array.tofile(file)
            file.write(bytes(-array.nbytes % ALIGNMENT))
        file.write(ARRAY_HEADER.pack(b"", 0))
