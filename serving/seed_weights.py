"""For a machine that trained weights cannot reach: seeded ones of the same shapes.

python serving/seed_weights.py FOLDER...

Every network under these folders that has a config.json and no weights gets some. Such a generator
never ends a reply, so fix the replies' length.
"""

from pathlib import Path

import torch
import transformers
import typer

from groundray.storage.models import MANIFEST, Manifest, write_manifest


def main(folders: list[Path]) -> None:
    for folder in folders:
        for network in sorted(path.parent for path in folder.rglob("config.json")):
            if not any(network.glob("*.safetensors")):
                torch.manual_seed(0)
                config = transformers.AutoConfig.from_pretrained(network)
                getattr(transformers, config.architectures[0])(config).save_pretrained(network)
        if (folder / MANIFEST).exists():
            manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
            sizes = {name: (folder / name).stat().st_size for name in manifest.files}
            write_manifest(folder, manifest.model_copy(update={"files": sizes}))


if __name__ == "__main__":
    typer.run(main)
