// What an agent that must not write may run. It catches carelessness and is no sandbox: tests run project code.

/** The patterns of `plain_writes.rs`. glla gives them where it will undo whatever else a command changes. */
export interface PlainWrites {
  harmless: [pattern: string, standIn: string][];
  writes: string;
}

/** Why `command` may not run, in words for the agent; undefined if it may. */
export function shellRefusal(
  command: string,
  planCommands: readonly string[],
  plainWrites?: PlainWrites | null,
): string | undefined {
  const fault = firstFault(command, planCommands);
  if (fault === undefined) return undefined;
  if (plainWrites) return writeRefusal(command, plainWrites);
  return (
    `Not run, because of ${fault}. This shell is for reading (such as cat, grep, find, sed -n, git diff and ` +
    "git log), the plan's commands exactly as written, and the usual test, lint and type-check commands. " +
    "They may be joined with pipes and &&."
  );
}

function writeRefusal(command: string, { harmless, writes }: PlainWrites): string | undefined {
  let rest = command;
  for (const [pattern, standIn] of harmless) rest = rest.replace(new RegExp(pattern, "g"), standIn);
  const write = new RegExp(writes).exec(rest)?.[0].replace(/^[\s;|&(]+|[\s;|&)]+$/g, "");
  return (
    write &&
    `Not run, because \`${write}\` writes. This shell is for reading and for trying the code. For a scratch file, ` +
      "spell out a path under /tmp/."
  );
}

/** Whether a program, given these arguments, leaves the project's files alone. */
type Rule = (args: string[]) => boolean;

const BLANK = /^(?:[ \t]|\\\n)+/;
const COMMENT = /^#[^\n]*/;
const SEPARATOR = /^(?:&&|\|\||\|&?|;|\n)/;
const HARMLESS_REDIRECTION = /^(?:\d?>&[12]|(?:\d|&)?>>?[ \t]*\/dev\/null)(?=$|[\s;|&])|^<(?=[ \t]*[\w./~"'])/;
/** One piece of a word. Of the expansions, only a plain variable matches. */
const PIECE =
  /^(?:'([^']*)'|"((?:[^"\\`$]|\\.|\$(?![([{])|\$\{\w+\})*)"|\\(.)|\$\{\w+\}|\$(?![(['"{])|[^\s'"\\`$;|&<>()]+)/s;

function firstFault(command: string, planCommands: readonly string[]): string | undefined {
  let rest = command.trim();
  const take = (pattern: RegExp): RegExpExecArray | null => {
    const match = pattern.exec(rest);
    rest = rest.slice(match?.[0].length ?? 0);
    return match;
  };
  while (rest !== "") {
    take(BLANK);
    rest = rest.slice(plannedLength(rest, planCommands));
    const words: string[] = [];
    while (rest !== "" && !take(SEPARATOR)) {
      if (take(BLANK) || take(COMMENT) || take(HARMLESS_REDIRECTION)) continue;
      const pieces: string[] = [];
      for (let piece = take(PIECE); piece; piece = take(PIECE)) {
        pieces.push(piece[1] ?? piece[2]?.replace(/\\(["\\`$])/g, "$1") ?? piece[3] ?? piece[0]);
      }
      if (pieces.length === 0) {
        return `the redirection, substitution, subshell, background job or open quote at: ${rest.slice(0, 40)}`;
      }
      words.push(pieces.join(""));
    }
    if (words.length > 0 && !allows(words)) return `\`${words.join(" ").slice(0, 80)}\`, which may write`;
  }
  return undefined;
}

/** The length of the plan's command that `text` opens with, if no argument was added to it. */
function plannedLength(text: string, planCommands: readonly string[]): number {
  const whole = (command: string): boolean =>
    text.startsWith(command) && /^(?:[ \t]+2>&1)?[ \t]*(?:$|[|;\n]|&&)/.test(text.slice(command.length));
  const lengths = planCommands.map((command) => (whole(command.trim()) ? command.trim().length : 0));
  return lengths.reduce((longest, length) => Math.max(longest, length), 0);
}

function allows([program = "", ...args]: string[]): boolean {
  if (HARMLESS_VARIABLE.test(program)) return args.length > 0 && allows(args);
  const name = program.replace(/^(?:(?:\/usr)?\/bin|(?:\.\/)?(?:node_modules\/\.bin|\.?venv\/bin))\//, "");
  if (READERS.has(name)) return true;
  const rule = RULES.get(name);
  if (rule && args.length === 1 && args[0] === "--version") return true;
  return rule?.(args) ?? false;
}

const names = (list: string): Set<string> => new Set(list.trim().split(/\s+/));
const always: Rule = () => true;
const without =
  (flag: RegExp): Rule =>
  (args) =>
    !args.some((arg) => flag.test(arg));
const needs =
  (flag: RegExp): Rule =>
  (args) =>
    args.some((arg) => flag.test(arg));
const operands = (args: string[]): string[] => args.filter((arg) => !/^-./.test(arg));

/** A rule for each first argument. A key may list several names. */
function verbs(table: Record<string, Rule>): Rule {
  const rules = byName(table);
  return ([verb = "", ...args]) => rules.get(verb)?.(args) ?? false;
}

function byName(table: Record<string, Rule>): Map<string, Rule> {
  const entries = Object.entries(table);
  return new Map(entries.flatMap(([list, rule]) => [...names(list)].map((name) => [name, rule] as const)));
}

/** Applies `rule` after the leading options: `bare` ones, and `valued` ones with their value. */
function after(bare: RegExp, valued: RegExp, rule: Rule): Rule {
  return (args) => {
    let next = 0;
    while (bare.test(args[next] ?? "") || valued.test(args[next] ?? "")) {
      next += valued.test(args[next] ?? "") ? 2 : 1;
    }
    return rule(args.slice(next));
  };
}

const HARMLESS_VARIABLE = /^(?:CI|DEBUG|LANG|LC_\w+|TZ|\w+_COLOR|NODE_ENV|PYTHONPATH|RUST_BACKTRACE|RUST_LOG)=/;

/** Programs that no argument can make write. */
const READERS = names(`
  [ basename cat cd cksum cmp column comm cut df diff dirname du echo egrep expand false fgrep fold grep head
  hexdump id jq ls md5sum nl nproc od paste pgrep printenv printf ps pwd readlink realpath rev seq sha1sum
  sha256sum shasum stat strings tac tail test tr true type uname uptime wc which whoami`);

/** Test runners and linters write only when told to mend, or to renew their snapshots. */
const checking = without(
  /^(?:-u$|--(?:fix|write|apply|update(?:$|[-=S])|snapshot-update|bless|accept|add-noqa|init|auto-?correct|output-file)|-update$)/,
);
const onlyChecks: Rule = (args) =>
  checking(args) && !args.includes("-w") && needs(/^--(?:check|check-only|diff|list-different)$/)(args);

const SED_ADDRESS = String.raw`(?:\d+(?:~\d+)?|\+\d+|\$|/(?:[^/\\]|\\.)*/I?)`;
const SED_SUBSTITUTION = String.raw`s([^\\\n])(?:(?:(?!\1)[^\\]|\\.)*\1){2}[gpiI\d]*`;
/** Only commands that print, drop or substitute: `w` writes and `e` runs a program. */
const SED_COMMAND = new RegExp(
  String.raw`[\s;]*(?:${SED_ADDRESS}(?:,${SED_ADDRESS})?!?)?\s*(?:[{}]|(?:[pdqQ=l]|${SED_SUBSTITUTION})(?=\s*(?:$|[;}\n])))[\s;]*`,
  "gy",
);

function sed(args: string[]): boolean {
  const flags = args.filter((arg) => /^-./.test(arg));
  const marked = args.filter((_, index) => /^-\w*e$/.test(args[index - 1] ?? ""));
  const scripts = marked.length > 0 ? marked : operands(args).slice(0, 1);
  return (
    flags.every((flag) => /^(?:-[nErsz]*e?|--quiet|--regexp-extended)$/.test(flag)) &&
    scripts.every((script) => script.replace(SED_COMMAND, "") === "")
  );
}

/** With a bare name and no listing flag, `git branch` and `git tag` create one. */
const lists: Rule = (args) =>
  args.every(
    (arg) =>
      !arg.startsWith("-") ||
      /^(?:-[alrv]+|-n\d*|--(?:all|list|remotes|verbose|show-current|(?:no-)?(?:contains|merged)|points-at|sort=.*|format=.*))$/.test(
        arg,
      ),
  ) &&
  (operands(args).length === 0 || needs(/^(?:-l|--list|--(?:no-)?(?:contains|merged)|--points-at)$/)(args));

const gitReads = without(/^(?:--output(?:=|$)|--open-files|-O)/);
const git = verbs({
  [`blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files diff-index diff-tree
    for-each-ref grep log ls-files ls-tree merge-base name-rev range-diff rev-list rev-parse shortlog show
    show-ref status`]: gitReads,
  "branch tag": lists,
  config: ([first = ""]) => /^(?:--get(?:-all|-regexp)?|--list|-l|get|list)$/.test(first),
  reflog: (args) => gitReads(args) && without(/^(?:expire|delete|drop|write)$/)(args),
  remote: (args) => operands(args).length === 0 || args[0] === "get-url",
  "stash worktree": verbs({ "list show": gitReads }),
  submodule: verbs({ status: always }),
});

/** A package script or make target that is named as a check. */
const checkTarget = (name: string): boolean =>
  /^(?:tests?|lint|check|type-?check|(?:fmt|format)(?=[:_-]check$))(?:[:_-][\w:-]+)?$/.test(name) &&
  !/fix|write|update|watch/.test(name);
const script: Rule = ([name = "", ...args]) => checkTarget(name) && checking(args);
const targets: Rule = (args) => operands(args).length > 0 && operands(args).every(checkTarget);

const packageManager: Rule = after(
  /^(?:-s|--silent|-r)$/,
  /^(?:--prefix|--filter|--workspace|-w|-C)$/,
  (args) =>
    script(args) ||
    verbs({
      "run run-script": after(/^(?:-s|--silent)$/, /^--workspace$/, script),
      exec: after(/^--$/, /^--workspace$/, allows),
      "ls list why": always,
    })(args),
);

const RULES = byName({
  awk: without(/^-[^Fv]|system\s*\(|printf?\b[^;}]*[>|]|\|\s*getline/),
  date: (args) => args.every((arg) => /^(?:\+|-u$|-I)/.test(arg)),
  "fd fdfind": without(/^(?:-\w*[xX]|--exec)/),
  file: without(/^(?:-\w*C|--compile)/),
  find: without(/^-(?:delete|exec|execdir|ok|okdir|fprint0?|fprintf|fls)$/),
  git: after(/^(?:--no-pager|-P|--no-optional-locks)$/, /^-C$/, git),
  rg: without(/^--(?:pre|hostname-bin)(?:=|$)/),
  sed,
  "sort tree": without(/^(?:-[a-zA-Z]*o|--o|--compress)/),
  // A second file is where these write.
  "uniq xxd": (args) => operands(args).filter((arg) => !/^\d+$/.test(arg)).length < 2,

  time: allows,
  timeout: ([, ...command]) => allows(command),
  // What it appends is unknown, so the program must be safe with any argument.
  xargs: after(/^-(?:[0r]|n\d+|I.+)$/, /^-[nI]$/, ([program = ""]) => READERS.has(program)),
  "npx bunx": after(/^--no(?:-install)?$/, /^--workspace$/, allows),
  "uv poetry pipenv pdm": verbs({ run: after(/^--(?:frozen|locked|no-sync|offline)$/, /^--(?:extra|group)$/, allows) }),
  bundle: verbs({ exec: allows }),

  cargo: after(
    /^(?:\+.+|-q|--locked|--offline)$/,
    /^--color$/,
    verbs({
      "test check clippy tree metadata": checking,
      nextest: verbs({ "run list": checking }),
      fmt: onlyChecks,
    }),
  ),
  "npm pnpm yarn bun": packageManager,
  node: ([first, ...args]) => first === "--test" && without(/^--test-update-snapshots$/)(args),
  deno: verbs({ "test lint check": checking, fmt: onlyChecks }),
  tsc: needs(/^--noEmit$/),
  biome: verbs({ "check lint ci format": checking }),
  "python python3": verbs({
    "-m": ([name = "", ...args]) => name === "unittest" || (RULES.has(name) && allows([name, ...args])),
  }),
  ruff: verbs({ check: checking, format: onlyChecks }),
  "prettier black isort rustfmt": onlyChecks,
  "pytest mypy pyright flake8 pylint tox eslint jest vitest mocha rspec phpunit shellcheck ctest": checking,
  rubocop: (args) => checking(args) && without(/^-[aAx]$|^--auto-gen/)(args),
  go: verbs({ "test vet list version": checking }),
  "golangci-lint": verbs({ run: checking }),
  "dotnet swift mix": verbs({ test: checking }),
  "make just rake mvn ./mvnw gradle ./gradlew": targets,
});
