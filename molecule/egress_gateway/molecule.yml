---
# See .config/molecule/config.yml.
{}
