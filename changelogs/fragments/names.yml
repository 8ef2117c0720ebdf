---
major_changes:
  - >-
    ``cluster.gateway`` and the role ``egress_gateway`` give a team an Envoy of its own. It allows names on any CNI,
    limits requests with ``allow`` and ``git``, and adds a ``credential`` that the agent never holds.
  - >-
    ``learn_until`` lets any public name pass for a time, on both tracks. ``collect`` gathers the names, and ``review``
    and the report show them with the lines to paste.
minor_changes:
  - >-
    The launchers have a proxy of their own. It follows ``cage_upstream_proxy`` or the developer's proxy variables,
    and records the names that a jail asks for. Tell your developers what ``docs/names.md`` says is recorded.
  - "``cage-why`` tells a developer what was refused, and whether the jail can reach a name or a path."
  - "A ``host`` in ``egress`` may start with ``*.``."
  - >-
    The floor has ``max_learn_for`` and ``require_gateway``, and can forbid ``learn_until``, ``credential``, ``push``
    and ``wildcards``.
  - >-
    ``collect`` also reaches the workstations. ``--skip-tags jail_collect`` keeps it to the clusters. A workstation that
    doesn't answer gives a warning.
  - The controller needs ``certifi`` and ``cryptography`` 45 for a gateway with rules. See ``requirements.txt``.
  - With ``lzallright`` on the controller, ``collect`` has the nodes pack their events, and is much faster.
  - A workstation's ``visibility`` is verified only when the canary's own refusal is found in the record of names.
