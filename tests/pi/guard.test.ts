// The guard inside the real pi, against a scripted model on loopback.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { type TestContext, test } from "node:test";

const PI = join(import.meta.dirname, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");
const SOURCE = join(import.meta.dirname, "../../src/agent");

type Call = [tool: string, input: object];
type Answer = { calls?: Call[]; status?: number; headers?: Record<string, string> };
type Line = {
  type: string;
  success?: boolean;
  toolCallId?: string;
  isError?: boolean;
  result?: { content: { text: string }[] };
  statusKey?: string;
  statusText?: string;
};

async function serve(t: TestContext, answers: Answer[], requests: string[]): Promise<number> {
  const server = createServer(async (request, response) => {
    requests.push(JSON.stringify(((await json(request)) as { messages: object[] }).messages));
    const { calls, status = 200, headers } = answers.shift() ?? {};
    response.writeHead(status, { "content-type": "text/event-stream", ...headers });
    const tool_calls = calls?.map(([name, input], index) => {
      return { index, id: `${index}`, type: "function", function: { name, arguments: JSON.stringify(input) } };
    });
    const choice = calls
      ? { delta: { tool_calls }, finish_reason: "tool_calls" }
      : { delta: { content: "Noted." }, finish_reason: "stop" };
    response.end(status === 200 ? `data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n` : "{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return (server.address() as AddressInfo).port;
}

async function start(t: TestContext, first: object) {
  const home = fs.mkdtempSync(join(tmpdir(), "glla-guard-"));
  const [worktree, guardFile] = [join(home, "my project"), join(home, "guard.json")];
  const save = (name: string, value: object): void => fs.writeFileSync(join(home, name), JSON.stringify(value));
  const empty = { protected: [], inherited: [], may_change: [], commands: [], reminder: "", env: {} };
  const guard = (fields: object): void => save("guard.json", { role: "worker", worktree, ...empty, ...fields });
  const answers: Answer[] = [];
  const requests: string[] = [];
  const baseUrl = `http://127.0.0.1:${await serve(t, answers, requests)}/v1`;
  fs.mkdirSync(worktree);
  for (const name of ["guard.ts", "shell-rule.ts"]) fs.copyFileSync(join(SOURCE, name), join(home, name));
  save("models.json", {
    providers: { mock: { baseUrl, api: "openai-completions", apiKey: "dummy", models: [{ id: "m1" }] } },
  });
  save("settings.json", { retry: { enabled: false }, compaction: { keepRecentTokens: 1 } });
  guard(first);

  const flags = ["--mode", "rpc", "--model", "mock/m1", "--no-extensions", "-e", join(home, "guard.ts")];
  const own = { HOME: home, TMPDIR: home, PI_CODING_AGENT_DIR: home, GLLA_GUARD: guardFile };
  const env = { PATH: process.env.PATH, PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", ...own };
  const pi = spawn(process.execPath, [PI, ...flags], { cwd: worktree, env, stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(pi, "close");
  t.after(async () => {
    pi.stdin.end();
    await closed;
    fs.rmSync(home, { recursive: true });
  });
  const output = createInterface({ input: pi.stdout })[Symbol.asyncIterator]();

  async function send(command: object, last: string): Promise<Line[]> {
    pi.stdin.write(`${JSON.stringify(command)}\n`);
    const lines: Line[] = [];
    while (lines.at(-1)?.type !== last) {
      const { value } = await output.next();
      assert.ok(value, "pi exited");
      lines.push(JSON.parse(value));
      assert.ok(lines.at(-1)?.success !== false, value);
    }
    return lines;
  }
  function prompt(...script: Answer[]): Promise<Line[]> {
    answers.push(...script);
    return send({ type: "prompt", message: "Go on with the work." }, "agent_settled");
  }
  async function call(...calls: Call[]): Promise<{ failed?: boolean; text?: string }[]> {
    const ends = (await prompt({ calls })).filter((line) => line.type === "tool_execution_end");
    assert.equal(ends.length, calls.length);
    ends.sort((one, other) => Number(one.toolCallId) - Number(other.toolCallId));
    return ends.map((end) => ({ failed: end.isError, text: end.result?.content[0]?.text }));
  }
  /** Tries to write each path, and returns those that the guard stopped. */
  async function stopped(paths: string[]): Promise<string[]> {
    const results = await call(...paths.map((path): Call => ["write", { path, content: "new" }]));
    for (const { failed, text = "" } of results) assert.equal(failed, /is protected/.test(text), text);
    return paths.filter((_, index) => results[index]?.failed);
  }
  return { home, worktree, guardFile, requests, guard, send, prompt, call, stopped };
}

test("the worker cannot write what a glob protects", async (t) => {
  const globs = ["plan.md", ".glla", "./golden/", "src/*.snap", "**/secret?", "a/**/z", "{x,y}/[!b-d].txt", "f\\[1]+"];
  const pi = await start(t, { protected: globs });
  const closed = "plan.md .glla/evidence/a.md golden/a/b src/.a.snap secret1 p/q/secret2 a/z a/b/c/z/in y/a.txt f[1]+";
  const open = "planxmd docs/plan.md goldenrod src/deep/a.snap secret12 a/bz y/c.txt f1 ../secret3 ..notes";
  assert.deepEqual(await pi.stopped(`${closed} ${open}`.split(" ")), closed.split(" "));
  assert.ok(!fs.existsSync(join(pi.worktree, "plan.md")));
});

test("a name that holds glob characters protects itself", async (t) => {
  const pi = await start(t, { protected: ["app/[id]/*.tsx", "odd{name", "[[]draft[]].md"] });
  const closed = ["app/[id]/page.tsx", "odd{name", "[draft].md"];
  assert.deepEqual(await pi.stopped([...closed, "app/[id]/page.css", "other"]), closed);
});

test("a name that starts with @ or holds an odd space is taken as written", async (t) => {
  const pi = await start(t, { protected: ["@types/**", "a\u3000b.md", "scope"] });
  fs.mkdirSync(join(pi.worktree, "@scope"));
  const closed = ["@types/global.d.ts", "a\u3000b.md"];
  assert.deepEqual(await pi.stopped([...closed, "types/global.d.ts", "@scope/a"]), closed);
});

test("every spelling of a protected path is the same path", async (t) => {
  const pi = await start(t, { protected: ["golden/**", "plan.md"] });
  const inside = (name: string): string => join(pi.worktree, name);
  fs.mkdirSync(inside("golden"));
  fs.writeFileSync(inside("golden/a"), "old");
  const links = {
    folder: "golden",
    file: "golden/a",
    dangling: "golden/b",
    "plan.md": "real.md",
    "../alias": "my project",
  };
  for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, inside(name));
  const spellings = ["src/../golden/a", "@golden/a", "~/my project/golden/a", "~/my\u00a0project/golden/a"];
  spellings.push(inside("golden/a"), `file://${inside("golden/a")}`, "~/alias/golden/a");
  spellings.push("folder/new/c", "file", "dangling", "plan.md", "real.md");
  assert.deepEqual(await pi.stopped(spellings), spellings);
  const [edit] = await pi.call(["edit", { path: "file", edits: [{ oldText: "old", newText: "new" }] }]);
  assert.ok(edit?.failed);
  assert.equal(fs.readFileSync(inside("golden/a"), "utf8"), "old");
  assert.deepEqual(fs.readdirSync(inside("golden")), ["a"]);
});

test("`may change` lifts what a done goal protects and the files that it names, while it is in force", async (t) => {
  const pi = await start(t, { protected: ["own"], inherited: ["old"], may_change: ["own", "old/a"] });
  assert.deepEqual(await pi.stopped(["own", "old/a", "old/b"]), ["own", "old/b"]);
  pi.guard({ protected: ["own", "plan"], lifted: ["own", "plan/a"] });
  assert.deepEqual(await pi.stopped(["own", "plan/a", "plan/b"]), ["plan/b"]);
  pi.guard({ inherited: ["old"] });
  assert.deepEqual(await pi.stopped(["own", "old/a"]), ["old/a"]);
});

test("the supervisor and the drafter only read, while the worker's shell is free", async (t) => {
  const pi = await start(t, {});
  const calls: Call[] = [
    ["write", { path: "a", content: "" }],
    ["bash", { command: "touch b" }],
    ["bash", { command: "ls | wc -l" }],
    ["bash", { command: "sh -c true" }],
  ];
  const failures = async (): Promise<unknown[]> => (await pi.call(...calls)).map((result) => result.failed);
  for (const role of ["supervisor", "drafter"]) {
    pi.guard({ role, commands: ["sh -c true"] });
    assert.deepEqual(await failures(), [true, true, false, false]);
  }
  fs.writeFileSync(pi.guardFile, "{");
  assert.deepEqual(await failures(), [true, true, true, true]);
  assert.deepEqual(fs.readdirSync(pi.worktree), []);
  pi.guard({});
  assert.deepEqual(await failures(), [false, false, false, false]);
});

test("shell commands see the goal of the current turn", async (t) => {
  const pi = await start(t, {});
  for (const goal of ["first", "second"]) {
    pi.guard({ env: { GLLA_GOAL: goal } });
    const [result] = await pi.call(["bash", { command: "printenv GLLA_GOAL" }]);
    assert.equal(result?.text?.trim(), goal);
  }
});

test("the reminder follows a compaction, once, at no extra request", async (t) => {
  const pi = await start(t, { reminder: "PLAN-1", env: { GLLA_GOAL: "a" } });
  const reminders = async (): Promise<string[]> => {
    await pi.prompt();
    return [...(pi.requests.at(-1)?.match(/PLAN-\d/g) ?? [])];
  };
  assert.deepEqual([await reminders(), await reminders()], [[], []]);
  await pi.send({ type: "compact" }, "response");
  const before = pi.requests.length;
  assert.deepEqual(await reminders(), ["PLAN-1"]);
  pi.guard({ reminder: "PLAN-2", env: { GLLA_GOAL: "a" } });
  await pi.prompt();
  assert.ok(pi.requests.at(-1)?.startsWith(pi.requests[before]?.slice(0, -1) ?? "?"), "the prefix stays cached");
  pi.guard({ reminder: "PLAN-3", env: { GLLA_GOAL: "b" } });
  assert.deepEqual(await reminders(), ["PLAN-3"]);
  assert.equal(pi.requests.length, before + 3);
});

test("a provider's Retry-After is reported in seconds", async (t) => {
  const pi = await start(t, {});
  const reported = async (status: number, headers: Record<string, string>): Promise<number[]> => {
    const lines = await pi.prompt({ status, headers });
    return lines.filter((line) => line.statusKey === "glla-retry-after").map((line) => Number(line.statusText));
  };
  assert.deepEqual(await reported(429, { "Retry-After": "3600" }), [3600]);
  assert.deepEqual(await reported(503, { "retry-after-ms": "1500" }), [2]);
  const [seconds = 0] = await reported(429, { "Retry-After": new Date(Date.now() + 7_200_000).toUTCString() });
  assert.ok(seconds > 3600 && seconds <= 7200, `${seconds}`);
  assert.deepEqual(await reported(429, { "Retry-After": "soon" }), []);
  assert.deepEqual(await reported(429, {}), []);
  assert.deepEqual(await reported(200, { "Retry-After": "5" }), []);
});
