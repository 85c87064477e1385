apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: propagationpolicies.core.kubeadmiral.io
spec:
  group: core.kubeadmiral.io
  names:
    kind: PropagationPolicy
    listKind: PropagationPolicyList
    plural: propagationpolicies
    singular: propagationpolicy
    shortNames:
    - pp
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: Says which clusters a workload goes to, and how its replicas are split.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
            properties:
              name:
                type: string
                maxLength: 63
          spec:
            properties:
              schedulingProfile:
                description: The SchedulingProfile that chooses the plugins.
                type: string
              schedulingMode:
                description: Duplicate copies the workload whole to each cluster; Divide splits its replicas.
                enum:
                - Duplicate
                - Divide
                type: string
              replicasStrategy:
                description: Split by weight, or fill clusters in turn.
                enum:
                - Binpack
                - Spread
                type: string
                default: Spread
              clusterSelector:
                additionalProperties:
                  type: string
                description: Labels that a cluster must have.
                type: object
              clusterAffinity:
                description: A cluster must match one of these terms, if there are any.
                items:
                  properties:
                    matchExpressions:
                      description: Requirements on the cluster's labels.
                      items:
                        properties:
                          key:
                            type: string
                          operator:
                            enum:
                            - In
                            - NotIn
                            - Exists
                            - DoesNotExist
                            - Gt
                            - Lt
                            type: string
                          values:
                            description: Empty for Exists and DoesNotExist; one integer for Gt and Lt.
                            items:
                              type: string
                            type: array
                        required:
                        - key
                        - operator
                        - values
                        type: object
                      type: array
                    matchFields:
                      description: Requirements on metadata.name.
                      items:
                        properties:
                          key:
                            type: string
                          operator:
                            enum:
                            - In
                            - NotIn
                            - Exists
                            - DoesNotExist
                            - Gt
                            - Lt
                            type: string
                          values:
                            description: Empty for Exists and DoesNotExist; one integer for Gt and Lt.
                            items:
                              type: string
                            type: array
                        required:
                        - key
                        - operator
                        - values
                        type: object
                      type: array
                  type: object
                type: array
              tolerations:
                description: The cluster taints that the workload accepts.
                items:
                  properties:
                    key:
                      type: string
                    operator:
                      type: string
                    value:
                      type: string
                    effect:
                      type: string
                    tolerationSeconds:
                      format: int64
                      type: integer
                  type: object
                type: array
              maxClusters:
                format: int64
                type: integer
                description: The most clusters that the workload may use.
              placement:
                description: The only clusters that may be used, if there are any.
                items:
                  properties:
                    cluster:
                      type: string
                    preferences:
                      properties:
                        minReplicas:
                          description: Replicas granted before any are shared out.
                          format: int64
                          minimum: 0
                          type: integer
                        maxReplicas:
                          format: int64
                          minimum: 0
                          type: integer
                          description: The most replicas that the cluster may get.
                        weight:
                          format: int64
                          minimum: 0
                          type: integer
                          description: The cluster's share. If any cluster has a weight, those without get none.
                        priority:
                          format: int64
                          minimum: 0
                          type: integer
                          description: Replaces the cluster's score; higher comes first.
                      type: object
                  required:
                  - cluster
                  type: object
                type: array
              disableFollowerScheduling:
                description: Do not bring the workload's dependencies along.
                type: boolean
              autoMigration:
                properties:
                  when:
                    minProperties: 1
                    properties:
                      podUnschedulableFor:
                        format: duration
                        type: string
                    type: object
                    default:
                      podUnschedulableFor: 1m
                  keepUnschedulableReplicas:
                    description: Leave unschedulable replicas in place beside their stand-ins.
                    type: boolean
                    default: false
                type: object
                description: Move replicas that a cluster cannot run.
              reschedulePolicy:
                properties:
                  disableRescheduling:
                    description: Keep a placed workload where it is.
                    type: boolean
                  rescheduleWhen:
                    properties:
                      policyContentChanged:
                        type: boolean
                        default: true
                      clusterJoined:
                        type: boolean
                        default: false
                      clusterLabelsChanged:
                        type: boolean
                        default: false
                      clusterAPIResourcesChanged:
                        type: boolean
                        default: false
                    type: object
                    description: The changes that reschedule a placed workload.
                  replicaRescheduling:
                    properties:
                      avoidDisruption:
                        description: Do not move running replicas merely to improve the split.
                        type: boolean
                        default: true
                    type: object
                    default: {}
                type: object
                default:
                  rescheduleWhen:
                    policyContentChanged: true
            required:
            - schedulingMode
            type: object
          status:
            properties:
              refCount:
                format: int64
                minimum: 0
                type: integer
              typedRefCount:
                items:
                  properties:
                    group:
                      type: string
                    resource:
                      type: string
                    count:
                      format: int64
                      minimum: 0
                      type: integer
                  required:
                  - resource
                  - count
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
