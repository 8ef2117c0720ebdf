---
# Writes each cluster's manifests to <cage_output>/<cluster>/<team>.yaml, without changing any cluster.
- name: Validate
  ansible.builtin.import_playbook: plays/validate.yml
  vars:
    __cage_offline: true
    __cage_track: cluster
    __cage_show: [errors, warnings]

- name: Render the manifests
  hosts: clusters
  gather_facts: false
  tasks:
    - name: Write one file for each team
      agentcage.fleet.render_manifests:
        dest: "{{ cage_output | default('output', true) }}/{{ inventory_hostname }}"
        gated: "{{ cage_render_gated | default(false, true) }}"
