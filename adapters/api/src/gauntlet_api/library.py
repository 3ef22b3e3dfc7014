"""LiteLLM, imported on first use and kept from the network, `.env` files and stdout."""

import functools
import os
import warnings
from typing import Any

_QUIET_IMPORT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
}


@functools.cache
def litellm() -> Any:
    os.environ.update(_QUIET_IMPORT)
    # Pydantic has remarks on LiteLLM's own classes, which no user can act on.
    warnings.filterwarnings("ignore", module="pydantic")
    import litellm

    litellm.suppress_debug_info = True
    return litellm
