"""Gauntlet's public API. With `events`, `scripted_model` and `testing`, it is all there is.

`__init__.pyi` lists the names. Each is imported on first use, so that a command which only looks
at a run does not load the engine.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
