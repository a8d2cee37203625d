"""Loading only those parts of the SDK that are used, which saves 30 MiB and most of a second.

Importing it loads some 3,800 modules, mostly the types of APIs that Midcourse never calls. The packages that list them
only pass names on, so here each name is fetched from its module when it is first asked for.
"""

import ast
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


def load_lazily() -> None:
    """Call this before the SDK is imported."""
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "anthropic" and not name.startswith("anthropic.types"):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        origins = {
            each.asname or each.name: ("." * line.level + line.module, each.name)
            for line in ast.parse(self.get_data(self.path)).body
            if isinstance(line, ast.ImportFrom) and line.module
            for each in line.names
        }

        def fetch(name: str) -> object:
            if name in origins:
                source, original = origins[name]
                setattr(module, name, getattr(import_module(source, module.__name__), original))
            elif PathFinder.find_spec(name, module.__path__):
                import_module(f".{name}", module.__name__)
            else:
                # It comes by some other way, such as `import *`, so the package is loaded as usual after all.
                del module.__getattr__
                SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        vars(module)["__getattr__"] = fetch
