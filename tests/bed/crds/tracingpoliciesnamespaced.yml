---
# Lets an API server with no Tetragon store the policies. It validates nothing, and nothing loads them.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tracingpoliciesnamespaced.cilium.io
spec:
  group: cilium.io
  scope: Namespaced
  names:
    kind: TracingPolicyNamespaced
    plural: tracingpoliciesnamespaced
    singular: tracingpolicynamespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
