"""The official FoCus archive: downloading it, and finding a file within it."""

import shutil
import zipfile
from pathlib import Path, PurePosixPath

from groundray.data.tables import TABLES
from groundray.errors import GroundrayError
from groundray.storage import writing

FOCUS_URL = "https://drive.google.com/uc?id=1YmEW12HqjAjlEfZ05g8VLRux8kyUjdcI"
_SPLITS = ("train", "valid", "test")
_DATA = (".json", ".jsonl", ".ndjson", *TABLES)


def _members(archive: zipfile.ZipFile) -> dict[str, str]:
    """The data files, by their names without folders."""
    paths = [PurePosixPath(name) for name in archive.namelist()]
    data = [p for p in paths if p.suffix.lower() in _DATA and not p.name.startswith(".")]
    members = {path.name: str(path) for path in data}
    if len(members) < len(data):
        raise GroundrayError("the archive has files of the same name; unpack it")
    return members


def find_member(archive: zipfile.ZipFile, wanted: str) -> zipfile.Path:
    """The file whose name holds `wanted`: a split such as `train`, or a whole name."""
    members = _members(archive)
    found = [name for name in members if wanted.lower() in name.lower()]
    # A lone file needs no name, unless it says that it is another split.
    if not found and wanted in _SPLITS and len(members) == 1:
        found = [name for name in members if not any(split in name.lower() for split in _SPLITS)]
    if len(found) != 1:
        raise GroundrayError(
            f"expected one file named like {wanted!r} among {', '.join(members) or 'none'}; "
            "name one as ARCHIVE.zip/FILE"
        )
    return zipfile.Path(archive, members[found[0]])


def fetch(url: str, folder: Path) -> list[Path]:
    """Download an archive, and unpack its data files into a new folder."""
    import gdown

    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GroundrayError(f"{folder} already exists; choose another --out")
    with writing(folder) as draft:
        draft.mkdir()
        download = draft / "download.zip"
        try:
            gdown.download(url, str(download), use_cookies=False)
            with zipfile.ZipFile(download) as archive:
                members = _members(archive)
                for name, member in members.items():
                    with archive.open(member) as packed, (draft / name).open("wb") as unpacked:
                        shutil.copyfileobj(packed, unpacked)
        except (gdown.exceptions.DownloadError, zipfile.BadZipFile, OSError) as error:
            cause = " ".join(str(error).split())
            raise GroundrayError(
                f"could not fetch an archive from {url}; download it in a browser, and give the "
                f"zip wherever a file of turns is asked for. The cause: {cause}"
            ) from None
        if not members:
            raise GroundrayError(f"the archive at {url} holds no data files")
        download.unlink()
    return [folder / name for name in members]
