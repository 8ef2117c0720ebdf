---
minor_changes:
  - >-
    ``harden_pod`` takes a list of objects, a ``List``, and agent-sandbox's ``Sandbox`` and ``SandboxTemplate``. It
    warns of each setting that it takes away.
  - A workload takes ``pod``, ``labels``, ``annotations`` and ``ports``. Its ports get a Service.
  - "``cluster.ingress`` says who may call the team's pods."
  - "``cluster.token_audiences`` admits workload identity without the API server's token."
  - The floor can forbid ``ingress`` and ``token_audiences``.
bugfixes:
  - "``harden_pod`` no longer hides a home that lies on a claim from ``volumeClaimTemplates``."
