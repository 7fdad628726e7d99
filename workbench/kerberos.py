"""Kerberos, an extra, with the ticket that `kinit` left."""

import importlib
import re
from types import ModuleType
from typing import Any

from workbench.errors import ProfileError, ServiceError

MISSING = "This profile uses Kerberos, which is an extra. In the project's folder run: pip install '.[kerberos]'"


def kerberos_auth(service: str = "HTTP") -> Any:
    """SPNEGO, for a `requests` session."""
    return _extra("requests_gssapi").HTTPSPNEGOAuth(target_name=service)


def ticket_holder() -> str:
    """The first part of the principal, which is Hadoop's usual name for it."""
    gssapi = _extra("gssapi")
    try:
        return re.split("[/@]", str(gssapi.Credentials(usage="initiate").name))[0]
    except gssapi.exceptions.GSSError as error:
        message = "This profile uses Kerberos, and there is no valid ticket. Run `kinit`."
        raise ServiceError(message, detail=str(error)) from None


def _extra(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ProfileError(MISSING) from None
