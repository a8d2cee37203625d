"""Recognises commands that push, publish, deploy or send.

This catches what a model forgets to declare, not what it disguises; the sandbox's missing network does that.
"""

import os
import re
from itertools import pairwise, takewhile

from midcourse.workspace.commands.syntax import Script
from midcourse.workspace.commands.unwrapping import commands_run, first_operands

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
        "aws gcloud gsutil az: rm rb s3.rm s3.rb s3.mv *.delete *.*.delete *.create *.*.create",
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

# With one of these arguments, a program only says what it would do, or changes only this machine.
_REHEARSALS = re.compile(r"--dry-?run(=(client|server|true))?|--help")
_REHEARSALS_OF = {
    program: re.compile(pattern)
    for programs, pattern in {
        "git cargo": r"-n|-h",
        "make just": r"-n|--just-print|--show|--list",
        "rsync": r"-[a-z]*n[a-z]*|--list-only",
        "ansible-playbook": r"--check|-C|--syntax-check|--list-(tasks|hosts|tags)",
        "goreleaser": r"--snapshot",
        "semantic-release release-it": r"-d",
    }.items()
    for program in programs.split()
}
_LOCAL_SUBCOMMANDS = {"gh": {"config", "alias", "help", "search"}, "glab": {"config", "alias"}, "vercel": {"build"}}

_PACKAGE_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})
_TASK_RUNNERS = frozenset({"make", "just", "task", "rake", "gradle", "gradlew", "mvn", "mvnw", "sbt", "turbo", "nx"})
_BEFORE_A_SCRIPT = frozenset({"run", "run-script", "workspace", "workspaces", "foreach", "recursive"})
_NAMES_NO_TASK = re.compile(r"-[CfFx]|-pl|--(filter|workspace|prefix|cwd|dir|directory|file|tests|projects)")
_OUTWARD_TASK = re.compile(
    r"(deploy|publish|push)([:_.-].*|(?!ToMavenLocal|Local|M2)[A-Z]\w*)?|(docker|image)-push|release:perform"
)
_OUTWARD_SCRIPT = re.compile(r"(deploy|publish|release|send)([_-][\w-]+)?\.(sh|py|js|mjs|ts|rb)")
# Not `deploy:test` or `publish-test`: a test site or index is as far out of reach as any other.
_HARMLESS_NAME = re.compile(r"(.*[:_-](check|lint|dry|dry-run)|release[_-]notes)(\.\w+)?|.*_(test|spec)\.(py|rb)")
_AWS_CHANGE = re.compile(r"(create|delete|put|update(?!-kubeconfig)|terminate|send|publish)(-.+)?")
_SENDS_DATA = re.compile(r"-[sSLfikv]*[dFT].*|--(data.*|form.*|json|upload-file)", re.DOTALL)
_METHOD = re.compile(r"(?:-\w*?X|--request|--method)=?(.*)")
_CHANGING_METHOD = re.compile(r"POST|PUT|PATCH|DELETE", re.IGNORECASE)
_ONLY_A_QUERY = re.compile(r"query=(?!.*\bmutation\b)\s*(query\b|\{)", re.DOTALL)
_URL = re.compile(r"\w+://.*")
_LOOPBACK = re.compile(r"(\w+://)?((\w+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:[^/@]*)?([/?].*)?|:\d*/.*|:\d+")
_COPYING = re.compile(r"cp|mv|(r|bi)?sync|(copy|move)(to|url)?|delete(file)?|purge|rmdirs?|rcat|dedupe|cleanup")
_REMOTE_PATH = re.compile(r"[\w.@-]+:.*")

_SUBCOMMANDS: dict[str, list[tuple[list[str], str]]] = {}
for _effect, _rows in _KNOWN.items():
    for _programs, _names in (row.split(":") for row in _rows):
        for _program in _programs.split():
            _SUBCOMMANDS.setdefault(_program, []).extend((name.split("."), _effect) for name in _names.split())


def why_irreversible(script: Script) -> str | None:
    """Raises Refused if the script is too intricate to tell."""
    for words in commands_run(script):
        program, arguments = os.path.basename(words[0]).partition("@")[0], words[1:]
        if not _is_harmless(program, arguments) and (reason := _recognise(program, arguments)):
            return reason
    return None


def _is_harmless(program: str, arguments: list[str]) -> bool:
    own = _REHEARSALS_OF.get(program)
    return (
        any(_REHEARSALS.fullmatch(argument) or (own and own.fullmatch(argument)) for argument in arguments)
        or arguments in (["-h"], ["--version"])
        or "".join(arguments[:1]) in _LOCAL_SUBCOMMANDS.get(program, ())
        or (program == "aws" and arguments[-1:] == ["help"])
    )


def _recognise(program: str, arguments: list[str]) -> str | None:
    if program in _ALWAYS and (arguments or _ALWAYS[program] == _PUBLISHES):
        return f"{program} {_ALWAYS[program]}"
    for position in first_operands(arguments, 0):
        for parts, effect in _SUBCOMMANDS.get(program, ()):
            given = arguments[position : position + len(parts)]
            if len(given) == len(parts) and all(part in ("*", word) for part, word in zip(parts, given, strict=True)):
                return f"{program} {' '.join(given)} {effect}"
    if task := _outward_task(program, arguments):
        return f"the task {task} seems to publish or deploy"
    if _OUTWARD_SCRIPT.fullmatch(program) and not _HARMLESS_NAME.fullmatch(program):
        return f"{program} seems to publish, deploy or send"
    if program == "aws" and any(map(_AWS_CHANGE.fullmatch, _operands(arguments)[:4])):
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


def _operands(arguments: list[str]) -> list[str]:
    return [argument for argument in arguments if not argument.startswith("-")]


def _outward_task(program: str, arguments: list[str]) -> str | None:
    own = takewhile("--".__ne__, arguments)
    own_words = [pair[1] for pair in pairwise(["", *own]) if not any(map(_NAMES_NO_TASK.fullmatch, pair))]
    if program in _PACKAGE_MANAGERS:  # They run one script, and give it the remaining words.
        found = set(first_operands(own_words, 0))
        for position, word in enumerate(own_words):
            if position in found and word in _BEFORE_A_SCRIPT:
                found.update(first_operands(own_words, position + 1 + (word == "workspace")))
        tasks = [own_words[position] for position in sorted(found)]
    elif program in _TASK_RUNNERS:
        tasks = _operands(arguments if program == "task" else own_words)  # Its -f and -x take no value.
    else:
        return None
    # To make and its kin, "release" is as often an optimised build.
    releases = program in _PACKAGE_MANAGERS or program == "rake"
    for task in tasks:
        name = task.rpartition(":")[2] if task.startswith(":") else task  # Gradle's :project:task.
        if (_OUTWARD_TASK.fullmatch(name) and not _HARMLESS_NAME.fullmatch(name)) or (releases and name == "release"):
            return task
    return None


def _copies_away(program: str, arguments: list[str]) -> bool:
    """Whether the destination, which is last or has only flags and their values behind it, is remote."""
    copies = program in ("gsutil", "gcloud", "aws", "rclone") and any(map(_COPYING.fullmatch, arguments))
    if not copies and program not in ("scp", "rsync"):
        return False
    if program != "rsync" and not any(map(_REMOTE_PATH.fullmatch, arguments)):  # One side must be in a variable.
        return any("$" in argument for argument in arguments)
    return any(_REMOTE_PATH.fullmatch(word) and after.startswith("-") for word, after in pairwise([*arguments, "-"]))


def _sends_request(program: str, arguments: list[str]) -> bool:
    if program not in ("gh", "curl", "wget", "http", "https", "xh"):
        return False
    named = [flag[1] or after for word, after in pairwise([*arguments, ""]) if (flag := _METHOD.fullmatch(word))]
    changing = any(_CHANGING_METHOD.fullmatch(method) or "$" in method for method in named)
    if program == "gh":
        fields = "GET" not in named and {"-f", "-F", "--field", "--raw-field", "--input"}.intersection(arguments)
        asks = "graphql" in arguments and any(map(_ONLY_A_QUERY.match, arguments))
        return arguments[:1] == ["api"] and bool(changing or fields) and not asks
    if program == "wget":
        changing = changing or any(argument.startswith("--post-") for argument in arguments)
    elif program == "curl":
        changing = changing or (any(map(_SENDS_DATA.fullmatch, arguments)) and {"-G", "--get"}.isdisjoint(arguments))
    else:
        changing = any(map(_CHANGING_METHOD.fullmatch, arguments))
    addresses = [argument for argument in arguments if _URL.fullmatch(argument) or _LOOPBACK.fullmatch(argument)]
    return changing and not (addresses and all(map(_LOOPBACK.fullmatch, addresses)))
