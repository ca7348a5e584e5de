"""A frozen struct of arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

type RowIndex = int | np.integer[Any] | slice | list[int] | NDArray[np.int64] | NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class ArrayTable:
    """A table whose fields are arrays, or other tables, with one row for each entry.

    Indexing selects rows. An integer index, and iteration, give tables of one row.
    """

    def get_columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __len__(self) -> int:
        return len(getattr(self, next(iter(self.__dataclass_fields__))))

    def __getitem__(self, rows: RowIndex) -> Self:
        selection = [int(rows)] if isinstance(rows, int | np.integer) else rows
        return type(self)(*[getattr(self, name)[selection] for name in self.__dataclass_fields__])

    def __iter__(self) -> Iterator[Self]:
        return (self[index] for index in range(len(self)))

    def delete_rows(self, rows: NDArray[np.int64]) -> Self:
        return self[np.delete(np.arange(len(self)), rows)] if len(rows) else self

    def restore_rows(self, original: Self, rows: NDArray[np.int64]) -> Self:
        """The inverse of `original.delete_rows(rows)`, for ascending `rows`."""
        if not len(rows):
            return self
        if not len(self):
            return original
        order = np.insert(np.arange(len(self)), rows - np.arange(len(rows)), len(self) + rows)
        return self.concatenate([self, original])[order]

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        columns = ([getattr(table, name) for table in tables] for name in cls.__dataclass_fields__)
        return cls(
            *[
                each[0].concatenate(each) if isinstance(each[0], ArrayTable) else np.concatenate(each)
                for each in columns
            ]
        )
