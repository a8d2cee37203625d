"""Well-known places: our configuration, what a build makes again, tools' caches, and credentials."""

import glob
import os
import pwd
import re
import stat
from contextlib import suppress

PROJECT_FILE = ".midcourse.toml"
MCP_FILE = ".mcp.json"
OUR_CONFIGURATION = (PROJECT_FILE, MCP_FILE)

_SCRATCH = frozenset(
    """
    __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .import_linter_cache .turbo .vite .parcel-cache
    .nyc_output .zig-cache
    """.split()  # noqa: SIM905
)
_REGENERABLE = _SCRATCH.union(
    """
    node_modules .next .nuxt .svelte-kit .angular .astro .docusaurus .tox .nox .eggs htmlcov _build .build
    dist-newstyle .cache .gradle .dart_tool .stack-work zig-out CMakeFiles cmake-build-debug cmake-build-release
    """.split()  # noqa: SIM905
)

# Everyday words that may as well name data. Each needs a file beside it, or inside, of a tool that builds there.
_PACKAGES = "package.json deno.json pyproject.toml setup.py setup.cfg go.mod [Mm]akefile [Jj]ustfile"
_BUILT_BY = {
    "build": f"""{_PACKAGES} CMakeLists.txt meson.build build.gradle* settings.gradle* build.xml pubspec.yaml
        *.xcodeproj build/CMakeCache.txt build/build.ninja""",
    "dist": f"{_PACKAGES} *.cabal .goreleaser.y*ml",
    "target": "Cargo.toml pom.xml *.sbt project.clj deps.edn dbt_project.yml target/CACHEDIR.TAG target/streams",
    "coverage": "package.json deno.json Gemfile pubspec.yaml coverage/lcov.info",
    "obj": "*.??proj obj/*.o",
    "bin": "*.??proj",
    "out": "tsconfig.json next.config.*",
    "site": "mkdocs.y*ml",
    "_site": "_config.yml _quarto.yml eleventy.config.* .eleventy.js",
    "public": "hugo.* gatsby-config.*",
}
_COMPILED_FROM = "[Mm]akefile GNUmakefile CMakeLists.txt build.ninja go.mod *.go *.c *.cc *.cpp *.rs *.zig"
_COMPILED = re.compile(rb"\x7fELF.{12}(?:[\1-\3]\0|\0[\1-\3])|\xcf\xfa\xed\xfe|!<arch>\n(?!debian)|\0asm", re.DOTALL)
"""How a program, a library or an object file starts: ELF but not a core dump, Mach-O, an archive, WebAssembly."""

_CACHES = ".npm .m2 .gradle .ivy2 .nuget .bun/install/cache go/pkg Library/Caches"

_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .oci .password-store .pki .vault-token .netrc .git-credentials .npmrc
    .pypirc .pgpass .my.cnf .gem/credentials .m2/settings-security.xml .terraform.d/credentials.tfrc.json
    .anthropic .claude .claude.json .codex .gemini .mozilla .thunderbird .local/share/keyrings .local/share/kwalletd
    .bash_history .zsh_history Library/Keychains Library/Cookies
"""
_CONFIGURED_CREDENTIALS = "anthropic gcloud gh glab-cli hub op rclone doctl git/credentials google-chrome chromium"
# Tokens and journals. The session's own folders, wherever they are, come with its policy.
_OUR_STATE = (".local/state/midcourse", ".config/midcourse", "Library/Application Support/midcourse")
_MACHINE_CREDENTIALS = """
    /run/user /etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private
    /etc/ssh/ssh_host_rsa_key /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key
"""
_NOBODYS_HOME = frozenset({"/bin", "/sbin", "/usr/sbin", "/dev", "/usr/games"})  # What system accounts name.


def is_scratch(path: str) -> bool:
    """A folder that tools keep for themselves, which nobody would want restored."""
    return os.path.basename(path.rstrip("/")) in _SCRATCH


def is_regenerable(path: str) -> bool:
    """Whether a build makes it again. That is told from what it is, as nothing shows for sure who wrote a file."""
    parent, name = os.path.split(path)
    if name == "__pycache__":  # There may be thousands, so the disk is not asked.
        return True
    if not os.path.isdir(path):
        return _is_compiled(path) and _holds_any(parent, _COMPILED_FROM)
    if name in _REGENERABLE or name.endswith(".egg-info") or _holds_any(parent, _BUILT_BY.get(name, "")):
        return not os.path.lexists(f"{path}/.git")  # A site's `dist` may be a clone.
    if name == "bin" and _holds_any(parent, _COMPILED_FROM):
        return all(_is_compiled(f"{path}/{each}") for each in glob.iglob("*", root_dir=path, include_hidden=True))
    return False


def _holds_any(folder: str, patterns: str) -> bool:
    return any(found for pattern in patterns.split() for found in glob.iglob(pattern, root_dir=folder))


def _is_compiled(path: str) -> bool:
    with suppress(OSError):
        if stat.S_ISREG(os.lstat(path).st_mode):
            with open(path, "rb", buffering=0) as file:
                return bool(_COMPILED.match(file.read(18)))
    return False


def _in_home(variable: str, default: str) -> str:
    return os.environ.get(variable) or os.path.expanduser(f"~/{default}")


def general_cache() -> str:
    return _in_home("XDG_CACHE_HOME", ".cache")


def caches() -> list[str]:
    """Those that exist."""
    folders = [general_cache(), _in_home("CARGO_HOME", ".cargo")]
    folders += [os.path.expanduser(f"~/{name}") for name in _CACHES.split()]
    return sorted({os.path.realpath(folder) for folder in folders if os.path.isdir(folder)})


def credentials() -> list[str]:
    """The user's, whether or not they exist. Root can read everybody's, so it gets those that exist of theirs too."""
    home = os.path.expanduser("~")
    found = _credentials_in(
        home, _in_home("XDG_CONFIG_HOME", ".config"), _in_home("CARGO_HOME", ".cargo"), general_cache()
    )
    found += [f"/run/user/{os.getuid()}", "/run/secrets"]
    others = _MACHINE_CREDENTIALS.split() if os.getuid() == 0 else []
    for other in filter(os.path.isdir, _homes() - _NOBODYS_HOME - {home}):
        others += _credentials_in(other, f"{other}/.config", f"{other}/.cargo", f"{other}/.cache")
        others += (f"{other}/{name}" for name in _OUR_STATE)
    return found + [path for path in others if os.access(path, os.F_OK)]


def _homes() -> set[str]:
    """HOME may name another folder than the account does, as under sudo."""
    if os.getuid() == 0:  # A directory service's users, and the owner of a container's volume, are not listed.
        return {account.pw_dir for account in pwd.getpwall()}.union(glob.glob("/home/*"))
    try:
        return {pwd.getpwuid(os.getuid()).pw_dir}
    except KeyError:
        return set()


def _credentials_in(home: str, configuration: str, cargo: str, cache: str) -> list[str]:
    return [
        *(f"{home}/{name}" for name in _CREDENTIALS.split()),
        *(f"{configuration}/{name}" for name in _CONFIGURED_CREDENTIALS.split()),
        f"{cargo}/credentials",
        f"{cargo}/credentials.toml",
        f"{cache}/huggingface/token",
    ]
