import pytest

from tests.commands import call
from tests.serving.servers import served


@pytest.fixture(scope="package")
def server(default_model, tiny_cross_encoder, tmp_path_factory):
    """With a key and an index. Tests that share it leave it as they found it."""
    folder = tmp_path_factory.mktemp("server")
    (folder / "pets.md").write_text("# Pets\n\nDogs are not allowed inside.")
    encoder = ["--set", f"encoder.base={tiny_cross_encoder}"]
    assert call("index", folder / "pets.md", "--out", folder / "index", *encoder) == 0
    overrides = {"exact": True, "serving.access_log": True}
    with served(default_model, folder, overrides, "--index", folder / "index", key="s3same") as one:
        yield one
