---
# yaml-language-server: $schema=../../../docs/schemas/policy.schema.json
# A headless agent that works each night behind the gateway. It holds no key, and can push only to its own fork.
# Put a cluster in the group upgrades, and run site. It prints the commands that store the two keys.
cage_team_upgrades:
  egress:
    - {host: pypi.example.org, ports: [443], reason: our package mirror}
    - host: api.anthropic.com
      allow: [POST /v1/messages]
      credential: {secret: anthropic/key, header: x-api-key, env: ANTHROPIC_API_KEY}
    - host: forge.example.org
      git: {fetch: [payments/app], push: [payments/agent-fork]}
      credential: {secret: forge/token, user: dev}
  cluster:
    namespace: upgrades
    gateway: true
    workloads:
      - name: nightly
        image: registry.example.org/coder:1 # with git, Python, pip and Claude Code
        schedule: 0 3 * * *
        timeout: 1h
        env:
          TASK: Upgrade the packages in requirements.txt as far as the tests still pass.
          PIP_INDEX_URL: https://pypi.example.org/simple
          CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
        command:
          - sh
          - -ec
          - |
            # The CNI may need a moment to let a new pod through to the gateway.
            for try in 1 2 3 4 5 6 7 8 9 10; do git clone https://forge.example.org/payments/app.git && break; sleep 2; done
            cd app
            python3 -m pip install --target /work/packages -r requirements.txt
            PYTHONPATH=/work/packages claude -p "$TASK" --allowedTools Bash Edit </dev/null
            git add -A
            git -c user.name=agent -c user.email=agent@example.org commit -m "Upgrade the packages"
            git push https://forge.example.org/payments/agent-fork.git "HEAD:refs/heads/upgrade-`date +%F`"
