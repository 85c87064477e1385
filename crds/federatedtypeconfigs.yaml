apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: federatedtypeconfigs.core.kubeadmiral.io
spec:
  group: core.kubeadmiral.io
  names:
    kind: FederatedTypeConfig
    listKind: FederatedTypeConfigList
    plural: federatedtypeconfigs
    singular: federatedtypeconfig
    shortNames:
    - ftc
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: Makes one type of workload schedulable.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              sourceType:
                properties:
                  group:
                    type: string
                  version:
                    type: string
                  kind:
                    type: string
                  pluralName:
                    type: string
                  scope:
                    type: string
                required:
                - version
                - kind
                - pluralName
                - scope
                type: object
              controllers:
                description: The groups of controllers that handle an object, in order.
                items:
                  items:
                    type: string
                  type: array
                type: array
              pathDefinition:
                properties:
                  replicasSpec:
                    description: Where the replica count is, such as spec.replicas. Divide needs it.
                    type: string
                  replicasStatus:
                    type: string
                  availableReplicasStatus:
                    type: string
                  readyReplicasStatus:
                    type: string
                  labelSelector:
                    type: string
                type: object
              autoMigration:
                properties:
                  enabled:
                    type: boolean
                required:
                - enabled
                type: object
              statusAggregation:
                properties:
                  enabled:
                    type: boolean
                    default: true
                type: object
                default:
                  enabled: true
                required:
                - enabled
              statusCollection:
                properties:
                  enabled:
                    type: boolean
                  fields:
                    items:
                      type: string
                    type: array
                required:
                - enabled
                type: object
            required:
            - sourceType
            type: object
        required:
        - spec
        type: object
