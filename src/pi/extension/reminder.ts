// Gives the plan back to the main conversation after a compaction.

import type { Binary } from "./binary.ts";
import type { Host } from "./host.ts";
import { hasPlan } from "./places.ts";

export function registerReminder({ pi }: Host, binary: Binary): void {
  // Read once for each compaction: a change this early in the conversation costs the provider's cache of the rest.
  let shown: { timestamp: number; reminder: string | null } | undefined;
  pi.on("context", async ({ messages }, context) => {
    const index = messages.findLastIndex((message) => message.role === "compactionSummary");
    const timestamp = messages[index]?.timestamp;
    if (timestamp === undefined || !hasPlan(context.cwd)) return undefined;
    if (shown?.timestamp !== timestamp) {
      const answer = await binary.json<{ reminder: string | null }>(["pi", "reminder"]).catch(() => undefined);
      shown = { timestamp, reminder: answer?.reminder ?? null };
    }
    if (!shown.reminder) return undefined;
    const content = [{ type: "text" as const, text: shown.reminder }];
    return { messages: messages.toSpliced(index + 1, 0, { role: "user", content, timestamp }) };
  });
}
