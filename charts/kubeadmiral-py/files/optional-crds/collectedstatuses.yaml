apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: collectedstatuses.core.kubeadmiral.io
spec:
  group: core.kubeadmiral.io
  names:
    kind: CollectedStatus
    listKind: CollectedStatusList
    plural: collectedstatuses
    singular: collectedstatus
    shortNames:
    - cs
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: What the member clusters report of the federated object that has the same name.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          clusters:
            description: An entry for each cluster that has a copy.
            items:
              properties:
                cluster:
                  type: string
                collectedFields:
                  description: Parts of the copy in that cluster, such as its status.
                  x-kubernetes-preserve-unknown-fields: true
                error:
                  description: Why the fields could not all be collected.
                  type: string
              required:
              - cluster
              - collectedFields
              type: object
            type: array
          lastUpdateTime:
            format: date-time
            type: string
        required:
        - clusters
        - lastUpdateTime
        type: object
