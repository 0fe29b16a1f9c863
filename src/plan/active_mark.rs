//! Marking a goal as started. That changes one byte and no reading, so a long plan need not be read again for it.

use super::{Edit, Goal, Mark, Plan};

/// The text after these edits, if all that they do is to start one goal. `plan` is `text` as it was read.
pub(super) fn write(plan: &Plan, text: &str, edits: &[Edit]) -> Option<String> {
    let [Edit::Mark { id, mark: Mark::Active }, Edit::Blocked { id: same, reason: None }] = edits else {
        return None;
    };
    let goal = plan.goal(id)?;
    if id != same || text.get(goal.span.clone())?.to_lowercase().contains("blocked") {
        return None;
    }
    started(goal, text)
}

impl Plan {
    /// The plan of the text `now`, if that is this plan's text `before` with one goal started.
    pub fn with_goal_started(&self, before: &str, now: &str) -> Option<Plan> {
        let at = before.bytes().zip(now.bytes()).position(|(before, now)| before != now)?;
        let place = self.goals.iter().position(|goal| goal.span.contains(&at))?;
        if started(&self.goals[place], before)? != now {
            return None;
        }
        let mut plan = self.clone();
        plan.goals[place].mark = Mark::Active;
        Some(plan)
    }
}

fn started(goal: &Goal, text: &str) -> Option<String> {
    let block = text.get(goal.span.clone())?;
    let lead = block.find(|letter: char| !letter.is_ascii_digit() && !" \t-*+.)".contains(letter))?;
    let at = goal.span.start + lead;
    block[lead..].starts_with("[ ] ").then(|| [&text[..at], "[/]", &text[at + 3..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::apply;

    #[test]
    fn the_short_way_gives_what_the_long_way_does() {
        let rows = [
            ("# T\r\n\r\n1. [x] goal: b\r\n2. [ ] goal: a [ ] x\r\n   - verify: `true`\r\n\r\n## Log", true),
            ("* [ ] **goal:** a [ ] x\n\t* tasks:\n\t\t1. [ ] é\n", true),
            ("- [ ] goal: a [ ] x\n  - Blocked:\n", false),
            ("- [!] goal: a [ ] x\n", false),
        ];
        for (text, is_short) in rows {
            let plan = Plan::parse(text);
            let id = &plan.goals.last().unwrap().id;
            let edits = [
                Edit::Mark { id: id.clone(), mark: Mark::Active },
                Edit::Blocked { id: id.clone(), reason: None },
            ];
            let long = apply(text, &edits);
            assert_eq!(write(&plan, text, &edits), is_short.then(|| long.clone()));
            assert_eq!(plan.with_goal_started(text, &long), is_short.then(|| Plan::parse(&long)));
        }
    }
}
