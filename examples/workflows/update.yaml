# A dependency update: a new pin, up to three rounds of tests and fixes, and a second agent's review.
#
#   /workflow run update package=requests version=2.32.3
#
# Copy this into bot.yaml. It expects lines such as `requests==2.31.0` in requirements.txt, and a
# `make test` that installs them. Under `using`, name an agent that you have. /pr then opens the
# pull request.
workflows:
  update:
    description: Update one dependency, mend what that breaks, and commit it once it is approved.
    inputs: [package, version]
    steps:
      - id: pin
        name: Pin {package} at {version}
        run: |
          set -e
          pinned=$(awk -F == '
            $1 == ENVIRON["INPUT_PACKAGE"] { $0 = $1 "==" ENVIRON["INPUT_VERSION"]; found = 1 }
            { print $0 }
            END { exit !found }' requirements.txt) || { echo "It is not pinned there."; exit 1; }
          printf '%s\n' "$pinned" > requirements.txt
          git diff --quiet HEAD -- requirements.txt && echo unchanged || echo changed
      - if: pin == "changed"
        name: Carry the update through
        steps:
          - name: Get the tests to pass
            repeat: 3
            until: tests.passed
            steps:
              - id: tests
                run: make test
                continue_on_error: true
              - if: tests.failed
                name: Mend what the update broke
                agent: >-
                  The tests fail with {package} {version}. Adapt our code to that version. Keep the
                  pin, weaken no test, and do not commit. The tests said: {tests}
          - id: review
            name: Review the change
            using: codex
            agent: >-
              `git diff HEAD` updates {package} to {version}. Say in three sentences whether it is
              safe to merge, and what you would check by hand. Change nothing.
          - approve: |
              Commit the update of {package}? The reviewer says:
              {review}
          - name: Commit
            run: git add --all && git commit --quiet --message "Update {package} to {version}"
