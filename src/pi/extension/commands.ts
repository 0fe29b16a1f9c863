// The slash commands. The binary reads what was typed, and completes it.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import type { Binary } from "./binary.ts";
import { converse } from "./dialogs.ts";
import type { Drafting } from "./drafting.ts";
import type { Feed } from "./feed.ts";
import type { Host } from "./host.ts";

const COMMANDS: Record<string, string> = {
  goals: "Draft a plan together, then have it worked and proven",
  goal: "Start one goal, or act on the live one",
  list: "Show the queue, or add to it",
  loop: "Improve a number, one kept change at a time",
  review: "Look for follow-up work in a closed goal",
  glla: "Settings, status, pause, resume and the other commands",
};

/** The binary looks no further back, and takes no longer message for a request. */
const RECENT_MESSAGES = 8;
const RECENT_LENGTH = 1000;

export function registerCommands(host: Host, binary: Binary, feed: Feed, drafting: Drafting): void {
  const { pi } = host;
  const run = async (name: string, typed: string, context: ExtensionContext): Promise<void> => {
    if (drafting.isMeantBy(name, typed)) return drafting.menu();
    // Outside a repository there is nothing to follow, and the command says what it lacks.
    await feed.attach().catch(() => undefined);
    const said = recentWords(context).map((words) => `--said=${words}`);
    const models = name === "glla" && typed === "" ? modelNames(context).map((model) => `--model=${model}`) : [];
    const { draft } = await converse(host, binary, ["typed", ...said, ...models, "--", name, typed]);
    if (draft) await drafting.begin(draft);
  };
  const handle = (name: string, typed: string, context: ExtensionContext): Promise<void> => {
    const ended = host.attempt(() => run(name, typed.trim(), context));
    // pi's terminal takes no next line until this resolves, and a review may take an hour.
    return context.mode === "tui" ? Promise.race([ended, feed.showsWork()]) : ended;
  };
  for (const [name, description] of Object.entries(COMMANDS)) {
    pi.registerCommand(name, {
      description,
      getArgumentCompletions: (typed) =>
        binary.json<{ items: AutocompleteItem[] }>(["pi", "complete", "--", name, typed]).then(
          ({ items }) => items,
          () => null,
        ),
      handler: (typed, context) => handle(name, typed, context),
    });
  }

  pi.on("session_start", () => {
    const warning = clash(host, Object.keys(COMMANDS));
    if (warning) host.warn(warning);
  });
  pi.on("input", async ({ text, source }, context) => {
    if (source === "extension") return undefined;
    const name = /^\/(\w+)(?:\s|$)/.exec(text)?.[1] ?? "";
    if (!Object.hasOwn(COMMANDS, name)) return host.attempt(() => drafting.noteReply(text));
    // A command that gets this far would go to the model as chat: it has two owners, or a line break ends its name.
    const warning = clash(host, [name]);
    if (warning) host.warn(warning);
    else await handle(name, text.slice(name.length + 1), context);
    return { action: "handled" };
  });
}

/** pi numbers the commands that two extensions register: `/goal:1` and `/goal:2`. */
function clash({ pi }: Host, names: string[]): string | undefined {
  const plain = (name: string): string => name.replace(/:\d+$/, "");
  const numbered = pi.getCommands().filter(({ name }) => name !== plain(name) && names.includes(plain(name)));
  const ours = numbered.filter(({ name, description }) => description === COMMANDS[plain(name)]);
  const theirs = numbered.filter((command) => !ours.includes(command));
  if (theirs.length === 0) return undefined;
  const sources = theirs.map(({ sourceInfo }) =>
    sourceInfo.origin === "package" ? sourceInfo.source : sourceInfo.path,
  );
  const list = (items: string[]): string => [...new Set(items)].join(", ");
  return (
    `glla clashes with ${list(sources)} over ${list(theirs.map(({ name }) => `/${plain(name)}`))}. Remove the ` +
    `other extension (\`pi list\`, then \`pi remove\`) and /reload. Until then, glla's are ${list(ours.map(({ name }) => `/${name}`))}.`
  );
}

/** What the person wrote lately, oldest first. */
function recentWords(context: ExtensionContext): string[] {
  const messages = context.sessionManager
    .getBranch()
    .flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
  const turns = messages.filter((message) => message.role === "user").slice(-RECENT_MESSAGES);
  return turns.map(({ content }) => {
    const text =
      typeof content === "string" ? content : content.map((part) => (part.type === "text" ? part.text : "")).join("");
    return text.slice(0, RECENT_LENGTH).replaceAll("\0", "");
  });
}

function modelNames(context: ExtensionContext): string[] {
  const scoped = context.scopedModels.map(({ model }) => model);
  return (scoped.length > 0 ? scoped : context.modelRegistry.getAvailable()).map(
    ({ provider, id }) => `${provider}/${id}`,
  );
}
