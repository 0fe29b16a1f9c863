// Follows `glla watch --json` for as long as the session lasts, and shows what it hears.

import { matchesKey, type TUI } from "@earendil-works/pi-tui";
import { type Binary, type Child, MISSING, values } from "./binary.ts";
import { converse } from "./dialogs.ts";
import { type Host, printable } from "./host.ts";
import { hasPlan } from "./places.ts";
import type { News, Status } from "./status.ts";
import { type Paint, segment, widgetLines } from "./widget.ts";

const KEY = "glla";
/** Over RPC the client's width is not known. */
const RPC_WIDTH = 120;
/** A dialog that opened sooner after a key could take the Enter that was meant for the editor. */
const QUIET_MILLISECONDS = 1500;

export class Feed {
  readonly #host: Host;
  readonly #binary: Binary;
  #status: Status | undefined;
  #attached: Promise<void> | undefined;
  #tui: TUI | undefined;
  #drawn = "";
  #lastKey = 0;
  readonly #awaitingWork: (() => void)[] = [];
  /** The blocked goals' questions that were opened, each with the means to close it. */
  readonly #asked = new Map<string, AbortController>();

  constructor(host: Host, binary: Binary) {
    this.#host = host;
    this.#binary = binary;
    const { pi } = host;
    pi.on("session_start", (event, context) => {
      if (!context.hasUI) return;
      context.ui.onTerminalInput((key) => {
        this.#lastKey = Date.now();
        if (matchesKey(key, "escape") && !host.isAsking) this.#sayThatItGoesOn();
        return undefined;
      });
      if (!binary.program) return host.warn(MISSING);
      // Not awaited: pi's start waits for no process.
      void host.attempt(() => this.#open(event.reason === "startup"));
    });
    // A plan may have been made in another terminal since pi started.
    pi.on("agent_start", (_event, context) => {
      if (hasPlan(context.cwd)) this.attach().catch(() => undefined);
    });
    pi.on("agent_settled", (event) => {
      if (event.aborted) this.#sayThatItGoesOn();
    });
    pi.on("session_shutdown", (event, context) => {
      if (event.reason !== "quit" || !this.isLive) return;
      const words = "The glla run goes on without pi. `glla pause` holds it, and `glla watch` or a new pi shows it.";
      // The terminal's interface has already been taken down.
      if (context.mode === "tui") console.error(words);
      else context.ui.notify(words);
    });
  }

  get isLive(): boolean {
    return Boolean(this.#status?.run);
  }

  /** Resolves when the widget next shows agents or checks at work. */
  showsWork(): Promise<void> {
    return new Promise((resolve) => this.#awaitingWork.push(resolve));
  }

  /** Starts the watcher if there is none. Once this resolves, no event is missed. */
  attach(): Promise<void> {
    if (!this.#host.context.hasUI) return Promise.resolve();
    this.#attached ??= this.#binary.start(["watch", "--json", "--follow"]).then(
      (watcher) => new Promise((heard) => void this.#host.attempt(() => this.#follow(watcher, heard))),
      (error: unknown) => {
        this.#attached = undefined;
        throw error;
      },
    );
    return this.#attached;
  }

  async #open(isStartup: boolean): Promise<void> {
    if (!hasPlan(this.#host.context.cwd)) return;
    await this.attach();
    if (isStartup && this.#status?.interrupted) {
      await converse(this.#host, this.#binary, ["run", "--", "resume", "--auto"]);
    }
  }

  async #follow(watcher: Child, heard: () => void): Promise<void> {
    const { ended } = this.#host;
    // The watcher ends with its input, and so also when pi is killed.
    const leave = (): void => void watcher.process.stdin.end();
    const clock = setInterval(() => this.isLive && !ended.aborted && this.#tui?.requestRender(), 1000).unref();
    ended.addEventListener("abort", leave);
    try {
      if (ended.aborted) return;
      for await (const news of values<News>(watcher.process.stdout)) {
        if (!ended.aborted) this.#hear(news);
        heard();
      }
    } finally {
      leave();
      heard();
      clearInterval(clock);
      ended.removeEventListener("abort", leave);
      this.#attached = undefined;
      if (!ended.aborted) this.#show(undefined);
    }
  }

  #hear(news: News): void {
    if (news.type === "status") this.#show(news.status);
    else if (news.type === "unreadable") this.#show(undefined);
    else if (news.type === "attention") this.#host.warn(printable(news.message));
    // Exit 1 is an unfinished goal, which has its own row or recap.
    else if (news.type === "run_ended" && [2, 3].includes(news.exit)) this.#host.warn(printable(news.message));
    else if (news.type === "ended") {
      const { theme } = this.#host.context.ui;
      const heading = theme.fg(
        news.outcome === "done" ? "success" : "warning",
        printable(`${news.outcome}: ${news.title}`),
      );
      const recap = Object.entries(news.recap).map(
        ([label, value]) =>
          `  ${theme.fg("dim", `${label.charAt(0).toUpperCase()}${label.slice(1)}:`)} ${printable(value)}`,
      );
      this.#host.say([heading, ...recap].join("\n"));
    }
  }

  #show(status: Status | undefined): void {
    this.#status = status;
    const { ui, mode } = this.#host.context;
    const lines = (width: number, paint: Paint): string[] =>
      this.#status ? widgetLines(this.#status, width, paint) : [];
    const plain = lines(RPC_WIDTH, (_colour, text) => text).map(printable);
    if (plain.join("\n") !== this.#drawn) {
      this.#drawn = plain.join("\n");
      ui.setStatus(KEY, status && segment(status));
      if (plain.length === 0) ui.setWidget(KEY, undefined);
      else if (mode !== "tui") ui.setWidget(KEY, plain);
      else {
        ui.setWidget(KEY, (tui, theme) => {
          this.#tui = tui;
          return {
            render: (width) => lines(width, (colour, text) => theme.fg(colour, text)),
            invalidate: () => undefined,
          };
        });
      }
    }
    if (status?.run?.goal) for (const resolve of this.#awaitingWork.splice(0)) resolve();
    if (status) this.#openQuestions(status);
  }

  /** Each is opened once, and closed if it is answered somewhere else. */
  #openQuestions({ goals }: Status): void {
    const blocked = goals.filter((goal) => goal.state === "blocked" && goal.question);
    const questions = new Map(blocked.map((goal) => [`${goal.id} ${goal.question?.text}`, goal.id]));
    for (const [question, dialog] of this.#asked) {
      if (questions.has(question)) continue;
      dialog.abort();
      this.#asked.delete(question);
    }
    for (const [question, id] of questions) {
      if (this.#asked.has(question)) continue;
      const dialog = new AbortController();
      this.#asked.set(question, dialog);
      void this.#host.attempt(() => this.#askWhenQuiet(id, dialog.signal));
    }
  }

  async #askWhenQuiet(id: string, signal: AbortSignal): Promise<void> {
    const host = this.#host;
    const isQuiet = (): boolean =>
      host.context.mode !== "tui" ||
      (Date.now() - this.#lastKey > QUIET_MILLISECONDS && host.context.ui.getEditorText() === "");
    if (await host.until(isQuiet, signal)) await converse(host, this.#binary, ["question", "--", id], { signal });
  }

  #sayThatItGoesOn(): void {
    if (this.isLive && !this.#status?.paused)
      this.#host.context.ui.notify("The glla run goes on. `/glla pause` holds it.");
  }
}
