// Defines Crewline's agent, has every tool call judged before it runs, and reports what is used.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

const AGENT = "crewline";
const WITHOUT_PATTERNS = ["todowrite", "webfetch", "websearch", "doom_loop"];
const { CREWLINE_HOOK_URL: URL, CREWLINE_HOOK_TOKEN: TOKEN } = process.env;
// `free` needs no approval unless the user wants one, `denied` never runs, and the rest asks.
// With `isConfined`, only `free` runs. The session's `skills` can be loaded and read in any case.
const { free, denied, isConfined, skills } = JSON.parse(process.env.CREWLINE_PERMISSIONS);
// In a sandbox: for each provider, the address that stands in for each of its usual ones,
// or why it cannot work.
const routes = JSON.parse(process.env.CREWLINE_ROUTES ?? "{}");

async function judge(call) {
  const response = await fetch(URL, {
    method: "POST",
    headers: { Authorization: `Bearer ${TOKEN}` },
    body: JSON.stringify(call),
  });
  const verdict = await response.json();
  if (verdict.allow !== true) throw new Error(verdict.reason);
  return verdict;
}

function matches(pattern, name) {
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  return new RegExp(`^${escaped.replaceAll("*", ".*").replaceAll("?", ".")}$`).test(name);
}

const spelledOut = (value) => (typeof value === "string" ? { "*": value } : (value ?? {}));

// The last rule that matches decides, so each tool gets all the rules that concern it, in order.
function tightened(layers) {
  const ours = { "*": "ask", ...Object.fromEntries(free.map((tool) => [tool, "allow"])) };
  const rules = [ours, ...layers].flatMap((layer) => Object.entries(spelledOut(layer)));
  const isFree = (tool) => free.some((pattern) => matches(pattern, tool));
  const specificity = (tool) => (/[*?]/.test(tool) ? tool.replace(/[*?]/g, "").length : 1000);
  const tools = [...new Set([...rules.map(([tool]) => tool), ...denied])];
  const permissions = {};
  for (const tool of tools.sort((a, b) => specificity(a) - specificity(b))) {
    const actions = {};
    for (const [, patterns] of rules.filter(([other]) => matches(other, tool))) {
      for (const [pattern, action] of Object.entries(spelledOut(patterns))) {
        delete actions[pattern];
        const isAllowed = isFree(tool) && (action === "allow" || isConfined);
        actions[pattern] = action === "deny" ? "deny" : isAllowed ? "allow" : "ask";
      }
    }
    const isDenied = denied.includes(tool) || (isConfined && !isFree(tool));
    permissions[tool] = isDenied ? "deny" : WITHOUT_PATTERNS.includes(tool) ? actions["*"] : actions;
  }
  return skills ? withSkills(permissions, rules) : permissions;
}

function withSkills(permissions, rules) {
  const actionsOf = (tool) => spelledOut(permissions[tool] ?? permissions["*"]);
  const theirs = rules.filter(([tool]) => matches(tool, "skill")).flatMap(([, it]) => Object.entries(spelledOut(it)));
  const isDenied = (name) => theirs.findLast(([pattern]) => matches(pattern, name))?.[1] === "deny";
  const loadable = skills.names.filter((name) => !isDenied(name)).map((name) => [name, "allow"]);
  return {
    ...permissions,
    skill: { ...actionsOf("skill"), ...Object.fromEntries(loadable) },
    external_directory: { ...actionsOf("external_directory"), [`${skills.root}/*`]: "allow" },
  };
}

// A confined OpenCode loads none of these files, as they may name programs to run.
async function projectConfigs(directory, top) {
  const configs = [];
  for (let folder = directory; ; folder = dirname(folder)) {
    const names = [".opencode/opencode.jsonc", ".opencode/opencode.json", "opencode.jsonc", "opencode.json"];
    for (const file of names.map((name) => join(folder, name)).filter(existsSync)) {
      configs.unshift(Bun.JSONC.parse(await Bun.file(file).text()));
    }
    if (folder === top || folder === dirname(folder)) return configs;
  }
}

// A `baseURL` would not do, because one provider's models may have different addresses.
function rerouted(addresses) {
  const bases = Object.keys(addresses).sort((a, b) => b.length - a.length);
  return (input, init) => {
    const url = input.url ?? String(input);
    const base = bases.find((each) => url.startsWith(`${each}/`));
    const routed = base ? addresses[base] + url.slice(base.length) : url;
    return fetch(input instanceof Request ? new Request(routed, input) : routed, init);
  };
}

const refusing = (message) => async () => Response.json({ error: { message } }, { status: 400 });

function report(update) {
  const message = { jsonrpc: "2.0", method: "session/update", params: { update } };
  process.stdout.write(`${JSON.stringify(message)}\n`);
}

export const Crewline = async ({ client, directory, worktree }) => {
  const models = new Map();
  const outputs = new Map();
  // It takes the place of OpenCode's own, and only hands on what the host has read.
  const bash = {
    description: "Run git log, git show, git diff or git blame, or another command that only reads.",
    args: { command: { type: "string" } },
    execute: async ({ command }, { callID, ask }) => {
      const output = outputs.get(callID);
      outputs.delete(callID);
      await ask({ permission: "bash", patterns: [command], always: [], metadata: {} }); // The user's denials.
      return output;
    },
  };
  return {
    tool: isConfined ? { bash } : {},
    config: async (config) => {
      for (const [name, addresses] of Object.entries(routes)) {
        const options = (((config.provider ??= {})[name] ??= {}).options ??= {});
        options.fetch = typeof addresses === "string" ? refusing(addresses) : rerouted(addresses);
      }
      const configs = [config, ...(isConfined ? await projectConfigs(directory, worktree) : [])];
      const secrets = { read: { "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow" } };
      const agents = [config.default_agent ?? "build", AGENT];
      const permission = tightened([
        secrets,
        ...configs.map((each) => each.permission),
        ...agents.flatMap((name) => configs.map((each) => each.agent?.[name]?.permission)),
      ]);
      // The agent is disabled until here, so that nothing runs without this plugin.
      Object.assign(config.agent[AGENT], { permission, disable: false });
    },
    // The host decides whether a model may answer when OpenCode cannot say what that costs.
    "chat.params": async ({ agent, model: { providerID, id, cost } }) => {
      const isPriced = cost.input > 0 || cost.output > 0;
      if (URL && agent !== "title" && !isPriced) await judge({ unpriced: `${providerID}/${id}` });
    },
    "tool.execute.before": async ({ tool, callID }, { args }) => {
      const { output } = await judge({ id: callID, tool, arguments: args });
      if (output !== undefined) return void outputs.set(callID, output);
      // OpenCode asks only about the programs in a command, so a bare `> file` would run unasked.
      if (tool === "bash" && args.command.includes(">")) args.command = `true; ${args.command}`;
    },
    "tool.execute.after": async ({ tool }, result) => {
      if (tool !== "grep") return;
      result.output = (await judge({ matches: result.output })).matches;
      result.metadata = {};
    },
    // A conversation that was begun only to learn the default model is deleted: ACP cannot do it.
    "chat.message": async () => {
      const { discarded = [] } = await judge({ discarded: [] }).catch(() => ({}));
      for (const id of discarded) await client.session.delete({ path: { id } });
    },
    event: async ({ event: { type, properties } }) => {
      const { info, part, status } = properties ?? {};
      if (type === "session.status" && status.type === "retry") {
        const { attempt, message, next } = status;
        report({ sessionUpdate: "_retry", attempt, message, next });
      }
      if (type === "message.updated" && info.role === "assistant") {
        models.set(info.id, `${info.providerID}/${info.modelID}`);
      }
      if (type === "message.part.updated" && part.type === "step-finish") {
        const { tokens, cost } = part;
        report({ sessionUpdate: "_request_usage", model: models.get(part.messageID), tokens, cost });
      }
    },
  };
};
