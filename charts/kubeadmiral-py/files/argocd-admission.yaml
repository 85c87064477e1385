# Keeps an edit from making Argo CD delete what the guard has not let go. See docs/argocd.md.
# The chart replaces the names, the namespace and the account.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kubeadmiral-py-deletions}
spec:
  # Not a ConfigMap: an API server stops watching a built-in kind for good once a binding is removed (kubernetes#130887).
  paramKind: {apiVersion: scheduler.kubeadmiral.io/v1alpha1, kind: DeletionPermit}
  matchConstraints:
    resourceRules:
      - {apiGroups: [argoproj.io], apiVersions: ["*"], resources: [applications], operations: [DELETE]}
    objectSelector:
      matchExpressions: [{key: kubeadmiral.io/placement, operator: Exists}]
  matchConditions:
    - name: by-an-application-set
      expression: request.userInfo.username == 'system:serviceaccount:argocd:argocd-applicationset-controller'
    - name: with-its-resources
      expression: >-
        !has(oldObject.metadata.deletionTimestamp) && has(oldObject.metadata.finalizers) &&
        oldObject.metadata.finalizers.exists(each, each.startsWith('resources-finalizer.argocd.argoproj.io'))
  validations:
    - expression: oldObject.metadata.uid in params.spec.applicationUids
      reason: Forbidden
      message: >-
        its Placement has not dropped this cluster, so the Application stays. If this lasts, undo the edit of the
        ApplicationSet or the cluster, or delete the Application yourself: with `argocd app delete --cascade=false` to
        keep its resources, or with kubectl to delete them and their data
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kubeadmiral-py-deletions}
spec:
  policyName: kubeadmiral-py-deletions
  validationActions: [Deny]
  # The bridge keeps the permit in existence. Deny would apply to every user, and block the deletion of the namespace.
  paramRef: {name: kubeadmiral-py, parameterNotFoundAction: Allow}
  matchResources:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: argocd}}
---
# Refuses two edits that the first policy cannot make safe. It knows our Applications only by their label, and an
# Application that it keeps under an old name would undo the new one's counts.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: kubeadmiral-py-edits}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [argoproj.io], apiVersions: ["*"], resources: [applicationsets], operations: [UPDATE]}
  matchConditions:
    - name: has-applications
      expression: size(oldObject.?status.resources.orValue([])) > 0
  variables:
    - name: readsPlacements # before the edit, and after it. Generators nest three deep.
      expression: >-
        [oldObject, object].map(version, version.?spec.generators.orValue([]).exists(outer,
        ([outer] + outer.?matrix.generators.orValue([]) + outer.?merge.generators.orValue([])).exists(middle,
        ([middle] + middle.?matrix.generators.orValue([]) + middle.?merge.generators.orValue([])).exists(inner,
        inner.?clusterDecisionResource.configMapRef.orValue('') == 'kubeadmiral-py'))))
  validations:
    - expression: >-
        variables.readsPlacements != [false, true] ||
        'kubeadmiral.io/placement' in oldObject.?spec.template.metadata.labels.orValue({})
      reason: Forbidden
      message: >-
        first add the label kubeadmiral.io/placement and the annotation kubeadmiral.io/replicas to the template, in an
        edit of their own. Otherwise Argo CD could delete the Applications that the Placement does not list
    - expression: >-
        variables.readsPlacements != [true, true] ||
        oldObject.?spec.template.metadata.name == object.?spec.template.metadata.name ||
        oldObject.?spec.syncPolicy.preserveResourcesOnDeletion.orValue(false)
      reason: Forbidden
      message: >-
        renaming the Applications would delete their resources. First set syncPolicy.preserveResourcesOnDeletion, in an
        edit of its own, and remove it once they have their new names
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: kubeadmiral-py-edits}
spec:
  policyName: kubeadmiral-py-edits
  validationActions: [Deny]
  matchResources:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: argocd}}
