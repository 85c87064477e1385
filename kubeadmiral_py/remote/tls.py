"""A plugin's `tlsConfig` as an SSL context."""

import base64
import ssl
import tempfile

from kubeadmiral_py.api.resources.webhook import TLSConfig
from kubeadmiral_py.errors import SchedulingError


def client_context(config: TLSConfig) -> ssl.SSLContext:
    """The context for calling a plugin. A faulty config is a SchedulingError that names the field."""
    if config.insecure and config.ca_data:
        raise SchedulingError("tlsConfig: insecure and caData contradict each other")
    if bool(config.cert_data) != bool(config.key_data):
        raise SchedulingError("tlsConfig: certData and keyData go together")
    field = "caData"
    try:
        context = ssl.create_default_context(cadata=base64.b64decode(config.ca_data).decode() or None)
        field = "certData or keyData"
        if config.cert_data:
            with tempfile.NamedTemporaryFile() as pair:  # `ssl` loads a key from a file only
                pair.write(base64.b64decode(config.cert_data) + b"\n" + base64.b64decode(config.key_data))
                pair.flush()
                context.load_cert_chain(pair.name, password="")
    except (ValueError, TypeError, ssl.SSLError):
        raise SchedulingError(f"tlsConfig: {field} is not usable PEM in base64") from None
    # Python 3.13 refuses certificates that Go, and so KubeAdmiral, accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if config.insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
