// An ACP agent that follows a script, for the faults that the real agents cannot be made to show.
//
// Its argument is a JSON object that maps a method to the steps taken on it, in place of a plain success:
//   {"print": TEXT} {"complain": TEXT}   a raw line on stdout, on stderr
//   {"say": TEXT} {"update": UPDATE}     a session update
//   {"ask": METHOD, "params": PARAMS}    a request to the client, whose response is then said
//   {"result": VALUE} {"error": ERROR}   the response; without one the request stays open
//   {"await": FILE}                      a pause until that file is in the home folder
//   {"exit": CODE}

import { appendFileSync, existsSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const script = {
  initialize: [{ result: { protocolVersion: 1 } }],
  "session/new": [{ result: { sessionId: "only" } }],
  "session/prompt": [{ say: "ok" }, { result: { stopReason: "end_turn" } }],
  ...JSON.parse(process.argv[2]),
};
let answered;

const print = (line) => writeSync(1, `${line}\n`);
const send = (message) => print(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (update) => send({ method: "session/update", params: { sessionId: "only", update } });
const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });

async function follow(steps, id) {
  for (const step of steps) {
    while ("await" in step && !existsSync(`${process.env.HOME}/${step.await}`)) await setTimeout(20);
    if ("print" in step) print(step.print);
    if ("complain" in step) writeSync(2, `${step.complain}\n`);
    if ("say" in step) say(step.say);
    if ("update" in step) update(step.update);
    if ("result" in step || "error" in step) send({ id, ...step });
    if ("exit" in step) process.exit(step.exit);
    if ("ask" in step) {
      send({ id: "asked", method: step.ask, params: { sessionId: "only", ...step.params } });
      const response = await new Promise((resolve) => {
        answered = resolve;
      });
      say(JSON.stringify(response.result ?? response.error));
    }
  }
}

createInterface({ input: process.stdin }).on("line", (line) => {
  appendFileSync(`${process.env.HOME}/received.jsonl`, `${line}\n`);
  const message = JSON.parse(line);
  if (message.method) follow(script[message.method] ?? [], message.id);
  else answered?.(message);
});
