"""A run's status: as JSON, as text for a terminal, and as Markdown."""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, to keep `status` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
