// Plan mode: the main agent is the drafter. The binary keeps the draft; this is its conversation and its menu.

import { type Binary, Refusal } from "./binary.ts";
import { converse, type DraftRequest } from "./dialogs.ts";
import type { Feed } from "./feed.ts";
import { type Host, printable } from "./host.ts";

export const PROPOSE_TOOL = "ProposeDraft";

/** As `glla draft-step` prints it. */
interface Draft {
  open: boolean;
  kind: string;
  request: string;
  path: string;
  instructions: string;
  may_propose: boolean;
  proposed: boolean;
  edited: boolean;
  plan: string;
  notes: string[];
}

/** The flags that the draft was asked for with. */
type Flags = Pick<DraftRequest, "plan" | "starts" | "place">;

const IN_WORKTREE = "Ready, in its own worktree";

/** A session entry: this conversation is drafting, or with `null` no longer is. A reload goes by the last one. */
const MARK = "glla-draft";
const QUESTION_LENGTH = 4000;

export class Drafting {
  readonly #host: Host;
  readonly #binary: Binary;
  readonly #feed: Feed;
  #flags: Flags = { plan: null, starts: true, place: null };
  #draft: Draft | undefined;
  /** One step at a time, also when the agent's tools run side by side. */
  #steps: Promise<unknown> = Promise.resolve();
  #hasNewProposal = false;
  #wasSentBack = false;
  /** The shell calls under way whose changes are to be undone. */
  readonly #tries = new Set<string>();

  constructor(host: Host, binary: Binary, feed: Feed) {
    this.#host = host;
    this.#binary = binary;
    this.#feed = feed;
    const { pi } = host;
    pi.on("session_start", async (_event, context) => {
      const mark = context.sessionManager
        .getBranch()
        .findLast((entry) => entry.type === "custom" && entry.customType === MARK);
      if (mark?.type !== "custom" || !mark.data) return;
      this.#flags = mark.data as Flags;
      await host.attempt(() => this.#step(["show"]));
    });
    // In the system prompt they survive a compaction, and stay out of the session that the supervisor is forked from.
    pi.on("before_agent_start", (event) =>
      this.#draft ? { systemPrompt: `${event.systemPrompt}\n\n${this.#draft.instructions}` } : undefined,
    );
    pi.on("agent_settled", (event) => {
      this.#tries.clear();
      // Any step takes the agent's text out of the plan file.
      if (this.#draft) void host.attempt(() => (event.aborted ? this.#step(["show"]) : this.#afterTurn()));
    });
    pi.on("tool_result", async ({ toolCallId, content }) => {
      if (!this.#tries.delete(toolCallId) || this.#tries.size > 0) return undefined;
      const { undone } = await this.#call<{ undone: string | null }>(["tried"]);
      if (!undone) return undefined;
      host.warn(printable(undone));
      return { content: [...content, { type: "text" as const, text: `glla: ${undone}` }] };
    });
    pi.on("tool_result", async ({ toolName }) => {
      if (this.#draft && ["edit", "write"].includes(toolName)) await host.attempt(() => this.#call(["written"]));
    });
  }

  /** The one file that the agent may write, in plan mode. */
  get path(): string | undefined {
    return this.#draft?.path;
  }

  /** Whether a command speaks of the open draft, and not of the live goal. */
  isMeantBy(name: string, typed: string): boolean {
    if (!this.#draft) return false;
    if (name === "goals") return ["", "ready", "cancel", "clear"].includes(typed);
    return name === this.#draft.kind && ["cancel", "stop"].includes(typed);
  }

  async begin(wanted: DraftRequest): Promise<void> {
    if (!this.#host.context.hasUI) throw new Error("Drafting needs a person to answer. Start pi without `-p`.");
    // pi takes a new system prompt only when a turn starts from rest.
    const isIdle = (): boolean => this.#host.context.isIdle();
    if (!isIdle()) {
      this.#host.say("The draft begins when the agent has finished.");
      return void this.#host.attempt(async () => (await this.#host.until(isIdle)) && this.begin(wanted));
    }
    this.#flags = { plan: wanted.plan, starts: wanted.starts, place: wanted.place };
    const earlier = await this.#call<Draft>(["show"]);
    if (earlier.open && !(await this.#givesWay(earlier, wanted.request))) return;
    const research = wanted.research ? ["--research"] : [];
    await this.#step(["begin", wanted.kind, ...research, "-"], wanted.request);
    this.#host.pi.appendEntry(MARK, this.#flags);
    this.#tell(wanted.request || `Help me draft a ${wanted.kind}.`);
  }

  /** Keeps what the person typed under Interview. */
  async noteReply(text: string): Promise<void> {
    if (!this.#draft || text.trim() === "") return;
    this.#wasSentBack = false;
    // It may have been confirmed or cancelled from another terminal.
    if ((await this.#step(["show"])).open) await this.#step(["reply", `--asked=${this.#question()}`, "-"], text);
  }

  /** The agent is about to run a command that may write. */
  async noteTry(call: string): Promise<void> {
    if (this.#tries.size === 0) await this.#call(["trying"]);
    this.#tries.add(call);
  }

  async noteWrite(): Promise<void> {
    await this.#step(["writing"]);
  }

  async propose(markdown: string | undefined): Promise<void> {
    await this.#step(markdown?.trim() ? ["propose", "-"] : ["propose"], markdown);
    this.#hasNewProposal = true;
  }

  /** Prints the whole plan, and asks what to do with it. */
  async menu(): Promise<void> {
    const host = this.#host;
    for (let draft = await this.#step(["show"]); draft.open; draft = await this.#step(["show"])) {
      const isPlan = draft.kind === "plan";
      const notes = draft.notes.map((note) => host.context.ui.theme.fg("warning", printable(`note: ${note}`)));
      if (draft.proposed) host.say([printable(draft.plan).trimEnd(), "", ...notes].join("\n"));
      const agreed = isPlan ? ["Ready", "Ready (compact)"] : ["Confirm"];
      if (!this.#flags.place) agreed.push(IN_WORKTREE);
      const choice = draft.proposed
        ? await host.choose(isPlan ? "Start on this plan?" : "Confirm this draft?", [
            ...agreed,
            "Refine",
            "Edit",
            "Cancel",
          ])
        : await host.choose("Nothing has been proposed yet.", ["Go on drafting", "Cancel"]);
      if (choice === "Cancel") return void (await this.#close(["cancel"]));
      if (choice === "Refine") {
        const note = await host.ask((ui) => ui.editor("What should change?"));
        if (!note?.trim()) continue;
        await this.#step(["reply", "-"], note);
        return this.#tell(note);
      }
      if (choice === "Edit") await this.#edit(draft.plan);
      else if (choice && agreed.includes(choice)) {
        // A save that landed while the menu was open has not been seen.
        if ((await this.#step(["show"])).plan === draft.plan) return this.#ready(isPlan, choice);
        host.warn("The plan has changed since it was shown.");
      } else return host.say("The draft stays open. Go on talking, or type /goals for its menu.");
    }
  }

  /** The agent's last words, if they ask something and the person has not answered them yet. */
  #question(): string {
    const last = this.#host.context.sessionManager.getBranch().findLast((entry) => entry.type === "message");
    if (last?.type !== "message" || last.message.role !== "assistant") return "";
    const words = printable(last.message.content.map((part) => (part.type === "text" ? part.text : "")).join("\n"));
    return this.#draft?.proposed && !/[?？]/.test(words) ? "" : [...words].slice(-QUESTION_LENGTH).join("");
  }

  async #givesWay(earlier: Draft, request: string): Promise<boolean> {
    const question = `A draft is open: ${printable(earlier.request).slice(0, 100) || earlier.kind}`;
    const choice =
      request || !this.#draft ? await this.#host.choose(question, ["Go on with it", "Discard it"]) : "Go on with it";
    if (choice === "Discard it") await this.#close(["cancel"]);
    else if (choice) {
      this.#host.pi.appendEntry(MARK, this.#flags);
      await this.menu();
    }
    return choice === "Discard it";
  }

  async #afterTurn(): Promise<void> {
    const draft = await this.#step(["show"]);
    if (draft.open && draft.edited && draft.may_propose) {
      try {
        await this.propose(undefined);
      } catch (error) {
        // Once for each reply, so that an agent that cannot mend it does not go round for ever.
        if (!(error instanceof Refusal) || this.#wasSentBack) throw error;
        this.#wasSentBack = true;
        const message = { customType: MARK, content: error.message, display: true };
        return this.#host.pi.sendMessage(message, { triggerTurn: true, deliverAs: "followUp" });
      }
    }
    if (!this.#hasNewProposal) return;
    this.#hasNewProposal = false;
    await this.menu();
  }

  async #edit(plan: string): Promise<void> {
    for (let text: string | undefined = plan; ; ) {
      text = await this.#host.ask((ui) => ui.editor("Edit the plan", text));
      if (text === undefined) return;
      try {
        // pi's editor drops the last line end.
        return void (await this.#step(["edit"], `${text.trimEnd()}\n`));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        this.#host.warn(error.message);
      }
    }
  }

  async #ready(forks: boolean, choice: string): Promise<void> {
    const { context } = this.#host;
    const session = forks ? context.sessionManager.getSessionFile() : undefined;
    await this.#feed.attach();
    const place = choice === IN_WORKTREE ? "--worktree" : this.#flags.place;
    const placeFlag = place ? [place] : [];
    const run = await this.#close(["ready", "--no-start", ...placeFlag]);
    const aim = run ? [`--run=${run}`] : [...placeFlag, ...this.#planFlag()];
    const flags = [...(session ? ["--fork", session] : []), ...(this.#flags.starts ? [] : ["--no-start"])];
    await converse(this.#host, this.#binary, ["work", ...flags, ...aim]);
    if (choice === "Ready (compact)") context.compact();
  }

  #tell(words: string): void {
    this.#host.pi.sendUserMessage(words, { deliverAs: "followUp" });
  }

  /** Resolves to the name of the run that has the draft now, if that has a worktree of its own. */
  async #close(args: string[]): Promise<string | null | undefined> {
    const { message, run } = await this.#call<{ message: string; run?: string | null }>(args);
    this.#host.say(printable(message));
    this.#host.pi.appendEntry(MARK, null);
    this.#take(undefined);
    return run;
  }

  async #step(args: string[], input?: string): Promise<Draft> {
    const draft = await this.#call<Draft>(args, input);
    this.#take(draft.open ? draft : undefined);
    return draft;
  }

  #call<T>(args: string[], input?: string): Promise<T> {
    const answer = this.#steps.then(() => this.#binary.json<T>(["draft-step", ...args, ...this.#planFlag()], input));
    this.#steps = answer.catch(() => undefined);
    return answer;
  }

  #planFlag(): string[] {
    return this.#flags.plan === null ? [] : [`--plan=${this.#flags.plan}`];
  }

  #take(draft: Draft | undefined): void {
    const hasChanged = Boolean(draft) !== Boolean(this.#draft);
    this.#draft = draft;
    if (!hasChanged || this.#host.ended.aborted) return;
    const { pi, context } = this.#host;
    const others = pi.getActiveTools().filter((name) => name !== PROPOSE_TOOL);
    pi.setActiveTools(draft ? [...others, PROPOSE_TOOL] : others);
    context.ui.setStatus(MARK, draft && "plan mode (/goals for its menu)");
  }
}
