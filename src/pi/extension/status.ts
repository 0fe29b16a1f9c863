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
