// Loaded by every Node of a check. In a runner's main process it appends what is run to records.jsonl, in the form
// that records.rs reads. Elsewhere it does nothing.
const { appendFileSync, readFileSync, realpathSync } = require("node:fs");
const Module = require("node:module");
const path = require("node:path");

const records = path.join(__dirname, "..", "records.jsonl");
const timesSeen = new Map();

/** A runner that has changed must lose its names, and nothing else. */
function quietly(action) {
  try {
    action();
  } catch {}
}

function record(runner, event, file, names = []) {
  let name = names.filter(Boolean).join(" > ");
  if (name) {
    const times = (timesSeen.get(file + name) ?? 0) + 1;
    timesSeen.set(file + name, times);
    if (times > 1) name += ` (${times})`;
  }
  appendFileSync(records, `${JSON.stringify({ runner, event, file, name })}\n`);
}

function watchNode() {
  const { Readable } = require("node:stream");
  const { fileURLToPath } = require("node:url");
  const emit = Readable.prototype.emit;
  const names = [];

  function ended(passed, { name, nesting, file: place, skip, todo, details }) {
    const file = place?.startsWith("file:") ? fileURLToPath(place) : place;
    const fullName = [...names.slice(0, nesting), name];
    if (nesting === 0 && path.resolve(name) === file) {
      // Node reports a file in which no test ran as a test. It is one only if it is a plain script.
      const source = readFileSync(file, "utf8");
      if (!passed) record("node", "suite_failed", file);
      else if (source.trim() && !source.includes("node:test")) record("node", "suite_passed", file);
    } else if (details?.type === "suite") {
      if (!passed && details.error?.failureType !== "subtestsFailed") record("node", "suite_failed", file, fullName);
    } else if (skip || todo || skip === "" || todo === "") {
      record("node", "skipped", file, fullName);
    } else {
      record("node", passed ? "passed" : "failed", file, fullName);
    }
  }

  record("node", "run");
  // A second reporter would clash with the command's own, so this listens to the stream that feeds them.
  Readable.prototype.emit = function (type, ...rest) {
    if (type === "test:start") quietly(() => names.splice(rest[0].nesting, Infinity, rest[0].name));
    if (type === "test:pass" || type === "test:fail") quietly(() => ended(type === "test:pass", rest[0]));
    return emit.call(this, type, ...rest);
  };
}

function watchJest() {
  const load = Module._load;
  let hasRun = false;

  function ended({ testFilePath, testExecError, testResults, displayName }) {
    if (!hasRun) record("jest", "run");
    hasRun = true;
    if (testExecError) record("jest", "suite_failed", testFilePath);
    for (const { status, failing, ancestorTitles, title } of testResults) {
      const ran = status === "failed" || (status === "passed" && !failing);
      record("jest", ran ? status : "skipped", testFilePath, [displayName?.name, ...ancestorTitles, title]);
    }
  }

  Module._load = function (request, ...rest) {
    const exported = load.call(this, request, ...rest);
    if (request !== "@jest/test-result") return exported;
    const addResult = (all, result) => {
      quietly(() => ended(result));
      return exported.addResult(all, result);
    };
    return Object.create(exported, { addResult: { value: addResult } });
  };
}

async function watchVitest(program) {
  const { pathToFileURL } = require("node:url");
  let vitest;

  function visit(task, file, names) {
    const state = task.result?.state;
    if (task.tasks) {
      if (task.result?.errors?.length) record("vitest", "suite_failed", file, task.filepath ? [] : names);
      for (const inner of task.tasks) visit(inner, file, [...names, inner.name]);
    } else if (state === "fail") {
      record("vitest", "failed", file, names);
    } else {
      record("vitest", state === "pass" && !task.fails ? "passed" : "skipped", file, names);
    }
  }

  process.on("exit", () =>
    quietly(() => {
      const files = vitest.state.getFiles();
      record("vitest", "run");
      for (const file of files) visit(file, file.filepath, [file.projectName]);
    }),
  );
  // Whichever built-in reporter is in use gives the way to the results.
  const entry = Module.createRequire(program).resolve("vitest/node");
  for (const [name, reporter] of Object.entries(await import(pathToFileURL(entry)))) {
    const original = name.endsWith("Reporter") && reporter.prototype?.onTestRunEnd;
    if (!original) continue;
    reporter.prototype.onTestRunEnd = function (...rest) {
      vitest ??= this.ctx;
      return original.apply(this, rest);
    };
  }
}

quietly(() => {
  // A worker reports to its runner, and a run inside a test is that test's business.
  if (["NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST"].some((name) => process.env[name])) return;
  if (process.execArgv.includes("--test")) return watchNode();
  const program = realpathSync(process.argv[1]);
  if (/\/(jest(\.js)?|scripts\/test\.js)$/.test(program)) watchJest();
  if (program.endsWith("/vitest.mjs")) watchVitest(program).catch(() => {});
});
