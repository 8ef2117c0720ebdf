---
# Installs ai-jail's release archive, checked against the checksum published beside it.
# It is stronger to put the archive's SHA-256 here. docs/workstations.md has the other ways to install.
ai_jail_checksum: published
