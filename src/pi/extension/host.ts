// pi, as the rest of the extension uses it: the transcript, dialogs one at a time, and work that may outlive a session.

import { setTimeout as delay } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { ExtensionAPI, ExtensionContext, ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";

const OUTPUT = "glla";
const POLL_MILLISECONDS = 200;

export class Host {
  readonly pi: ExtensionAPI;
  #context: ExtensionContext | undefined;
  #session = new AbortController();
  #dialogs: Promise<unknown> = Promise.resolve();
  #isAsking = false;

  constructor(pi: ExtensionAPI) {
    this.pi = pi;
    pi.registerEntryRenderer<string>(OUTPUT, (entry) => new Text(entry.data, 1, 0));
    pi.on("session_start", (_event, context) => {
      this.#context = context;
      if (this.ended.aborted) this.#session = new AbortController();
    });
    pi.on("session_shutdown", () => this.#session.abort());
  }

  get context(): ExtensionContext {
    if (!this.#context) throw new Error("pi has not started its session yet");
    return this.#context;
  }

  /** Fires on quit, reload and a change of session, after which pi must not be called. */
  get ended(): AbortSignal {
    return this.#session.signal;
  }

  get isAsking(): boolean {
    return this.#isAsking;
  }

  /** Shows text to the person and not to the model. */
  say(text: string): void {
    if (this.ended.aborted || text.trim() === "") return;
    // In the terminal a notice is dimmed, and the next one replaces it.
    if (this.context.mode === "tui") this.pi.appendEntry(OUTPUT, text.trimEnd());
    else this.#notify(stripVTControlCharacters(text).trimEnd(), "info");
  }

  warn(text: string): void {
    this.#notify(text, "warning");
  }

  /** Opens a dialog once the earlier ones are answered. With nobody to ask, there is no answer. */
  ask<T>(
    open: (ui: ExtensionUIContext, options: { signal: AbortSignal }) => Promise<T>,
    withdrawn?: AbortSignal,
  ): Promise<T | undefined> {
    const signal = AbortSignal.any(withdrawn ? [this.ended, withdrawn] : [this.ended]);
    const answer = this.#dialogs.then(async () => {
      if (signal.aborted || !this.context.hasUI) return undefined;
      this.#isAsking = true;
      return await open(this.context.ui, { signal }).finally(() => {
        this.#isAsking = false;
      });
    });
    this.#dialogs = answer.catch(() => undefined);
    return answer;
  }

  choose(question: string, choices: string[]): Promise<string | undefined> {
    return this.ask((ui, options) => ui.select(question, choices, options));
  }

  /** Waits for a state that pi has no event for. False if the session ended, or the wait was withdrawn. */
  async until(isSo: () => boolean, withdrawn?: AbortSignal): Promise<boolean> {
    const { ended } = this;
    while (!ended.aborted && !withdrawn?.aborted) {
      if (isSo()) return true;
      await delay(POLL_MILLISECONDS, undefined, { ref: false });
    }
    return false;
  }

  /** Shows a failure instead of throwing it, since a rejection that nobody handles ends pi. */
  async attempt(work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.#notify(messageOf(error), "error");
    }
  }

  #notify(text: string, level: "info" | "warning" | "error"): void {
    if (this.ended.aborted) return;
    if (this.context.hasUI) this.context.ui.notify(text, level);
    else process.stderr.write(`${text}\n`);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Text of the plan or of an agent, without its control codes. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}
