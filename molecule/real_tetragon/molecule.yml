---
# Takes a team from observe to enforce and back, on a cluster of yours that runs Tetragon. Not part of `make test`:
#   AGENTCAGE_REAL_KUBECONFIG=~/.kube/test make molecule SCENARIOS=real_tetragon
# AGENTCAGE_REAL_IMAGE names another busybox image. It uses the namespace agentcage-trial, and removes it.
scenario:
  test_sequence: [converge, verify, cleanup]
