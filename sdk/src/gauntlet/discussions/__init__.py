"""The issue or pull request that a person names: reading it, fetching it, and posting a report."""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, to keep `status` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
