apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deletionpermits.scheduler.kubeadmiral.io
spec:
  group: scheduler.kubeadmiral.io
  names:
    kind: DeletionPermit
    listKind: DeletionPermitList
    plural: deletionpermits
    singular: deletionpermit
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: The Applications that an ApplicationSet may delete. The bridge writes it, and an admission policy reads
          it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              applicationUids:
                description: Of the Applications whose Placements have dropped their clusters.
                items:
                  type: string
                type: array
            required:
            - applicationUids
            type: object
        required:
        - spec
        type: object
