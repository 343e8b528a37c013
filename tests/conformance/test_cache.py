import time
from concurrent.futures import ThreadPoolExecutor

from conformance import cache


def test_jobs_that_ask_for_one_tree_at_once_make_it_once(tmp_path):
    made = []

    def make(scratch):
        made.append(scratch)
        (scratch / "tree").mkdir()
        (scratch / "tree" / "file").write_text("whole")
        time.sleep(0.05)
        return scratch / "tree"

    with ThreadPoolExecutor(4) as pool:
        places = list(pool.map(lambda _: cache.tree(tmp_path / "peer", make), range(4)))
    assert len(made) == 1
    assert [(place / "file").read_text() for place in places] == ["whole"] * 4
