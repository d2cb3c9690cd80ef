"""CVAT's "MOT 1.1": gt/gt.txt, whose class is a line number of gt/labels.txt, as a zip or unpacked."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np

from mottrack.errors import InputError
from mottrack.formats.boxes.cvat_xml import CVAT_XML_NAME, cvat_labels, read_cvat_xml
from mottrack.formats.boxes.mot import mot_columns, read_mot
from mottrack.formats.boxes.rows import BoxRows
from mottrack.formats.rows import Role
from mottrack.formats.tables.classes import listed_names
from mottrack.formats.tables.delimited import read_table
from mottrack.formats.tables.writer import format_rows
from mottrack.formats.text import check_archive, decode
from mottrack.results import TrackLog


def read_cvat_zip(path: Path, role: Role) -> BoxRows:
    check_archive(path)
    with zipfile.ZipFile(path) as archive:
        found = [name for name in archive.namelist() if PurePosixPath(name).name in ("gt.txt", CVAT_XML_NAME)]
        if len(found) != 1:
            cause = f"holds {len(found)} files named gt.txt or {CVAT_XML_NAME}; expected one, as CVAT exports it"
            raise InputError(path, None, cause)
        labels = found[0].removesuffix("gt.txt") + "labels.txt"
        try:
            rows, names = archive.read(found[0]), archive.read(labels) if labels in archive.namelist() else b""
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InputError(path, None, f"cannot be unpacked: {error}") from None
    if found[0].endswith(CVAT_XML_NAME):
        return read_cvat_xml(path, rows, role)
    return read_cvat(path, rows, decode(path, names), role)


def read_cvat(path: Path, data: bytes, labels: str, role: Role) -> BoxRows:
    table = read_table(path, data)
    rows = read_mot(table, "truth")
    assert rows.ids is not None
    ids, loose = rows.ids.copy(), rows.ids < 0
    ids[loose] = ids.max(initial=0) + 1 + np.arange(loose.sum())  # a box outside any track is an object of one frame
    return rows.replace(
        layout="cvat",
        reading="a CVAT export",
        ids=None if role == "detections" else ids,
        flags=rows.flags if role == "truth" else None,
        observed=table.numbers[:, 8] != 0 if role == "tracks" and table.width > 8 else None,
        class_names=listed_names(labels, first=1),
    )


def write_cvat(path: Path, log: TrackLog) -> None:
    """Rows that no detection backs get the visibility 0, which CVAT shows as occluded."""
    names, classes = np.unique(cvat_labels(log), return_inverse=True)
    columns = mot_columns(log) | {"flag": np.ones(len(log), int), "class": classes + 1, "visibility": log.observed}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in (
            ("gt", "".join(format_rows(columns, 2))),
            ("labels", "".join(f"{name}\n" for name in names)),
        ):
            archive.writestr(zipfile.ZipInfo(f"gt/{name}.txt"), text, zipfile.ZIP_DEFLATED)  # undated, so runs agree
