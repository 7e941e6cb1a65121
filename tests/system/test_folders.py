import threading
from contextlib import closing

import pytest

from apx.system.folders import FOLDERS, SAVES, FolderObserver, Interest, Listener


@pytest.mark.parametrize("order", [(SAVES, FOLDERS), (FOLDERS, SAVES)], ids=["saves first", "folders first"])
def test_a_second_watch_on_a_folder_does_not_deafen_the_first(tmp_path, order):
    (script := tmp_path / "job.sh").touch()
    heard = threading.Event()
    with closing(FolderObserver()) as observer:
        for kinds in order:
            names = frozenset(["job.sh" if kinds is SAVES else ".apc"])
            Listener(observer, heard.set).listen_to({Interest(tmp_path, kinds, names)})

        script.write_text("true")

        assert heard.wait(30)
