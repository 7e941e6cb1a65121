import threading
from contextlib import closing

import pytest

from apx.system.fswatch import FOLDER_EVENTS, SAVE_EVENTS, FolderObserver, WatchSet, WatchSpec


@pytest.mark.parametrize(
    "order", [(SAVE_EVENTS, FOLDER_EVENTS), (FOLDER_EVENTS, SAVE_EVENTS)], ids=["saves first", "folders first"]
)
def test_a_second_watch_on_a_folder_does_not_deafen_the_first(tmp_path, order):
    (script := tmp_path / "job.sh").touch()
    heard = threading.Event()
    with closing(FolderObserver()) as observer:
        for kinds in order:
            names = frozenset(["job.sh" if kinds is SAVE_EVENTS else ".apc"])
            WatchSet(observer, heard.set).set_watches({WatchSpec(tmp_path, kinds, names)})

        script.write_text("true")

        assert heard.wait(30)
