"""Imports LiteLLM on first use, without network access, `.env` loading or debug output."""

import functools
import os
import warnings
from typing import Any

_QUIET_IMPORT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
}


def litellm() -> Any:
    # LiteLLM reads some of these only when it first needs them.
    os.environ.update(_QUIET_IMPORT)
    return _imported()


@functools.cache
def _imported() -> Any:
    # Pydantic warns about LiteLLM's own classes. Users can do nothing about that.
    warnings.filterwarnings("ignore", module="pydantic")
    import litellm

    litellm.suppress_debug_info = True
    return litellm
