// The parts of `glla status --json` and `glla watch --json` that are drawn.

export interface Status {
  plan: string;
  title: string | null;
  goals: Goal[];
  run: Run | null;
  paused: boolean;
  interrupted: boolean;
  up_next: string | null;
  /** The command to type next. */
  next: string | null;
  runs: WorktreeRun[];
  /** The one of `runs` that the rest of this status is about. */
  worktree: string | null;
}

/** A run in a worktree of its own. */
export interface WorktreeRun {
  name: string;
  activity: string;
  done: number;
  total: number;
  detail: string;
  next: string | null;
}

export interface Goal {
  id: string;
  kind: "goal" | "loop";
  title: string;
  state: string;
  tasks: { text: string; done: boolean }[];
  reason: string | null;
  readings: string | null;
  question: { text: string; options: string[] } | null;
}

export interface Run {
  activity: string;
  detail: string;
  goal: string | null;
  until: string | null;
  last_output: string | null;
  last_tool: string | null;
}

export type News =
  | { type: "status"; status: Status }
  | { type: "unreadable" }
  | { type: "ended"; title: string; outcome: string; recap: Record<string, string> }
  | { type: "attention"; message: string }
  | { type: "run_ended"; exit: number; message: string };
