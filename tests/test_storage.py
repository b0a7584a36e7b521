"""Atomic folders where the system behaves as Windows does."""

from pathlib import Path

from rnktm_bench._support.storage import atomic_folder


def test_an_empty_folder_is_filled_where_none_can_be_replaced(tmp_path, monkeypatch):
    def replace(source, target):
        if target.is_dir():
            raise PermissionError(13, "Access is denied", str(target))
        return source.rename(target)

    monkeypatch.setattr(Path, "replace", replace)
    (tmp_path / "out").mkdir()
    with atomic_folder(tmp_path / "out") as folder:
        (folder / "a").touch()
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "out", tmp_path / "out/a"]
