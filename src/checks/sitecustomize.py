"""Loaded by every Python that a check starts. An editable install, in any environment outside the review checkout,
points at the person's worktree. This makes such imports read the checkout's copy, which holds only what was committed."""

def _glla() -> None:  # pragma: no cover
    import os
    import sys
    from importlib import machinery, util

    worktree = os.environ.get("GLLA_WORKTREE", "") + os.sep
    checkout = os.environ.get("GLLA_CHECKOUT", "") + os.sep

    def moved(path: str) -> str:
        folder = path + os.sep
        if not folder.startswith(worktree) or folder.startswith((checkout, sys.prefix + os.sep)):
            return path
        return os.path.normpath(checkout + folder[len(worktree):])

    class Redirect:
        @classmethod
        def find_spec(cls, name: str, path: object = None, target: object = None) -> object:
            finders = [finder for finder in sys.meta_path if finder is not cls and hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
            if spec is None or not spec.origin or moved(spec.origin) == spec.origin:
                return spec
            if not os.path.exists(moved(spec.origin)):
                raise ModuleNotFoundError("No module named %r in this commit" % name, name=name)
            return util.spec_from_file_location(name, moved(spec.origin))

    if os.sep not in (worktree, checkout):
        sys.path[:] = map(moved, sys.path)
        # Editable installs that are not plain paths add a finder of their own.
        if any("editable" in str(getattr(finder, "__module__", "")) for finder in sys.meta_path):
            sys.meta_path.insert(0, Redirect)

    others = [path for path in sys.path if path != os.path.dirname(__file__)]
    shadowed = machinery.PathFinder.find_spec("sitecustomize", others)
    if shadowed:
        shadowed.loader.exec_module(util.module_from_spec(shadowed))


_glla()  # pragma: no cover
