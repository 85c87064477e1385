apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedulerpluginwebhookconfigurations.core.kubeadmiral.io
spec:
  group: core.kubeadmiral.io
  names:
    kind: SchedulerPluginWebhookConfiguration
    listKind: SchedulerPluginWebhookConfigurationList
    plural: schedulerpluginwebhookconfigurations
    singular: schedulerpluginwebhookconfiguration
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Registers an HTTP server as a scheduler plugin.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              payloadVersions:
                description: The payloads that the server takes, best first.
                items:
                  type: string
                minItems: 1
                type: array
              urlPrefix:
                type: string
              filterPath:
                type: string
              scorePath:
                type: string
              selectPath:
                type: string
              httpTimeout:
                description: The time allowed for one call.
                format: duration
                type: string
                default: 5s
              tlsConfig:
                properties:
                  insecure:
                    description: Do not verify the server's certificate.
                    type: boolean
                  serverName:
                    description: The name to expect in the server's certificate, if not the URL's host.
                    type: string
                  caData:
                    description: The PEM certificates to trust in place of the system's.
                    format: byte
                    type: string
                  certData:
                    description: The PEM client certificate.
                    format: byte
                    type: string
                  keyData:
                    description: The PEM key of the client certificate.
                    format: byte
                    type: string
                type: object
            required:
            - payloadVersions
            - urlPrefix
            type: object
        required:
        - spec
        type: object
