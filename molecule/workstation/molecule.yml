---
# The whole workstation track: two users and two teams on one host, checked from inside real jails.
{}
