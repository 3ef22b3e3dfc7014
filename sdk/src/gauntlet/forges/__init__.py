"""Forges, such as GitHub: their issues, pull requests and checks, and writing to them safely."""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, to keep `status` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
