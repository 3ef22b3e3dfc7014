"""Gauntlet's public API: the names here, and the modules beside this one that have no `_`.

`__init__.pyi` lists the names. Each is imported on first use, so that a command which only looks
at a run does not load the engine.
"""

import pkgutil

import lazy_loader

# In a checkout, the SDK's modules are in a source folder of their own.
__path__ = pkgutil.extend_path(__path__, __name__)
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
