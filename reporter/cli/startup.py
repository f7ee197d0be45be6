"""Shorten the command's start-up, by deferring library code that it rarely runs."""

import sys
from importlib.util import LazyLoader, find_spec, module_from_spec

# SciPy imports these packages, although the functions that the command calls need neither.
_DEFERRED_MODULES = ("numpy.f2py", "numpy.testing")


def defer_library_imports() -> None:
    """Register each of `_DEFERRED_MODULES` so that it is executed on its first use.

    This changes `sys.modules`, so only a command that owns its process may call it.
    """
    for name in _DEFERRED_MODULES:
        spec = find_spec(name)
        if spec and spec.loader and name not in sys.modules:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
            parent_name, _, attribute = name.rpartition(".")
            setattr(sys.modules[parent_name], attribute, module)
