import shutil
import sys
import threading
from contextlib import closing

import pytest

from apx.system.fswatch import FOLDER_EVENTS, SAVE_EVENTS, FolderObserver, WatchdogObserver, WatchSet, WatchSpec
from tests.support.apx import wait_for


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


@pytest.fixture(params=[FolderObserver, WatchdogObserver], ids=["this system's", "other systems'"])
def observer(request):
    with closing(request.param()) as observer:
        yield observer


def test_a_file_is_heard_in_a_subfolder_that_was_made_after_the_watch(tmp_path, observer):
    heard = threading.Event()
    watches, specs = WatchSet(observer, heard.set), {WatchSpec(tmp_path, SAVE_EVENTS)}
    watches.set_watches(specs)
    (tmp_path / "2027").mkdir()
    assert heard.wait(30)
    watches.set_watches(specs)
    heard.clear()

    (tmp_path / "2027" / "invoice.pdf").touch()

    assert heard.wait(30)


def test_a_folder_that_is_deleted_and_made_again_is_watched_again(tmp_path, observer):
    heard = threading.Event()
    folder = tmp_path / "scripts"
    folder.mkdir()
    watches, specs = WatchSet(observer, heard.set), {WatchSpec(folder, SAVE_EVENTS, frozenset(["job.sh"]))}
    watches.set_watches(specs)
    shutil.rmtree(folder)
    folder.mkdir()
    assert heard.wait(30)
    wait_for(lambda: watches.set_watches(specs))
    heard.clear()

    (folder / "job.sh").touch()

    assert heard.wait(30)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems take a thread for each watch.")
def test_more_folders_take_no_more_threads(tmp_path):
    folders = [tmp_path / str(number) for number in range(50)]
    for folder in folders:
        folder.mkdir()
    before = threading.active_count()
    with closing(FolderObserver()) as observer:
        watches = WatchSet(observer, lambda: None)
        watches.set_watches({WatchSpec(folder, SAVE_EVENTS) for folder in folders})

        assert not watches.needs_polling
        assert threading.active_count() <= before + 2
