import os

import pytest

from phenocast._util.files import replacing


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "scores.csv").write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "scores.csv") as draft:
        draft.write_text("half")
        raise ZeroDivisionError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_links_and_pipes_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "file")
    with replacing(tmp_path / "link") as draft:
        draft.write_text("new")
    assert (tmp_path / "file").read_text() == "new"
    os.mkfifo(tmp_path / "pipe")
    with replacing(tmp_path / "pipe") as draft:
        assert draft.is_fifo()
