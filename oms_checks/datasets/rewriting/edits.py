"""What to change in a layer while it is copied."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import shapely
from pyproj import CRS

from oms_checks.core.errors import CannotRewrite
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats, Objects, Rows
from oms_checks.datasets.model import Shapes

T = TypeVar("T")
Move = Callable[[Floats], Floats]  # of an array of x and y


@dataclass(frozen=True, eq=False)
class Edit:
    rows: Rows | None = None  # the rows to write, in this order; None for all
    move: Move | None = None
    crs: CRS | None = None  # the CRS to state, if `move` leads into another
    # New text or numbers, by column and by the row's number in the original.
    cells: Mapping[str, Mapping[int, Any]] = field(default_factory=dict)

    def with_cells(self, table: Any) -> Any:
        """An Arrow table with the new values, in the types that its columns have."""
        for name, changes in self.cells.items():
            index, column = table.schema.get_field_index(name), arrays.plain(table[name])
            values = [changes.get(row, old) for row, old in enumerate(column.to_pylist())]
            try:
                changed = pa.array(values).cast(table.field(index).type)
            except (pa.ArrowException, OverflowError) as error:
                raise CannotRewrite(f"column {name} cannot hold the new values") from error
            table = table.set_column(index, table.field(index), changed)
        return table

    def pick(self, items: Sequence[T]) -> list[T]:
        return list(items) if self.rows is None else [items[row] for row in self.rows.tolist()]

    def moved(self, shapes: Shapes) -> Objects:
        """Heights and measures are kept."""
        assert self.move
        if shapes.broken:
            row, reason = next(iter(shapes.broken.items()))
            raise CannotRewrite(f"row {row} cannot be moved: {reason}", fix="repair that row")
        if shapely.has_m(shapes.geometries).any():
            raise CannotRewrite("its geometries have M values, which would be lost")
        result = shapes.geometries.copy()
        with_height = shapely.has_z(result)
        for chosen, has_z in ((with_height, True), (~with_height, False)):
            coordinates = shapely.get_coordinates(result[chosen], include_z=has_z)
            if len(coordinates):
                coordinates[:, :2] = self.move(coordinates[:, :2].copy())
                result[chosen] = shapely.set_coordinates(result[chosen], coordinates)
        return result

    @property
    def keeps_order(self) -> bool:
        """Whether rows are only left out, and neither exchanged nor repeated."""
        return self.rows is None or bool((np.diff(self.rows) > 0).all())
