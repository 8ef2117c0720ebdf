from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description: A kubeconfig's path, or its content as a mapping. If blank, C(cage_kubeconfig).
    type: raw
  context:
    description: The kubeconfig's context. If blank, C(cage_context).
    type: str
  host:
    description: The API server's URL. With credentials beside it, no kubeconfig is read.
    type: str
  api_key:
    description: A bearer token.
    type: str
  username:
    description: With O(password), logs in to OpenShift.
    type: str
  password:
    description: The password of O(username).
    type: str
  validate_certs:
    description: Whether to verify the server's certificate.
    type: bool
    aliases: [verify_ssl]
  ca_cert:
    description: The CA's certificate.
    type: path
    aliases: [ssl_ca_cert]
  client_cert:
    description: A client certificate.
    type: path
    aliases: [cert_file]
  client_key:
    description: The key of O(client_cert).
    type: path
    aliases: [key_file]
  proxy:
    description: The URL of an HTTP proxy.
    type: str
  no_proxy:
    description: Hosts to reach without the proxy, with commas between them.
    type: str
  proxy_headers:
    description: Headers for the proxy, under the keys C(proxy_basic_auth), C(basic_auth) and C(user_agent).
    type: dict
  persist_config:
    description: Whether a refreshed token is saved to the kubeconfig.
    type: bool
  impersonate_user:
    description: The user to act as.
    type: str
  impersonate_groups:
    description: The groups to act as.
    type: list
    elements: str
  timeout:
    description: The seconds to wait for each answer, 30 if left out.
    type: float
requirements:
  - kubernetes on the controller
  - openshift on the controller, to log in with a password
notes:
  - Runs on the controller, and never connects to the inventory host.
  - A connection option that is left out comes from the mapping C(cage_connection), or else from the environment
    variable C(K8S_AUTH_<OPTION>), as in kubernetes.core.
"""
