---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: 'The first release: the team policy, the workstation track
        for ai-jail 2.x, the cluster track, and the gate from observe to enforce.'
    release_date: '2026-12-25'
  0.2.0:
    changes:
      breaking_changes:
        - A run without an inventory fails, and so do ``promote`` and ``rollback``
          when no cluster is in the run.
        - Input beyond the limits (``docs/performance.md#limits``) is refused.
        - To use ``verify`` on a cluster, apply ``docs/rbac.yml`` again and bind its
          two new roles.
      bugfixes:
        - Comments in OpenCode's configuration are kept.
      minor_changes:
        - Event files may be a JSON array, pretty-printed, or have CR line ends. With
          ``msgspec`` installed they are read faster.
        - 'New playbooks: ``verify``, ``report``, ``awx`` and ``pull``. Every playbook
          can be run from the checkout''s root.'
        - '``tracing_policy`` returns ``promoted``, the teams that took a step.'
    release_date: '2026-12-26'
  0.3.0:
    changes:
      breaking_changes:
        - A rollout sets aside unknown keys in ``~/.ai-jail``, and variables in its
          ``env_pass`` that look like secrets. List a variable that an agent needs,
          such as ``ANTHROPIC_API_KEY``, in the team's ``workstation.env``.
        - A team at enforce whose Service has a named target port sees one gated edit,
          as the name becomes its number.
        - 'A workload''s ``env`` and ``args``, and labels, are taken as they were
          typed: ``0022``, ``NO`` and ``12:30`` no longer become ``18``, ``false``
          and ``750``. Such a workload is rolled out anew.'
        - Apply ``docs/rbac.yml`` again, so that events, claims, volumes and ClusterNetworkPolicies
          can be listed. If your kubeconfig has ``as``, that user now needs the rights.
        - Compare Tetragon's settings with those in ``docs/tetragon.md``. A filter
          that may hide a team's events, or metrics that are off, now hold the gate.
        - Install ``requirements.txt`` again on the controller.
        - 'Keep other output out of event files: a line that can''t be read now holds
          the gate.'
        - Rebuild the execution environment, whose base image changed.
        - Run ``site``, which rewrites the launchers, and then ``verify``. Controls
          that read ``verified`` may now fail, rightly.
        - The jail gets the registries that a developer's tools are set to use. Add
          the ``egress`` lines that the run prints.
        - 'Upgrade every controller and schedule of a cluster together: its evidence
          moves to format 2 (``docs/formats.md``), which 0.2.0 can''t read.'
        - With ``hash_behaviour=merge``, a run is refused if the inventory adds exceptions
          to a floor that was given with ``-e``.
        - '``jail_audit`` also reads both ``.ai-jail`` files, and fails on what they
          open even if the mount plan doesn''t show it.'
        - '``ports``, ``selector``, ``tracks`` or a user''s ``teams`` with nothing
          under it is refused, as it meant "all". Leave the key out to mean that.'
        - ai-jail with options of its own, or by its full path, gives an agent that
          has a launcher no login. Type the agent's name, or ``ai-jail claude``.
      bugfixes:
        - A platform without a release archive is told which method works.
        - A policy may use ``hostvars``. YAML aliases that repeat more than 100,000
          values are refused at once.
        - An alias that adds a flag, a linked Cursor file, and a user without an account
          no longer fail a host.
        - Canaries are deleted gracefully, as forcing it could crash a kubelet. A
          slow node gets more attempts.
        - Every tag works alone and skipped, with both tracks in the inventory. Under
          ``strategy = free`` the fleet is validated and reported once.
        - In the jail git has the developer's identity, hooks and ignore files from
          wherever they are, a git folder elsewhere works, and no worktree is lost.
        - Piped input, Ctrl-Z, logins, updates, a company's gateway, Claude Code's
          own sandbox and directory users work.
        - Policies with several sets of ports load. The limits on a node are 127 policies
          and 38 entries with Override, and a place is kept for each team to be promoted.
        - Quantities such as ``8e9`` and ``1Pi`` are no longer read as 0.
        - The AppArmor profile has the name of Ubuntu's own, and gives way to it.
        - '``harden_pod`` no longer hides a home that lies on a claim from ``volumeClaimTemplates``.'
        - '``remove`` keeps a namespace that another team of the inventory claims,
          as after a rename.'
        - '``verify`` starts its two helper pods anew every five minutes, so that
          a run of many teams doesn''t outlast them.'
      major_changes:
        - With ``cage_events_dest``, ``collect`` delivers every kill, refusal, stage
          change, waiver, quarantine and change of a control as an OCSF event, at
          least once.
        - '``cluster.gateway`` and the role ``egress_gateway`` give a team an Envoy
          of its own. It allows names on any CNI, limits requests with ``allow`` and
          ``git``, and adds a ``credential`` that the agent never holds.'
        - '``learn_until`` lets any public name pass for a time, on both tracks. ``collect``
          gathers the names, and ``review`` and the report show them with the lines
          to paste.'
        - '``plan`` says what a change to the inventory opens and closes, as Markdown
          and JSON.'
        - '``quarantine`` stops a team on every cluster and workstation, and ``release``
          restores its cage. ``cage_quarantined`` carries the order to laptops that
          pull.'
      minor_changes:
        - A ``host`` in ``egress`` may start with ``*.``.
        - A cluster is ``incomplete`` in the summary when nothing can carry an ``egress``
          entry, or a workload can't start. That doesn't fail the run. ``run_summary``
          also returns ``changed_hosts``.
        - A kubeconfig's ``as`` is honoured. An exec plugin runs once for each task,
          and its failure is an error.
        - A near miss of any ``cage_*`` variable, keys that have lost their indent,
          a ``cage_only`` that ``-e`` cut at a space and a ``render`` that finds no
          team each get a warning with the fix.
        - A restart or a reboot is a gap until the policy is seen at work again, and
          at enforce it is reported. A stage is timed from when its policy has loaded.
        - A rollout says what the network policy closes, and warns if it is in use.
        - A workload takes ``pod``, ``labels``, ``annotations`` and ``ports``. Its
          ports get a Service.
        - A workstation's ``visibility`` is verified only when the canary's own refusal
          is found in the record of names.
        - An error in one team's policy no longer stops a run that ``cage_only`` limits
          to another, unless the two collide.
        - An upgrade installs the new launcher beside the old one and then deletes
          the old, so an agent can start meanwhile.
        - Cluster-wide TracingPolicies that stop a team's allowed work are named.
        - ClusterNetworkPolicies that widen a team's traffic are named. A RuntimeClass's
          overhead counts against the quota, and a workload with no room for it gets
          an error.
        - Event files (``docs/events.md``) may come from Fluent Bit, Loki, Elasticsearch
          or ``kubectl logs --timestamps``, and ``**`` reaches every level.
        - Every kill is posted to the webhook, in batches of 50. A redirect counts
          as a failure.
        - Gemini CLI is an agent, ``cage-run`` runs any command in a jail, and a refused
          host is named when the jail ends.
        - Messages name their subject and the next command, and the playbooks print
          an error once, in the summary. Only a failure to fetch ai-jail, or a bad
          setting for it, also shows at its task. ``review`` ends with the command
          to run next.
        - New policy keys ``toolchains``, and in ``workstation`` ``ro_maps``, ``publish_ports``
          and ``other_agents``.
        - The changelog is now ``CHANGELOG.rst``, and ``SECURITY.md`` says how to
          report a vulnerability.
        - The controller needs ``certifi`` and ``cryptography`` 45 for a gateway with
          rules. See ``requirements.txt``.
        - The floor can forbid ``ingress`` and ``token_audiences``.
        - The floor has ``max_learn_for`` and ``require_gateway``, and can forbid
          ``learn_until``, ``credential``, ``push`` and ``wildcards``.
        - The launchers have a proxy of their own. It follows ``cage_upstream_proxy``
          or the developer's proxy variables, and records the names that a jail asks
          for. Tell your developers what ``docs/names.md`` says is recorded.
        - The launchers honour ``hide_dotdirs``, ``agent_state = false``, ``no_mise``,
          ``no_toolchains`` and ``audit_log`` in a project's ``.ai-jail``.
        - The manual is rewritten, with a glossary and one page of all variables.
        - The numbers of a Service's named target port stay open when no pod has them
          any more, until you remove them from the annotation ``agentcage.fleet/target-ports``
          (``docs/clusters.md#dropping-a-port-number``).
        - The review marks calls that Tetragon can't check. They have no ``allowed_by``,
          and the report shows them as ``unchecked``. It also says when the network
          policy drops a call.
        - The summary says each message once, with its teams.
        - Until ``verify`` has run again, a workstation's ``tenants``, ``secrets``
          and ``no_escape`` read ``configured``.
        - Validation and the report are faster for thousands of hosts.
        - With ``lzallright`` on the controller, ``collect`` has the nodes pack their
          events, and is much faster.
        - '``cage-why`` tells a developer what was refused, and whether the jail can
          reach a name or a path.'
        - '``cage_cluster_facts`` takes ``cilium_cidr_match``, ``node_names``, ``external_addresses``
          and a Service port''s ``target_numbers``.'
        - '``cluster.ingress`` says who may call the team''s pods.'
        - '``cluster.token_audiences`` admits workload identity without the API server''s
          token.'
        - '``collect`` also reaches the workstations. ``--skip-tags jail_collect``
          keeps it to the clusters. A workstation that doesn''t answer gives a warning.'
        - '``harden_pod`` takes a list of objects, a ``List``, and agent-sandbox''s
          ``Sandbox`` and ``SandboxTemplate``. It warns of each setting that it takes
          away.'
        - '``render`` with ``cage_render_gated`` includes the policies that the gate
          has passed. Without it, a team at enforce gets a warning.'
        - '``report`` also writes and delivers ``metrics.prom``. ``docs/alerts.yml``
          has example rules.'
        - '``tetragon_baseline`` counts an ``exec_id`` once, and returns ``events_without_pod``
          and ``unread_hooks``. Events of other kinds are no longer ``skipped_lines``.'
        - '``validate_policy`` takes ``track`` and ``show``.'
        - '``verdict`` takes Tetragon''s other spellings, such as numeric protocols
          and system calls without their architecture.'
        - '``verify`` exempts listing and cloning KubeVirt''s public disks, and pulling
          another project''s images, as by OpenShift''s ``system:image-puller``.'
        - '``verify`` fails ``no_push`` if a ServiceAccount may enter a pod by ``port-forward``.'
        - '``verify`` leaves ``egress`` and ``tenants`` unknown if a pod or a template
          asks Multus for another network, its default network included.'
        - '``verify`` notices more push credentials: keys in variables such as ``SSH_PRIVATE_KEY``,
          a login header in ``GIT_CONFIG_VALUE_0``, and a Secret that is mounted at
          ``.gitconfig`` or ``.config/git``.'
        - '``verify`` starts each agent and tool and makes a commit in each jail,
          and names the routes that stay unjailed and the known flaws of the host''s
          ai-jail and bubblewrap. ``report.json`` has the new key ``obstacles``.'
        - '``verify`` tries each address family, and UDP. It fails a push credential
          without the floor''s exception ``push_credentials``, reads beyond the namespace
          or of Secrets, a claim on a hostPath, and old or exempt Pod Security.'
        - ai-jail 3.7.1 and newer can be pinned for the launchers. This is untried
          on a real version 3.
        - fish, ``zsh -c``, Cursor's ``agent``, and Claude Code's and Codex's editor
          extensions start the jail.
      release_summary: Both tracks can learn the host names that a team uses, and
        a gateway allows those names on any CNI and holds the keys. A team can be
        stopped at once, a change can be reviewed before it merges, and all that is
        stopped is on record.
      security_fixes:
        - A key in a ``.ai-jail`` that the collection doesn't know, or a project's
          file that is too large to read, leaves the controls ``unknown``.
        - A launcher no longer runs a program from the project, such as ``.venv/bin/git``,
          outside the jail.
        - A map that would expose ``~/.local/state/agentcage/names``, such as ``~/.local/state``,
          is refused.
        - A mask holds in a folder with ``[`` in its name, behind a link, and below
          any number of folders.
        - A variable that ``secret_hosts`` hid stays hidden after a rollout.
        - Control characters in a path that an agent opened are shown as escapes in
          the report.
        - Each team has its own agent history and caches, and the developer's own
          agent settings can't be written from a jail. Settings, logins and earlier
          conversations are copied to the team.
        - The ``allow`` rules hold only in the jail. ``approval_policy`` is no longer
          set in ``/etc/codex/config.toml``.
        - Vaulted values are hidden in errors and diffs, and a password in ``ai_jail_mirror``
          at any verbosity.
        - '``env_from_file`` in ``~/.ai-jail`` carried secrets into a jail that read
          as closed. A rollout now sets it aside, the audit and ``verify`` fail ``secrets``,
          and the launchers warn.'
        - git's hooks and config are read-only in the jail, and the developer is told
          of each changed file that runs unasked.
    fragments:
      - clusters.yml
      - gate-and-tetragon.yml
      - inventories.yml
      - jail.yml
      - launchers.yml
      - named-ports.yml
      - names.yml
      - operations.yml
      - speed.yml
      - suite.yml
      - summary.yml
      - upgrading.yml
      - verify-grants.yml
      - verify-long-runs.yml
      - workloads.yml
    modules:
      - description: Stop teams on a cluster, or let them go again
        name: cluster_quarantine
        namespace: ''
      - description: Give teams a gateway that decides by host name and holds their
          keys
        name: egress_gateway
        namespace: ''
      - description: Fetch the names that a workstation's jails asked for
        name: jail_collect
        namespace: ''
      - description: Stop teams on a workstation, or let them go again
        name: jail_quarantine
        namespace: ''
      - description: Set the names that the workstations' jails asked for against
          each team's policy
        name: jail_review
        namespace: ''
      - description: Say what a change to the inventory opens and closes
        name: policy_plan
        namespace: ''
      - description: Read the launchers' records for the collection's own action
        name: workstation_names
        namespace: ''
      - description: Follow quarantine orders for the collection's own action
        name: workstation_quarantine
        namespace: ''
    plugins:
      filter:
        - description: A group, unless its variables can't be read (private to the
            playbook collect)
          name: _unless_sealed
          namespace: null
    release_date: '2026-12-30'
