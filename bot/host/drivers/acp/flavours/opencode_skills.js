// Adds the session's skills to the user's own. A list in our configuration would replace theirs.
import { readdir } from "node:fs/promises";
import { dirname, isAbsolute } from "node:path";

const FOLDER = process.env.CREWLINE_SKILLS;
const MAX_LISTED = 50;

async function whereabouts(location) {
  if (!isAbsolute(location)) return ""; // It is built in.
  const files = (await readdir(dirname(location), { recursive: true })).sort().slice(0, MAX_LISTED);
  return `\n\nPaths in this skill start from ${dirname(location)}, which has:\n${files.join("\n")}`;
}

export const CrewlineSkills = async ({ client }) => ({
  config: async (config) => {
    ((config.skills ??= {}).paths ??= []).push(FOLDER);
  },
  tool: {
    // OpenCode's own tool fails unless ripgrep is installed, or can be downloaded.
    skill: {
      description: "Load the instructions of a skill from available_skills, when the task matches its description.",
      args: { name: { type: "string", description: "The skill's name." } },
      execute: async ({ name }, { ask }) => {
        await ask({ permission: "skill", patterns: [name], always: [], metadata: {} });
        const { data: skills } = await client._client.get({ url: "/skill" });
        const skill = skills.find((each) => each.name === name);
        if (!skill) throw new Error(`There is no skill called ${name}.`);
        return `<skill_content name="${name}">\n${skill.content.trim()}${await whereabouts(skill.location)}\n</skill_content>`;
      },
    },
  },
});
