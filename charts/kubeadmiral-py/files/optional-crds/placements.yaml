apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placements.scheduler.kubeadmiral.io
spec:
  group: scheduler.kubeadmiral.io
  names:
    kind: Placement
    listKind: PlacementList
    plural: placements
    singular: placement
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    additionalPrinterColumns:
    - name: replicas
      type: integer
      jsonPath: .spec.replicas
    - name: available
      type: integer
      jsonPath: .status.availableReplicas
    - name: status
      type: string
      jsonPath: .status.conditions[?(@.type=='Scheduled')].reason
    - name: clusters
      type: string
      jsonPath: .status.summary
    - name: age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Asks in which clusters an application should run, and with how many replicas. An ApplicationSet reads
          it.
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
              policy:
                description: A PropagationPolicy in this namespace. Set this or clusterPolicy.
                type: string
              clusterPolicy:
                description: A ClusterPropagationPolicy.
                type: string
              replicas:
                description: Over the whole fleet, or in each cluster if the policy's mode is Duplicate.
                format: int32
                minimum: 0
                type: integer
                default: 1
              requests:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+\.?[0-9]*|\.[0-9]+))?$
                  x-kubernetes-int-or-string: true
                description: What one replica requests. By default, what the agents report.
                type: object
              nodeSelector:
                additionalProperties:
                  type: string
                description: The pods' own, so that only the nodes that suit them are counted.
                type: object
              tolerations:
                description: The pods' own, of the nodes' taints.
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
              priorityClassName:
                description: A PriorityClass on the hub. Higher priorities get room first.
                type: string
              survive:
                description: Place spare replicas, so that enough remain if a failure domain is lost.
                properties:
                  topologyKey:
                    description: The cluster label that names a domain. If unset, each cluster is one.
                    type: string
                  percent:
                    description: The share of the wanted replicas that must remain.
                    maximum: 100
                    minimum: 1
                    type: integer
                type: object
              stateful:
                type: boolean
                description: Whether it leaves a cluster only with consent. If unset, the kinds that its Applications list
                  decide.
            type: object
          status:
            properties:
              decisions:
                description: Where it runs. It is absent until that is decided, and empty only once its last copy is discarded.
                items:
                  properties:
                    clusterName:
                      description: The cluster's name in Argo CD.
                      type: string
                    replicas:
                      format: int32
                      minimum: 0
                      type: integer
                  required:
                  - clusterName
                  - replicas
                  type: object
                type: array
              dropped:
                description: The clusters that it has just left, whose Applications may be deleted.
                items:
                  properties:
                    clusterName:
                      description: The cluster's name in Argo CD.
                      type: string
                    time:
                      description: When it left the decisions.
                      format: date-time
                      type: string
                    applications:
                      description: The names of the Applications that it had then.
                      items:
                        type: string
                      type: array
                  required:
                  - clusterName
                  - time
                  - applications
                  type: object
                type: array
              summary:
                description: The decisions in short, for kubectl.
                type: string
              clusters:
                description: Where the ready pods are, for a global load balancer.
                items:
                  properties:
                    clusterName:
                      description: The cluster's name in Argo CD.
                      type: string
                    replicas:
                      description: That it should run. Its own autoscaler may have raised that above its decision.
                      format: int64
                      type: integer
                    readyReplicas:
                      format: int64
                      type: integer
                      description: Absent while that is unknown.
                    draining:
                      description: The cluster is being drained, or a move is taking replicas from it.
                      type: boolean
                    weight:
                      format: int64
                      type: integer
                      description: The ready pods that are staying. Absent until that has been known once.
                  required:
                  - clusterName
                  - replicas
                  - draining
                  type: object
                type: array
              selector:
                description: An autoscaler on the hub insists on one. It matches no pod.
                type: string
              replicas:
                description: The sum of the decisions.
                format: int64
                type: integer
              availableReplicas:
                description: The pods that are known to be available, on ready clusters.
                format: int64
                type: integer
              observedGeneration:
                format: int64
                type: integer
              conditions:
                description: Scheduled, Delivered and Available.
                items:
                  properties:
                    type:
                      type: string
                    status:
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    lastTransitionTime:
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
            default:
              conditions:
              - lastTransitionTime: '1970-01-01T00:00:00Z'
                message: no decisions yet; it must be in Argo CD's namespace, with the scheduler and the bridge running
                reason: Pending
                status: Unknown
                type: Scheduled
        required:
        - spec
        type: object
