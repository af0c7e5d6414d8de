"""Model folders, writes that land whole or not at all, and local copies of remote files."""

from groundray.storage.cache import fetch, forget
from groundray.storage.files import (
    check_files,
    download,
    entries,
    is_whole,
    list_files,
    remove,
    replace,
    upload,
    write_lines,
    writing,
)
from groundray.storage.models import (
    MANIFEST,
    SWEEP_PROGRESS,
    SWEEP_TABLE,
    Manifest,
    check_destination,
    fetch_part,
    partial_folder,
    publish_model,
    read_manifest,
    update_config,
    write_manifest,
)

__all__ = [
    "MANIFEST",
    "SWEEP_PROGRESS",
    "SWEEP_TABLE",
    "Manifest",
    "check_destination",
    "check_files",
    "download",
    "entries",
    "fetch",
    "fetch_part",
    "forget",
    "is_whole",
    "list_files",
    "partial_folder",
    "publish_model",
    "read_manifest",
    "remove",
    "replace",
    "update_config",
    "upload",
    "write_lines",
    "write_manifest",
    "writing",
]
