apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: accelplan
webhooks:
  - name: fit.accelplan.example
    clientConfig:
      url: https://127.0.0.1:8443/validate
      caBundle: CA_BUNDLE
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments, statefulsets]}
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [jobs, cronjobs]}
    admissionReviewVersions: [v1]
    sideEffects: None
    # While it is down, workloads are admitted without it.
    failurePolicy: Ignore
