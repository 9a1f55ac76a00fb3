"""The VS Code extension as a package: the files of `extension/` in a zip, with that format's manifest."""

import json
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from onnx_doctor.viewer.structure import Json

_SOURCE = Path(__file__).with_name("extension")
_CONTENT_TYPES = {
    ".js": "text/javascript",
    ".json": "application/json",
    ".md": "text/markdown",
    ".vsixmanifest": "text/xml",
}


def extension_package(version: str) -> bytes:
    """The same bytes for the same source."""
    package = {**json.loads((_SOURCE / "package.json").read_bytes()), "version": version}
    sources = [path for path in sorted(_SOURCE.iterdir()) if path.suffix in _CONTENT_TYPES]
    files = {
        "[Content_Types].xml": _content_types(),
        "extension.vsixmanifest": _manifest(package),
        **{f"extension/{path.name}": path.read_bytes() for path in sources},
    }
    files["extension/package.json"] = json.dumps(package, indent=2).encode()
    buffer = BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return buffer.getvalue()


def _content_types() -> bytes:
    root = Element("Types", xmlns="http://schemas.openxmlformats.org/package/2006/content-types")
    for suffix, content_type in _CONTENT_TYPES.items():
        SubElement(root, "Default", Extension=suffix, ContentType=content_type)
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _manifest(package: Json) -> bytes:
    schema = "http://schemas.microsoft.com/developer/vsx-schema/2011"
    root = Element("PackageManifest", Version="2.0.0", xmlns=schema)
    about = SubElement(root, "Metadata")
    identity = {"Id": package["name"], "Version": package["version"], "Publisher": package["publisher"]}
    SubElement(about, "Identity", identity, Language="en-US")
    SubElement(about, "DisplayName").text = package["displayName"]
    SubElement(about, "Description").text = package["description"]
    SubElement(SubElement(root, "Installation"), "InstallationTarget", Id="Microsoft.VisualStudio.Code")
    asset = {"Type": "Microsoft.VisualStudio.Code.Manifest", "Path": "extension/package.json"}
    SubElement(SubElement(root, "Assets"), "Asset", asset, Addressable="true")
    return bytes(tostring(root, "utf-8", xml_declaration=True))
