# The same checks as in CI, with the versions that the Makefile installs.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff and mypy
        entry: make lint
        language: system
        pass_filenames: false
      - id: quick
        name: the quick tests
        entry: make quick
        language: system
        pass_filenames: false
