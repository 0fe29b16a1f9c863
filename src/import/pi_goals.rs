//! pi-goals plans, whose goal lines and fields are glla's own.

use std::collections::HashSet;

use super::row::Row;
use super::{Ids, Import, units};
use crate::error::{Error, Result};
use crate::id::GoalId;
use crate::plan::syntax::{goal_label, label, split_lines};
use crate::plan::{self, MAX_GOALS, Mark, Plan};

/// Checklists hold the odd `Goal:` line too, so it takes a field, or as many goals as other boxes.
pub fn is_plan(rows: &[Row]) -> bool {
    const FIELDS: [&str; 7] =
        ["subtle failure mode", "failure mode", "failure modes", "discriminator", "tasks", "evidence", "id"];
    let Some(first) = rows.iter().position(is_goal) else { return false };
    let is_field = |row: &Row| {
        row.marker.is_some() && label(row.text).is_some_and(|label| FIELDS.contains(&&label.name[..]))
    };
    let peers = rows.iter().filter(|row| row.is_box() && row.indent <= rows[first].indent);
    let (goals, others): (Vec<&Row>, Vec<&Row>) = peers.partition(|row| is_goal(row));
    goals.len() > others.len() || rows[first..].iter().any(is_field)
}

pub fn read(name: &str, text: &str, rows: &[Row], import: &mut Import) -> Result<()> {
    if rows.iter().filter(|row| is_goal(row)).count() > MAX_GOALS {
        let message = format!("{name} has more than the limit of {MAX_GOALS} goals");
        return Err(Error::usage(message).hint("import it in parts"));
    }
    let text = with_known_marks(text, rows, import);
    import.checks.extend(Plan::parse(&text).terms.checks);
    let mut read = HashSet::new();
    let copies = plan::copies(&text);
    let ids = copies.iter().map(|(goal, _)| goal.id.clone()).collect();
    let above = rows.iter().take_while(|row| !is_goal(row)).count();
    let checklist = own_checklist(&rows[..above], &ids);
    for (goal, copy) in copies {
        read.extend((goal.line..).take(split_lines(&text[goal.span.clone()]).count()));
        match goal.mark {
            Mark::Cancelled => import.skip(goal.line, "a cancelled goal"),
            mark @ (Mark::Open | Mark::Active | Mark::Blocked | Mark::Done) => {
                import.push(copy, mark == Mark::Done, goal.line)
            }
        }
    }
    let rows = if checklist.is_some() { &rows[above..] } else { rows };
    if let Some(checklist) = checklist {
        import.items.extend(checklist.items);
        import.skipped.extend(checklist.skipped);
    }
    for row in rows.iter().filter(|row| row.is_box() && !read.contains(&row.line.number)) {
        import.skip(
            row.line.number,
            if is_goal(row) { "a goal outside the goals" } else { "a box that is in no goal" },
        );
    }
    Ok(())
}

/// A plan that was imported into itself keeps its checklist above the goals with these ids. Gives the items that
/// are no goals yet, or `None` if the rows are no such checklist.
fn own_checklist(rows: &[Row], ids: &HashSet<GoalId>) -> Option<Import> {
    rows.iter().find(|row| row.is_box())?;
    let (mut checklist, mut names) = (Import::default(), Ids::of(&Plan::default()));
    units::read(rows, None, &mut checklist).ok()?;
    let all = checklist.items.len();
    checklist.items.retain(|item| {
        let (long, short) = (item.goal.id(), crate::plan::short_id(&item.goal.title));
        let id = if item.done { short.clone() } else { names.name(item.goal.clone()).id() };
        !ids.contains(&id) && (long == short || !ids.contains(&long))
    });
    (checklist.items.len() < all).then_some(checklist)
}

fn is_goal(row: &Row) -> bool {
    row.is_box() && row.marker.is_some() && goal_label(row.text).is_some()
}

/// Later versions have marks of their own, such as `[✓]` and `[?]`.
fn with_known_marks(text: &str, rows: &[Row], import: &mut Import) -> String {
    let (mut known, mut copied) = (String::new(), 0);
    for row in rows.iter().filter(|row| is_goal(row)) {
        let Some(mark) = row.mark.filter(|mark| Mark::from_symbol(mark).is_none()) else { continue };
        let start = row.line.start + row.line.source.find('[').map_or(0, |open| open + 1);
        known.extend([&text[copied..start], if row.is_ticked() { "x" } else { " " }]);
        copied = start + mark.len();
        row.odd_mark().into_iter().for_each(|why| import.warn(row.line.number, why));
    }
    known + &text[copied..]
}
