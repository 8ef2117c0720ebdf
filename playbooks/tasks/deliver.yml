---
# Sends __cage_files, which lie under __cage_folder, to __cage_dest: a URL, a folder, or host:folder.
- name: Put the files at the URL
  ansible.builtin.uri:
    url: "{{ __cage_url[0].rstrip('/') }}/{{ item | relpath(__cage_folder) | replace('/', '-') | urlencode }}{{ __cage_url[1:] | join }}"
    method: PUT
    src: "{{ item }}"
    headers: "{{ {'Content-Type': __cage_types[item | splitext | last]} | combine(cage_upload_headers | default({}, true)) }}"
    status_code: [200, 201, 204]
  vars:
    __cage_url: "{{ __cage_dest.partition('?') }}"
    __cage_types: {.html: text/html, .json: application/json, .xml: application/xml, .prom: text/plain}
    ansible_become: false
  loop: "{{ __cage_files if __cage_dest is match('https?://') else [] }}"
  delegate_to: localhost
  register: __cage_uploads
  ignore_errors: true
  no_log: true # the URL and the headers may hold a token

- name: Say why the upload failed
  ansible.builtin.fail:
    msg: >-
      The upload got the status {{ __cage_uploads.results | select('failed') | map(attribute='status', default=-1) | first }}
      (-1 is no answer). Fix: check the URL, cage_upload_headers and, if they are vaulted, its password.
  when: __cage_uploads is failed

- name: Copy the files to the folder
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: "{{ __cage_path }}/{{ item | relpath(__cage_folder) | dirname }}/"
    mode: "0640"
  vars:
    __cage_path: "{{ __cage_dest.split(':', 1) | last if ':' in __cage_dest else __cage_dest | expanduser | realpath }}"
  loop: "{{ [] if __cage_dest is match('https?://') else __cage_files }}"
  delegate_to: "{{ __cage_dest.split(':') | first if ':' in __cage_dest else 'localhost' }}"
  diff: false
