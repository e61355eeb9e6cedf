// Writes Slack's own TypeScript types as JSON Schema, one file for each shape, into a folder.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createGenerator } from "ts-json-schema-generator";

const shapes = new Map([
  ["event", 'import("@slack/types").SlackEvent'],
  ["task_card", 'import("@slack/types").TaskCardBlock'],
  ["events_api", 'import("@slack/bolt").EnvelopedEvent<unknown>'],
  ["slash_commands", 'import("@slack/bolt").SlashCommand'],
  ["block_actions", 'import("@slack/bolt").BlockAction'],
  ["message_action", 'import("@slack/bolt").MessageShortcut'],
  ["shortcut", 'import("@slack/bolt").GlobalShortcut'],
  ["view_submission", 'import("@slack/bolt").ViewSubmitAction'],
]);

// Each method's two types are named after it. A bot's token cannot call the admin methods.
const client = readFileSync("node_modules/@slack/web-api/dist/methods.js", "utf8");
const declared = readFileSync("node_modules/@slack/web-api/dist/methods.d.ts", "utf8");
for (const [, method] of client.matchAll(/bindApiCall\w*\(this, '(?!admin\.)([\w.]+)'/g)) {
  const name = method.replaceAll(".", "");
  const types = declared.match(new RegExp(`<(${name}Arguments), (\\w+)>`, "i"));
  if (types) {
    shapes.set(`${method} request`, `import("@slack/web-api").${types[1]}`);
    shapes.set(`${method} answer`, `import("@slack/web-api").${types[2]}`);
  }
}

const aliases = [...shapes.values()].map((type, n) => `export type Shape${n} = ${type};`);
writeFileSync("shapes.ts", aliases.join("\n"));
const generator = createGenerator({ path: "shapes.ts", skipTypeCheck: true, jsDoc: "none" });
const [folder] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });
[...shapes.keys()].forEach((shape, n) => {
  writeFileSync(`${folder}/${shape}.json`, JSON.stringify(generator.createSchema(`Shape${n}`)));
});
