// The status segment's words and the widget's lines.

import type { ThemeColor } from "@earendil-works/pi-coding-agent";
import { truncateToWidth } from "@earendil-works/pi-tui";
import { printable } from "./host.ts";
import type { Goal, Run, Status, WorktreeRun } from "./status.ts";

export type Paint = (colour: ThemeColor, text: string) => string;

const LIVE = ["active", "auditing", "blocked", "changed"];
/** With these, the widget stays within the ten lines that pi shows. */
const SHOWN_GOALS = 2;
const SHOWN_TASKS = 3;
const MOST_LINES = 10;
const SHOWN_RUNS = 5;

/** `undefined` when nothing is live or queued. */
export function segment(status: Status): string | undefined {
  const others = otherRuns(status).length;
  const parts = [
    hasWork(status) && `${progress(status)} ${activity(status)}`,
    others > 0 && `${others} in ${others === 1 ? "a worktree" : "worktrees"}`,
  ];
  return parts.some(Boolean) ? `glla ${joined(parts)}` : undefined;
}

/** What matters most opens each line, since a narrow terminal cuts its end. */
export function widgetLines(status: Status, width: number, paint: Paint): string[] {
  const runs = otherRuns(status);
  const rows = runs.slice(0, SHOWN_RUNS).map((run) => runRow(run, paint));
  if (runs.length > SHOWN_RUNS) rows.push(paint("muted", `and ${runs.length - SHOWN_RUNS} more runs`));
  const own = hasWork(status) ? planLines(status, paint).slice(0, MOST_LINES - rows.length) : [];
  return [...own, ...rows].map((line) => truncateToWidth(` ${line}`, width, "…"));
}

/** The runs that the plan's own lines do not show. */
function otherRuns(status: Status): WorktreeRun[] {
  return status.runs.filter((run) => run.name !== status.worktree || !hasWork(status));
}

function runRow(run: WorktreeRun, paint: Paint): string {
  const isHeld = ["blocked", "paused", "idle"].includes(run.activity);
  const facts = joined([
    `${run.done}/${run.total} ${run.activity}`,
    isHeld && run.next && slashed(run.next),
    run.detail,
  ]);
  return `${paint("accent", "glla")} ${joined([run.name])} ${paint(isHeld ? "warning" : "muted", facts)}`;
}

function planLines(status: Status, paint: Paint): string[] {
  const { run } = status;
  const isWorked = (goal: Goal): number => Number(goal.id === run?.goal);
  const live = status.goals.filter((goal) => LIVE.includes(goal.state)).sort((a, b) => isWorked(b) - isWorked(a));
  const queued = status.goals.filter((goal) => goal.state === "ready");
  const next = queued.find((goal) => goal.id === status.up_next);
  const [first, ...others] = live.slice(0, SHOWN_GOALS);
  const counts = [`${progress(status)} done`, live.length > SHOWN_GOALS && `${live.length} live`];
  if (status.worktree) counts.push(`run ${status.worktree}`);
  return [
    `${paint("accent", "glla")} ${paint("muted", joined([...counts, status.title ?? status.plan]))}`,
    ...(first ? [row(first, paint)] : []),
    ...doing(status, first, paint),
    ...(first ? tasks(first, paint) : []),
    ...others.map((goal) => row(goal, paint)),
    ...(next ? [paint("muted", joined([`${queued.length} queued`, `next: ${next.title}`]))] : []),
  ];
}

/** `glla goal decide` as it is typed in pi. */
export function slashed(command: string): string {
  return `/${command.replace(/^glla (?=(?:goals?|list|loop|review)\b)/, "")}`;
}

function hasWork(status: Status): boolean {
  return status.goals.some((goal) => goal.state === "ready" || LIVE.includes(goal.state));
}

function progress({ goals }: Status): string {
  const done = goals.filter((goal) => goal.state === "done").length;
  return `${done}/${goals.filter((goal) => !["cancelled", "draft", "accepted"].includes(goal.state)).length}`;
}

function activity(status: Status): string {
  if (status.run) return status.run.activity;
  if (status.paused) return "paused";
  if (status.interrupted) return "interrupted";
  return status.goals.some((goal) => goal.state === "blocked") ? "blocked" : "idle";
}

function row(goal: Goal, paint: Paint): string {
  const isHeld = goal.state === "blocked" || goal.state === "changed";
  const title = joined([goal.kind === "loop" ? `loop: ${goal.title}` : goal.title]);
  return `${isHeld ? paint("error", "!") : paint("accent", "▸")} ${title}`;
}

function doing(status: Status, goal: Goal | undefined, paint: Paint): string[] {
  const { run } = status;
  const now = activity(status);
  if (!run || ["blocked", "paused", "idle"].includes(now)) {
    const reason = joined([goal?.reason ?? run?.detail]);
    const head = `  ${paint("warning", joined([now, status.next && slashed(status.next)]))}`;
    return reason ? [head, `  ${paint("muted", reason)}`] : [head];
  }
  if (now === "waiting") {
    return [
      `  ${paint("warning", joined([now, run.until && nextTry(run.until)]))}`,
      `  ${paint("muted", joined([run.detail]))}`,
    ];
  }
  const lines = [
    `  ${paint(now === "busy" ? "warning" : "success", now)} ${paint("muted", `· ${joined([run.detail, goal?.readings])}`)}`,
  ];
  return run.last_output ? [...lines, `  ${paint("dim", lastSeen(run, run.last_output))}`] : lines;
}

function tasks(goal: Goal, paint: Paint): string[] {
  const open = goal.tasks.filter((task) => !task.done);
  const more = open.length - SHOWN_TASKS;
  const lines = open.slice(0, SHOWN_TASKS).map((task) => `[ ] ${joined([task.text])}`);
  return [...lines, ...(more > 0 ? [`and ${more} more`] : [])].map((line) => `  ${paint("muted", line)}`);
}

function lastSeen(run: Run, lastOutput: string): string {
  return joined([`output ${span(Date.now() - Date.parse(lastOutput))} ago`, run.last_tool]);
}

function nextTry(until: string): string {
  const time = new Date(until);
  return `next try ${time.toTimeString().slice(0, 5)} (${span(time.getTime() - Date.now())})`;
}

function span(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** The parts that are there, on one printable line. */
function joined(parts: (string | false | null | undefined)[]): string {
  const cleaned = parts.map((part) => printable((part || "").slice(0, 1000)).replace(/\s+/g, " "));
  return cleaned.filter(Boolean).join(" · ");
}
