"""Read a stranger's XML through once, before GDAL is given it.

GDAL reads a file that is cut short as one with fewer features. It also picks a driver by words
anywhere in a file's first bytes, and some drivers open the files and hosts that they find named.
"""

import re
from collections import Counter
from typing import IO
from xml.parsers import expat

from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat

_HEAD_BYTES = 2**16
_OTHER_DRIVERS = re.compile(
    rb"(?i)OGRVRTDataSource|OGRWFSDataSource|WFS_Capabilities|GDALTileIndexDataset"
    rb"|gdal_streamed_alg|pds\.nasa\.gov/pds4|LBLSIZE|PDS_VERSION_ID|ODL_VERSION_ID"
)
_HOLDS_FEATURES = ("featureMember", "featureMembers", "member")


def vet_xml(stream: IO[bytes]) -> Counter[str]:
    """Raise unless it is whole and plain. Give the number of GML features of each name."""
    head = stream.read(_HEAD_BYTES)
    if word := _OTHER_DRIVERS.search(head):
        message = f"it has {word[0].decode()!r} in it, which makes GDAL open other files or hosts"
        raise UnsupportedFormat(message, fix="remove that, or convert the file")
    features, above = Counter[str](), list[str]()

    def start(tag: str, _: object) -> None:
        name = tag.rpartition(":")[2]
        if len(above) == 2 and above[1] in _HOLDS_FEATURES:
            features[name] += 1
        above.append(name)

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: above.pop()
    parser.EntityDeclHandler = _refuse_entity
    try:
        parser.Parse(head, False)
        parser.ParseFile(stream)
    except expat.ExpatError as error:
        raise DatasetUnreadable(f"it is not well-formed XML: {error}") from None
    except (ValueError, LookupError) as error:
        message = f"its encoding is not one that GDAL reads in XML ({error})"
        raise UnsupportedFormat(message, fix="save it as UTF-8") from None
    return features


def _refuse_entity(name: str, *_: object) -> None:
    message = f"it declares the entity {name!r}, which could stand for another file"
    raise UnsupportedFormat(message, fix="write the text in its place, and remove the DOCTYPE")
