// Starts `glla mcp` with the official client, takes the steps in the first argument, and prints what each gave as JSON.
//
//   {"list": true}                              the tools, and the server's instructions
//   {"sh": "git commit ..."}                    a shell command, while the server stays up
//   {"call": "claim", "with": {"goal": "one"}}  a tool; "cancelAt" cancels it once its progress matches this pattern
import { execFileSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const client = new Client({ name: "test", version: "1" });
const faults = [];
client.onerror = (error) => faults.push(error.message);
await client.connect(new StdioClientTransport({ command: "glla", args: ["mcp"], env: process.env }));

async function call(step) {
  const progress = [];
  const cancel = new AbortController();
  const onprogress = ({ message }) => {
    progress.push(message);
    if (step.cancelAt && progress.join("\n").match(new RegExp(step.cancelAt, "s"))) {
      client.ping().then(() => cancel.abort());
    }
  };
  try {
    const options = { onprogress, signal: cancel.signal, timeout: 600_000 };
    const result = await client.callTool({ name: step.call, arguments: step.with }, options);
    return { text: result.content[0].text, isError: result.isError, progress };
  } catch (error) {
    return { thrown: error.message, progress };
  }
}

const results = [];
for (const step of JSON.parse(process.argv[2])) {
  if (step.sh) {
    execFileSync("bash", ["-ec", step.sh], { stdio: ["ignore", 2, 2] });
  } else if (step.list) {
    results.push({ ...(await client.listTools()), instructions: client.getInstructions() });
  } else {
    results.push(await call(step));
  }
}
await client.close();
// Progress that crosses an answer or a cancellation is no fault.
console.log(JSON.stringify({ results, faults: faults.filter((fault) => !fault.includes("progress notification")) }));
