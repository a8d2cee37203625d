import os
import subprocess
from fnmatch import fnmatchcase
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from midcourse.core.errors import Refused
from midcourse.tools.globs import Glob
from tests.files.fuzzing import seeded

PATHS = ["/".join(parts) for depth in range(3) for parts in product(*[["a", "ab"]] * depth, ["b", "ba", "a.c", "*"])]
PART = st.just("**") | st.lists(
    st.sampled_from(["a", "b", "*a", "b*", "?", "[ab]", "[!a]", "[^a]", "\\*", ".c"]), min_size=1, max_size=2
).map("".join).filter(lambda part: "**" not in part)


def test_a_glob_matches_the_files_that_git_would(root):
    def git(*words, feed=None):
        env = {"HOME": str(root), "PATH": os.environ["PATH"]}
        return subprocess.run(
            ["git", *words], cwd=root, env=env, input=feed, capture_output=True, text=True, check=True
        )

    git("init", "-q")
    git("update-index", "--index-info", feed="".join(f"100644 {'1' * 40}\t{path}\n" for path in PATHS))

    @seeded
    @given(st.lists(PART, min_size=1, max_size=3).map("/".join))
    def check(pattern):
        glob = Glob(f"**/{pattern}")
        found = [path for path in sorted(PATHS) if glob.matches(path)]
        assert found == git("ls-files", f":(glob)**/{pattern}").stdout.split()
        assert not glob.names or all(fnmatchcase(path.split("/")[-1], glob.names[0]) for path in found)

    check()


@seeded
@given(st.lists(st.sampled_from([*"a./*?[]{},!^-\\\0\n", "**", "./"])).map("".join))
def test_any_glob_gives_an_answer_or_a_refusal(pattern):
    try:
        glob, opposite = Glob(f"./{pattern}"), Glob(f"!./{pattern}")
    except Refused:
        return
    assert glob.matches("a/a.a") != opposite.matches("a/a.a")


@pytest.mark.parametrize("pattern", ["app/[id].tsx", "\\[id\\].tsx", "**/[id].{ts,tsx}"])
def test_a_name_with_brackets_can_be_found(pattern):
    assert Glob(pattern).matches("app/[id].tsx")
