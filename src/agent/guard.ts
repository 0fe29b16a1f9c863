// The pi extension that glla loads into its agents. It stops a careless step early; the gate is what proves.

import { existsSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ExtensionAPI, ToolCallEvent } from "@earendil-works/pi-coding-agent";
import { type PlainWrites, shellRefusal } from "./shell-rule.ts";

/** The file that `GLLA_GUARD` names. The coordinator rewrites it before each turn. */
interface Guard {
  role: string;
  worktree: string;
  protected: string[];
  lifted?: string[];
  inherited: string[];
  may_change: string[];
  commands: string[];
  plain_writes?: PlainWrites | null;
  reminder: string;
  env: Record<string, string>;
}

const MAX_LINKS = 40;

export default function guardAgent(pi: ExtensionAPI): void {
  const file = process.env.GLLA_GUARD;
  if (!file) return;
  const read = (): Guard => JSON.parse(readFileSync(file, "utf8"));

  // The process outlives a goal, and its shell commands inherit from it.
  pi.on("agent_start", () => {
    Object.assign(process.env, read().env);
  });

  // pi also blocks the call if this throws, so an unreadable file fails closed.
  pi.on("tool_call", (event, context) => {
    const reason = refusal(read(), event, context.cwd);
    return reason === undefined ? undefined : { block: true, reason };
  });

  // The reminder sits near the start of the conversation, where each change costs the provider's cache of all
  // that follows. So it is renewed only by a compaction or another goal; later prompts carry what is newer.
  let shown = { occasion: "", reminder: "" };
  pi.on("context", ({ messages }) => {
    const index = messages.findLastIndex((message) => message.role === "compactionSummary");
    const timestamp = messages[index]?.timestamp;
    if (timestamp === undefined) return undefined;
    const { env, reminder } = read();
    const occasion = `${timestamp} ${env.GLLA_GOAL}`;
    if (shown.occasion !== occasion || !shown.reminder) shown = { occasion, reminder };
    if (!shown.reminder) return undefined;
    const content = [{ type: "text" as const, text: shown.reminder }];
    return { messages: messages.toSpliced(index + 1, 0, { role: "user", content, timestamp }) };
  });

  // No RPC event carries this header, but a status does reach the coordinator.
  pi.on("after_provider_response", ({ status, headers }, context) => {
    const seconds = retryAfter(new Headers(headers));
    if (status >= 400 && Number.isSafeInteger(seconds) && seconds >= 0) {
      context.ui.setStatus("glla-retry-after", String(seconds));
    }
  });
}

function refusal(guard: Guard, event: ToolCallEvent, cwd: string): string | undefined {
  const input: Record<string, unknown> = { ...event.input };
  if (event.toolName === "edit" || event.toolName === "write") {
    if (guard.role === "worker") {
      return spellings(String(input.path), cwd)
        .map((path) => pathRefusal(guard, absolute(path, cwd)))
        .find(Boolean);
    }
    if (guard.role === "examiner") {
      const isInside = real(absolute(String(input.path), cwd)).startsWith(`${real(cwd)}/`);
      return isInside ? undefined : "The examiner writes only in its own checkout.";
    }
    return `The ${guard.role} does not change files. Say what should change in your decision.`;
  }
  if (event.toolName === "bash" && (guard.role === "supervisor" || guard.role === "drafter")) {
    return shellRefusal(String(input.command), guard.commands, guard.plain_writes);
  }
  return undefined;
}

function pathRefusal(guard: Guard, path: string): string | undefined {
  const [root, target] = [real(guard.worktree), real(path)];
  const names = [relative(guard.worktree, path), relative(root, path), relative(root, target)].filter(
    (name) => name !== ".." && !name.startsWith("../"),
  );
  const isLifted = (name: string): boolean => guard.lifted?.includes(name) ?? false;
  const own =
    names.find((name) => matches(guard.protected, name) && !isLifted(name)) ??
    // A protected file, the plan above all, may itself be a link to this one.
    guard.protected.find((glob) => real(join(root, glob)) === target && !isLifted(glob));
  const inherited = names.find((name) => matches(guard.inherited, name) && !matches(guard.may_change, name));
  if (own === undefined && inherited === undefined) return undefined;
  return (
    `${own ?? inherited} is protected${own === undefined ? " by a goal that is done" : ""}, so a change to it ` +
    "cannot be signed off, however it is made. Report progress in your decision. If the goal cannot be met " +
    "without this change, decide `blocked`, say why, and name the file in `may_change`."
  );
}

/** From 1.11.0 pi takes a path as written. Before, it dropped a leading `@` and made odd spaces plain. */
function spellings(written: string, cwd: string): string[] {
  const plain = written.replace(/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, " ");
  const isRealName = existsSync(resolve(cwd, plain.split("/")[0] ?? ""));
  return [written, isRealName ? plain : plain.replace(/^@/, "")];
}

/** The same steps as pi's edit and write tools take. */
function absolute(path: string, cwd: string): string {
  if (path === "~" || path.startsWith("~/")) return join(homedir(), path.slice(1));
  return resolve(cwd, path.startsWith("file://") ? fileURLToPath(path) : path);
}

/** Where a write would land, also when the file, its folder or a link's target does not exist yet. */
function real(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch {
    const folder = real(dirname(path), links);
    const name = join(folder, basename(path));
    try {
      return links < MAX_LINKS ? real(resolve(folder, readlinkSync(name)), links + 1) : name;
    } catch {
      return name;
    }
  }
}

function matches(globs: string[], name: string): boolean {
  // A real name may hold glob characters, as `app/[id]/page.tsx` does.
  const forms = globs.flatMap((glob) => [glob.replace(/\\.|[[{}]/g, (text) => `\\${text.slice(-1)}`), glob]);
  return forms.some((form) => {
    try {
      return pattern(form).test(name);
    } catch {
      // The gate leaves out a malformed glob too.
      return false;
    }
  });
}

/** Reads a glob as the gate does: from the root, and with a folder's name covering its content. */
function pattern(glob: string): RegExp {
  const trimmed = glob.replace(/^(\.?\/)+|\/+$/g, "");
  if (trimmed === "" || trimmed === ".") return /^/;
  const piece = /(?<=^|[/{,])(\*\*(?:\/|(?=$|[,}])))|\[([!^]?.[^\]]*)\]|\*+|\\?./gs;
  let depth = 0;
  const source = trimmed.replace(piece, (text: string, crossing?: string, set?: string): string => {
    if (crossing) return crossing === "**" ? ".*" : "(?:.*/)?";
    if (set) return `[${set.replace(/[\\\]]/g, "\\$&").replace(/^!/, "^")}]`;
    if (text.startsWith("*")) return "[^/]*";
    if (text === "?") return "[^/]";
    if (text === "," && depth > 0) return "|";
    if (text === "{" || (text === "}" && depth > 0)) {
      depth += text === "{" ? 1 : -1;
      return text === "{" ? "(?:" : ")";
    }
    return text.slice(-1).replace(/[$()*+.?[\\\]^{|}]/, "\\$&");
  });
  return new RegExp(`^${source}(?:/|$)`, "s");
}

/** Whole seconds, or NaN if the provider named no time. */
function retryAfter(headers: Headers): number {
  const value = headers.get("retry-after");
  if (!value) return Math.ceil(Number.parseFloat(headers.get("retry-after-ms") ?? "") / 1000);
  const seconds = Number(value);
  return Math.ceil(Number.isNaN(seconds) ? (Date.parse(value) - Date.now()) / 1000 : seconds);
}
