// Keeps the main agent from writing in plan mode and during a run.

import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { type PlainWrites, shellRefusal } from "../../agent/shell-rule.ts";
import type { Binary } from "./binary.ts";
import type { Drafting } from "./drafting.ts";
import type { Feed } from "./feed.ts";
import { type Host, messageOf } from "./host.ts";
import { hasPlan } from "./places.ts";

/** As `glla pi guard` prints it. */
interface Verdict {
  /** Whether a run is at work. */
  live: boolean;
  /** The commands that an agent may run although it must not write. */
  commands: string[];
  /** Given if glla can undo what other commands change. */
  plain_writes?: PlainWrites | null;
}

const DRAFTING = "This is plan mode, in which only the plan can be written.";
const LIVE =
  "A glla run is working in this repository, and only its worker writes. Steer it with GuideGoalWorker, or ask " +
  "the person to type `/glla stop`.";

export function registerGuard(host: Host, binary: Binary, feed: Feed, drafting: Drafting): void {
  const refusal = async (
    input: Record<string, unknown>,
    isShell: boolean,
    folder: string,
    id: string,
  ): Promise<string | undefined> => {
    if (!drafting.path && !hasPlan(folder)) return undefined;
    // Asked anew each time, since a run may have started in another terminal a moment ago.
    const verdict = await binary
      .json<Verdict>(["pi", "guard"])
      .catch((): Verdict => ({ live: feed.isLive, commands: [] }));
    const { path } = drafting;
    if (!path && !verdict.live) return undefined;
    const why = path ? DRAFTING : LIVE;
    if (isShell) {
      const command = String(input.command);
      if (shellRefusal(command, verdict.commands) === undefined) return undefined;
      const fault = shellRefusal(command, verdict.commands, path ? verdict.plain_writes : null);
      return fault ? `${why} ${fault}` : drafting.noteTry(id).then(() => undefined, messageOf);
    }
    if (!path) return why;
    const written = String(input.path)
      .replace(/^@/, "")
      .replace(/^~(?=\/)/, homedir());
    if (real(resolve(folder, written)) !== real(path)) return `${why} It is ${path}.`;
    return drafting.noteWrite().then(() => undefined, messageOf);
  };

  host.pi.on("tool_call", async ({ toolName, toolCallId, input }, context) => {
    if (!["edit", "write", "bash"].includes(toolName)) return undefined;
    const reason = await refusal({ ...input }, toolName === "bash", context.cwd, toolCallId);
    return reason === undefined ? undefined : { block: true, reason };
  });
}

/** The path without links, also of a file that does not exist yet. */
function real(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path));
}
