---
# The controller's objects. Fields are those of AWX's REST API, and other objects go by name.
__awx_controller_name: "{{ awx_controller_prefix }}"
__awx_controller_inventory: "{{ awx_controller_inventory or __awx_controller_name }}"
__awx_controller_logins: "{{ [awx_controller_credentials] | flatten }}"

__awx_controller_default_rules:
  collect: FREQ=MINUTELY;INTERVAL=5
  drift: FREQ=DAILY;INTERVAL=1;BYHOUR=10
  audit: FREQ=DAILY;INTERVAL=1;BYHOUR=13
__awx_controller_rules: "{{ __awx_controller_default_rules | combine(awx_controller_schedules) }}"
__awx_controller_schedules:
  collect: [{name: Collect, rrule: "DTSTART:20260101T000000Z RRULE:{{ __awx_controller_rules.collect }}"}]
  drift: [{name: Drift, rrule: "DTSTART:20260101T000000Z RRULE:{{ __awx_controller_rules.drift }}"}]
  audit: [{name: Audit, rrule: "DTSTART:20260101T000000Z RRULE:{{ __awx_controller_rules.audit }}"}]

# No question has a default: an answer that is left out then sets no variable.
__awx_controller_questions:
  any_teams:
    {variable: cage_only, type: text, required: false, question_name: Teams, question_description: With commas; all if blank.}
  some_teams:
    {variable: cage_only, type: text, required: true, min: 1, question_name: Teams, question_description: With commas.}
  reason:
    {variable: cage_reason, type: text, required: false, question_name: Reason, question_description: Developers see it.}
  delete_pods:
    variable: cage_delete_pods
    type: text
    required: false
    question_name: Delete the running pods
    question_description: Write yes to end their open connections; otherwise they are kept for inspection.
  digest:
    variable: cage_approved_digest
    type: text
    required: false
    question_name: Approved digest
    question_description: From the review; needed where the gate requires approval.

__awx_controller_template:
  project: "{{ __awx_controller_name }}"
  inventory: "{{ __awx_controller_inventory }}"
  credentials: "{{ __awx_controller_logins + [__awx_controller_name ~ ' kubeconfig'] }}"
  survey: ["{{ __awx_controller_questions.any_teams }}"]
  job_type: run
  diff_mode: false
  limit: ""
  job_tags: ""
  skip_tags: ""
  extra_vars: {}
  job_slice_count: 1
  ask_limit_on_launch: true
  ask_job_type_on_launch: false
  ask_variables_on_launch: false

# AWX slices the whole inventory before any limit, and a slice that the limit leaves empty fails.
__awx_controller_sliced:
  credentials: "{{ __awx_controller_logins }}"
  job_slice_count: "{{ awx_controller_slices | int }}"
  extra_vars: {cage_sliced: true}
  ask_limit_on_launch: false

__awx_controller_templates:
  - name: "{{ __awx_controller_name }} site"
    description: Rolls out both tracks.
    playbook: site.yml
    ask_job_type_on_launch: true
    diff_mode: true
  - name: "{{ __awx_controller_name }} drift"
    description: Changes nothing, and fails if site would.
    playbook: site.yml
    job_type: check
    diff_mode: true
    extra_vars: {cage_fail_on_drift: true}
    schedules: "{{ __awx_controller_schedules.drift if __awx_controller_rules.drift else [] }}"
  - "{{ __awx_controller_sliced | combine(__awx_controller_workstations.roll_out) }}"
  - "{{ __awx_controller_sliced | combine(__awx_controller_workstations.verify) }}"
  - name: "{{ __awx_controller_name }} clusters"
    description: Rolls out the cluster track.
    playbook: clusters.yml
    ask_job_type_on_launch: true
    diff_mode: true
  - name: "{{ __awx_controller_name }} collect"
    description: Folds Tetragon's new events into the evidence.
    playbook: collect.yml
    skip_tags: jail_collect # a job keeps no files, so the workstations' names travel with verify's results
    schedules: "{{ __awx_controller_schedules.collect if __awx_controller_rules.collect else [] }}"
  - name: "{{ __awx_controller_name }} review"
    description: Says what each team did, and what the gate makes of it.
    playbook: review.yml
    skip_tags: jail_review
  - name: "{{ __awx_controller_name }} promote"
    description: Takes teams one stage on, if the gate allows it.
    playbook: promote.yml
    survey: ["{{ __awx_controller_questions.some_teams }}", "{{ __awx_controller_questions.digest }}"]
  - name: "{{ __awx_controller_name }} rollback"
    description: Takes teams back to observe, at once.
    playbook: rollback.yml
    survey: ["{{ __awx_controller_questions.some_teams }}"]
  - name: "{{ __awx_controller_name }} quarantine"
    description: Stops teams everywhere, at once.
    playbook: quarantine.yml
    survey:
      - "{{ __awx_controller_questions.some_teams }}"
      - "{{ __awx_controller_questions.reason }}"
      - "{{ __awx_controller_questions.delete_pods }}"
  - name: "{{ __awx_controller_name }} release"
    description: Ends a quarantine, and restores the cage.
    playbook: release.yml
    survey: ["{{ __awx_controller_questions.some_teams }}", "{{ __awx_controller_questions.reason }}"]
  - name: "{{ __awx_controller_name }} verify"
    description: Tries every control with a canary.
    playbook: verify.yml
  - name: "{{ __awx_controller_name }} verify clusters"
    description: Tries the clusters' controls with a canary.
    playbook: verify.yml
    skip_tags: jail_verify
  - name: "{{ __awx_controller_name }} report"
    description: Writes the fleet's report.
    playbook: report.yml
  - name: "{{ __awx_controller_name }} render"
    description: Shows the manifests, as a diff.
    playbook: render.yml
    credentials: "{{ __awx_controller_logins }}"
    diff_mode: true
  - name: "{{ __awx_controller_name }} remove"
    description: Takes away what the collection put there for some teams.
    playbook: remove.yml
    ask_job_type_on_launch: true
    survey: ["{{ __awx_controller_questions.some_teams }}"]
  - name: "{{ __awx_controller_name }} undone"
    description: Fails the promotion workflow after a refusal or a rollback.
    playbook: undone.yml
    credentials: "{{ __awx_controller_logins }}"
    survey: []

__awx_controller_workstations:
  roll_out:
    name: "{{ __awx_controller_name }} workstations"
    description: Rolls out the workstation track, in slices.
    playbook: workstations.yml
    ask_job_type_on_launch: true
  verify:
    name: "{{ __awx_controller_name }} verify workstations"
    description: Tries the workstations' controls with a canary, in slices.
    playbook: verify.yml
    skip_tags: cluster_verify

__awx_controller_workflows:
  - name: "{{ __awx_controller_name }} promotion"
    description: Review, approve, promote and verify; what fails is rolled back.
    extra_vars: {cage_workflow: true, cage_fail_on_unknown: true}
    allow_simultaneous: true # or one waiting approval would hold up every team
    ask_limit_on_launch: true
    survey: ["{{ __awx_controller_questions.some_teams }}"]
    nodes:
      - {identifier: collect, unified_job_template: "{{ __awx_controller_name }} collect", success_nodes: [review]}
      - {identifier: review, unified_job_template: "{{ __awx_controller_name }} review", success_nodes: [approval]}
      - identifier: approval
        approval:
          name: Promote what was reviewed
          description: >-
            Open this workflow's review job first: its output and its artifacts say what would be stopped. If the
            policy or the stage changes after that review, the promotion is refused.
          timeout: 86400
        success_nodes: [promote]
      # One team may be refused and another promoted, so verify runs in any case.
      - {identifier: promote, unified_job_template: "{{ __awx_controller_name }} promote", always_nodes: [verify], failure_nodes: [refused]}
      - {identifier: refused, unified_job_template: "{{ __awx_controller_name }} undone"}
      - {identifier: verify, unified_job_template: "{{ __awx_controller_name }} verify clusters", failure_nodes: [rollback]}
      - {identifier: rollback, unified_job_template: "{{ __awx_controller_name }} rollback", success_nodes: [undone]}
      - {identifier: undone, unified_job_template: "{{ __awx_controller_name }} undone"}
  - name: "{{ __awx_controller_name }} audit"
    description: Verifies the workstations in slices and then the clusters, and writes one report.
    extra_vars: {cage_report_gather: false}
    ask_limit_on_launch: false
    schedules: "{{ __awx_controller_schedules.audit if __awx_controller_rules.audit else [] }}"
    nodes:
      - {identifier: workstations, unified_job_template: "{{ __awx_controller_name }} verify workstations", always_nodes: [clusters]}
      - {identifier: clusters, unified_job_template: "{{ __awx_controller_name }} verify clusters", always_nodes: [report]}
      - {identifier: report, unified_job_template: "{{ __awx_controller_name }} report"}

__awx_controller_imported:
  name: "{{ __awx_controller_name }}"
  inventory_sources:
    - name: "{{ __awx_controller_name }}"
      source: scm
      source_project: "{{ __awx_controller_name }}"
      source_path: "{{ awx_controller_inventory_path }}"
      execution_environment: "{{ __awx_controller_name }}"
      overwrite: true
      overwrite_vars: true
      update_on_launch: true
      update_cache_timeout: 60

__awx_controller_objects:
  execution_environments:
    - {name: "{{ __awx_controller_name }}", image: "{{ awx_controller_image }}"}
  credential_types:
    - name: "{{ __awx_controller_name }} kubeconfig"
      description: One kubeconfig, with a context for each cluster.
      kind: cloud
      # AWX refuses any change of these while a credential uses the type.
      inputs:
        fields: [{id: kubeconfig, label: Kubeconfig, type: string, secret: true, multiline: true}]
      injectors:
        file:
          template: !unsafe "{{ kubeconfig }}"
        extra_vars:
          cage_kubeconfig: !unsafe "{{ tower.filename }}"
          cage_shared_credential: "true"
  credentials:
    - name: "{{ __awx_controller_name }} kubeconfig"
      credential_type: "{{ __awx_controller_name }} kubeconfig"
      inputs: {kubeconfig: "{{ awx_controller_kubeconfig | to_json if awx_controller_kubeconfig is mapping else awx_controller_kubeconfig }}"}
  projects:
    - name: "{{ __awx_controller_name }}"
      scm_type: git
      scm_url: "{{ awx_controller_scm_url }}"
      scm_branch: "{{ awx_controller_scm_branch }}"
      credential: "{{ awx_controller_scm_credential }}"
      default_environment: "{{ __awx_controller_name }}"
      scm_update_on_launch: true
      scm_update_cache_timeout: 60
  inventories: "{{ [__awx_controller_imported] if awx_controller_inventory_path else [] }}"
  job_templates: "{{ [__awx_controller_template] | product(__awx_controller_templates) | map('combine') }}"
  workflow_job_templates: "{{ __awx_controller_workflows }}"
