# Crewline's configuration. It works as it is; docs/configuration.md lists every key.
# Relative paths start at this file's folder. ${NAME} comes from the environment, or from a
# .env file beside this one. Try a change with: crewline check

state_dir: ./state

# The built-in web chat. Its link is printed at start; port 0 picks a free one.
web:
  listen: 127.0.0.1:8765

# New sessions use the first of these that is installed, unless default_agent names one.
# Each works with your own login and settings, and asks before it changes anything.
agents:
  claude: {}
  codex: {}
  opencode: {}
  kimi: {}
  gemini: {}
  shell: {}    # Runs what an owner types with sh, once they allow it.

# Where agents work. With none, they get a new empty folder, ./workspace.
# Once a second person can use a bot, each of its sessions gets its own worktree of a git
# repository. In any other folder, turns that may write take turns. See docs/workspaces.md.
# workspaces:
#   app:
#     path: ~/src/app

# Nobody but owners and members is let in. See docs/slack.md, lark.md or telegram.md.
# bots:
#   work:
#     platform: slack
#     bot_token: ${SLACK_BOT_TOKEN}
#     app_token: ${SLACK_APP_TOKEN}
#     owners: [U01OWNER]
#     members: [U02MEMBER]
#   feishu:
#     platform: lark
#     app_id: ${LARK_APP_ID}
#     app_secret: ${LARK_APP_SECRET}
#     api_url: https://open.feishu.cn   # https://open.larksuite.com for Lark
#     owners: [ou_owner]
