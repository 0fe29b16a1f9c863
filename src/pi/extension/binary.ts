// Starts glla. Text reaches it as arguments or on its input, never through a shell.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Readable } from "node:stream";
import type { Host } from "./host.ts";
import { INSTALLER, VERSION } from "./installed.ts";
import { findProgram } from "./places.ts";

export const MISSING =
  "The glla program was not found on PATH. Install it again and run `glla pi install`, or remove this extension " +
  "by deleting the folder `extensions/glla` in pi's agent folder.";

export interface Child {
  process: ChildProcessWithoutNullStreams;
  /** Its exit code and the end of its error stream. It never rejects. */
  ended: Promise<{ code: number | null; errors: string }>;
}

/** The command was understood and turned down. */
export class Refusal extends Error {}

export class Binary {
  readonly #host: Host;
  #versionIsGood = false;

  constructor(host: Host) {
    this.#host = host;
  }

  get program(): string | undefined {
    return findProgram(INSTALLER);
  }

  async start(args: string[]): Promise<Child> {
    if (!this.#versionIsGood) {
      const { version } = await answer<{ version: string }>(this.#spawn(["version", "--json"]));
      if (version !== VERSION) {
        throw new Error(
          `glla is version ${version}, but its pi extension is version ${VERSION}. Run \`glla pi install\`, then /reload.`,
        );
      }
      this.#versionIsGood = true;
    }
    return this.#spawn(args);
  }

  /** Runs a command that prints one JSON value. */
  async json<T>(args: string[], input = ""): Promise<T> {
    return answer(await this.start(args), input);
  }

  #spawn(args: string[]): Child {
    const { program } = this;
    if (!program) throw new Error(MISSING);
    // Linux takes no longer argument.
    if (args.some((argument) => Buffer.byteLength(argument) >= 128 * 1024)) {
      throw new Error("The text is over the limit of 128 KiB. Save it as a file, and type `/list FILE`.");
    }
    const { context, pi } = this.#host;
    const model = context.model ? `${context.model.provider}/${context.model.id}` : "";
    const env = { ...process.env, GLLA_PI_MODEL: model, GLLA_PI_THINKING: model && pi.getThinkingLevel() };
    // Detached, it has no terminal: git cannot draw a prompt over pi, and pi's keys do not signal it.
    const child = spawn(program, args, { cwd: context.cwd, env, detached: true });
    let errors = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      errors = (errors + text).slice(-4000);
    });
    // A command need not read its input.
    child.stdin.on("error", () => undefined);
    const ended: Child["ended"] = new Promise((resolve) => {
      child.on("error", (error) => resolve({ code: null, errors: `cannot start ${program}: ${error.message}` }));
      child.on("close", (code) => resolve({ code, errors: errors.trim() }));
    });
    return { process: child, ended };
  }
}

/** A value for each line. Node's own line reader also splits at U+2028, which JSON leaves as it is. */
export async function* values<T>(stream: Readable): AsyncGenerator<T> {
  let rest = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    const [first, ...others] = String(chunk).split("\n");
    const lines = [rest + first, ...others];
    rest = lines.pop() ?? "";
    for (const line of lines) yield JSON.parse(line);
  }
}

async function answer<T>(child: Child, input = ""): Promise<T> {
  child.process.stdin.end(input);
  let last: (T & { error?: { message: string; hint: string | null } }) | undefined;
  for await (const value of values<typeof last>(child.process.stdout)) last = value;
  const { code, errors } = await child.ended;
  if (last?.error) throw new Refusal([last.error.message, last.error.hint].filter(Boolean).join("; "));
  if (code !== 0 || last === undefined) throw new Error(errors || "glla ended with no answer");
  return last;
}
