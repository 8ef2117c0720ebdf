---
bugfixes:
  - >-
    ``verify`` starts its two helper pods anew every five minutes, so that a run of many teams doesn't outlast them.
