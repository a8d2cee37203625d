"""Well-known places: what a build makes again, where tools cache, and where credentials are kept."""

import os

_REGENERABLE = frozenset(
    """
    node_modules .next .nuxt .svelte-kit .angular .astro .turbo .vite .parcel-cache .docusaurus .nyc_output
    __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .import_linter_cache .tox .nox .eggs htmlcov
    target build _build .build dist dist-newstyle obj coverage .cache .gradle .dart_tool .stack-work .zig-cache
    zig-out CMakeFiles cmake-build-debug cmake-build-release
    """.split()  # noqa: SIM905
)

_CACHES = ".npm .m2 .gradle .ivy2 .nuget .bun/install/cache go/pkg Library/Caches"

_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .oci .password-store .pki .vault-token .netrc .git-credentials .npmrc
    .pypirc .pgpass .my.cnf .gem/credentials .m2/settings-security.xml .terraform.d/credentials.tfrc.json
    .anthropic .claude .claude.json .codex .gemini .mozilla .thunderbird .local/share/keyrings .local/share/kwalletd
    .bash_history .zsh_history Library/Keychains Library/Cookies
"""
_CONFIGURED_CREDENTIALS = "anthropic gcloud gh glab-cli hub op rclone doctl git/credentials google-chrome chromium"


def is_regenerable(path: str) -> bool:
    name = path.rpartition("/")[2]
    if name == "__pycache__":  # There may be thousands, so the disk is not asked.
        return True
    return (name in _REGENERABLE or name.endswith(".egg-info")) and os.path.isdir(path)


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
    """Whether or not they exist."""
    home = os.path.expanduser("~")
    configuration = _in_home("XDG_CONFIG_HOME", ".config")
    cargo = _in_home("CARGO_HOME", ".cargo")
    return [
        *(f"{home}/{name}" for name in _CREDENTIALS.split()),
        *(f"{configuration}/{name}" for name in _CONFIGURED_CREDENTIALS.split()),
        f"{cargo}/credentials",
        f"{cargo}/credentials.toml",
        f"{general_cache()}/huggingface/token",
        f"/run/user/{os.getuid()}",
        "/run/secrets",
    ]
