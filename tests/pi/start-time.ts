// Measures what the extension adds to pi's start, and counts the processes that it starts in a folder with no plan.
// Usage, on Linux: tests/pi/node_modules/.bin/node --no-warnings tests/pi/start-time.ts target/release/glla [ROUNDS]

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

/** Milliseconds from the spawn to pi's first reply: by the clock, and of its main thread's time on a core. */
interface Taken {
  clock: number;
  core: number;
}

async function start(env: NodeJS.ProcessEnv, nodeFlags: string[] = [], lingers = 0): Promise<Taken> {
  const began = performance.now();
  const pi = spawn(process.execPath, [...nodeFlags, PI, "--mode", "rpc", "--no-session"], { cwd: project, env });
  pi.stdin.write('{"type":"get_state"}\n');
  for await (const line of createInterface(pi.stdout)) if (JSON.parse(line).type === "response") break;
  const clock = performance.now() - began;
  // Unlike the clock, this leaves out the time that other programs took.
  const taken = { clock, core: Number.parseInt(readFileSync(`/proc/${pi.pid}/schedstat`, "utf8"), 10) / 1e6 };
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
  const first = await start(extended);
  console.log(`first start after installing: clock ${first.clock.toFixed(0)} ms, core ${first.core.toFixed(0)} ms`);
  for (const folder of ["no plan", "a plan"]) {
    if (folder === "a plan") writeFileSync(join(project, "plan.md"), "- [ ] goal: One\n");
    const pairs: [Taken, Taken][] = [];
    while (pairs.length < Number(rounds)) pairs.push([await start(bare), await start(extended)]);
    for (const kind of ["clock", "core"] as const) {
      const alone = median(pairs.map(([without]) => without[kind]));
      const added = median(pairs.map(([without, including]) => including[kind] - without[kind]));
      console.log(`${folder}, ${kind}: ${alone} ms without the extension, ${added} ms more with it`);
    }
    console.log(`${folder}: ${(await processes(extended)) - (await processes(bare))} more processes`);
  }
} finally {
  rmSync(scratch, { recursive: true });
}
