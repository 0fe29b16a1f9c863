//! The work that `audit` and `respec` stand for.

use super::found::flat;
use super::loop_goal;
use crate::error::Result;
use crate::plan::NewGoal;

const FINDING: &str = "A finding is a defect that can be shown: wrong behaviour, lost data, a security hole, a broken \
                       build, or a document that the code contradicts. A matter of taste is not one.";
const DECISIONS: &str = "Where the mend needs a product decision or cannot be undone, leave the code as it is and put \
                         the question to the person, with options.";

/// A goal that surveys the project once and fixes what it finds.
pub fn audit_goal(focus: &str) -> NewGoal {
    let criteria = [
        "every defect that the survey found is fixed in a commit that names it, or was left by the person's decision",
        "each fix has a test that fails without it, where the project can test such a thing",
        "the project's own build and tests pass",
    ];
    let survey = "Survey once, then fix the findings in order of severity. If there is none, change nothing and say \
                  what was examined.";
    NewGoal {
        title: focused("Audit the project and fix what is found", focus),
        done_when: criteria.map(str::to_owned).into(),
        context: [survey, FINDING, DECISIONS].map(str::to_owned).into(),
        ..NewGoal::default()
    }
}

/// What the drafter is asked for, so that each finding becomes an item.
pub fn audit_request(focus: &str) -> String {
    format!(
        "{}. Change nothing. {FINDING} Make one item of each finding, at most 50, the most severe first. Each names \
         the file and the line, and says how to see that it is fixed.",
        focused("Survey the project for defects", focus)
    )
}

/// A loop that fixes one defect an iteration. `words` are a focus and loop keys.
pub fn audit_loop(words: &[String]) -> Result<NewGoal> {
    let method = "In each iteration, fix the most severe finding that is left, with a test that fails without the fix. \
                  Survey another part of the project only when no known finding is left.";
    stock_loop("Find and fix the project's defects", words, &[method, FINDING, DECISIONS])
}

/// A loop that brings the code in line with the file `spec`, which the worker may not change.
pub fn respec_loop(spec: &str, words: &[String]) -> Result<NewGoal> {
    let method = format!(
        "In each iteration, read {spec} again, find the most important place where the code departs from it, and \
         change the code, with a test. Where the specification is unclear or contradicts itself, ask the person."
    );
    let mut goal = stock_loop(&format!("Bring the code in line with {spec}"), words, &[&method])?;
    goal.fields.push(("protect".to_owned(), crate::plan::code_span(spec)));
    Ok(goal)
}

fn stock_loop(target: &str, words: &[String], context: &[&str]) -> Result<NewGoal> {
    let mut goal = loop_goal(&[&[target.to_owned()], words].concat())?;
    goal.title = focused(target, goal.title.strip_prefix(target).unwrap_or_default());
    goal.context = context.iter().map(|line| (*line).to_owned()).collect();
    Ok(goal)
}

fn focused(title: &str, focus: &str) -> String {
    match flat(focus) {
        focus if focus.is_empty() => title.to_owned(),
        focus => format!("{title}: {focus}"),
    }
}
