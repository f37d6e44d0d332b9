"""Bounds on input and output, each well above real use. The manual lists them."""

MANIFEST_BYTES = 16 * 2**20
MANIFEST_DEPTH = 100
MANIFEST_NODES = 1_000_000  # with every alias expanded
MANIFEST_ENTRIES = 10_000  # of one kind: sources, overrides, steps, outputs and the like
JSON_DEPTH = 200
EXPRESSION_CHARACTERS = 20_000
EXPRESSION_DEPTH = 50
TEXT_CHARACTERS = 32_767  # of a value that a formula builds, as in Excel
STEP_ROWS = 20_000_000  # that one replayed step may give
STEP_PAIRS = 50_000_000  # of features that it may have to test against each other
STEP_SECONDS = 300
SQL_STEP_SECONDS = 30
QUERY_MEMORY_BYTES = 2**30
QUERY_SPILL_BYTES = 8 * 2**30
RASTER_VALUES = 20_000_000_000  # cells times bands
RASTER_VALUES_IN_ANY_FILE = 500_000_000  # and in one block of a file
RASTER_RATIO = 5_000  # past that, values for each byte of the file
RASTER_CELLS_HELD = 50_000_000  # of a raster that is polygonised
RASTER_DISTINCT_VALUES = 20_000_000  # of which a median or a mode is taken
RASTER_CLASSES = 256  # that are tabulated
RASTER_CACHE_BYTES = 96 * 2**20
VARIABLES = 100  # that are read of a NetCDF file
SEARCH_SECONDS = 60  # for trying other readings of an output's steps, and likely causes
EXPLANATION_WORK = 200_000_000  # values compared, or their worth, to explain one project
DOCUMENT_BYTES = 256 * 2**20  # a file that is parsed whole: a report, a run record, a QGIS project
ARCHIVE_RATIO = 500  # how many times its own size an archive may unpack to, past DOCUMENT_BYTES
VIEW_RATIO = 200  # and how many times its size a view of a GeoPackage may give
VIEW_SECONDS = 10  # for all the views of a GeoPackage, and one more for each MiB of it
COLUMNS = 16_384  # of a CSV file, as in Excel
RULE_SECONDS = 60  # for one rule of a Great Expectations suite, whose regex could run for ever
CAPTURED_BYTES = 32 * 2**10  # kept from the end of each of a pipeline's two streams

BATCH_ROWS = 16_384
SAMPLE_SIZE = 5  # offending rows shown with a finding
PAGE_ROWS = 50  # and on a page, a map or a Dagster check
FINDING_ROWS = 10_000  # and in a GeoPackage of findings
