"""Read a QGIS project as a file. Nothing that it names is opened or contacted."""

import posixpath
import re
import zipfile
import zlib
from dataclasses import dataclass
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from oms_checks.core import limits
from oms_checks.core.errors import LimitExceeded, OmsError
from oms_checks.core.files import read_limited
from oms_checks.core.findings import Place
from oms_checks.core.paths import is_absolute, normalise
from oms_checks.project.folder import Project

_FILE_PROVIDERS = ("", "ogr", "gdal", "delimitedtext", "spatialite", "pdal", "copc", "mdal")
_REMOTE = re.compile(r"\w\w://|(^|&)url=|^/vsi(?!zip|gzip)|^(PG|WFS|MSSQL|OCI):|\b(host|service)=")


class NotAZip(OmsError):
    fix = "save the project from QGIS as a .qgz file"


class NoQgsDocument(OmsError):
    fix = "save the project from QGIS again"


@dataclass(frozen=True)
class QgisLayer:
    element: Element
    folder: str  # of the project file, which relative paths start from

    @property
    def name(self) -> str:
        return self._text("layername") or self._text("id") or "(unnamed)"

    @property
    def id(self) -> str:
        return self._text("id")

    @property
    def provider(self) -> str:
        return self._text("provider")

    @property
    def is_tiles(self) -> bool:
        """A basemap of tiles, which QGIS loads without asking its server anything."""
        options = self._text("datasource").split("&")
        return "type=xyz" in options and not any(item.startswith("styleUrl=") for item in options)

    @property
    def is_vector(self) -> bool:
        return self.element.get("type", "vector") == "vector"

    @property
    def is_spatial(self) -> bool:
        """False for a plain table, which has nothing to draw and no CRS."""
        return self.element.get("geometry") != "No geometry"

    @property
    def has_renderer(self) -> bool:
        renderer = self.element.find("renderer-v2")
        return renderer is not None and bool(renderer.attrib)

    @property
    def written_path(self) -> str | None:
        """The local file as it is spelt there. None for a service, database or scratch layer."""
        source = self._text("datasource").partition("|")[0]
        if source.startswith("file:"):
            return unquote(source.removeprefix("file:").removeprefix("//").partition("?")[0])
        if self.provider not in _FILE_PROVIDERS or _REMOTE.search(source):
            return None
        inner = re.match(r"/vsig?zip/(.+?\.(?:zip|gz))|dbname='(.+?)'|GPKG:(.+):", source, re.I)
        return next(filter(None, inner.groups())) if inner else source

    @property
    def path(self) -> str | None:
        """The local file, relative to the project's root unless it is written as absolute."""
        written = self.written_path
        if not written or is_absolute(written):
            return written
        return normalise(posixpath.join(self.folder, written))

    @property
    def sublayer(self) -> str | None:
        found = re.search(r"\|layername=([^|]+)", self._text("datasource"))
        return found[1] if found else None

    def crs(self, part: str) -> str:
        """The `authid`, `wkt` or `proj4` of the layer's CRS; empty if it has none."""
        return self._text(f"srs/spatialrefsys/{part}")

    def _text(self, path: str) -> str:
        return (self.element.findtext(path) or "").strip()


@dataclass(frozen=True)
class QgisProject:
    name: str
    root: Element

    @property
    def place(self) -> Place:
        return Place(self.name)

    @property
    def layers(self) -> list[QgisLayer]:
        folder = posixpath.dirname(normalise(self.name))
        return [QgisLayer(element, folder) for element in self.root.iter("maplayer")]

    @property
    def groups(self) -> list[str]:
        return [group.get("name", "") for group in self.root.iter("layer-tree-group")]

    @property
    def reprojects(self) -> bool:
        """QGIS 3 names a property by its tag, and QGIS 4 by a `name` attribute."""
        return any(
            "ProjectionsEnabled" in (element.tag, element.get("name"))
            and (element.text or "").strip() == "1"
            for element in self.root.iter()
        )


def read_qgis(project: Project, name: str, *, may_be_unzipped: bool = False) -> QgisProject:
    from defusedxml import ElementTree

    is_plain = may_be_unzipped and name.lower().endswith(".qgs")
    content = read_limited(project.file(name)) if is_plain else _unzipped(project, name)
    try:
        return QgisProject(name, ElementTree.fromstring(content))
    except (ParseError, ValueError) as error:
        message = f"the .qgs in {name} is not usable XML: {error}"
        raise NoQgsDocument(message, place=Place(name)) from None


def _unzipped(project: Project, name: str) -> bytes:
    place = Place(name)
    try:
        with zipfile.ZipFile(project.file(name)) as archive:
            members = [x for x in archive.infolist() if x.filename.lower().endswith(".qgs")]
            if not members:
                raise NoQgsDocument(f"{name} holds no .qgs document", place=place)
            if members[0].file_size > limits.DOCUMENT_BYTES:
                raise LimitExceeded(f"{name} unpacks to more than the limit", place=place)
            return archive.read(members[0])
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise NotAZip(f"{name} is not a sound zip archive: {error}", place=place) from None
