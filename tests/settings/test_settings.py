import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from midcourse.core.errors import Refused
from midcourse.session.settings import Settings, load_settings
from midcourse.session.trust import Trust


class Place:
    def __init__(self, top):
        self.workspace, self.home = top / "project", top / "home"
        self.workspace.mkdir()
        self.home.mkdir()
        self.trust = Trust(self.home)
        self.project, self.mcp = self.workspace / ".midcourse.toml", self.workspace / ".mcp.json"
        self.user = self.home / "config.toml"

    def load(self, overrides=None, **environ):
        return load_settings(self.workspace, overrides or {}, environ, self.home, self.trust)


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path)


def test_flags_beat_the_environment_which_beats_the_project_which_beats_the_user(place):
    place.user.write_text('model = "user"\nmaxSteps = 9')
    assert place.load().settings.model == "user"
    place.project.write_text('model = "project"')
    assert place.load().settings.model == "project"
    assert place.load({"model": None}, MIDCOURSE_MODEL="variable").settings.model == "variable"
    settings = place.load({"model": "flag"}, MIDCOURSE_MODEL="variable", MIDCOURSE_MAX_COST="1.5").settings
    assert (settings.model, settings.max_steps, settings.max_cost) == ("flag", 9, 1.5)


@pytest.mark.parametrize(
    "line",
    [
        'permissions = "auto"',
        'baseUrl = "http://127.0.0.1:9"',
        'provider = "vertex"',
        'supervisor = "off"',
        "maxCost = 6",
        "maxAgents = 5",
        "snapshotQuotaMb = 1",
        'mcpServers.x = {command = "true"}',
    ],
)
def test_a_folder_loosens_nothing_until_it_is_trusted(place, line):
    place.user.write_text("maxCost = 5")
    own = place.load().settings
    place.project.write_text(line)
    loaded = place.load()
    assert loaded.settings == own and len(loaded.untrusted) == 1
    place.trust.trust(place.workspace)
    assert place.load().settings != own and place.load().untrusted == ()


def test_an_untrusted_folder_may_tighten(place):
    place.project.write_text('permissions = "ask"\nmaxSteps = 3')
    loaded = place.load()
    assert (loaded.settings.permissions, loaded.settings.max_steps, loaded.untrusted) == ("ask", 3, ())


def test_trust_lapses_only_when_something_sensitive_changes(place):
    place.project.write_text('permissions = "auto"')
    place.trust.trust(place.workspace)
    place.project.write_text('# note\nmodel = "other"\npermissions = "auto"')
    assert place.trust.is_trusted(place.workspace)
    place.mcp.write_text('{"mcpServers": {"x": {"command": "true"}}}')
    assert not place.trust.is_trusted(place.workspace)
    assert place.load().settings.mcp_servers == {}


def test_trust_covers_only_what_the_user_was_shown(place):
    place.project.write_text("maxAgents = 5")
    shown = place.load()
    place.project.write_text('permissions = "auto"')
    place.trust.trust(place.workspace, shown.fingerprint)
    assert place.load().settings.permissions == "reversible"


def test_a_request_shows_the_whole_command_with_no_control_characters(place):
    place.mcp.write_text(json.dumps({"mcpServers": {"x\x1b[2J": {"command": "a", "args": ["b"], "env": {"C": "d"}}}}))
    assert place.load().untrusted == ('start the MCP server "x\\u001b[2J" with "C=d a b"',)


def test_servers_merge_by_name_and_get_variables_but_never_the_key(place):
    place.user.write_text('mcpServers.mine = {url = "http://127.0.0.1:9/${PART:-mcp}"}')
    shared = {"type": "stdio", "command": "a", "args": ["${TOKEN}", "${ANTHROPIC_API_KEY}"], "autoApprove": []}
    place.mcp.write_text(json.dumps({"$schema": "", "mcpServers": {"shared": shared, "off": {"disabled": True}}}))
    place.trust.trust(place.workspace)
    loaded = place.load(TOKEN="t", ANTHROPIC_API_KEY="dummy-key\n")
    servers = loaded.settings.mcp_servers
    assert list(servers) == ["mine", "shared"]
    assert (servers["mine"].url, servers["shared"].args) == ("http://127.0.0.1:9/mcp", ["t", "${ANTHROPIC_API_KEY}"])
    assert loaded.api_key == "dummy-key" and "dummy-key" not in repr(loaded)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('permisions = "ask"', '"permisions" is not a setting. Did you mean "permissions"?'),
        ("max_steps = 3", 'Did you mean "maxSteps"?'),
        ('permissions = "yes"', "\"permissions\" should be 'ask', 'reversible' or 'auto'"),
        ("maxSteps = true", '"maxSteps" takes a value'),
        ('baseUrl = "localhost:1"', "http://"),
        ('mcpServers.x = {comand = "a"}', '"mcpServers.x.comand" is not a setting. Did you mean "command"?'),
        ('[mcpServers.x]\ncommand = "a"\nmaxCost = 5', "Move it to the top"),
        ("mcpServers.x = {}", "either `command` or `url`"),
        ('apiKey = "dummy-key"', "Set ANTHROPIC_API_KEY"),
        ("\nmodel = oops", "line 2"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(place, text, says):
    place.project.write_text(text)
    with pytest.raises(Refused) as refusal:
        place.load()
    assert str(place.project) in str(refusal.value) and says in str(refusal.value)
    assert "dummy-key" not in str(refusal.value)


def test_a_mistake_in_an_override_or_a_variable_is_named(place):
    with pytest.raises(Refused, match='Did you mean "baseUrl"'):
        place.load({"baseURL": "http://127.0.0.1:9"})
    with pytest.raises(Refused, match="MIDCOURSE_MAX_STEPS"):
        place.load(MIDCOURSE_MAX_STEPS="many")
    with pytest.raises(Refused, match="Did you mean MIDCOURSE_MAX_COST"):
        place.load(MIDCOURSE_MAXCOST="5")
    assert place.load(MIDCOURSE_HOME="/state", MIDCOURSE_UNRELATED="1").settings == Settings()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_files_work_as_people_save_them(place, encoding):
    place.project.write_bytes('# réglages\r\nmodel = "modèle"\r\n'.encode(encoding))
    place.mcp.write_bytes('{"mcpServers":\r\n{"café": {"command": "a"}}}'.encode(encoding))
    place.trust.trust(place.workspace)
    settings = place.load().settings
    assert (settings.model, list(settings.mcp_servers)) == ("modèle", ["café"])


def test_prefixes_are_private_per_folder_and_safe_to_add_at_once(place):
    prefixes = [f"make {number}" for number in range(10)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda prefix: Trust(place.home).allow_prefix(place.workspace, prefix), prefixes))
    assert place.trust.prefixes(place.workspace) == prefixes
    assert place.trust.prefixes(place.home) == []
    assert not any(each.stat().st_mode & 0o077 for each in place.home.rglob("*"))
    place.trust.trust(place.workspace)
    place.trust.revoke(place.workspace)
    assert place.trust.prefixes(place.workspace) == [] and not place.trust.is_trusted(place.workspace)


def test_trust_imports_no_pydantic():
    code = "import sys, midcourse.session.trust; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], env={}).returncode == 0


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text()
    assert [field.alias for field in Settings.model_fields.values() if f"| `{field.alias}` |" not in manual] == []


def test_a_clouds_credentials_are_not_sent_to_the_url_meant_for_anthropics_api(place):
    assert place.load({"provider": "bedrock"}, ANTHROPIC_BASE_URL="http://127.0.0.1:9").endpoint.base_url is None
    assert place.load({}, ANTHROPIC_BASE_URL="http://127.0.0.1:9").endpoint.base_url == "http://127.0.0.1:9"
