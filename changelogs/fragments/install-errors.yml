---
minor_changes:
  - ai_jail - the role fetches and installs the binary in one call to the host, and a failed build quotes the end of what the installer said.
bugfixes:
  - A failure to install bubblewrap, ai-jail or the timer is printed once, in the summary.
