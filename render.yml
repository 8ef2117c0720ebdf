---
- name: Render the manifests
  ansible.builtin.import_playbook: playbooks/render.yml
