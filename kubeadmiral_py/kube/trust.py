"""Verifying a server's certificate as kubectl does."""

import ssl

from kubeadmiral_py.errors import Error


def context_for(field: str, authority: bytes) -> ssl.SSLContext:
    """Trusts the PEM that a kubeconfig's `field` gave, or the system's authorities if it is empty."""
    try:
        # A bundle's comments need not be ASCII, which `ssl` insists on.
        context = ssl.create_default_context(cadata=authority.decode("ascii", "ignore") or None)
    except ssl.SSLError:
        raise Error(f"{field} holds no PEM certificate") from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 refuses certificates that kubectl accepts
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the authority may be an intermediate one
    return context
