"""Tell what a file is from its first bytes. A name's suffix decides only between kinds of text."""

import re
import zipfile
from contextlib import closing, suppress
from enum import Enum
from pathlib import Path, PurePosixPath

from oms_checks.core.encodings import blocks, encoding_in
from oms_checks.datasets.folders import GEODATABASE_CATALOG, parquet_parts

HEAD_BYTES = 2**18
SIDECARS = (".shx", ".dbf", ".prj", ".cpg")  # the parts of a Shapefile that carry meaning
INDEXES = (".sbn", ".sbx", ".qix", ".qpj", ".qmd", ".shp.xml")  # and those that do not
GML_SCHEMA = ".xsd"
TIFF, HDF5 = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), b"\x89HDF\r\n\x1a\n"
_NETCDF = (b"CDF\x01", b"CDF\x02", b"CDF\x05")
_CHANGES_A_RASTER = re.compile(
    rb"(?i)<(SRS|GeoTransform|GCPList|NoDataValue|Scale|Offset)\b|AREA_OR_POINT|OVERVIEW_FILE"
)


class Format(Enum):
    PARQUET = "Parquet"
    GEOPACKAGE = "GeoPackage"
    GEOJSON = "GeoJSON"
    FLATGEOBUF = "FlatGeobuf"
    SHAPEFILE = "Shapefile"
    ZIPPED_SHAPEFILE = "zipped Shapefile"
    GEODATABASE = "File Geodatabase"
    SPATIALITE = "SpatiaLite"
    GEOJSON_LINES = "GeoJSONSeq"
    GML = "GML"
    KML = "KML"
    KMZ = "KMZ"
    GPX = "GPX"
    PARQUET_PARTS = "Parquet in parts"
    CSV = "CSV"
    JSON = "JSON"
    SPREADSHEET = "spreadsheet"
    DOCUMENT = "picture, page or document"
    RASTER = "raster"
    UNKNOWN = "unknown"


VECTOR = frozenset(
    {
        Format.GEOPACKAGE,
        Format.GEOJSON,
        Format.FLATGEOBUF,
        Format.SHAPEFILE,
        Format.ZIPPED_SHAPEFILE,
        Format.GEODATABASE,
        Format.SPATIALITE,
        Format.GEOJSON_LINES,
        Format.GML,
        Format.KML,
        Format.KMZ,
        Format.GPX,
    }
)
READABLE = VECTOR | {Format.PARQUET, Format.PARQUET_PARTS, Format.CSV, Format.JSON}
FORMATS_READ = (
    "GeoParquet (a file, or a folder of parts), GeoPackage, SpatiaLite, File Geodatabase, "
    "Shapefile, FlatGeobuf, GeoJSON, GeoJSONSeq, GML, KML, KMZ, GPX, CSV, XLSX or a JSON table; "
    "or, for a raster, GeoTIFF, ASCII grid or NetCDF"
)
ALWAYS_IN_DEGREES = (Format.GEOJSON, Format.GEOJSON_LINES, Format.KML, Format.KMZ, Format.GPX)
ANY_ENCODING = frozenset(
    {
        Format.CSV,
        Format.JSON,
        Format.GEOJSON,
        Format.GEOJSON_LINES,
        Format.SHAPEFILE,
        Format.ZIPPED_SHAPEFILE,
    }
)
# Often data that we read, but a file of such a name may just as well be something else.
OFTEN_DATA = (".zip", ".sqlite", ".spatialite", ".gml")

_ZIP = b"PK\x03\x04"
_MAGIC = (
    (b"PAR1", Format.PARQUET),
    (b"SQLite format 3\0", Format.GEOPACKAGE),
    (b"fgb\x03fgb", Format.FLATGEOBUF),
    (b"\0\0\x27\x0a", Format.SHAPEFILE),
    ((*TIFF, *_NETCDF, HDF5), Format.RASTER),
    ((b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"%PDF-"), Format.DOCUMENT),
)
_SUFFIXES = {
    Format.PARQUET: ".parquet .geoparquet .parq",
    Format.GEOPACKAGE: ".gpkg",
    Format.GEOJSON: ".geojson",
    Format.FLATGEOBUF: ".fgb",
    Format.SHAPEFILE: ".shp",
    Format.GEODATABASE: ".gdb",
    Format.GEOJSON_LINES: ".geojsonl .geojsons .geojsonseq",
    Format.KML: ".kml",
    Format.KMZ: ".kmz",
    Format.GPX: ".gpx",
    Format.CSV: ".csv .tsv",
    Format.JSON: ".json",
    Format.SPREADSHEET: ".xlsx .xls .ods",
    Format.RASTER: ".tif .tiff .asc .nc .nc4",
    Format.DOCUMENT: ".html .htm .md .rst .txt .log .pdf .png .jpg .jpeg .gif .svg .webp .js .mjs "
    ".css .qgz .qgs .qml .sld .docx .odt .pptx .ipynb .yaml .yml .toml .tex .py .sql .mp4",
}
_BY_SUFFIX = {end: kind for kind, ends in _SUFFIXES.items() for end in ends.split()}

GEOJSON_TYPES = frozenset(
    {"FeatureCollection", "Feature", "GeometryCollection"}
    | {multi + kind for multi in ("", "Multi") for kind in ("Point", "LineString", "Polygon")}
)
_JSON_TOKEN = re.compile(r'"(\w+)"\s*:\s*(?:"(\w+)")?|"(?:[^"\\]|\\.)*+"?|[{}\[\]]')
_JSON_LINES = re.compile(r"\{.*\}[ \t\r]*\n\s*\{|\x1e")
_XML_ROOT = re.compile(
    r"(?s)(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?([\w.-]+)"
)
_GML_MEMBER = re.compile(r"<([\w.-]+:)?(featureMembers?|FeatureCollection)\b")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*([\[\]{"\d-]|true|false|null))')


def by_name(name: str) -> Format:
    """What a file of this name is meant to be."""
    return _BY_SUFFIX.get(PurePosixPath(name).suffix.lower(), Format.UNKNOWN)


def identify(path: Path) -> Format:
    """The format of a regular file or a folder."""
    if path.is_dir():
        return _folder_format(path)
    with path.open("rb") as stream:
        head = next(blocks(stream), b"")
    named = by_name(path.name)
    for magic, kind in _MAGIC:
        if head.startswith(magic):
            return _confirmed(kind, head, path, named)
    if head.startswith(_ZIP):
        return _zip_format(path, named)
    text = head.decode(encoding_in(head).name)
    if "\0" in text:
        return named if named in (Format.DOCUMENT, Format.SPREADSHEET) else Format.UNKNOWN
    return _xml_format(text, path) or _text_format(text, named)


def is_named_data_folder(path: Path) -> bool:
    """Whether a folder's name says that it is one dataset, as `roads.gdb` does, and it is one."""
    return by_name(path.name) in READABLE and path.is_dir() and identify(path) in READABLE


def is_broken_archive(path: Path) -> bool:
    """Whether it starts as a zip archive, and lacks the directory that ends one."""
    with path.open("rb") as stream:
        return stream.read(len(_ZIP)) == _ZIP and not zipfile.is_zipfile(stream)


def companions(path: Path, suffixes: tuple[str, ...] = SIDECARS) -> dict[str, Path]:
    """What belongs to a `.shp`, a `.gml` or a raster beside it, by its last lower-case suffix."""
    if by_name(path.name) is Format.RASTER:
        return {item.suffix.lower(): item for item in raster_sidecars(path) if _counts(item)}
    if path.suffix.lower() == ".gml":
        suffixes = (GML_SCHEMA,)
    elif path.suffix.lower() != ".shp":
        return {}
    spellings = (
        (end, path.with_name(path.stem + spelt)) for end in suffixes for spelt in (end.upper(), end)
    )
    return {end: other for end, other in spellings if other.is_file()}


def raster_sidecars(path: Path) -> list[Path]:
    """Where they would be. An ASCII grid may have its CRS beside it, and a TIFF a world file."""
    ends = {".asc": (".prj",), ".tif": (".tfw", ".tifw", ".wld"), ".tiff": (".tfw", ".wld")}
    own = [path.with_name(path.name + end) for end in (".aux.xml", ".msk")]
    return own + [path.with_suffix(end) for end in ends.get(path.suffix.lower(), ())]


def _counts(sidecar: Path) -> bool:
    """QGIS leaves statistics in an `.aux.xml`, which change nothing. A link is not followed."""
    if sidecar.suffix != ".xml" or sidecar.is_symlink() or not sidecar.is_file():
        return sidecar.is_file()
    with sidecar.open("rb") as stream:
        return bool(_CHANGES_A_RASTER.search(stream.read(64 * HEAD_BYTES)))


def raster_format(path: Path) -> str:
    with path.open("rb") as stream:
        head = stream.read(8)
    if head.startswith((*_NETCDF, HDF5)):
        return "NetCDF"
    return "ASCII grid" if head.lstrip().lower().startswith(b"n") else "GeoTIFF"


def zipped_shapefiles(archive: zipfile.ZipFile) -> list[str]:
    names = (name for name in archive.namelist() if not name.startswith("__MACOSX/"))
    return sorted(name for name in names if name.lower().endswith(".shp"))


def zipped_geodatabases(archive: zipfile.ZipFile) -> list[str]:
    """Their folders, each with its last slash."""
    names = (x for x in archive.namelist() if x.lower().endswith(f".gdb/{GEODATABASE_CATALOG}"))
    return sorted(name[: -len(GEODATABASE_CATALOG)] for name in names)


def _folder_format(path: Path) -> Format:
    if (path / GEODATABASE_CATALOG).is_file():
        return Format.GEODATABASE
    return Format.PARQUET_PARTS if parquet_parts(path) else Format.UNKNOWN


def _is_spatialite(path: Path) -> bool:
    import sqlite3

    query = "SELECT 1 FROM sqlite_master WHERE rootpage AND lower(name) = 'geometry_columns'"
    address = f"{path.absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        return bool(connection.execute(query).fetchone())
    return False


def _confirmed(kind: Format, head: bytes, path: Path, named: Format) -> Format:
    if kind is Format.GEOPACKAGE and not (head[68:70] == b"GP" or named is Format.GEOPACKAGE):
        return Format.SPATIALITE if _is_spatialite(path) else Format.UNKNOWN
    if kind is Format.SHAPEFILE and path.suffix.lower() in (".shx", ".sbn", ".sbx"):
        return Format.UNKNOWN  # these start like a .shp
    if head.startswith(HDF5) and named is not Format.RASTER:
        return Format.UNKNOWN  # not every HDF5 file is NetCDF
    return kind


def _zip_format(path: Path, named: Format) -> Format:
    try:
        with zipfile.ZipFile(path) as archive:
            if zipped_shapefiles(archive):
                return Format.ZIPPED_SHAPEFILE
            if zipped_geodatabases(archive):
                return Format.GEODATABASE
            pages = [name for name in archive.namelist() if name.lower().endswith(".kml")]
            if "doc.kml" in pages or (pages and named is Format.KMZ):
                return Format.KMZ
            if "xl/workbook.xml" in archive.namelist():
                return Format.SPREADSHEET
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        pass
    return named if named in (Format.DOCUMENT, Format.SPREADSHEET) else Format.UNKNOWN


def _xml_format(text: str, path: Path) -> Format | None:
    root, suffix = found[1] if (found := _XML_ROOT.match(text)) else None, path.suffix.lower()
    if root == "kml" or (suffix == ".kml" and root in ("Document", "Folder", "Placemark")):
        return Format.KML
    if root == "gpx":
        return Format.GPX
    is_gml = root not in (None, "html", "schema") and "opengis.net/gml" in text
    return Format.GML if is_gml and (suffix == ".gml" or _GML_MEMBER.search(text)) else None


def _text_format(text: str, named: Format) -> Format:
    if re.match(r"(?i)\s{0,4}ncols\s+\d+\s+nrows\s", text):
        return Format.RASTER
    if _JSON_LINES.match(text):
        return Format.GEOJSON_LINES if _is_geojson(text) else Format.UNKNOWN
    if named is Format.GEOJSON_LINES and _is_geojson(text) and '"FeatureCollection"' not in text:
        return named  # it has one line, or a very long one
    if _JSON_START.match(text) and (named is not Format.CSV or text.lstrip()[0] == "{"):
        if named is Format.GEOJSON or _is_geojson(text):
            return Format.GEOJSON
        return named if named is Format.DOCUMENT else Format.JSON
    if re.match(r"\s*<(!doctype html|html)", text, re.IGNORECASE):
        return Format.DOCUMENT
    if named in (Format.CSV, Format.JSON, Format.GEOJSON, Format.DOCUMENT):
        return named
    lines = text.splitlines()[:20]
    counts = ({line.count(separator) for line in lines} for separator in ",;\t")
    regular = len(lines) > 1 and any(len(seen) == 1 and seen != {0} for seen in counts)
    return Format.CSV if regular else Format.UNKNOWN


def _is_geojson(head: str) -> bool:
    """Look at the top-level `type`. If the head ends before it, look at the first feature."""
    depth, member = 0, None
    for token in _JSON_TOKEN.finditer(head):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if depth == 1 and token[1]:
            member = token[1]
            if member == "type":
                return token[2] in GEOJSON_TYPES
        elif depth == 4 and member == "features" and token[1] == "coordinates":
            return True
    return False
