# The triage of a failing test: is it flaky or broken, and why? No step needs to change a file, so
# it also runs in a webhook's `read` mode.
#
#   /workflow run triage test=tests/test_cart.py::test_total
#
# Copy this into bot.yaml. It expects a project that is tested with pytest. To have CI start it by
# posting {"test": "..."} to /hooks/failing-test, add:
#
#   webhooks:
#     failing-test: {token: "${CI_HOOK_TOKEN}", chat: C0123, workflow: triage, thread_key: test}
workflows:
  triage:
    description: Find out whether a failing test is flaky or broken, and what the likely cause is.
    inputs: [test]
    steps:
      # The name may be an outsider's. After `--` it is no option, and make never gets to expand it.
      - name: Find {test}
        run: python3 -m pytest --quiet --collect-only -- {test}
      - name: Give it three chances
        repeat: 3
        until: attempt.passed
        continue_on_error: true
        steps:
          - id: attempt
            run: python3 -m pytest --quiet -- {test}
            timeout: 10m
            continue_on_error: true
      - if: attempt.passed
        name: Look for what makes it flaky
        agent: >-
          The test {test} failed elsewhere, and has passed here. Look for what it depends on that
          can vary, such as time, order or the network. Change nothing.
      - if: attempt.failed
        name: Find the cause
        steps:
          - id: history
            run: git log --max-count=10 --stat --format='%h %an %s'
          - name: Name the likely cause
            agent: >-
              The test {test} fails every time. Name the likely cause, the commit that brought it,
              and the smallest fix. Change nothing. The test said: {attempt}
              The latest commits are: {history}
