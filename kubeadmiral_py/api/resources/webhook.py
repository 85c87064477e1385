"""The schema of a SchedulerPluginWebhookConfiguration."""

from pydantic import Field

from kubeadmiral_py.api.schema import Base64, Duration, Model, Resource, defaulted, described


class TLSConfig(Model):
    insecure: bool = described("Do not verify the server's certificate.", False)
    server_name: str = described("The name to expect in the server's certificate, if not the URL's host.", "")
    ca_data: Base64 = described("The PEM certificates to trust in place of the system's.", "")
    cert_data: Base64 = described("The PEM client certificate.", "")
    key_data: Base64 = described("The PEM key of the client certificate.", "", repr=False)


class WebhookSpec(Model):
    payload_versions: list[str] = Field(min_length=1, description="The payloads that the server takes, best first.")
    url_prefix: str
    filter_path: str = ""
    score_path: str = ""
    select_path: str = ""
    http_timeout: Duration = defaulted("5s", "The time allowed for one call.")
    tls_config: TLSConfig = TLSConfig.model_construct()


class SchedulerPluginWebhookConfiguration(Resource):
    """Registers an HTTP server as a scheduler plugin."""

    spec: WebhookSpec
