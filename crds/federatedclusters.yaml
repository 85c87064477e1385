apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: federatedclusters.core.kubeadmiral.io
spec:
  group: core.kubeadmiral.io
  names:
    kind: FederatedCluster
    listKind: FederatedClusterList
    plural: federatedclusters
    singular: federatedcluster
    shortNames:
    - fcluster
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: ready
      type: string
      jsonPath: .status.conditions[?(@.type=='Ready')].status
    - name: joined
      type: string
      jsonPath: .status.conditions[?(@.type=='Joined')].status
    - name: age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A member of the fleet.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              apiEndpoint:
                type: string
              insecure:
                type: boolean
              useServiceAccount:
                type: boolean
              secretRef:
                properties:
                  name:
                    type: string
                required:
                - name
                type: object
              taints:
                description: Keep away, or drive out, the workloads that do not tolerate them.
                items:
                  properties:
                    key:
                      type: string
                    value:
                      type: string
                    effect:
                      description: NoSchedule, PreferNoSchedule or NoExecute.
                      type: string
                    timeAdded:
                      format: date-time
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                type: array
            type: object
            required:
            - apiEndpoint
            - secretRef
          status:
            properties:
              conditions:
                description: The scheduler reads Joined and Ready.
                items:
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                    lastProbeTime:
                      format: date-time
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                  required:
                  - type
                  - status
                  - lastProbeTime
                  - lastTransitionTime
                  - reason
                  - message
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              resources:
                properties:
                  schedulableNodes:
                    format: int64
                    type: integer
                  allocatable:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+\.?[0-9]*|\.[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: The total over the cluster's schedulable nodes.
                    type: object
                  available:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+\.?[0-9]*|\.[0-9]+))?$
                      x-kubernetes-int-or-string: true
                    description: Allocatable, less what running pods request.
                    type: object
                type: object
              apiResourceTypes:
                description: The types that the cluster serves.
                items:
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
                type: array
              joinPerformed:
                type: boolean
            type: object
        type: object
