---
clusters:
  hosts:
    real:
      cage_kubeconfig: "{{ lookup('ansible.builtin.env', 'AGENTCAGE_REAL_KUBECONFIG', default=undef()) }}"
      cage_fleet: agentcage-trial
      cage_only: trial
      trial_agent:
        name: agent
        image: "{{ lookup('ansible.builtin.env', 'AGENTCAGE_REAL_IMAGE', default='busybox:1.37') }}"
        command: [sh, -c, "trap exit TERM; while sleep 2; do nc -w 1 127.0.0.1 9; done"]
      # Reads a decoy that it made itself. It waits first: without runtime hooks a new container isn't covered at once.
      trial_offender:
        name: offender
        image: "{{ trial_agent.image }}"
        kind: job
        command: [sh, -c, "mkdir decoy && echo decoy >decoy/key; sleep 10; mv decoy .ssh; cat .ssh/key"]
      cage_team_trial:
        cluster:
          namespace: agentcage-trial
          stage: enforce
          gate: {observe_for: 20s, monitor_for: 20s, quiet_for: 10s, max_gap: 50%}
          workloads: "{{ [trial_agent] + ([trial_offender] if trial_offends | default(false) else []) }}"
