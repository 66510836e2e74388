# With `pingfield reproduce --config .ci/config.yaml --record` or `--check`; see docs/developing.md.
pages: ../docs/*.md
