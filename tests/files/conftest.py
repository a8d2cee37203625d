import pytest

from midcourse.core.errors import Refused
from midcourse.tools.editing import EDIT_FILE, WRITE_FILE, prepare_edit, prepare_write
from midcourse.tools.reading import READ_FILE, read_file
from midcourse.tools.seen import added_to
from midcourse.workspace.buffers import Buffer
from midcourse.workspace.files import Files


class Editor:
    """Unsaved buffers with a version check. `meanwhile` runs while an edit is on its way to the editor."""

    def __init__(self):
        self.open = {}
        self.meanwhile = lambda: None

    def type(self, path, text):
        self.open[path] = Buffer(text, self.open[path].version + 1 if path in self.open else 1)

    def unsaved(self, path):
        return self.open.get(path)

    def unsaved_paths(self):
        return list(self.open)

    async def replace(self, path, buffer, text):
        self.meanwhile()
        if self.open[path] != buffer:
            raise Refused("The buffer has changed.")
        self.type(path, text)
        return False


class Agent:
    """Calls the tools as the loop does, and remembers what it has seen."""

    def __init__(self, files):
        self.files, self.seen = files, {}

    def read(self, path, **given):
        result = read_file(self.files, READ_FILE.parse({"path": path, **given}))
        self.seen |= added_to(self.seen, result.seen)
        return result.text

    def plan_edit(self, path, old, new, **given):
        return prepare_edit(self.files, EDIT_FILE.parse({"path": path, "old": old, "new": new, **given}), self.seen)

    async def edit(self, path, old, new, **given):
        return await self.land(self.plan_edit(path, old, new, **given))

    async def write(self, path, content):
        return await self.land(
            prepare_write(self.files, WRITE_FILE.parse({"path": path, "content": content}), self.seen)
        )

    async def land(self, pending):
        await self.files.replace(pending.path, pending.loaded, pending.data)
        self.seen |= pending.result.seen
        return pending.result.text


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return (tmp_path / "project").resolve()


@pytest.fixture
def put(root):
    def put(name, content=""):
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return put


@pytest.fixture
def editor():
    return Editor()


@pytest.fixture
def files(root, editor):
    return Files(root, editor)


@pytest.fixture
def agent(files):
    return Agent(files)
