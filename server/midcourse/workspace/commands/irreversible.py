"""Recognises commands that push, publish, deploy or send.

This catches what a model forgets to declare, not what it disguises; the sandbox's missing network does that.
"""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from midcourse.workspace.commands.syntax import Script

SHELLS = frozenset({"bash", "sh", "zsh", "dash", "ksh", "fish"})
WRAPPERS = re.compile(
    r"env|sudo|doas|su|xargs|parallel|find|time|timeout|nice|ionice|nohup|setsid|stdbuf|flock|watch|command|builtin"
    r"|exec|eval|trap|ssh|npx|pnpx|bunx|uvx|dotenv|cross-env|xvfb-run|python[\d.]*"
)
RUNNERS = frozenset({"run", "exec", "dlx", "x"})
"""Subcommands that are followed by another command, as in `uv run`."""

_DEEPEST_NESTING = 6
_LONGEST_WRAPPING = 24

_PUBLISHES = "publishes a package"
_CHANGES_REMOTE = "changes a remote service"
# What it does, then rows of "programs: subcommands"; a subcommand's parts are joined by dots, and "*" is any word.
_KNOWN = {
    "publishes commits": ["git hg jj: push git.push lfs.push subtree.push svn.dcommit review", "svn: commit ci"],
    _PUBLISHES: [
        "npm pnpm yarn bun lerna changeset deno jsr: publish unpublish deprecate npm.publish dist-tag.add",
        "cargo poetry uv rye flit hatch pdm maturin vsce ovsx: publish yank",
        "twine setup.py conan cabal stack hf: upload",
        "gem nuget helm dotnet pod mix dart flutter: push yank nuget.push trunk.push hex.publish pub.publish",
        "docker docker-compose podman buildah: push image.push manifest.push compose.push",
        "goreleaser cargo: release",
    ],
    _CHANGES_REMOTE: [
        "gh glab: *.create *.merge *.close *.comment *.review *.edit *.delete *.upload *.fork *.set workflow.run",
        "gh glab: *.reopen *.ready *.approve *.note *.rename *.archive *.sync run.rerun run.cancel",
        "kubectl oc: apply create delete replace patch scale drain set rollout.restart rollout.undo",
        "helm: install upgrade uninstall delete rollback",
        "terraform tofu terragrunt pulumi cdk: apply destroy up import",
        "aws gcloud gsutil az: rm rb s3.rm s3.rb s3.mv s3.sync s3.cp *.delete *.*.delete *.create *.*.create",
        "gcloud az: builds.submit webapp.up *.upload *.*.upload *.*.upload-batch",
        "supabase: db.push functions.deploy",
    ],
    "deploys": [
        "vercel netlify fly flyctl firebase wrangler serverless sls cdk sam eb kamal cap railway: "
        "deploy publish *.deploy",
        "gcloud az aws: *.deploy *.*.deploy",
        "mkdocs: gh-deploy",
    ],
    "sends mail": ["git: send-email"],
}
_ALWAYS = dict.fromkeys(("sendmail", "mail", "mailx", "mutt", "msmtp", "swaks"), "sends mail")
_ALWAYS |= {"ansible-playbook": _CHANGES_REMOTE, "semantic-release": _PUBLISHES, "gh-pages": "deploys"}
_ALWAYS |= {"release-it": _PUBLISHES}

_PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
_TASK_RUNNERS = _PACKAGE_MANAGERS | {"make", "just", "task", "rake", "gradle", "gradlew", "mvn", "mvnw", "sbt"}
_OUTWARD_TASK = re.compile(
    r"(:(\S+:)?)?(deploy|publish|push)([:_.-].*|(?!ToMavenLocal|Local|M2)[A-Z]\w*)?|(docker|image)-push|release:perform"
)
_OUTWARD_SCRIPT = re.compile(r"(deploy|publish|release|send)([_-][\w-]+)?(\.(sh|py|js|mjs|ts|rb))?")
_AWS_CHANGE = re.compile(r"(create|delete|put|update|terminate|send|publish)(-.+)?")
_SENDS_DATA = re.compile(r"-[sSLfikv]*[dFT].*|--(data.*|form.*|json|upload-file|post-(data|file).*|(raw-)?field|input)")
_CHANGING_METHOD = re.compile(r"(-[sSLfikv]*X|--request=|--method=)?(POST|PUT|PATCH|DELETE)", re.IGNORECASE)
_URL = re.compile(r"\w+://.*")
_LOOPBACK = re.compile(r"(\w+://)?(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:[^/@]*)?(/.*)?")
_REMOTE_PATH = re.compile(r"[\w.@-]+:.*")

_SUBCOMMANDS: dict[str, list[tuple[list[str], str]]] = {}
for _effect, _rows in _KNOWN.items():
    for _programs, _names in (row.split(":") for row in _rows):
        for _program in _programs.split():
            _SUBCOMMANDS.setdefault(_program, []).extend((name.split("."), _effect) for name in _names.split())


def why_irreversible(script: Script, depth: int = 0) -> str | None:
    inner: dict[str, None] = {}
    commands = list(script.all_commands())
    for words in commands:
        for wrapped in _unwrapped(words):
            if reason := _recognise(program := os.path.basename(wrapped[0]), wrapped[1:]):
                return reason
            if program in SHELLS or program in ("eval", "ssh", "su", "watch", "trap", "env", "flock", "parallel"):
                inner |= dict.fromkeys(word for word in wrapped[1:] if " " in word)
            if program in SHELLS and all(word.startswith("-") for word in wrapped[1:]):
                inner[""] = None
    if "" in inner:  # A shell that reads its script from a here-document or a pipe.
        inner |= dict.fromkeys(script.fed_texts())
        inner |= dict.fromkeys(" ".join(words[1:]) for words in commands if words[0] in ("echo", "printf"))
    texts = inner if depth < _DEEPEST_NESTING else ()
    return next(filter(None, (why_irreversible(Script(text), depth + 1) for text in texts)), None)


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    """The command and, behind a wrapper, each of its tails: that needs no knowledge of the wrapper's flags."""
    yield words
    program = os.path.basename(words[0])
    if program == "command" and words[1:2] in (["-v"], ["-V"]):
        return
    if program == "find":
        yield from (words[at + 1 :] for at, word in enumerate(words[:-1]) if word in ("-exec", "-execdir", "-ok"))
    elif program.startswith("python") or program in SHELLS or program == "node":
        yield from (words[at:] for at in _subcommand_positions(words[1:], offset=1))
    elif WRAPPERS.fullmatch(program) or RUNNERS.intersection(words[1:2]):
        yield from (words[at:] for at in range(1, min(len(words), _LONGEST_WRAPPING)))


def _subcommand_positions(arguments: list[str], offset: int = 0) -> Iterator[int]:
    """The first operand, and those before it that may instead be the value of a flag."""
    after_flag = False
    for position, argument in enumerate(arguments[:_LONGEST_WRAPPING], offset):
        if not argument.startswith(("-", "+")):
            yield position
            if not after_flag:
                return
        after_flag = argument.startswith("-") and "=" not in argument


def _recognise(program: str, arguments: list[str]) -> str | None:
    if {"--dry-run", "--dry-run=client", "--dryrun", "--help"}.intersection(arguments):
        return None
    if program in _ALWAYS and (arguments or _ALWAYS[program] == _PUBLISHES):
        return f"{program} {_ALWAYS[program]}"
    for position in _subcommand_positions(arguments):
        for parts, effect in _SUBCOMMANDS.get(program.partition("@")[0], ()):
            given = arguments[position : position + len(parts)]
            if len(given) == len(parts) and all(part in ("*", word) for part, word in zip(parts, given, strict=True)):
                return f"{program} {' '.join(given)} {effect}"
    operands = [argument for argument in arguments if not argument.startswith("-")]
    names_no_task = program in _PACKAGE_MANAGERS and {"install", "add", "i", "remove", "test"}.intersection(
        operands[:1]
    )
    if program in _TASK_RUNNERS and not names_no_task:
        # To make and its kin, "release" is as often an optimised build.
        releases = program in _PACKAGE_MANAGERS or program == "rake"
        for task in (each for each in operands if _OUTWARD_TASK.fullmatch(each) or (releases and each == "release")):
            return f"the task {task} seems to publish or deploy"
    if _OUTWARD_SCRIPT.fullmatch(program) and "." in program:
        return f"{program} seems to publish, deploy or send"
    if program == "aws" and any(map(_AWS_CHANGE.fullmatch, operands[:4])):
        return f"aws {_CHANGES_REMOTE}"
    if program == "vercel" and "--prod" in arguments:
        return "vercel deploys"
    if program == "docker" and "--push" in arguments:
        return f"docker --push {_PUBLISHES}"
    if _copies_away(program, arguments):
        return f"{program} writes to another machine"
    if _sends_request(program, arguments):
        return f"{program} sends data to another machine"
    return None


def _copies_away(program: str, arguments: list[str]) -> bool:
    """Whether the destination, which is last or has only flags and their values behind it, is remote."""
    copies = program in ("gsutil", "gcloud") and {"cp", "mv", "rsync"}.intersection(arguments[:3])
    if not copies and program not in ("scp", "rsync", "rclone"):
        return False
    return any(_REMOTE_PATH.fullmatch(word) and after.startswith("-") for word, after in pairwise([*arguments, "-"]))


def _sends_request(program: str, arguments: list[str]) -> bool:
    changing = any(map(_CHANGING_METHOD.fullmatch, arguments))
    if program == "gh" and arguments[:1] == ["api"]:
        return changing or bool({"-f", "-F", "--field", "--raw-field", "--input"}.intersection(arguments))
    if program == "wget":
        changing = changing or any(argument.startswith("--post-") for argument in arguments)
    elif program == "curl":
        changing = changing or any(map(_SENDS_DATA.fullmatch, arguments))
    elif program not in ("http", "https", "xh"):
        return False
    addresses = [argument for argument in arguments if _URL.fullmatch(argument) or _LOOPBACK.fullmatch(argument)]
    return changing and not (addresses and all(map(_LOOPBACK.fullmatch, addresses)))
