"""The step language, `oms-steps/v1`. Each operation is declared once, as a typed model.

Its validation, its aliases, the manifest's JSON Schema, `oms explain` and the manual all come from
that declaration. `steps.replay` runs it. Nothing here loads a geospatial library.
"""

from oms_checks.steps.operations import (
    columns,
    geometry,
    layers,
    networks,
    raster_tables,
    rasters,
    rows,
    surfaces,
    tables,
)
from oms_checks.steps.operations.base import Operation

# Where an alias has several meanings, the first that fits the step's inputs and settings is taken.
OPERATIONS: tuple[type[Operation], ...] = (
    *(rows.Read, rows.Export, rows.Filter, rows.SelectByBox, rows.DropNulls, rows.Deduplicate),
    *(rows.Sort, rows.Rank, rows.TopN, rows.Append, rows.Explode, rows.ApplyOverride),
    *(geometry.Reproject, geometry.SetCrs, geometry.Points, geometry.Repair, geometry.Buffer),
    *(geometry.Centroid, geometry.PointOnSurface, geometry.Hull, geometry.Simplify),
    *(geometry.Voronoi, geometry.Grid, geometry.Area, geometry.LengthOf, geometry.Coordinates),
    *(columns.Calculate, columns.Select, columns.Rename, columns.Cast, columns.FillNulls),
    *(columns.Round, columns.Classify, columns.Normalise),
    *(tables.Join, tables.Aggregate, tables.Pivot, tables.Sql),
    *(layers.SpatialJoin, layers.SelectByLocation, layers.Nearest, layers.WithinDistance),
    *(layers.SummariseWithin, layers.Clip, layers.Intersection, layers.Difference, layers.Union),
    *(geometry.Dissolve, layers.Interpolate),
    *(rasters.ReadRaster, raster_tables.ZonalStatistics, raster_tables.RasterStatistics),
    *(raster_tables.Tabulate, raster_tables.Sample, rasters.RasterCalculate, rasters.Reclassify),
    *(rasters.ClipRaster, rasters.Warp, surfaces.Slope, surfaces.Aspect, surfaces.Focal),
    *(rasters.Rasterise, raster_tables.Polygonise),
    *(networks.BuildNetwork, networks.Snap, networks.NetworkCost, networks.CostMatrix),
    *(networks.Route, networks.ServiceArea, layers.Custom),
)
