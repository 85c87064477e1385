apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterfederatedobjects.core.kubeadmiral.io
spec:
  group: core.kubeadmiral.io
  names:
    kind: ClusterFederatedObject
    listKind: ClusterFederatedObjectList
    plural: clusterfederatedobjects
    singular: clusterfederatedobject
    shortNames:
    - cfo
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: A workload, with the clusters that it is placed on.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              template:
                description: The workload.
                x-kubernetes-preserve-unknown-fields: true
              placements:
                description: The clusters that each controller wants it on.
                items:
                  properties:
                    controller:
                      type: string
                    placement:
                      items:
                        properties:
                          cluster:
                            type: string
                        required:
                        - cluster
                        type: object
                      type: array
                  required:
                  - controller
                  - placement
                  type: object
                type: array
              overrides:
                description: Each controller's JSON patches, by cluster.
                items:
                  properties:
                    controller:
                      type: string
                    clusters:
                      items:
                        properties:
                          cluster:
                            type: string
                          patches:
                            items:
                              properties:
                                op:
                                  type: string
                                path:
                                  type: string
                                value:
                                  x-kubernetes-preserve-unknown-fields: true
                              required:
                              - path
                              type: object
                            type: array
                        required:
                        - cluster
                        type: object
                      type: array
                  required:
                  - controller
                  - clusters
                  type: object
                type: array
              follows:
                description: The workloads that this one goes along with.
                items:
                  properties:
                    group:
                      type: string
                    kind:
                      type: string
                    namespace:
                      type: string
                    name:
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
            required:
            - template
            type: object
          status:
            properties:
              syncedGeneration:
                format: int64
                type: integer
              clusters:
                items:
                  properties:
                    cluster:
                      type: string
                    status:
                      type: string
                    lastObservedGeneration:
                      format: int64
                      type: integer
                  required:
                  - cluster
                  - status
                  type: object
                type: array
              conditions:
                items:
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                    reason:
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    lastTransitionTime:
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
