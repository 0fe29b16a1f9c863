// glla inside pi. It calls the binary and draws; the plan, the draft and the run all live outside pi's process.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Binary } from "./binary.ts";
import { registerCommands } from "./commands.ts";
import { Drafting } from "./drafting.ts";
import { Feed } from "./feed.ts";
import { registerGuard } from "./guard.ts";
import { Host } from "./host.ts";
import { registerReminder } from "./reminder.ts";
import { registerTools } from "./tools.ts";

export default function glla(pi: ExtensionAPI): void {
  // glla's own agents load the user's extensions too.
  if (process.env.GLLA_ROLE) return;
  // With this, the binary refuses orders from the main agent's shell.
  process.env.GLLA_PI = "1";

  const host = new Host(pi);
  const binary = new Binary(host);
  const feed = new Feed(host, binary);
  const drafting = new Drafting(host, binary, feed);
  registerCommands(host, binary, feed, drafting);
  registerTools(host, binary, feed, drafting);
  registerGuard(host, binary, feed, drafting);
  registerReminder(host, binary);
}
