apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedulingprofiles.core.kubeadmiral.io
spec:
  group: core.kubeadmiral.io
  names:
    kind: SchedulingProfile
    listKind: SchedulingProfileList
    plural: schedulingprofiles
    singular: schedulingprofile
    shortNames:
    - sp
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: Chooses and configures the plugins for the policies that name it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              plugins:
                properties:
                  filter:
                    properties:
                      enabled:
                        description: Appended to the defaults.
                        items:
                          properties:
                            name:
                              type: string
                            type:
                              type: string
                              enum:
                              - Webhook
                            wait:
                              format: int64
                              minimum: 0
                              type: integer
                              description: Ignored. A score plugin's weight goes in pluginConfig.
                          type: object
                        type: array
                      disabled:
                        description: Removed from the defaults; * removes them all.
                        items:
                          properties:
                            name:
                              type: string
                            type:
                              type: string
                              enum:
                              - Webhook
                            wait:
                              format: int64
                              minimum: 0
                              type: integer
                              description: Ignored. A score plugin's weight goes in pluginConfig.
                          type: object
                        type: array
                    type: object
                  score:
                    properties:
                      enabled:
                        description: Appended to the defaults.
                        items:
                          properties:
                            name:
                              type: string
                            type:
                              type: string
                              enum:
                              - Webhook
                            wait:
                              format: int64
                              minimum: 0
                              type: integer
                              description: Ignored. A score plugin's weight goes in pluginConfig.
                          type: object
                        type: array
                      disabled:
                        description: Removed from the defaults; * removes them all.
                        items:
                          properties:
                            name:
                              type: string
                            type:
                              type: string
                              enum:
                              - Webhook
                            wait:
                              format: int64
                              minimum: 0
                              type: integer
                              description: Ignored. A score plugin's weight goes in pluginConfig.
                          type: object
                        type: array
                    type: object
                  select:
                    properties:
                      enabled:
                        description: Appended to the defaults.
                        items:
                          properties:
                            name:
                              type: string
                            type:
                              type: string
                              enum:
                              - Webhook
                            wait:
                              format: int64
                              minimum: 0
                              type: integer
                              description: Ignored. A score plugin's weight goes in pluginConfig.
                          type: object
                        type: array
                      disabled:
                        description: Removed from the defaults; * removes them all.
                        items:
                          properties:
                            name:
                              type: string
                            type:
                              type: string
                              enum:
                              - Webhook
                            wait:
                              format: int64
                              minimum: 0
                              type: integer
                              description: Ignored. A score plugin's weight goes in pluginConfig.
                          type: object
                        type: array
                    type: object
                type: object
              pluginConfig:
                description: Arguments, by plugin name.
                items:
                  properties:
                    name:
                      type: string
                    args:
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
