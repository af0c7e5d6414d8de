"""A command line as a job runs it: checked, joined to its cluster, and its inputs bundled."""

import json
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from groundray.cli.options import is_input, is_output, parse_overrides
from groundray.cluster.bundle import Bundle
from groundray.config import PLACES
from groundray.errors import GroundrayError
from groundray.locations import location
from groundray.settings import flatten, read_yaml
from groundray.systems import SYSTEMS

logger = logging.getLogger(__name__)

_COMMANDS = ("train", "sweep", "predict", "evaluate", "index")


class Shipment:
    """`root` is the context of `groundray` itself. The cluster has the `shared` folders too."""

    def __init__(self, root: Any, words: Sequence[str], shared: Sequence[Path]) -> None:
        self.bundle, self._shared = Bundle(), [folder.absolute() for folder in shared]
        name, *arguments = words
        if name not in _COMMANDS:
            raise GroundrayError(f"a job runs one of {', '.join(_COMMANDS)}; not {name!r}")
        command = root.command.get_command(root, name)
        self._given: dict[str, Any] = command.make_context(name, arguments, root).params
        values = self._given | {"overrides": self._overrides()}
        if "address" in values:
            if values["address"] not in (None, "auto"):
                raise GroundrayError("a job joins the cluster it runs on: put --address before --")
            values["address"] = "auto"
        options, positional = [], []
        for parameter in command.params:
            value = values[parameter.name]
            if value == parameter.default:
                continue
            for one in value if isinstance(value, list | tuple) else [value]:
                text = self._text(parameter, str(one))
                if parameter.param_type_name == "argument":
                    positional.append(text)
                else:
                    options.append(parameter.opts[0] + ("" if one is True else f"={text}"))
        self.words = [name, *options, "--", *positional]

    def _text(self, parameter: Any, text: str) -> str:
        if not (is_input(parameter) or is_output(parameter)):
            return text
        path = location(text)
        if not isinstance(path, Path) or (parameter.name == "system" and text in SYSTEMS):
            return text
        if is_output(parameter):
            if not path.is_absolute():
                raise GroundrayError(
                    f"what the job writes to {text} would be lost with its temporary folder. Give "
                    "an s3:// or gs:// URL, or an absolute path in a folder that the nodes share"
                )
            logger.info("%s is written on the cluster, not on this machine", text)
            return text
        if path.parent.is_file():  # ARCHIVE.zip/FILE
            return f"{self._place(str(path.parent))}/{path.name}"
        if not (path.exists() or path.is_absolute() or text in SYSTEMS):
            raise GroundrayError(f"{text}: no such file or folder")
        return self._place(text, self._documents(path) if parameter.name == "paths" else None)

    def _place(self, text: str, files: Iterable[Path] | None = None) -> str:
        """What the job calls an input. One that is not here is a name, or the cluster's own."""
        path = location(text)
        if not (isinstance(path, Path) and path.exists()):
            return text
        if any(path.absolute().is_relative_to(folder) for folder in self._shared):
            return str(path.absolute())
        return self.bundle.add(path, files)

    def _documents(self, path: Path) -> Iterable[Path]:
        """Only those that `index` reads. Lazily, as a shared folder is not looked into."""
        from groundray.data.documents.files import find_files
        from groundray.data.documents.reading import SUFFIXES

        out = self._given["out"]
        files, skipped = find_files([path], SUFFIXES, out if isinstance(out, Path) else None)
        for file, reason in skipped:
            logger.warning("skipped %s: %s", file, reason)
        yield from (file.path for file in files)

    def _overrides(self) -> list[str]:
        """Settings name inputs too, in the recipe or in --set. A later --set overrules both."""
        assignments = list(self._given["overrides"] or [])
        recipe = location(self._given.get("system", ""))
        settings = {}
        if isinstance(recipe, Path) and recipe.suffix and recipe.is_file():
            settings = dict(flatten(read_yaml(recipe)))
        for key, value in (settings | dict(flatten(parse_overrides(assignments)))).items():
            names_a_place = key in PLACES or key.endswith(".base")
            if names_a_place and value and (place := self._place(str(value))) != value:
                assignments.append(f"{key}={json.dumps(place, ensure_ascii=False)}")
        return assignments
