// Runs a command for the person: what it prints is shown, and what it asks is a dialog.

import { stripVTControlCharacters } from "node:util";
import { type Binary, Refusal, values } from "./binary.ts";
import type { Host } from "./host.ts";
import { chooseRow, type Table } from "./table.ts";

export interface DraftRequest {
  type: "draft";
  kind: string;
  research: boolean;
  request: string;
  plan: string | null;
  starts: boolean;
  /** The flag that says where the work is to start. */
  place: string | null;
}

export interface Outcome {
  /** All that it printed, without colours. */
  text: string;
  draft?: DraftRequest;
}

interface Options {
  /** Print nothing, since the caller hands the text on. */
  quiet?: boolean;
  /** Closes its dialogs. */
  signal?: AbortSignal | undefined;
}

type Question =
  | { type: "confirm"; question: string; default: boolean }
  | { type: "select"; question: string; choices: string[]; default: number }
  | { type: "input"; question: string }
  | Table;

/** As in `line.rs`. */
type Message = { type: "text"; text: string } | { type: "error"; text: string } | Question | DraftRequest;

/** Lines that come this close together are shown as one block. */
const GATHER_MILLISECONDS = 150;
const DISMISSED = 130;

/** Runs `glla pi line ARGS`, and throws what it refuses with. */
export async function converse(host: Host, binary: Binary, args: string[], options: Options = {}): Promise<Outcome> {
  const child = await binary.start(["pi", "line", ...(host.context.hasUI ? [] : ["--unattended"]), ...args]);
  const outcome: Outcome = { text: "" };
  const errors: string[] = [];
  let unshown: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  const show = (): string => {
    const text = unshown.join("\n");
    unshown = [];
    clearTimeout(timer);
    host.say(text);
    return text;
  };
  try {
    for await (const message of values<Message>(child.process.stdout)) {
      if (message.type === "text") {
        outcome.text += `${stripVTControlCharacters(message.text)}\n`;
        unshown.push(message.text);
        clearTimeout(timer);
        if (!options.quiet) timer = setTimeout(() => host.attempt(show), GATHER_MILLISECONDS);
      } else if (message.type === "error") errors.push(message.text);
      else if (message.type === "draft") outcome.draft = message;
      else {
        const answer = await ask(host, message, show(), options.signal);
        child.process.stdin.write(`${JSON.stringify(answer ?? null)}\n`);
      }
    }
  } finally {
    child.process.stdin.end();
    if (!options.quiet) show();
  }
  const { code, errors: unexpected } = await child.ended;
  if (code === DISMISSED) return outcome;
  if (code !== 0) throw new Refusal(errors.join("\n") || unexpected || "glla ended early");
  for (const error of errors) host.warn(error);
  return outcome;
}

function ask(host: Host, asked: Question, body: string, withdrawn?: AbortSignal): Promise<unknown> {
  return host.ask(async (ui, options) => {
    if (asked.type === "input") return ui.input(asked.question, undefined, options);
    if (asked.type === "table") {
      if (host.context.mode === "tui") return chooseRow(ui, asked, options.signal);
      const rows = asked.rows.map((row) => row.filter(Boolean).join(": "));
      const chosen = await ui.select(asked.question, rows, options);
      return chosen === undefined ? undefined : rows.indexOf(chosen);
    }
    if (asked.type === "select") {
      // pi's list always opens on its first row.
      const first = asked.choices.slice(asked.default, asked.default + 1);
      const chosen = await ui.select(asked.question, [...first, ...asked.choices.toSpliced(asked.default, 1)], options);
      return chosen === undefined ? undefined : asked.choices.indexOf(chosen);
    }
    if (host.context.mode !== "tui") return ui.confirm(asked.question, stripVTControlCharacters(body), options);
    // The body is in the transcript, where a long one can be scrolled.
    return (await ui.select(asked.question, asked.default ? ["Yes", "No"] : ["No", "Yes"], options)) === "Yes";
  }, withdrawn);
}
