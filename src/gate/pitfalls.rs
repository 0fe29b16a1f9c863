//! Warnings for promises that would not hold what they seem to.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::checks::{runs_in_worktree, setup};
use crate::error::Result;
use crate::plan::{Globs, Goal, Plan, Problem, Severity};
use crate::repo::Repo;
use crate::text;

/// Two code spans with no more than a conjunction between them.
static SECOND_COMMAND: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^`([^`]+)`(?:[\s,;&+]|and|then)*`([^`]+)`").ok());

/// What is wrong, and the mend.
type Pitfall = (String, &'static str);

pub fn pitfalls(repo: &Repo, plan: &Plan) -> Result<Vec<Problem>> {
    // The front matter speaks like a goal on the first line.
    let front = Goal { line: 1, protect: plan.terms.protect.clone(), ..Goal::default() };
    let goals: Vec<&Goal> = plan.goals.iter().filter(|goal| !plan.terms.retires(&goal.id)).collect();
    let mut found = unmatched_globs(repo, [&front].into_iter().chain(goals.iter().copied()))?;
    let checks = plan.terms.checks.iter().map(|command| (&front, command));
    let verifies =
        goals.iter().flat_map(|goal| goal.verify.iter().map(move |verify| (*goal, &verify.command)));
    for (goal, command) in checks.chain(verifies) {
        let mut pitfalls = vec![unheeded_line(command), pasted_prompt(command)];
        if !runs_in_worktree(goal, &plan.terms) {
            pitfalls.extend([way_out(command, repo.root()), diff_of_restored_files(command)]);
        }
        found.extend(pitfalls.into_iter().flatten().map(|pitfall| (goal, pitfall)));
    }
    found.extend(goals.iter().filter_map(|goal| Some((*goal, second_command(goal)?))));
    found.extend(unknown_setup(repo, plan)?.map(|pitfall| (&front, pitfall)));
    let warning = |(goal, (message, mend)): (&Goal, Pitfall)| Problem {
        line: goal.line,
        column: 1,
        span: goal.span.start..goal.span.start,
        severity: Severity::Warning,
        message,
        mend: Some(mend.to_owned()),
    };
    Ok(found.into_iter().map(warning).collect())
}

/// A typo in a glob would protect nothing.
fn unmatched_globs<'a>(
    repo: &Repo,
    goals: impl Iterator<Item = &'a Goal>,
) -> Result<Vec<(&'a Goal, Pitfall)>> {
    let mend = "globs start at the repository's root; until a file matches, this one only keeps such files from being added";
    let mut seen = HashSet::new();
    let mut globs: Vec<_> =
        goals.flat_map(|goal| goal.protect.iter().map(move |glob| (goal, glob))).collect();
    globs.retain(|(_, glob)| seen.insert(*glob));
    let files = match repo.head()? {
        Some(head) if !globs.is_empty() => repo.files(&head, "")?,
        Some(_) | None => Vec::new(),
    };
    globs.retain(|(_, glob)| {
        // The files are sorted, so those that could match stand together.
        let start = Globs::fixed_start(glob);
        let from = files.partition_point(|(path, _)| path.as_str() < start);
        let mut near = files[from..].iter().map(|(path, _)| path).take_while(|path| path.starts_with(start));
        let matcher = LazyCell::new(|| Globs::new(&[glob]));
        !near.any(|path| path == *glob || matcher.matches(path))
    });
    let message = |glob| format!("`protect: {glob}` matches no committed file");
    Ok(globs.into_iter().map(|(goal, glob)| (goal, (message(glob), mend))).collect())
}

/// `bash -e` goes on after a `! command` or an `a && b` that fails, so these count only on the last line.
fn unheeded_line(script: &str) -> Option<Pitfall> {
    // In a here-document or a long quotation, lines are not commands.
    if !script.contains('\n') || script.contains("<<") {
        return None;
    }
    let joined = script.replace("\\\n", " ");
    let lines = joined.lines().map(|line| Some((line, shlex::split(line)?)));
    let mut lines: Vec<(&str, Vec<String>)> = lines.collect::<Option<_>>()?;
    lines.retain(|(_, words)| !words.is_empty());
    lines.pop();
    let (line, _) = lines.iter().find(|(line, words)| {
        let has = |word: &str| words.iter().any(|other| other == word);
        let is_condition = ["if", "elif", "while", "until", "[[", "||", "exit"].into_iter().any(has);
        let goes_on = line.starts_with([' ', '\t']) || line.trim_end().ends_with(['&', '|', '{', '(']);
        (words[0] == "!" || (has("&&") && words[0] != "cd")) && !is_condition && !goes_on
    })?;
    Some((
        format!("the script can pass although `{}` fails", text::one_line(line, 200)),
        "`bash -e` does not stop at a failing `!` or `&&` line; end it with `|| exit 1`",
    ))
}

fn unknown_setup(repo: &Repo, plan: &Plan) -> Result<Option<Pitfall>> {
    let has_commands = |goal: &Goal| !goal.verify.is_empty() || !plan.terms.checks.is_empty();
    let needs_setup =
        |goal: &Goal| !goal.mark.is_closed() && has_commands(goal) && !runs_in_worktree(goal, &plan.terms);
    if !plan.terms.setup.is_empty() || !plan.goals.iter().any(needs_setup) {
        return Ok(None);
    }
    let Some(head) = repo.head()? else { return Ok(None) };
    let unknown = setup::infer(repo, &head, &repo.files(&head, "")?, plan)?.unknown;
    let message = format!("glla cannot tell how to install what {} names", text::some_of(&unknown));
    let mend =
        "commit a lock file, or give the plan a `setup`; write `setup: \"true\"` if the checks need none";
    Ok((!unknown.is_empty()).then_some((message, mend)))
}

/// Each command starts on the files as committed, so it cannot see what the one before it rewrote.
fn diff_of_restored_files(command: &str) -> Option<Pitfall> {
    let words = shlex::split(command)?;
    let is_bare = words.starts_with(&["git".into(), "diff".into()])
        && words[2..].iter().any(|word| word == "--exit-code" || word == "--quiet")
        && words[2..].iter().all(|word| word.starts_with('-') || word == "HEAD");
    is_bare.then(|| {
        let message =
            format!("`{command}` always passes, since each command starts on the files as committed");
        (message, "join it to the command that generates them: `generate && git diff --exit-code`")
    })
}

fn pasted_prompt(command: &str) -> Option<Pitfall> {
    let message =
        || format!("`{}` starts with a shell's prompt, so it can never pass", text::one_line(command, 200));
    command.starts_with("$ ").then(|| (message(), "take out the `$`"))
}

fn way_out(command: &str, worktree: &Path) -> Option<Pitfall> {
    let path =
        command.split([' ', '\n', '=', '"', '\'', ';']).find(|word| Path::new(word).starts_with(worktree))?;
    Some((
        format!("`{path}` leads a check out of the review checkout, to files that may not be committed"),
        "write the path from the repository's root, or say so with `share` or `checkout: worktree`",
    ))
}

fn second_command(goal: &Goal) -> Option<Pitfall> {
    let mut spans = goal.criteria.iter().filter_map(|criterion| SECOND_COMMAND.as_ref()?.captures(criterion));
    let is_run = |span: &str| goal.verify.iter().any(|verify| verify.command == span.trim());
    let spans = spans.find(|spans| is_run(&spans[1]) && !is_run(&spans[2]))?;
    Some((
        format!("`{}` is not run, since a `verify` runs only the command that opens it", &spans[2]),
        "give each command a `verify` of its own",
    ))
}

#[cfg(test)]
mod tests {
    use super::unheeded_line;

    #[test]
    fn only_a_line_whose_failure_bash_passes_over_is_warned_of() {
        let rows = [
            ("! true\ntrue", true),
            ("false && true\ntrue", true),
            ("false && \\\n  true\ntrue", true),
            ("true\n! true\n\n# the end", false),
            ("! true || exit 1\ntrue", false),
            ("false &&\n  true", false),
            ("cd . && false\ntrue", false),
            ("if true && true; then\n  false\nfi", false),
            ("[[ a && -z a ]]\ntrue", false),
            ("grep -q 'a && b' /dev/null\ntrue", false),
            ("awk 'BEGIN {\n1 && 1\nexit 1 }'", false),
            ("grep -q z <<END\na && b\nEND", false),
        ];
        for (script, is_unheeded) in rows {
            let bash = std::process::Command::new("bash").args(["-e", "-c", script]).status().unwrap();
            assert_eq!(
                (unheeded_line(script).is_some(), bash.success()),
                (is_unheeded, is_unheeded),
                "{script}"
            );
        }
    }
}
