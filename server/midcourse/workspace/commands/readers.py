"""The programs that only read, and the flags with which that stays true.

Flags are listed, never ruled out, as programs accept abbreviations and gain new ones. None that is listed writes,
runs a program, follows links out of a folder, or takes a file's name as its value.
"""

import re
from dataclasses import dataclass
from functools import cache

# "-abc" is three short flags. A final "=" means that each takes a value, which may be the next word.
_GIT_HISTORY = """
    -pusRwbzMCWigEF -nSGL= -U --stat --shortstat --numstat --summary --patch --no-patch --name-only --name-status
    --cached --staged --check --quiet --exit-code --raw --color --no-color --word-diff --color-words --unified
    --diff-filter --no-ext-diff --no-renames --find-renames --ignore-all-space --merge-base --oneline --graph --all
    --decorate --no-decorate --format --pretty --date --abbrev-commit --reverse --follow --merges --no-merges
    --first-parent --left-right --count --branches --tags --remotes --max-count= --skip= --since= --until= --after=
    --before= --author= --grep=
"""
_SEARCH = """
    -inlcvwxoqsFPHha -ABCme= --ignore-case --line-number --count --invert-match --word-regexp --only-matching --quiet
    --fixed-strings --files-with-matches --files-without-match --with-filename --no-filename --color --text
    --regexp= --max-count= --context= --after-context= --before-context=
"""
_FLAGS = {
    "basename": "-a -s=",
    "cat": "-AbeEnstTv --number",
    "cmp": "-bls",
    "comm": "-123",
    "cut": "-s -bcdf= --complement",
    "dirname": "",
    "du": "-achkmsx -d= --max-depth= --apparent-size",
    "file": "-bi --mime --mime-type",
    "grep": f"{_SEARCH} -rEILbz --recursive --extended-regexp --include= --exclude= --exclude-dir=",
    "head": "-qv -nc= --lines= --bytes=",
    "ls": "-aAlhRrtSdFipGnsC --all --almost-all --color --group-directories-first",
    "md5sum": "",
    "nl": "-bnwsv=",
    "od": "-bcdxv -AtNj=",
    "pwd": "-LP",
    "readlink": "-fe",
    "realpath": "-e",
    "rg": f"""{_SEARCH} -SUuNI -gtTMdr= --files --hidden --no-ignore --no-heading --heading --smart-case --multiline
        --json --column --vimgrep --count-matches --pcre2 --glob= --iglob= --type= --type-not= --max-depth= --sort=
        --max-columns=""",
    "sed": "-nEr --quiet",
    "sha1sum": "",
    "sha256sum": "",
    "sort": "-bdfghMnrsuV -kt= --reverse --unique --numeric-sort",
    "stat": "-t -c= --format=",
    "tac": "",
    "tail": "-qv -nc= --lines= --bytes=",
    "tr": "-cds",
    "tree": "-adfiFC -LIP= --dirsfirst --gitignore --noreport",
    "true": "",
    "uname": "-amrs",
    "uniq": "-cdiu",
    "wc": "-clLmw --lines --words --bytes",
    "which": "-a",
    "whoami": "",
    "git blame": "-wMCsel -L= --porcelain --line-porcelain --date",
    "git branch": "-arv --all --remotes --verbose --list --show-current --merged --no-merged --sort= --format=",
    "git cat-file": "-ptse",
    "git describe": "--tags --always --long --abbrev",
    "git diff": _GIT_HISTORY,
    "git grep": f"{_SEARCH} -EIL --cached --untracked",
    "git log": _GIT_HISTORY,
    "git ls-files": "-cdmosiz --cached --modified --others --deleted --ignored --stage --exclude-standard",
    "git ls-tree": "-rdtlz --name-only",
    "git merge-base": "--is-ancestor",
    "git remote": "-v --verbose",
    "git rev-list": _GIT_HISTORY,
    "git rev-parse": "-q --short --abbrev-ref --verify --show-toplevel --git-dir --is-inside-work-tree",
    "git shortlog": "-sne --all --no-merges --since=",
    "git show": _GIT_HISTORY,
    "git stash list": "",
    "git status": "-sbvzuno --short --branch --porcelain --untracked-files --ignored",
    "git tag": "-l --list --sort=",
    "git worktree list": "--porcelain",
}
# With one more operand, these write a file or make a ref.
_MOST_OPERANDS = {"uniq": 1, "git branch": 0, "git remote": 0, "git tag": 0}
_SEARCHERS = frozenset({"grep", "rg", "git grep"})

_SED_PRINTS = re.compile(r"(?:(?:(?:\d+|\$|/[^/\\\[\n]*/)(?:,(?:\+?\d+|\$|/[^/\\\[\n]*/))?)?[pq=](?:; ?|\Z))+")
_FIND_ALONE = frozenset("( ) ! -a -o -and -or -not -print -print0 -prune -empty -depth -ls -quit -executable".split())  # noqa: SIM905
_FIND_WITH_VALUE = re.compile(r"-(i?(name|path|wholename|regex)|type|(max|min)depth|size|m(time|min)|perm|printf)")


@dataclass(frozen=True)
class _Flags:
    alone: frozenset[str]
    with_value: frozenset[str]


@cache
def _flags(program: str) -> _Flags:
    alone: set[str] = set()
    with_value: set[str] = set()
    for entry in _FLAGS[program].split():
        name = entry.rstrip("=")
        names = [name] if name.startswith("--") else [f"-{letter}" for letter in name[1:]]
        (with_value if entry.endswith("=") else alone).update(names)
    return _Flags(frozenset(alone), frozenset(with_value))


def paths_read(words: list[str]) -> list[str] | None:
    """Every argument that may be a path, if the command only reads; otherwise None."""
    if words[0] == "echo":
        return []
    if words[0] == "find":
        return _find_paths(words[1:])
    if words[:2] == ["git", "--no-pager"]:
        words = ["git", *words[2:]]
    for length in 1, 2, 3:
        if (program := " ".join(words[:length])) in _FLAGS and program.split() == words[:length]:
            return _operand_paths(program, words[length:])
    return None


def _operand_paths(program: str, arguments: list[str]) -> list[str] | None:
    flags = _flags(program)
    operands: list[str] = []
    seen: set[str] = set()
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            operands += remaining
        elif argument == "-" or not argument.startswith("-"):
            operands.append(argument)
        else:
            if not (read := _read_flags(argument, flags)):
                return None
            names, wants_value = read
            seen.update(names)
            value = next(remaining, "") if wants_value else None
            # BSD programs take everything after the first operand for a file.
            if value is not None and operands and program not in _SEARCHERS:
                operands.append(value)
    if len(operands) > _MOST_OPERANDS.get(program, len(operands)):
        return None
    if program == "sed":
        return operands[1:] if operands and _SED_PRINTS.fullmatch(operands[0]) else None
    if program in _SEARCHERS and not seen & {"-e", "--regexp", "--files"}:
        return operands[1:]
    return [] if program == "tr" else operands


def _read_flags(argument: str, flags: _Flags) -> tuple[list[str], bool] | None:
    """The flags in one word, and whether the next word is the value of the last."""
    if argument.startswith("--"):
        name, equals, _ = argument.partition("=")
        known = name in flags.alone or name in flags.with_value
        return ([name], name in flags.with_value and not equals) if known else None
    names = []
    for position, letter in enumerate(argument[1:], 2):
        names.append(name := f"-{letter}")
        if name in flags.with_value:
            return names, position == len(argument)
        if name not in flags.alone and not letter.isdecimal():  # head -5, git log -3, ls -1
            return None
    return names, False


def _find_paths(arguments: list[str]) -> list[str] | None:
    paths = []
    remaining = iter(arguments)
    for argument in remaining:
        if _FIND_WITH_VALUE.fullmatch(argument):
            next(remaining, "")
        elif argument not in _FIND_ALONE:
            if argument.startswith("-"):
                return None
            paths.append(argument)
    return paths
