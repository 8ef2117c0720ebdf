---
bugfixes:
  - A variable that can't be read no longer asks for the vault's password only because its error holds a word such as ``vault``.
