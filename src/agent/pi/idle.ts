// A pi extension: between turns nothing is spent, not even to keep the prompt cache warm.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function idle(pi: ExtensionAPI): void {
  pi.on("cache_warming_decision", (_event, context) => (context.isIdle() ? { action: "stop" } : undefined));
}
