---
minor_changes:
  - >-
    The changelog is now ``CHANGELOG.rst``, and ``SECURITY.md`` says how to report a vulnerability.
  - >-
    ``collect`` has the nodes pack their events, and moves a twelfth of the bytes, when the controller has the Python
    package ``lzallright``. Install ``requirements.txt`` again to get it.
