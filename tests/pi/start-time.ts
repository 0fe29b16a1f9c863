// Measures what the extension adds to pi's start, and counts the processes that it starts in a folder with no plan.
// Usage: tests/pi/node_modules/.bin/node --no-warnings tests/pi/start-time.ts target/release/glla [ROUNDS]

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

const PI = join(import.meta.dirname, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");
const [glla = "target/release/glla", rounds = "31"] = process.argv.slice(2);
const scratch = mkdtempSync(join(tmpdir(), "glla-start-"));
const project = join(scratch, "project");
const starts = join(scratch, "starts");
/** Every way to start a child in Node, but the blocking ones, ends in this method. */
const COUNTER = `const { ChildProcess } = require("node:child_process");
const spawn = ChildProcess.prototype.spawn;
ChildProcess.prototype.spawn = function (options) {
  require("node:fs").appendFileSync(${JSON.stringify(starts)}, options.file + "\\n");
  return spawn.call(this, options);
};`;

function environment(name: string): NodeJS.ProcessEnv {
  const home = join(scratch, name);
  mkdirSync(join(home, "tmp"), { recursive: true });
  return { PATH: process.env.PATH, HOME: home, TMPDIR: join(home, "tmp"), PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1" };
}

/** Milliseconds from the spawn to pi's first reply. */
async function start(env: NodeJS.ProcessEnv, nodeFlags: string[] = [], lingers = 0): Promise<number> {
  const began = performance.now();
  const pi = spawn(process.execPath, [...nodeFlags, PI, "--mode", "rpc", "--no-session"], { cwd: project, env });
  pi.stdin.write('{"type":"get_state"}\n');
  for await (const line of createInterface(pi.stdout)) if (JSON.parse(line).type === "response") break;
  const taken = performance.now() - began;
  setTimeout(() => pi.stdin.end(), lingers);
  const [code] = await once(pi, "exit");
  if (code !== 0) throw new Error(`pi exited with ${code}`);
  return taken;
}

async function processes(env: NodeJS.ProcessEnv): Promise<number> {
  writeFileSync(starts, "");
  await start(env, ["--require", join(scratch, "counter.cjs")], 2000);
  return readFileSync(starts, "utf8").split("\n").length - 1;
}

const median = (times: number[]): string =>
  (times.toSorted((a, b) => a - b)[times.length >> 1] ?? Number.NaN).toFixed(0);

try {
  execFileSync("git", ["init", "-q", project]);
  writeFileSync(join(scratch, "counter.cjs"), COUNTER);
  const [bare, extended] = [environment("bare"), environment("extended")];
  await start(bare);
  await start(extended);
  execFileSync(resolve(glla), ["pi", "install"], { env: extended });
  console.log(`first start after installing: ${(await start(extended)).toFixed(0)} ms`);
  for (const folder of ["no plan", "a plan"]) {
    if (folder === "a plan") writeFileSync(join(project, "plan.md"), "- [ ] goal: One\n");
    const pairs: [number, number][] = [];
    while (pairs.length < Number(rounds)) pairs.push([await start(bare), await start(extended)]);
    console.log(
      `${folder}: ${median(pairs.map(([alone]) => alone))} ms without the extension, ` +
        `${median(pairs.map(([alone, both]) => both - alone))} ms more with it; ` +
        `${(await processes(extended)) - (await processes(bare))} more processes`,
    );
  }
} finally {
  rmSync(scratch, { recursive: true });
}
