// What can be told from files alone, so that pi starts no process where glla has nothing to show.

import { accessSync, constants, existsSync, readFileSync, statSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";

/** Whether the repository around this folder has `plan.md`, or has had another plan confirmed or a run started. */
export function hasPlan(folder: string): boolean {
  const git = join(folder, ".git");
  const found = statSync(git, { throwIfNoEntry: false });
  if (!found) return dirname(folder) !== folder && hasPlan(dirname(folder));
  // In a linked worktree, the file names the folder.
  const gitFolder = found.isFile() ? resolve(folder, readFileSync(git, "utf8").replace("gitdir:", "").trim()) : git;
  const signs = [join(folder, "plan.md"), join(gitFolder, "glla-coordinator"), join(gitFolder, "glla-runs")];
  return signs.some((path) => existsSync(path));
}

/** The glla on PATH, which an upgrade replaces, or else the one that installed the extension. */
export function findProgram(installer: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => folder.startsWith("/"));
  return [...folders.map((folder) => join(folder, "glla")), installer].find((path) => {
    try {
      accessSync(path, constants.X_OK);
      return statSync(path).isFile();
    } catch {
      return false;
    }
  });
}
