---
security_fixes:
  - >-
    A jail could read the credentials in mise's settings, in an installation's own npmrc or .condarc, and in the tools'
    files under /etc, while ``secrets`` read as verified. A launcher's jail now gets cleaned copies, and verify fails
    ``secrets`` where ai-jail by hand shows such a file.
  - A jail's copy of an agent's settings no longer has forge tokens or the developer's proxy.
  - >-
    A jail could write a file that git's config includes, and the hooks of a checkout in ``rw_maps``. They are read-only
    now, and the message at a jail's end covers ``rw_maps`` and more of lefthook's and mise's files.
bugfixes:
  - A hook, an MCP server or a git filter that is named without a path, and a Node server's packages, are now in the jail.
  - The jail gets init.gradle.kts and conda's other settings files.
  - cage-why offers no line that the floor would refuse.
