# A release: notes and tests side by side, a person's approval, and a commit that is pushed.
#
#   /workflow run release version=1.4.0
#
# Copy this into bot.yaml. It expects a file VERSION, a `make test` and a remote named origin.
# The sandbox lets no tag out, so `tag=yes` is for an owner's session that has no sandbox.
workflows:
  release:
    description: Write the notes, run the tests, and push the release once it is approved.
    inputs: [version, tag: "no"]
    steps:
      - name: Check that {version} can be released
        run: |
          fail() { echo "$1"; exit 1; }
          git check-ref-format refs/tags/v{version} || fail "That is no name for a version."
          test -z "$(git tag --list v{version})" || fail "That version is released already."
          test -z "$(git status --porcelain)" || fail "Commit or drop the changes here first."
      - name: Set the version
        run: printf '%s\n' {version} > VERSION
      - parallel:
          - id: notes
            name: Write the release notes
            agent: >-
              Add a section for {version} to the top of CHANGELOG.md, from the commits since the
              latest tag. Do not commit. Answer with that section and nothing else.
          - run: make test
      - approve: |
          Ship {version} with these notes?
          {notes}
      - name: Commit and push
        run: |
          git add VERSION CHANGELOG.md
          git diff --cached --quiet || git commit --quiet --message "Release {version}"
          git push origin HEAD
      - name: Tag v{version}
        if: tag
        run: git tag --force --annotate --message {version} v{version} && git push origin v{version}
