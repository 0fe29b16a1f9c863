// The main agent's tools. None confirms anything: a proposal is a dialog for the person.

import type { AgentToolResult, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Binary } from "./binary.ts";
import { converse } from "./dialogs.ts";
import { type Drafting, PROPOSE_TOOL } from "./drafting.ts";
import type { Feed } from "./feed.ts";
import type { Host } from "./host.ts";

/** A tool that is one command. */
interface Tool {
  name: string;
  description: string;
  properties: Record<string, object>;
  required: string[];
  command: (given: Given) => string[];
}

/** pi checks the arguments against each tool's schema, so those that it requires are there. */
interface Given {
  goal: string;
  text: string;
  items: string[];
  settings?: string[];
  markdown?: string;
}

const text = (description: string): object => ({ type: "string", description });
const texts = (description: string): object => ({ type: "array", items: { type: "string" }, description });
const GOAL = text("The goal's id, position or title");
const CONTRACT = "What to do, then `Done when:` and the criteria. A command in backticks followed by `passes` is run.";
const ASKS = "The person is asked in a dialog, and nothing starts unless they agree.";

const TOOLS: Tool[] = [
  {
    name: "CheckGoalWork",
    description: "Report glla's goals and what its run is doing now, or one goal with its contract. Changes nothing.",
    properties: { goal: GOAL },
    required: [],
    command: ({ goal }) => (goal ? ["run", "--", "goal", "status", "--", goal] : ["run", "--", "status"]),
  },
  {
    name: "GuideGoalWorker",
    description: "Pass guidance to the worker of glla's run. It is kept in the plan, and changes no goal's contract.",
    properties: { text: text("What the supervisor should know or do") },
    required: ["text"],
    command: ({ text }) => ["run", "--", "goals", "guide", "--", text],
  },
  {
    name: "CompleteGoal",
    description:
      "Sign off a goal that has passed `/goals review`. It asks no model, and fails unless the goal and the " +
      "worktree are exactly as they were reviewed. A run signs off its own goals and does not need this.",
    properties: { goal: GOAL },
    required: ["goal"],
    command: ({ goal }) => ["run", "--", "goals", "complete", "--", goal],
  },
  {
    name: "ProposeGoal",
    description: `Propose one goal for glla's agents to work on and prove. ${ASKS}`,
    properties: { text: text(CONTRACT) },
    required: ["text"],
    command: ({ text }) => ["propose", "--", "goal", text],
  },
  {
    name: "ProposeList",
    description: `Propose items for glla's queue, each worked and audited before the next. ${ASKS}`,
    properties: { items: texts(`One entry for each item. ${CONTRACT}`) },
    required: ["items"],
    command: ({ items }) => ["propose", "--", "list", ...items],
  },
  {
    name: "ProposeLoop",
    description: `Propose a loop of small changes, of which glla keeps only the gains. ${ASKS}`,
    properties: {
      text: text("What to improve"),
      settings: texts(
        "Each `key=value`: `measure` (a command that prints one number) with `direction` (min or max), and only " +
          "the bounds that the person gave: `window`, `max`, `time`, `tokens`, `cadence`, `branch`, `protect`",
      ),
    },
    required: ["text"],
    command: ({ text, settings = [] }) => ["propose", "--", "loop", text, ...settings],
  },
];

export function registerTools(host: Host, binary: Binary, feed: Feed, drafting: Drafting): void {
  const commands = TOOLS.map(
    ({ name, description, properties, required, command }): ToolDefinition => ({
      name,
      label: name,
      description,
      parameters: { type: "object", properties, required },
      executionMode: "sequential",
      execute: async (_id, given, signal) => {
        const args = command(given as Given);
        if (drafting.path && args[0] === "propose") throw new Error(`A draft is open. Propose with ${PROPOSE_TOOL}.`);
        await feed.attach();
        return result((await converse(host, binary, args, { quiet: true, signal })).text);
      },
    }),
  );
  const proposeDraft: ToolDefinition = {
    name: PROPOSE_TOOL,
    label: PROPOSE_TOOL,
    description: "Show the person your draft, for them to confirm, refine or cancel. It ends your turn.",
    parameters: {
      type: "object",
      properties: { markdown: text("The draft. Leave it out if you edited the plan file.") },
    },
    executionMode: "sequential",
    execute: async (_id, given) => {
      await drafting.propose((given as Given).markdown);
      return {
        ...result("The person is now shown the draft. Once they confirm it, glla's agents do the work."),
        terminate: true,
      };
    },
  };
  // Two extensions that load with the same tool name stop pi from starting, and pi-goals has three of these.
  host.pi.on("session_start", () => {
    const taken = host.pi.getAllTools().map((tool) => tool.name);
    for (const tool of [...commands, { ...proposeDraft, defaultActive: Boolean(drafting.path) }]) {
      if (!taken.includes(tool.name)) host.pi.registerTool(tool);
    }
  });
}

function result(words: string): AgentToolResult<undefined> {
  return { content: [{ type: "text", text: words.trim() }], details: undefined };
}
